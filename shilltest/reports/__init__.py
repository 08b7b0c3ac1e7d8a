"""Terminal, JSON, CSV and HTML output for any result."""

from shilltest.reports.content import Bars, Card, Chart, Listing, Section
from shilltest.reports.result import Result

__all__ = ["Bars", "Card", "Chart", "Listing", "Result", "Section"]
