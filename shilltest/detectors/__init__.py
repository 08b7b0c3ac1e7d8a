"""The single detectors, as scikit-learn estimators."""

from shilltest.detectors.baselines import DegreeSAD, PCADetector
from shilltest.detectors.signals import (
    BurstDetector,
    CollusionDetector,
    ItemChoiceDetector,
    LockstepDetector,
    SpikeDetector,
    StyleDetector,
    TwinDetector,
)

__all__ = [
    "BurstDetector",
    "CollusionDetector",
    "DegreeSAD",
    "ItemChoiceDetector",
    "LockstepDetector",
    "PCADetector",
    "SpikeDetector",
    "StyleDetector",
    "TwinDetector",
]
