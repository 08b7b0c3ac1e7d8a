"""What a signal hands to the search."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from shilltest.auditing.votes import Votes
from shilltest.errors import require_between

DEFAULT_SENSITIVITY = 0.5
FEWEST_MEMBERS = 3
SIGNALS_OF_ACCOUNTS = ("choice", "twins")  # these find odd accounts first, and then a target
_MARGIN = 1.6
_MOST_CAMPAIGNS = 25
_MOST_ATTACKED = 0.02  # of the items with ten ratings or more
_ABOVE_THE_RUN = 3.0


@dataclass(frozen=True)
class Lead:
    """Accounts that may be part of a group, and the items that tie them together.

    `strength` is the evidence as a multiple of what the default sensitivity asks for.
    `doubts` are log odds against each user's membership, where the signal itself has a view.
    """

    signal: str
    strength: float
    users: np.ndarray
    items: np.ndarray
    doubts: np.ndarray | float = 0.0


def least_strength(sensitivity: float) -> float:
    """The weakest lead that is followed."""
    setting = require_between("sensitivity", sensitivity, 0, 1)
    return float(np.interp(setting, [0, DEFAULT_SENSITIVITY, 1], [2, 1, 2 / 3]))


def required_evidence(votes: Votes) -> float:
    """The surprise, in nats, that chance rarely reaches among this many votes."""
    return _MARGIN * search_cost(votes)


def independence(n_accounts: np.ndarray | int) -> np.ndarray | float:
    """The share of their evidence that counts: three or four accounts may be one household."""
    return 1 - 3 / n_accounts**2


def search_cost(votes: Votes) -> float:
    """The surprise, in nats, that one of this many votes is expected to show by chance."""
    return float(np.log(max((votes.tally >= FEWEST_MEMBERS).sum(), 200)))


def against_the_run(votes: Votes, leads: Iterable[Lead]) -> list[Lead]:
    """One signal's leads, scaled down if it points at very many separate sets of accounts.

    That is a habit of this public rather than so many attacks, and a lead must stand out from it.
    """
    ranked = sorted(leads, key=lambda lead: -lead.strength)
    left = max(_MOST_CAMPAIGNS, round(_MOST_ATTACKED * (votes.item_counts >= 10).sum()))
    seen = np.zeros(votes.n_users, dtype=bool)
    for lead in ranked:
        left -= seen[lead.users].mean() < 0.5
        seen[lead.users] = True
        if left == 0:
            bar = max(_ABOVE_THE_RUN * lead.strength, 1)
            return [replace(one, strength=one.strength / bar) for one in ranked]
    return ranked
