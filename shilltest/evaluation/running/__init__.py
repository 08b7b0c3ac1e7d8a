"""Doing the fits: here, on workers, or from the cache."""
