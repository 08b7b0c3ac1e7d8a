"""The Imitator attack: profiles that look like new genuine users."""

from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from shilltest.attacks.base import Attack
from shilltest.attacks.builder import ProfileBuilder
from shilltest.attacks.remembering import remembered
from shilltest.ratings import IndexedRatings

_NEIGHBORS = 40
_MOST_CO_RATINGS = 30_000  # read for one account's neighbors, from its rarest items up
_BANDS_PER_DOUBLING = 2
_FEWEST_DONORS = 0.1  # with a filler size: the share of users, nearest in length, to imitate
_PRIOR_RATINGS = 3
_DAY = 86_400


@dataclass(frozen=True, kw_only=True, repr=False)
class Imitator(Attack):
    """Each account has the habits of one genuine user, and items from that user's neighbors.

    The habits are the profile's length, the popularity of its items, how its ratings follow
    the items' means, and its pace in time. With `users`, the accounts imitate those users.
    """

    words: ClassVar[str] = "imitations of genuine users"

    def build(self, profiles: ProfileBuilder) -> None:
        data = profiles.data
        free = np.zeros(data.n_items, dtype=bool)
        free[profiles.free()] = True
        profiles.filler_counts(free.sum())  # refuses a filler size that cannot fit
        donors = profiles.rng("donors").choice(_donors(profiles), profiles.n_accounts)
        lengths = np.minimum(data.user_counts[donors], free.sum())
        if profiles.filler_count:
            lengths[:] = profiles.filler_count

        rng = profiles.rng("imitations")
        made = [_imitate(data, *each, free, rng) for each in zip(donors, lengths, strict=True)]
        items, rated_as, seen = (np.concatenate(part) for part in zip(*made, strict=True))
        accounts = np.repeat(np.arange(profiles.n_accounts), lengths)
        profiles.add_copies("filler", accounts, items, rated_as)
        if data.timestamps is not None:
            profiles.times = _times(profiles, donors, data.timestamps, seen)


class _Catalog(NamedTuple):
    rows: np.ndarray
    """Row numbers grouped by item; item i's are `[starts[i]:starts[i + 1]]`."""
    starts: np.ndarray
    by_popularity: np.ndarray
    """The items that have ratings, least rated first."""
    sorted_counts: np.ndarray
    totals: np.ndarray
    """Each item's summed distance from the mean of all ratings."""
    mean: float


@remembered
def _catalog(data: IndexedRatings) -> _Catalog:
    counts, mean = data.item_counts, float(data.positions.mean())
    ranked = np.argsort(counts, kind="stable")[np.count_nonzero(counts == 0) :]
    return _Catalog(
        np.argsort(data.item_codes, kind="stable"),
        np.concatenate([[0], np.cumsum(counts)]),
        ranked,
        counts[ranked],
        np.bincount(data.item_codes, data.positions - mean, data.n_items),
        mean,
    )


def _donors(profiles: ProfileBuilder) -> np.ndarray:
    """The users whose habits may be copied."""
    counts, users = profiles.data.user_counts, profiles.target_users
    users = np.arange(len(counts)) if users is None else users
    if profiles.filler_count:
        gaps = np.abs(np.log(counts[users] / profiles.filler_count))
        return users[gaps <= np.quantile(gaps, _FEWEST_DONORS)]
    room = (profiles.max_length or np.inf) - len(profiles.targets)
    return users[counts[users] <= max(room, counts[users].min())]


