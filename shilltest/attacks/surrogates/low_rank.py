"""Profiles against factor models of interest, such as ALS.

Such a model keeps the strong directions of the likes matrix X and drops the rest. The surrogate
does that with a smooth step: it scores X (I - step(X'X)), where step(g) = 1 / (1 + (g / cut)^4)
and `cut` is the eigenvalue at the model's rank. In partial fractions, the target's column is a
sum of ridge regressions on the other items, with complex penalties. A fake row changes each of
them by rank one, so the gain from adding any item to a profile has a closed form.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.linalg.blas import cgeru
from scipy.sparse import csr_array
from scipy.special import expit

from shilltest.attacks.builder import TOP
from shilltest.attacks.remembering import remembered
from shilltest.attacks.surrogates import goal as parts
from shilltest.attacks.surrogates.goal import Goal, Profile
from shilltest.compiling import kernel
from shilltest.ratings import IndexedRatings

_ITEMS, _MOST_ITEMS, _USERS = 600, 1500, 4000
_MOST_DISTINCT = 128  # more accounts than this repeat the profiles
_REVISIONS = 150  # of single profiles, in up to three passes over them
_POLES = np.exp(1j * np.pi * np.array([0.25, 0.75]))  # the other two are their conjugates
_SOFTNESS = 0.25, 0.12  # of the edge of a list, as a share of its score: first pass, last pass
_HELD_BACK = 0.02  # the share of items that a seed leaves out

# Measured on MovieLens-100K. The surrogate flatters its own optimum, so it aims past the edge of
# the list, and further where high confidence lets the real model explain the fakes away.
_CUT, _MARGIN, _MARGIN_POWER, _WEIGHT_POWER, _MOST_CONFIDENCE = 1.1, 1.15, 0.2, 0.4, 20


class _Clean(NamedTuple):
    items: np.ndarray
    users: np.ndarray
    likes: csr_array
    """All users by `items`."""
    penalties: np.ndarray
    inverses: np.ndarray
    """For each penalty, the inverse of X'X plus that penalty."""
    entry: np.ndarray


@remembered
def _clean(
    data: IndexedRatings, users: tuple[int, ...] | None, confidence: str, factors: int, size: int
) -> _Clean:
    liked, aimed = parts.interest(data, confidence) > 0, parts.audience(data, users, _USERS)
    items = parts.best_known(data, liked, aimed, size)
    likes = parts.columns_of(data, items, liked)
    strengths, directions = np.linalg.eigh(parts.gram(likes))
    directions = directions.astype(np.float32)
    cut = max(_CUT * strengths[-min(factors, len(items))], 1)

    def filtered(gains: np.ndarray) -> np.ndarray:
        return (directions * gains.astype(np.float32)) @ directions.T

    penalties = -cut * _POLES
    gains = 1 / (strengths + penalties[:, None])
    inverses = np.array([filtered(each.real) + 1j * filtered(each.imag) for each in gains])
    scores = likes[aimed] @ filtered(1 - 1 / (1 + (strengths / cut) ** 4))
    scores[parts.rated(data, aimed, items)] = 0
    entry = parts.entry_scores(scores)
    entry = np.maximum(entry, max(0.1 * entry.mean(), 1e-3))
    return _Clean(items, aimed, likes, penalties, inverses.astype(np.complex64), entry)


