"""Reading, indexing, making and writing ratings."""

from shilltest.ratings.indexed import IndexedRatings
from shilltest.ratings.injection import inject
from shilltest.ratings.reading import load, read_ratings
from shilltest.ratings.scale import Scale
from shilltest.ratings.synthetic import synthetic_ratings
from shilltest.ratings.writing import write_ratings

__all__ = [
    "IndexedRatings",
    "Scale",
    "inject",
    "load",
    "read_ratings",
    "synthetic_ratings",
    "write_ratings",
]
