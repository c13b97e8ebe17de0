"""Real data: MNIST, and the readers for your own."""

import lazy_loader

# The names are listed in __init__.pyi. Each loads on first use, since the readers need pandas.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
