"""The single detectors, as scikit-learn estimators."""

__all__: list[str] = []
