"""shilltest's adapter for implicit."""

from shilltest_implicit.adapter import ImplicitAdapter

__all__ = ["ImplicitAdapter"]
