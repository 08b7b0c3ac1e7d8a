"""The stated limits on input."""

MAX_RATINGS = 500_000_000
