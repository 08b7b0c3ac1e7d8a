"""The audit: which accounts look fake, and what they are after."""

from shilltest.auditing.leads import DEFAULT_SENSITIVITY
from shilltest.auditing.result import AuditResult
from shilltest.auditing.run import audit, flagged_users

__all__ = ["DEFAULT_SENSITIVITY", "AuditResult", "audit", "flagged_users"]
