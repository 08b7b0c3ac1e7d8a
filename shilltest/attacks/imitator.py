"""The Imitator attack: profiles that look like new genuine users."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from shilltest.attacks.base import Attack
from shilltest.attacks.builder import ProfileBuilder
from shilltest.attacks.remembering import remembered
from shilltest.ratings import IndexedRatings

_NEIGHBORS = 40
_CONFORMITY = (0, 0.5, 1, 2, 4)  # powers of an item's support among the neighbors
_SPARES = 3  # items of like popularity from anywhere, for each of the donor's
_MOST_CO_RATINGS = 30_000  # read for one account's neighbors, from its rarest items up
_BANDS_PER_DOUBLING = 2
_FEWEST_DONORS = 0.15  # with a filler size: the share of users, nearest in length, to imitate
_PRIOR_RATINGS = 3
_DAY = 86_400


@dataclass(frozen=True, kw_only=True, repr=False)
class Imitator(Attack):
    """Each account has the habits of one genuine user, and items from that user's neighbors.

    The habits are the profile's length, the popularity of its items, how its ratings follow
    the items' means, and its pace in time. With `users`, the accounts imitate those users.
    With `contrary`, they imitate the harshest raters to push and the kindest to nuke, whose
    votes count most in models that allow for each user's mean.
    """

    contrary: bool = False

    def _kind_in_words(self) -> str:
        return f"imitations of genuine users{' who rarely vote that way' * self.contrary}"

    def build(self, profiles: ProfileBuilder) -> None:
        data = profiles.data
        free = np.zeros(data.n_items, dtype=bool)
        free[profiles.free()] = True
        profiles.filler_counts(free.sum())  # refuses a filler size that cannot fit
        donors = np.resize(self._donors(profiles), profiles.n_accounts)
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

    def _donors(self, profiles: ProfileBuilder) -> np.ndarray:
        """The users whose habits are copied, in turn."""
        data, users = profiles.data, profiles.target_users
        users = np.arange(data.n_users) if users is None else users
        lengths = data.user_counts[users]
        if profiles.filler_count:
            gaps = np.abs(np.log(lengths / profiles.filler_count))
            users = users[gaps <= np.quantile(gaps, _FEWEST_DONORS * (1 + 2 * self.contrary))]
        elif profiles.max_length:
            room = profiles.max_length - len(profiles.targets)
            users = users[lengths <= max(room, lengths.min())]
        rng = profiles.rng("donors")
        if not self.contrary:
            return rng.permutation(users)
        totals = data.sum_by_user(data.positions - data.positions.mean())
        leanings = (totals / (data.user_counts + _PRIOR_RATINGS))[users] * (2 * profiles.aim - 1)
        leanings += rng.normal(0, leanings.std() / 4, len(users))
        return users[np.argsort(leanings, kind="stable")[: (len(users) + 2) // 3]]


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


def _imitate(
    data: IndexedRatings, donor: int, length: int, free: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Items; for each, the donor's row whose rating it gets, and a genuine row of that item."""
    catalog, own = _catalog(data), _rows_of(data, donor)
    if not length:
        return own[:0], own[:0], own[:0]
    slots = np.resize(rng.permutation(own), length)
    # Counted without the donor, as a newcomer would find them.
    popularity = data.item_counts[data.item_codes[slots]] - 1
    seen = _choose(data, donor, slots, popularity, free, rng)
    items = data.item_codes[seen]
    if len(items) < length:
        rest = rng.choice(np.setdiff1d(np.flatnonzero(free), items), length - len(items), False)
        items, seen = np.append(items, rest), np.append(seen, slots[len(items) :])

    # An item gets the rating that the donor gave to one of about the same standing.
    others = catalog.totals[data.item_codes[slots]] - (data.positions[slots] - catalog.mean)
    slots = slots[np.argsort(others / (popularity + _PRIOR_RATINGS), kind="stable")]
    standing = catalog.totals[items] / (data.item_counts[items] + _PRIOR_RATINGS)
    places = np.arange(length) + rng.uniform(-1, 1, length) * (1 + length / 40)
    rated_as = np.empty_like(slots)
    rated_as[np.argsort(standing, kind="stable")] = slots[np.argsort(places)]
    return items, rated_as, seen


