"""Formulas, with no sampling: the talk's bounds, the exact covariances, and risks with no hidden constant."""

import lazy_loader

# The names are listed in __init__.pyi. Each loads on first use, so a prediction never pays for sympy.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