def _imitate(
    data: IndexedRatings, donor: int, length: int, free: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Items; for each, the donor's row whose rating it gets, and a genuine row of that item."""
    catalog, own = _catalog(data), _rows_of(data, donor)
    slots = np.resize(rng.permutation(own), length)
    # Counted without the donor, as a newcomer would find them.
    popularity = data.item_counts[data.item_codes[slots]] - 1
    seen = _choose(data, _offered(data, donor, popularity, rng), popularity, free)
    items = data.item_codes[seen]
    if len(items) < length:
        rest = rng.choice(np.setdiff1d(np.flatnonzero(free), items), length - len(items), False)
        items, seen = np.append(items, rest), np.append(seen, slots[len(items) :])

    # An item gets the rating that the donor gave to one of about the same standing.
    others = catalog.totals[data.item_codes[slots]] - (data.positions[slots] - catalog.mean)
    slots = slots[np.argsort(others / (popularity + _PRIOR_RATINGS), kind="stable")]
    standing = catalog.totals[items] / (data.item_counts[items] + _PRIOR_RATINGS)
    places = np.arange(length) + rng.uniform(-1, 1, length) * (1 + length / 20)
    rated_as = np.empty_like(slots)
    rated_as[np.argsort(standing, kind="stable")] = slots[np.argsort(places)]
    return items, rated_as, seen


def _offered(
    data: IndexedRatings, donor: int, popularity: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Rows to take items from: the neighbors', in a weighted random order, then spare ones."""
    catalog = _catalog(data)
    neighbors, likeness = _neighbors(data, donor)
    counts = data.user_counts[neighbors]
    rows = data.rows_by_user[_ranges(data.user_starts[neighbors], counts)]
    rows = rows[np.argsort(rng.exponential(size=len(rows)) / np.repeat(likeness**2, counts))]

    wanted = np.tile(np.maximum(popularity, 1), 3)
    first = np.searchsorted(catalog.sorted_counts, wanted * 0.85)
    last = np.searchsorted(catalog.sorted_counts, wanted * 1.15, side="right")
    spare = catalog.by_popularity.take(
        rng.integers(first, np.maximum(last, first + 1)), mode="clip"
    )
    picks = catalog.starts[spare] + rng.integers(data.item_counts[spare])
    return np.concatenate([rows, catalog.rows[picks]])


def _neighbors(data: IndexedRatings, donor: int) -> tuple[np.ndarray, np.ndarray]:
    """The users who share the most with the donor, and their cosines up to a factor."""
    catalog, items = _catalog(data), data.item_codes[_rows_of(data, donor)]
    items = items[np.argsort(data.item_counts[items], kind="stable")]
    counts = np.diff(np.minimum(np.cumsum(data.item_counts[items]), _MOST_CO_RATINGS), prepend=0)
    shared = np.bincount(data.user_codes[catalog.rows[_ranges(catalog.starts[items], counts)]])
    shared[donor : donor + 1] = 0
    users = np.flatnonzero(shared)
    likeness = shared[users] / np.sqrt(data.user_counts[users])
    nearest = np.argsort(-likeness, kind="stable")[:_NEIGHBORS]
    return users[nearest], likeness[nearest]


def _choose(
    data: IndexedRatings, offered: np.ndarray, popularity: np.ndarray, free: np.ndarray
) -> np.ndarray:
    """The first offered rows of distinct items, as many in each band of popularity as wanted."""
    offered = offered[free[data.item_codes[offered]]]
    offered = offered[np.sort(np.unique(data.item_codes[offered], return_index=True)[1])]
    bands = _band(data.item_counts[data.item_codes[offered]])
    order = np.argsort(bands, kind="stable")
    place = np.empty(len(offered), dtype=np.intp)
    place[order] = np.arange(len(offered)) - np.searchsorted(bands[order], bands[order])
    wanted = np.bincount(_band(popularity), minlength=bands.max(initial=0) + 1)
    return offered[np.argsort(place >= wanted[bands], kind="stable")[: len(popularity)]]


def _times(
    profiles: ProfileBuilder, donors: np.ndarray, timestamps: np.ndarray, seen: np.ndarray
) -> np.ndarray:
    """The donors' times, moved by whole days, in the order in which others rated the items."""
    data, rng = profiles.data, profiles.rng("pace")
    first, last = np.fmin.reduce(timestamps), np.fmax.reduce(timestamps)
    order = np.concatenate([np.full(len(profiles.accounts) - len(seen), np.nan), timestamps[seen]])
    times = np.empty(len(order))
    by_account = np.split(
        np.argsort(profiles.accounts, kind="stable"), np.cumsum(profiles.lengths())
    )
    for donor, rows in zip(donors, by_account, strict=False):
        own = np.resize(rng.permutation(timestamps[_rows_of(data, donor)]), len(rows))
        shifts = _DAY * rng.permutation([-2, -1, 1, 2])
        fits = (np.fmin.reduce(own) + shifts >= first) & (np.fmax.reduce(own) + shifts <= last)
        own += shifts[fits][0] if fits.any() else 0
        undated = np.isnan(order[rows])
        times[rows[undated]] = own[: undated.sum()]
        dated = rows[~undated]
        times[dated[np.argsort(order[dated], kind="stable")]] = np.sort(own[undated.sum() :])
    return times


def _rows_of(data: IndexedRatings, user: int) -> np.ndarray:
    return data.rows_by_user[data.user_starts[user] : data.user_starts[user + 1]]


def _ranges(starts: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """The ranges of these starts and lengths, end to end."""
    return np.arange(counts.sum()) + np.repeat(starts - np.cumsum(counts) + counts, counts)


def _band(counts: np.ndarray) -> np.ndarray:
    return (_BANDS_PER_DOUBLING * np.log2(np.maximum(counts, 1))).astype(np.intp)
