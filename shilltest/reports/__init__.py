"""Terminal, JSON, CSV and HTML output for any result."""

from shilltest.reports.result import Chart, Result, Section

__all__ = ["Chart", "Result", "Section"]
