"""The audit: which accounts look fake, and what they are after."""

from shilltest.auditing.explaining import CaseFile, explain
from shilltest.auditing.findings import flagged_users
from shilltest.auditing.groups import Lead
from shilltest.auditing.result import AuditResult
from shilltest.auditing.run import audit
from shilltest.auditing.settings import DEFAULT_SENSITIVITY, AuditSettings
from shilltest.auditing.signals import SIGNALS, Evidence, Signal
from shilltest.auditing.votes import Votes

__all__ = [
    "DEFAULT_SENSITIVITY",
    "SIGNALS",
    "AuditResult",
    "AuditSettings",
    "CaseFile",
    "Evidence",
    "Lead",
    "Signal",
    "Votes",
    "audit",
    "explain",
    "flagged_users",
]
