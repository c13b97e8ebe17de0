"""Random-features regression trained by averaged SGD: the model, its theory and its simulation."""

import lazy_loader

__version__ = "0.2.0"

# The names are listed in __init__.pyi. Each loads on first use, so a worker never pays for sympy.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
