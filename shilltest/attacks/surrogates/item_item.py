"""Profiles against item-item models of interest: cosine, TF-IDF and BM25.

The surrogate is the model itself on the best-known items. All accounts share one profile, since
a similarity only counts once it is among an item's nearest. Candidates of several lengths are
ranked by first-order gain, and the surrogate, refitted on the changed rows, picks among them.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.special import expit

from shilltest.attacks.builder import TOP
from shilltest.attacks.remembering import remembered
from shilltest.attacks.surrogates import goal as parts
from shilltest.attacks.surrogates.goal import TOP_N, Goal, Profile
from shilltest.ratings import IndexedRatings

_ITEMS, _USERS = 800, 600
_LENGTHS = (5, 10, 15, 20, 30, 45, 70, 110, 180, 300)
_DISCREET_LENGTH = 25


class Weighting(NamedTuple):
    similarity: str
    neighbors: int
    bm25: tuple[float, float]
    confidence: str

    def raw(self, counts: np.ndarray, lengths: np.ndarray, n_items: int) -> np.ndarray:
        """An entry's weight before its item's size is allowed for."""
        rarity = np.log(n_items) - np.log1p(lengths)
        if self.similarity == "bm25":
            return rarity * (self.bm25[0] + 1)
        return np.sqrt(counts) * rarity if self.similarity == "tfidf" else counts

    def mass(self, counts: np.ndarray, raw: np.ndarray) -> np.ndarray:
        """What an entry adds to its item's size."""
        return counts if self.similarity == "bm25" else raw**2

    def damping(self, counts: np.ndarray | float, sizes: np.ndarray, usual: float) -> np.ndarray:
        if self.similarity != "bm25":
            return 1 / np.sqrt(np.maximum(sizes, 1e-9))
        k1, b = self.bm25
        return counts / (k1 * (1 - b + b * sizes / usual) + counts)


class _Clean(NamedTuple):
    items: np.ndarray
    users: np.ndarray
    sizes: np.ndarray
    """Of every item in the catalog."""
    weights: np.ndarray
    """Of every row."""
    weighted: csr_array
    similarities: np.ndarray
    typical: float


@remembered
def _clean(data: IndexedRatings, users: tuple[int, ...] | None, rule: Weighting) -> _Clean:
    counts, aimed = parts.interest(data, rule.confidence), parts.audience(data, users, _USERS)
    liked = counts > 0
    raw = liked * rule.raw(counts, data.sum_by_user(liked)[data.user_codes], data.n_items)
    sizes = np.bincount(data.item_codes, rule.mass(counts, raw), data.n_items)
    damping = rule.damping(np.maximum(counts, 1e-9), sizes[data.item_codes], sizes.mean() or 1)
    weights = (raw * damping).astype(np.float32)
    items = parts.best_known(data, liked, aimed, _ITEMS)
    weighted = parts.columns_of(data, items, weights)
    typical = float(np.median(counts[liked])) if liked.any() else 1
    return _Clean(items, aimed, sizes, weights, weighted, parts.gram(weighted), typical)


def profiles(goal: Goal, rule: Weighting, discreet: bool) -> list[Profile]:
    """`discreet` accounts share an item little more often than genuine users do."""
    model = _Model(goal, rule)
    lengths = goal.lengths(_LENGTHS)
    if not discreet:
        best = max((each for n in lengths for each in model.candidates(n)), key=model.harm)
        return [Profile(goal.rng.permutation(model.items[best]), TOP)]
    order = next(model.candidates(_ITEMS))
    (length,) = goal.lengths([_DISCREET_LENGTH])
    room = parts.plausible_sharers(goal.n_accounts, (model.likes[:, order] > 0).mean(axis=0))
    # Each item goes to the accounts that have the fewest so far, in a new order each time.
    hands: list[list[int]] = [[] for _ in range(goal.n_accounts)]
    held = np.zeros(goal.n_accounts, np.intp)
    for item, count in zip(model.items[order], room.astype(np.intp), strict=True):
        takers = np.argsort(held + 3 * goal.rng.random(len(held)))
        for account in takers[held[takers] < length][:count]:
            hands[account].append(item)
            held[account] += 1
    return [Profile(np.array(hand, np.intp), TOP) for hand in hands]


