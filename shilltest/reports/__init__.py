"""Terminal, JSON, CSV and HTML output for any result."""

from shilltest.reports.content import Chart, Listing, Section
from shilltest.reports.result import Result

__all__ = ["Chart", "Listing", "Result", "Section"]
