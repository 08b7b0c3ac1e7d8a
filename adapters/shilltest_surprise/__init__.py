"""shilltest's adapter for Surprise."""

import os

try:
    import surprise
except OSError:  # on import it makes a data folder in the home, which a container may not have
    os.environ["SURPRISE_DATA_FOLDER"] = os.path.dirname(__file__)
    import surprise  # noqa: F401

from shilltest_surprise.adapter import SurpriseAdapter

__all__ = ["SurpriseAdapter"]
