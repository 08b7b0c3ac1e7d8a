"""Hiding chosen likes among ratings that a model of interest does not see."""

import numpy as np

from shilltest.attacks.builder import ProfileBuilder
from shilltest.attacks.imitator import rows_of_items
from shilltest.attacks.sizes import longest_usual
from shilltest.attacks.surrogates.goal import interest

_TRIES = 8


def add_disguised(
    profiles: ProfileBuilder, accounts: np.ndarray, items: np.ndarray, confidence: str
) -> None:
    """Add the likes with values that genuine users gave, then a usual share of other ratings."""
    data, rng = profiles.data, profiles.rng("disguise")
    seen = interest(data, confidence) > 0
    tries = rows_of_items(data, np.repeat(items, _TRIES), rng).reshape(-1, _TRIES)
    rows = tries[np.arange(len(items)), seen[tries].argmax(axis=1)]
    first = len(profiles.items)
    profiles.add_copies("filler", accounts, items, rows)
    profiles.positions[first:][~seen[rows]] = 1

    unseen = np.flatnonzero(~seen & np.isin(data.item_codes, profiles.free()))
    if not len(unseen):
        return
    likes = np.bincount(accounts, minlength=profiles.n_accounts)
    counts = rng.poisson(likes * len(unseen) / max(seen.sum(), 1))
    room = (profiles.max_length or longest_usual(data)) - profiles.lengths()
    owners = np.repeat(np.arange(profiles.n_accounts), np.clip(counts, 0, np.maximum(room, 0)))
    rows = rng.choice(unseen, len(owners))
    pairs = np.append(accounts, owners) * data.n_items + np.append(items, data.item_codes[rows])
    fresh = np.sort(np.unique(pairs, return_index=True)[1])[len(items) :] - len(items)
    profiles.add_copies("disguised", owners[fresh], data.item_codes[rows[fresh]], rows[fresh])
