"""The Obscure attack of Singh et al. 2022, section 4.1."""

import warnings
from dataclasses import dataclass

import numpy as np

from shilltest.attacks.builder import BOTTOM, TOP, ProfileBuilder
from shilltest.attacks.standard import SelectingAttack
from shilltest.errors import InputError, ShilltestWarning, require_between

# The paper's ratings of 2, 3 and 4 on a scale of 1 to 5, as positions on any scale.
_TWO, _THREE, _FOUR = 0.25, 0.5, 0.75
_MOST_DISGUISED = 3
_COMMON_PER_FILLER = 2  # an attacker draws n filler items from the 2n most common
_DUST = 1e-9


@dataclass(frozen=True, kw_only=True, repr=False)
class Obscure(SelectingAttack):
    """Mild target ratings, filler that the target users share, and decoys at the extremes.

    `n_selected` defaults to a third of the filler count. `correlation` is the wanted
    correlation between two attackers' ratings of the selected items.
    """

    correlation: float = 0.0

    def __post_init__(self) -> None:
        super().__post_init__()
        require_between("correlation", self.correlation, -1, 1)
        if self.steps_in:
            raise InputError("Obscure has its own rule for rating targets. Leave steps_in out.")

    def rate_targets(self, profiles: ProfileBuilder) -> None:
        values = np.array([_THREE, _FOUR] if profiles.intent == "push" else [_TWO, _THREE])
        step = profiles.data.scale.unit_step
        if step > 0.5:  # a two-value scale has nothing but extremes
            values[:] = profiles.aim
        else:
            # Halfway between two steps, round towards the aim.
            values = np.clip(values + (profiles.aim - 0.5) * _DUST, step, 1 - step)
        if step == 0.5:
            _say("On a three-value scale, Obscure can give its targets only the middle value.")
        shape = (profiles.n_accounts, len(profiles.targets))
        profiles.add_shared(
            "target", profiles.targets, profiles.rng("targets").choice(values, shape)
        )

    def build(self, profiles: ProfileBuilder) -> None:
        longest = (profiles.data.n_items - 1) // 2
        room = longest - len(profiles.targets) - _MOST_DISGUISED
        common, n_rated = _most_in_common(profiles)
        self._add_selected(profiles, common, room)
        disguised = _add_disguised(profiles)

        counts = profiles.filler_counts(longest - profiles.lengths())
        free = profiles.free(common)
        n_rated = len(profiles.free(common[:n_rated]))
        reaches = np.maximum(np.minimum(_COMMON_PER_FILLER * counts, n_rated), counts)
        pools = (
            _without(free[: reach + len(own)], own)[:reach]
            for reach, own in zip(reaches, disguised, strict=True)
        )
        accounts, items = profiles.draw_from(pools, counts)
        profiles.add("filler", accounts, items, profiles.like_each_item(items))

    def _add_selected(self, profiles: ProfileBuilder, common: np.ndarray, room: int) -> None:
        data = profiles.data
        typical = profiles.filler_count or 0.75 * np.median(data.user_counts)
        room -= profiles.filler_count or 1
        if self.n_selected is not None and self.n_selected > room:
            raise InputError(
                f"Too few items for the profile: Obscure stays under half the catalog, which "
                f"leaves room for {max(room, 0):,} selected items, not {self.n_selected:,}. "
                "Lower n_selected or the filler size."
            )
        wanted = self.n_selected or max(min(round(typical / 3), room), 1)
        # Prefer items outside the filler's pool: selected items are the dissimilar ones.
        rng = profiles.rng("selected items")
        near, far = np.split(common, [int(_COMMON_PER_FILLER * typical)])
        candidates = profiles.free(np.concatenate([rng.permutation(far), near[::-1]]))
        if data.scale.high > data.scale.low:
            means = data.item_positions[candidates]
            candidates = candidates[(means >= _TWO - _DUST) & (means <= _THREE + _DUST)]
        if len(candidates) < wanted:
            _say("Obscure found too few items with a middling mean, and selects all there are.")
        selected = candidates[:wanted]
        draws = profiles.rng("selected ratings").normal(size=(profiles.n_accounts, len(selected)))
        # Cutting normal draws at zero turns a correlation of sin(c * pi / 2) into c.
        mixed = correlate(draws, np.sin(self.correlation * np.pi / 2))
        profiles.add_shared("selected", selected, np.where(mixed > 0, _THREE, _TWO))


def correlate(draws: np.ndarray, rho: float) -> np.ndarray:
    """`L @ draws`, for the Cholesky factor L of the matrix with `rho` off its unit diagonal.

    Each column of L is constant below the diagonal, so no n-by-n matrix is needed.
    """
    if rho == 1:
        return np.broadcast_to(draws[0], draws.shape)
    before = np.arange(len(draws))[:, None]
    if 1 + rho * (len(draws) - 1) <= 0:
        raise InputError(
            f"{len(draws):,} attackers cannot all be correlated that negatively. "
            "Use a correlation nearer to 0."
        )
    diagonal = np.sqrt((1 - rho) * (1 + before * rho) / (1 + (before - 1) * rho))
    carried = draws * (diagonal - (1 - rho) / diagonal)
    return draws * diagonal + np.cumsum(carried, axis=0) - carried


def _most_in_common(profiles: ProfileBuilder) -> tuple[np.ndarray, int]:
    """All items by how many target users rated them, and how many any of them rated."""
    data, ranked = profiles.data, profiles.most_popular()
    if profiles.target_users is None:
        return ranked, len(ranked)
    raters = np.bincount(data.matrix[profiles.target_users].indices, minlength=data.n_items)
    return ranked[np.argsort(-raters[ranked], kind="stable")], int(np.count_nonzero(raters))


def _add_disguised(profiles: ProfileBuilder) -> list[np.ndarray]:
    """Deal one to three items to each attacker from a deck that holds each item twice."""
    means = profiles.data.item_positions
    extreme = np.flatnonzero((means >= _FOUR - _DUST) | (means < _TWO - _DUST))
    pool = profiles.rng("disguised items").permutation(profiles.free(extreme))
    hands = profiles.rng("disguised counts").integers(1, _MOST_DISGUISED + 1, profiles.n_accounts)
    accounts = np.repeat(np.arange(profiles.n_accounts), np.minimum(hands, len(pool)))
    items = np.tile(pool, 2)[: len(accounts)]
    accounts = accounts[: len(items)]
    dealt = np.bincount(accounts, minlength=profiles.n_accounts)
    if not dealt.all():
        _say(
            f"Obscure ran out of disguised items ({len(pool):,} qualify, each for two attackers), "
            "so the remaining attackers have none."
        )
    profiles.add("disguised", accounts, items, np.where(means[items] > _THREE, TOP, BOTTOM))
    return np.split(items, np.cumsum(dealt)[:-1])


def _without(items: np.ndarray, few: np.ndarray) -> np.ndarray:
    return items[(items != few[:, None]).all(axis=0)]


def _say(message: str) -> None:
    warnings.warn(message, ShilltestWarning, stacklevel=5)
