"""The attacks that differ only in their selected and filler items."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from shilltest.attacks.base import Attack
from shilltest.attacks.builder import BOTTOM, TOP, ProfileBuilder
from shilltest.errors import InputError, require_count, unknown
from shilltest.ratings.ids import require_ids

_POPULAR_SHARE = 0.2


class Random(Attack):
    """Uniform filler, rated around the global mean."""

    def build(self, profiles: ProfileBuilder) -> None:
        accounts, items = profiles.draw_filler()
        profiles.add("filler", accounts, items, profiles.like_everything(items))


class Average(Attack):
    """Uniform filler, rated around each item's mean."""

    def build(self, profiles: ProfileBuilder) -> None:
        accounts, items = profiles.draw_filler()
        profiles.add("filler", accounts, items, profiles.like_each_item(items))


class Popular(Attack):
    """Filler from the most popular fifth of the items, rated around each item's mean."""

    def build(self, profiles: ProfileBuilder) -> None:
        popular = profiles.most_popular()[: round(_POPULAR_SHARE * profiles.data.n_items)]
        accounts, items = profiles.draw_filler(popular)
        profiles.add("filler", accounts, items, profiles.like_each_item(items))


class LoveHate(Attack):
    """Uniform filler, rated at the opposite end from the targets."""

    def build(self, profiles: ProfileBuilder) -> None:
        profiles.add("filler", *profiles.draw_filler(), 1 - profiles.aim)


@dataclass(frozen=True, kw_only=True, repr=False)
class SelectingAttack(Attack):
    """An attack whose accounts all rate the same `n_selected` items besides the targets."""

    n_selected: int | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.n_selected is not None:
            require_count("n_selected", self.n_selected)

    def first_of(self, ranked: np.ndarray, profiles: ProfileBuilder) -> np.ndarray:
        """The best free candidates: by default ten, or a quarter of a typical profile if less."""
        quarter = int(np.median(profiles.data.user_counts)) // 4
        return profiles.free(ranked)[: self.n_selected or min(max(quarter, 1), 10)]


@dataclass(frozen=True, kw_only=True, repr=False)
class Bandwagon(SelectingAttack):
    """Agrees with the crowd on well-known items: liked ones to push, disliked ones to nuke.

    `filler` names the attack whose filler it uses, "random" or "average".
    """

    filler: str = "random"

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.filler not in ("random", "average"):
            raise unknown("filler", self.filler, ["random", "average"])

    def build(self, profiles: ProfileBuilder) -> None:
        data = profiles.data
        ranked = profiles.most_popular()
        if not data.scale.counts:
            # Liked: the best-rated items that hold a quarter of all ratings. Disliked: the
            # worst-rated that hold a tenth, since few well-known items are rated low.
            closeness = -np.abs(data.item_positions - profiles.aim)
            share = 0.75 if profiles.intent == "push" else 0.9
            agreed = closeness[ranked] >= np.quantile(closeness[data.item_codes], share)
            ranked = np.concatenate([ranked[agreed], ranked[~agreed]])
        profiles.add_shared("selected", self.first_of(ranked, profiles), profiles.aim)
        (Random() if self.filler == "random" else Average()).build(profiles)


@dataclass(frozen=True, kw_only=True, repr=False)
class Segment(SelectingAttack):
    """Rates the items most like the targets (or `selected`) at the top, filler at the bottom."""

    selected: Any = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if np.iterable(self.selected) and not isinstance(self.selected, str):
            object.__setattr__(self, "selected", tuple(np.array([*self.selected], object)))

    def build(self, profiles: ProfileBuilder) -> None:
        if self.selected is None:
            segment = self.first_of(_most_like_targets(profiles), profiles)
        else:
            named = require_ids(profiles.data.items, self.selected, "selected item")
            segment = profiles.free(named)
            if not len(segment):
                raise InputError("The selected items are all targets. Select other items.")
        profiles.add_shared("selected", segment, TOP)
        profiles.add("filler", *profiles.draw_filler(), BOTTOM)


def _most_like_targets(profiles: ProfileBuilder) -> np.ndarray:
    """All items by their summed cosine to the targets, over who rated them; else by raters."""
    data = profiles.data
    norms = np.sqrt(np.maximum(data.item_counts, 1))
    weights = np.zeros(data.n_items)
    weights[profiles.targets] = 1 / norms[profiles.targets]
    per_user = np.bincount(data.user_codes, weights[data.item_codes])
    likeness = np.bincount(data.item_codes, per_user[data.user_codes], data.n_items) / norms
    return np.argsort(-(likeness if likeness.any() else data.item_counts), kind="stable")
