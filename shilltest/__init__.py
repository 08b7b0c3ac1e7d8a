"""Stress-test a recommender with fake profiles, and audit ratings for them.

Names load on first use, because pytest imports this package in every downstream run.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

if TYPE_CHECKING:
    from shilltest import attacks as attacks
    from shilltest import detectors as detectors
    from shilltest.auditing import audit as audit
    from shilltest.errors import InputError as InputError
    from shilltest.errors import ModelError as ModelError
    from shilltest.errors import ResourceError as ResourceError
    from shilltest.errors import ShilltestError as ShilltestError
    from shilltest.errors import ShilltestWarning as ShilltestWarning
    from shilltest.evaluation.search import breaking_point as breaking_point
    from shilltest.evaluation.sweep import stress as stress
    from shilltest.features import profile_features as profile_features
    from shilltest.models import Recommender as Recommender
    from shilltest.models import Scorer as Scorer
    from shilltest.models import TopN as TopN
    from shilltest.models import adapt as adapt
    from shilltest.paper import study as study
    from shilltest.ratings import inject as inject
    from shilltest.ratings import read_ratings as read_ratings
    from shilltest.ratings import synthetic_ratings as synthetic_ratings
    from shilltest.ratings import write_ratings as write_ratings

_SUBMODULES = ("attacks", "detectors", "testing")
_EXPORTS = {
    "auditing": ("audit",),
    "errors": ("InputError", "ModelError", "ResourceError", "ShilltestError", "ShilltestWarning"),
    "evaluation.search": ("breaking_point",),
    "evaluation.sweep": ("stress",),
    "features": ("profile_features",),
    "models": ("Recommender", "Scorer", "TopN", "adapt"),
    "paper": ("study",),
    "ratings": ("inject", "read_ratings", "synthetic_ratings", "write_ratings"),
}
_HOMES = {name: module for module, names in _EXPORTS.items() for name in names}
__all__ = sorted([*_SUBMODULES, *_HOMES])


def __getattr__(name: str) -> Any:
    if name in _SUBMODULES:
        return import_module(f"{__name__}.{name}")
    if name in _HOMES:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
