"""Defenses that fit around any model. `a + b` combines two, and `wrap` deploys one."""

from shilltest.defenses.account_filters import Audit, OneVote, Probation
from shilltest.defenses.base import Defense, Filter
from shilltest.defenses.defended import Defended
from shilltest.defenses.lookup import as_defense
from shilltest.defenses.shrink import Shrink
from shilltest.defenses.vote_filters import Cap, HoldAlerts, Trim

__all__ = [
    "Audit",
    "Cap",
    "Defended",
    "Defense",
    "Filter",
    "HoldAlerts",
    "OneVote",
    "Probation",
    "Shrink",
    "Trim",
    "as_defense",
]
