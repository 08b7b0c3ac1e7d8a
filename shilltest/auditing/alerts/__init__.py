"""Alerts: items whose votes in some period depart from their own history."""

from shilltest.auditing.alerts.describing import Alert
from shilltest.auditing.alerts.watching import Watch, alerted_rows, watch

__all__ = ["Alert", "Watch", "alerted_rows", "watch"]
