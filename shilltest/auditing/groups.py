"""The records that pass from a signal to the result. Users and items are numbers in `Votes`."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Lead:
    """Accounts that act together on some items, the most telling item first.

    `surprise` is minus the log of the chance of that, for one vote picked beforehand.
    If the `users` were picked by how they rated, `peers` are all the accounts that would have
    been picked with any rating: a motive is judged on those. `odd` says that the profiles are
    suspect in themselves, and not only for what they share. `only` masks those who may be
    members. With `log_odds` for every user, the signal has settled the membership and the
    dissent, and only a target is still needed.
    """

    surprise: float
    users: np.ndarray
    items: np.ndarray
    peers: np.ndarray | None = None
    odd: bool = False
    only: np.ndarray | None = None
    log_odds: np.ndarray | None = None


@dataclass(frozen=True)
class Group:
    """Coordinated accounts, the `signal` that led to them, and the items that they share.

    `strength` is minus log10 of the number of such groups that chance would give in this file.
    """

    signal: str
    strength: float
    members: np.ndarray
    shared: np.ndarray
