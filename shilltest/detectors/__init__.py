"""The single detectors, as scikit-learn estimators."""

from shilltest.detectors.audit_signals import (
    BurstDetector,
    CollusionDetector,
    ItemChoiceDetector,
    LockstepDetector,
    SpikeDetector,
    StyleDetector,
    TwinDetector,
)
from shilltest.detectors.baselines import DegreeSAD, PCADetector
from shilltest.detectors.classifiers import (
    ForestDetector,
    NaiveBayesDetector,
    SVMDetector,
    TreeDetector,
)
from shilltest.detectors.trusted import (
    ItemCorrelationDetector,
    TrustedUsersDetector,
    rated_item_correlation,
)

__all__ = [
    "BurstDetector",
    "CollusionDetector",
    "DegreeSAD",
    "ForestDetector",
    "ItemChoiceDetector",
    "ItemCorrelationDetector",
    "LockstepDetector",
    "NaiveBayesDetector",
    "PCADetector",
    "SVMDetector",
    "SpikeDetector",
    "StyleDetector",
    "TreeDetector",
    "TrustedUsersDetector",
    "TwinDetector",
    "rated_item_correlation",
]