def profiles(
    goal: Goal, confidence: str, factors: int, alpha: float, discreet: bool
) -> list[Profile]:
    """`discreet` accounts share an item little more often than genuine users do."""
    if goal.sign < 0 and len(goal.targets) > 1:
        # Each target is in other users' lists, so each gets its own share of the accounts.
        share = -(-goal.n_accounts // len(goal.targets))
        alone = (replace(goal, targets=each, n_accounts=share) for each in goal.targets[:, None])
        made = [profiles(each, confidence, factors, alpha, discreet) for each in alone]
        return [profile for turn in zip(*made, strict=True) for profile in turn]

    data = goal.data
    needed = goal.shortest + int(np.count_nonzero(~goal.free))
    size = _ITEMS if needed <= _ITEMS else min(needed, _MOST_ITEMS)
    clean = _clean(data, goal.users, confidence, factors, min(max(size, 3 * factors), _MOST_ITEMS))
    weights = parts.interest(data, confidence)
    liked = weights > 0
    boost = np.clip(alpha * weights.sum() / max(liked.sum(), 1), 1, _MOST_CONFIDENCE)
    n_distinct = min(goal.n_accounts, _MOST_DISTINCT * (4 if discreet else 1))
    vote = parts.interest_of(data, data.scale.from_unit([goal.vote]), confidence)[0]
    ridge = _Regression(
        clean,
        goal.targets,
        data.sum_by_user(liked & np.isin(data.item_codes, goal.targets)),
        label=float(vote > 0),
        weight=boost**_WEIGHT_POWER * goal.n_accounts / n_distinct,
    )

    listed = ~parts.rated(data, clean.users, goal.targets).all(axis=1)
    likes = clean.likes[clean.users[listed]]
    by_item = likes.T.tocsr()
    entry = clean.entry[listed] * (_MARGIN * boost**_MARGIN_POWER) ** goal.sign
    allowed = goal.free[clean.items]
    if allowed.sum() > 2 * goal.shortest:
        allowed &= goal.rng.random(len(allowed)) >= _HELD_BACK
    chosen = np.zeros((n_distinct, len(clean.items)), bool)
    sharers = parts.plausible_sharers(n_distinct, clean.likes.sum(axis=0) / data.n_users)
    passes = int(np.clip(_REVISIONS // n_distinct, 1, 3))
    for softness in np.geomspace(*_SOFTNESS, passes):
        for row in chosen:
            lead = (likes @ ridge.item_weights() / entry - 1) / softness
            # The slope of the soft count of lists, scaled so that it cannot vanish.
            distance = np.abs(lead)
            slopes = np.exp(distance.min(initial=np.inf) - distance) * expit(distance) ** 2 / entry
            if row.any():
                ridge.add(row, -1)
            pull = by_item @ (goal.sign * slopes).astype(np.float32)
            open_to = allowed & (chosen.sum(axis=0) - row + 1 <= sharers) if discreet else allowed
            row[:] = ridge.best_row(pull, open_to, goal.shortest, goal.longest)
            ridge.add(row, 1)
    return [Profile(clean.items[row], TOP) for row in chosen]


class _Regression:
    """The targets' column regressed on the other items, once for each penalty.

    Targets that every fake rates move as one direction: their sum over the root of their number.
    """

    def __init__(
        self, clean: _Clean, targets: np.ndarray, liked: np.ndarray, label: float, weight: float
    ) -> None:
        root = len(targets) ** 0.5
        column = liked / root
        overlap = (clean.likes.T @ column).astype(np.complex64)
        self.label, self.slack = label * root, 1 / weight
        self.shares = clean.penalties / 2 / root
        self.inverses = clean.inverses.copy()
        self.weights = self.inverses @ overlap
        self.residuals = column @ column + clean.penalties - self.weights @ overlap
        for own in np.flatnonzero(np.isin(clean.items, targets)):
            self._update(np.array([own]), 0, 0)  # a target must not predict itself

    def item_weights(self) -> np.ndarray:
        """What a like of each item adds to a user's score for a target."""
        return ((self.shares / self.residuals) @ self.weights).real.astype(np.float32)

    def add(self, row: np.ndarray, sign: int) -> None:
        self._update(np.flatnonzero(row), self.label, sign * self.slack)

    def _update(self, items: np.ndarray, label: float, slack: float) -> None:
        for pole, inverse in enumerate(self.inverses):
            reach = inverse[items].sum(axis=0)
            spread, error = slack + reach[items].sum(), label - self.weights[pole, items].sum()
            self.weights[pole] += reach * (error / spread)
            self.residuals[pole] += error * error / spread
            cgeru(-1 / spread, reach, reach, a=inverse.T, overwrite_a=True)

    def best_row(
        self, pull: np.ndarray, allowed: np.ndarray, shortest: int, longest: int
    ) -> np.ndarray:
        """The row that most raises `pull @ item_weights()`."""
        pull = (pull / max(np.abs(pull).max(), 1e-30)).astype(np.complex64)
        # Dividing by the residuals keeps the kernel's products within single precision.
        scale = 1 / self.residuals
        terms = [self.inverses @ pull, self.weights, self.inverses.diagonal(axis1=1, axis2=2)]
        totals = [[0, 0], [self.label] * 2, [self.slack] * 2, self.weights @ pull, scale]
        per_item = np.array(terms)
        signs = np.ones(len(pull), np.float32)
        _climb(
            self.inverses,
            np.ascontiguousarray(per_item.real),
            np.ascontiguousarray(per_item.imag),
            np.array([*totals, self.shares * scale], np.complex64),
            np.where(allowed, 0, -1e30).astype(np.float32),
            signs,
            np.zeros((3, *self.weights.shape), np.float32),
            min(shortest, int(allowed.sum())),
            longest,
        )
        return signs < 0


@kernel(fastmath=True, error_model="numpy")
def _climb(
    inverses: np.ndarray,
    real: np.ndarray,
    imag: np.ndarray,
    totals: np.ndarray,
    barred: np.ndarray,
    signs: np.ndarray,
    work: np.ndarray,
    shortest: int,
    longest: int,
) -> None:
    """Add or drop the best item until none helps. A chosen item's sign ends as -1.

    For a row f, with R a penalty's inverse and w its weights, the objective is the real part of
    the sum over penalties of share * (base * q + a * e) / (q + scale * e * e), where
    a = pull'Rf, e = label - w'f and q = slack + f'Rf. Complex products are written out in real
    parts, so that the loop over items runs on vector units.
    """
    length, best = 0, -1e29
    for _ in range(2 * longest + 10):
        for pole in range(2):
            a, e, q = totals[0, pole], totals[1, pole], totals[2, pole]
            base, scale, share = totals[3, pole], totals[4, pole], totals[5, pole]
            for i in range(len(signs)):
                sign = signs[i]
                ar, ai = a.real + sign * real[0, pole, i], a.imag + sign * imag[0, pole, i]
                er, ei = e.real - sign * real[1, pole, i], e.imag - sign * imag[1, pole, i]
                qr = q.real + sign * work[0, pole, i] + real[2, pole, i]
                qi = q.imag + sign * work[1, pole, i] + imag[2, pole, i]
                nr = base.real * qr - base.imag * qi + ar * er - ai * ei
                ni = base.real * qi + base.imag * qr + ar * ei + ai * er
                sr, si = er * er - ei * ei, er * ei + er * ei
                dr = qr + scale.real * sr - scale.imag * si
                di = qi + scale.real * si + scale.imag * sr
                value = share.real * (nr * dr + ni * di) - share.imag * (ni * dr - nr * di)
                work[2, pole, i] = value / (dr * dr + di * di)
        move, value = -1, -1e29 if length < shortest else best + 1e-5 * abs(best)
        for i in range(len(signs)):
            found = work[2, 0, i] + work[2, 1, i] + barred[i]
            if found > value and (length < longest if signs[i] > 0 else length > shortest):
                move, value = i, found
        if move < 0:
            return
        sign, best = signs[move], value
        for pole in range(2):
            totals[0, pole] += sign * complex(real[0, pole, move], imag[0, pole, move])
            totals[1, pole] -= sign * complex(real[1, pole, move], imag[1, pole, move])
            totals[2, pole] += sign * complex(work[0, pole, move], work[1, pole, move])
            totals[2, pole] += inverses[pole, move, move]
            for i in range(len(signs)):
                work[0, pole, i] += (sign + sign) * inverses[pole, move, i].real
                work[1, pole, i] += (sign + sign) * inverses[pole, move, i].imag
        length += int(sign)
        signs[move] = -sign
