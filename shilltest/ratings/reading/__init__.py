"""The reader. It runs one way: bytes, table, roles, cells, rows, scale."""

from shilltest.ratings.reading.pipeline import load, read_profiles, read_ratings

__all__ = ["load", "read_profiles", "read_ratings"]
