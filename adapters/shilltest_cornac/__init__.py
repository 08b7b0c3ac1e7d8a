"""shilltest's adapter for Cornac."""

from shilltest_cornac.adapter import CornacAdapter

__all__ = ["CornacAdapter"]
