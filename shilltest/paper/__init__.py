"""The experiments of Singh et al. 2022, on any ratings."""

from shilltest.paper.run import FILLER_SIZES, KS, SIZES, study

__all__ = ["FILLER_SIZES", "KS", "SIZES", "study"]