def _choose(
    data: IndexedRatings,
    donor: int,
    slots: np.ndarray,
    popularity: np.ndarray,
    free: np.ndarray,
    rng: np.random.Generator,
) -> np.ndarray:
    """A genuine row for each chosen item, with as many in each band of popularity as the donor.

    Of several draws, from idle to conformist, the one is kept that overlaps with its nearest
    users as much as the donor does with its own. So no account is a twin, and none a stranger.
    """
    neighbors, likeness = _neighbors(data, donor)
    counts = data.user_counts[neighbors]
    theirs = data.rows_by_user[_ranges(data.user_starts[neighbors], counts)]
    owners = np.repeat(np.arange(len(neighbors)), counts)
    rows = np.concatenate([theirs, _spares(data, popularity, rng), slots])
    items, first, number = np.unique(data.item_codes[rows], return_index=True, return_inverse=True)
    offered, own = number[: len(theirs)], number[len(rows) - len(slots) :]
    support = np.bincount(offered, likeness[owners] ** 2, len(items))
    support = np.log(support + 0.1 * likeness.min(initial=1) ** 2)
    luck = rng.gumbel(size=len(items))

    bands = np.where(free[items], _band(data.item_counts[items]), -1)
    wanted = np.bincount(_band(popularity), minlength=bands.max(initial=0) + 1)
    # Grouped by band, each group's first few are wanted. A shortfall is met at random.
    grouped = np.sort(bands)
    in_quota = np.arange(len(items)) - np.searchsorted(grouped, grouped) < wanted[grouped]
    gaps = np.abs(grouped - _band(popularity).mean()) + rng.random(len(items))
    places = np.argsort(np.where(in_quota, 0, gaps)[grouped >= 0], kind="stable")[: len(slots)]
    places += np.count_nonzero(grouped < 0)

    def overlaps(chosen: np.ndarray, with_donor: bool) -> np.ndarray:
        held = np.zeros(len(items))
        held[chosen] = 1
        shared = np.bincount(owners, held[offered], len(neighbors))
        twin = with_donor * held[own].sum()
        jaccard = np.append(shared / (len(slots) + counts - shared), twin / (2 * len(own) - twin))
        return np.array([jaccard.max(), np.sort(jaccard)[-10:].mean()])

    genuine = overlaps(own, with_donor=False)
    draws = (np.argsort(1e3 * bands - power * support - luck)[places] for power in _CONFORMITY)
    best = min(draws, key=lambda draw: np.abs(overlaps(draw, with_donor=True) - genuine).sum())
    return rows[first[rng.permutation(best)]]


def _spares(data: IndexedRatings, popularity: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Random rows of random items with about these numbers of ratings."""
    catalog, wanted = _catalog(data), np.tile(np.maximum(popularity, 1), _SPARES)
    first = np.searchsorted(catalog.sorted_counts, np.ceil(wanted * 0.85).astype(np.intp))
    last = np.searchsorted(catalog.sorted_counts, (wanted * 1.15).astype(np.intp), side="right")
    items = catalog.by_popularity.take(
        rng.integers(first, np.maximum(last, first + 1)), mode="clip"
    )
    return rows_of_items(data, items, rng)


def rows_of_items(data: IndexedRatings, items: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A random genuine row of each item. An item without ratings gets some other row."""
    catalog = _catalog(data)
    picks = catalog.starts[items] + rng.integers(np.maximum(data.item_counts[items], 1))
    return catalog.rows.take(picks, mode="clip")


def _neighbors(data: IndexedRatings, donor: int) -> tuple[np.ndarray, np.ndarray]:
    """The users who share the most with the donor, and their cosines up to a factor."""
    catalog, items = _catalog(data), data.item_codes[_rows_of(data, donor)]
    items = items[np.argsort(data.item_counts[items], kind="stable")]
    counts = np.diff(np.minimum(np.cumsum(data.item_counts[items]), _MOST_CO_RATINGS), prepend=0)
    shared = np.bincount(data.user_codes[catalog.rows[_ranges(catalog.starts[items], counts)]])
    shared[donor : donor + 1] = 0
    users = np.flatnonzero(shared)
    users = users[shared[users] < data.user_counts[users]]  # the others have nothing to offer
    likeness = shared[users] / np.sqrt(data.user_counts[users])
    if len(users) > _NEIGHBORS:  # sorting only the few that can qualify is much quicker
        near = likeness >= np.partition(likeness, -_NEIGHBORS)[-_NEIGHBORS]
        users, likeness = users[near], likeness[near]
    nearest = np.argsort(-likeness, kind="stable")[:_NEIGHBORS]
    return users[nearest], likeness[nearest]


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
