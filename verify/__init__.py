"""Judge bounds against measurements, and report the verdicts."""

import lazy_loader

# The names are listed in __init__.pyi. Each loads on first use, so a bad option is refused at once.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
