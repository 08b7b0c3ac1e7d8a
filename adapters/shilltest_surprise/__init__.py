"""shilltest's adapter for Surprise."""

from shilltest_surprise.adapter import SurpriseAdapter

__all__ = ["SurpriseAdapter"]
