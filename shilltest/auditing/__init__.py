"""The audit: which accounts look fake, and what they are after."""

from shilltest.auditing.result import AuditResult
from shilltest.auditing.run import DEFAULT_SENSITIVITY, audit

__all__ = ["DEFAULT_SENSITIVITY", "AuditResult", "audit"]