class _Model:
    """The surrogate, on the best-known items and then the targets."""

    def __init__(self, goal: Goal, rule: Weighting) -> None:
        data, clean = goal.data, _clean(goal.data, goal.users, rule)
        self.goal, self.rule, self.typical = goal, rule, clean.typical
        kept = np.flatnonzero(~np.isin(clean.items, goal.targets))
        self.items = np.concatenate([clean.items[kept], goal.targets])
        self.targets = np.arange(len(kept), len(self.items))
        self.sizes, self.usual = clean.sizes[self.items], clean.sizes.mean() or 1
        own = parts.columns_of(data, goal.targets, clean.weights)
        border = (clean.weighted.T @ own).toarray()[kept]
        blocks = [[clean.similarities[np.ix_(kept, kept)], border]]
        self.similarities = np.block([*blocks, [border.T, (own.T @ own).toarray()]]).astype("f4")
        self.nearest = self._cut(self.similarities)
        counts = parts.interest(data, rule.confidence)
        self.likes = parts.columns_of(data, self.items, counts)[clean.users].toarray()
        self.unseen = ~parts.rated(data, clean.users, self.items)
        self.scores = self.likes @ self.nearest
        self.entry = np.maximum(parts.entry_scores(self.scores * self.unseen), 1e-9)
        ratings = data.scale.from_unit([TOP, goal.vote])
        self.count, self.vote = parts.interest_of(data, ratings, rule.confidence)

    def candidates(self, length: int) -> Iterator[np.ndarray]:
        everything, free = np.arange(len(self.items)), self.goal.free[self.items]

        def first(gains: np.ndarray, count: int = length) -> np.ndarray:
            return np.argsort(np.where(free, -gains, np.inf), kind="stable")[
                : min(count, sum(free))
            ]

        reach = self.likes * (self.unseen[:, self.targets].any(axis=1) / self.entry)[:, None]
        if self.goal.sign < 0:
            # Crowd the target out of the neighbors of the items that lead to it.
            listed = (self.scores[:, self.targets].max(axis=1) >= self.entry) + 0.01
            sources = (listed @ reach) * self.nearest[:, self.targets].sum(axis=1)
            yield first(sources)
            small = first(-self.sizes, min(self.rule.neighbors, length // 2))
            sources[small] = np.inf
            yield first(sources)
            return
        rescale, fake = self._shift(everything, length)
        gains = self.similarities[:, self.targets] * np.outer(rescale, rescale[self.targets])
        gains = (gains + self.goal.n_accounts * np.outer(fake, fake[self.targets])).mean(axis=1)
        bar = np.where(self.nearest > 0, self.nearest, np.inf).min(axis=1) * rescale
        gains *= np.where((gains >= bar) | np.isinf(bar), 1, 0.01)
        yield first(gains * (reach > 0).sum(axis=0))
        pull, chosen = reach.sum(axis=0), everything
        for _ in range(4):
            # Lean towards the users whom the last choice left near the edge of their lists.
            chosen = first(gains * pull)
            inside = expit(4 * (reach[:, chosen] @ gains[chosen] - 1))
            pull = pull / 2 + 4 * (inside * (1 - inside)).astype("f4") @ reach
        yield chosen

    def harm(self, filler: np.ndarray) -> float:
        """A soft count of the lists that hold the targets, in the attack's direction."""
        changed = np.concatenate([filler, self.targets])
        rescale, fake = np.ones(len(self.items), "f4"), np.zeros(len(self.items), "f4")
        rescale[changed], fake[changed] = self._shift(changed, len(filler))
        rows = self.similarities[changed] * np.outer(rescale[changed], rescale)
        rows = self._cut(rows + self.goal.n_accounts * np.outer(fake[changed], fake))
        scores = self.likes[:, changed] @ (rows - self.nearest[changed] * rescale)
        scores += self.scores * rescale
        scores *= self.unseen
        own = scores[:, self.targets].T
        ranks = np.array([np.count_nonzero(scores >= each[:, None], axis=1) for each in own])
        listed = 1 / (1 + (ranks / (TOP_N + 0.5)) ** 4)
        return self.goal.sign * float(listed[self.unseen[:, self.targets].T].sum())

    def _shift(self, items: np.ndarray, length: int) -> tuple[np.ndarray, np.ndarray]:
        """If all fakes rate these: the factor on each one's old weights, and a fake's weight."""
        rule, sizes = self.rule, self.sizes[items]
        counts = np.array([self.count, self.vote])[np.isin(items, self.targets).astype(int)]
        total = np.array(length + len(self.targets) * (self.vote > 0))
        raw = (counts > 0) * rule.raw(counts, total, self.goal.data.n_items)
        grown = sizes + self.goal.n_accounts * rule.mass(counts, raw)
        before, after = (rule.damping(self.typical, each, self.usual) for each in (sizes, grown))
        return after / before, raw * rule.damping(np.maximum(counts, 1e-9), grown, self.usual)

    def _cut(self, rows: np.ndarray) -> np.ndarray:
        place = min(self.rule.neighbors, rows.shape[1])
        return rows * (rows >= np.partition(rows, -place, axis=1)[:, [-place]])
