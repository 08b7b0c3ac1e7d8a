"""Stress-test a recommender with fake profiles, and audit ratings for them.

The names are listed in __init__.pyi. They load on first use, because pytest imports this package
in every downstream run.
"""

import lazy_loader

__version__ = "0.2.0"

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
