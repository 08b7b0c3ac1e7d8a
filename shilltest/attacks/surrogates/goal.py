"""What a surrogate is asked for, and the part of the ratings that it looks at."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from shilltest.ratings import IndexedRatings

TOP_N = 10
FEWEST_RATINGS = 5  # lists rarely hold items with fewer


class Profile(NamedTuple):
    """Filler items, and their places on the scale."""

    items: np.ndarray
    positions: np.ndarray | float


@dataclass(frozen=True)
class Goal:
    """Move `targets` up (`sign` 1) or down (-1) for `users`, or for everyone if that is None."""

    data: IndexedRatings
    targets: np.ndarray
    sign: int
    vote: float
    """The fakes' mean place on the scale for a target."""
    users: tuple[int, ...] | None
    n_accounts: int
    shortest: int
    longest: int
    """The bounds on the number of filler items."""
    free: np.ndarray
    """A mask of the items that may serve as filler."""
    rng: np.random.Generator

    def lengths(self, ladder: Iterable[int]) -> list[int]:
        """The lengths worth trying."""
        return sorted({min(max(length, self.shortest), self.longest) for length in ladder})


def audience(data: IndexedRatings, users: tuple[int, ...] | None, most: int) -> np.ndarray:
    """The users aimed at, or a fixed sample of them."""
    everyone = np.arange(data.n_users) if users is None else np.array(users)
    if len(everyone) <= most:
        return everyone
    return np.sort(np.random.default_rng(0).choice(everyone, most, replace=False))


def interest(data: IndexedRatings, confidence: str) -> np.ndarray:
    """The weight of each row for a model of interest. Zero leaves the row out."""
    return interest_of(data, data.values, confidence)


def interest_of(data: IndexedRatings, ratings: np.ndarray, confidence: str) -> np.ndarray:
    if confidence == "ones":
        return np.ones(len(ratings), np.float32)
    if confidence == "ratings" or data.scale.counts:
        return np.maximum(ratings, 0).astype(np.float32)
    return data.scale.liked(ratings).astype(np.float32)


def best_known(data: IndexedRatings, rows: np.ndarray, users: np.ndarray, most: int) -> np.ndarray:
    """The items with the most of these rows (a mask), where `users` weigh as much as all do."""
    aimed = np.zeros(data.n_users, bool)
    aimed[users] = True
    overall = np.bincount(data.item_codes[rows], minlength=data.n_items)
    theirs = np.bincount(data.item_codes[rows & aimed[data.user_codes]], minlength=data.n_items)
    return np.argsort(-(theirs / len(users) + overall / data.n_users), kind="stable")[:most]


def columns_of(data: IndexedRatings, items: np.ndarray, per_rating: np.ndarray) -> csr_array:
    """All users by these items, without the rows whose value is zero."""
    column = np.full(data.n_items, -1, np.int32)
    column[items] = np.arange(len(items))
    rows = np.flatnonzero((column[data.item_codes] >= 0) & (per_rating != 0))
    pairs = data.user_codes[rows], column[data.item_codes[rows]]
    return csr_array((per_rating[rows].astype(np.float32), pairs), (data.n_users, len(items)))


def rated(data: IndexedRatings, users: np.ndarray, items: np.ndarray) -> np.ndarray:
    """Users by items: who has rated what."""
    cells = data.matrix[users][:, items].tocoo()
    mask = np.zeros(cells.shape, bool)
    mask[cells.row, cells.col] = True
    return mask


def gram(matrix: csr_array) -> np.ndarray:
    """`matrix.T @ matrix`, dense, from a block of rows at a time."""
    total = np.zeros((matrix.shape[1], matrix.shape[1]))
    for start in range(0, matrix.shape[0], 4096):
        block = matrix[start : start + 4096].toarray()
        total += block.T @ block
    return total


def entry_scores(scores: np.ndarray) -> np.ndarray:
    """For each row, the score that it takes to enter the list."""
    place = min(TOP_N, scores.shape[1])
    return np.partition(scores, -place, axis=1)[:, -place]


def plausible_sharers(n_accounts: int, shares: np.ndarray) -> np.ndarray:
    """How many accounts may like items that these shares of users like, and not stand out."""
    expected = n_accounts * shares
    return expected + 3 * np.sqrt(expected) + 1


def deal(pool: np.ndarray, length: int, count: int, rng: np.random.Generator) -> np.ndarray:
    """`count` rows of `length` distinct items, which use the pool evenly."""
    if not length:
        return np.empty((count, 0), pool.dtype)
    hands = len(pool) // length
    decks = [rng.permutation(pool)[: hands * length] for _ in range(-(-count // hands))]
    return np.concatenate(decks).reshape(-1, length)[:count]
