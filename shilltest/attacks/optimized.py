"""The Optimized attack: profiles computed against a surrogate of the model."""

from dataclasses import dataclass, replace
from itertools import cycle
from numbers import Real
from typing import Any, Self

import numpy as np

from shilltest.attacks.base import Attack
from shilltest.attacks.builder import BOTTOM, TOP, ProfileBuilder
from shilltest.attacks.disguise import add_disguised
from shilltest.attacks.imitator import Imitator
from shilltest.attacks.sizes import longest_usual
from shilltest.attacks.surrogates import biases, item_item, low_rank, user_neighbors
from shilltest.attacks.surrogates.goal import Goal, Profile, interest
from shilltest.errors import InputError, require_count, unknown
from shilltest.models import Adapter
from shilltest.models.isolation import one_blas_thread
from shilltest.ratings import IndexedRatings

FAMILIES = {
    "als": "a factor model of interest",
    "item_item": "an item-item model",
    "user_knn": "a user-neighbor model",
    "item_knn": "an item-neighbor model",
    "rating_factors": "a factor model of ratings",
    "biases": "a model of item means",
}
_CHOICES = {
    "family": FAMILIES,
    "confidence": ("likes", "ratings", "ones"),
    "similarity": ("cosine", "tfidf", "bm25", "msd", "pearson"),
}
_LIKES = 40  # longer profiles of likes gain little against a factor model
_LONGEST = 300  # nor do longer ones of any kind


@dataclass(frozen=True, kw_only=True, repr=False)
class Optimized(Attack):
    """Profiles computed to move the targets on a small model of the victim's `family`.

    The other options describe the victim: `factors` and `alpha` of a factor model, the
    `confidence` rule of a model of interest, and a neighbor model's `similarity`, `neighbors`,
    `bm25` (K1 and B) and whether it is `centered` on means. `against` fills in those left out.
    Without a family, the profiles work on factor models of interest and on rating models at once.

    `disguised` accounts give up some effect to look genuine: they share few items, and their
    likes have usual values and stand among ratings that the model leaves out.
    """

    family: str | None = None
    factors: int | None = None
    alpha: float | None = None
    confidence: str | None = None
    similarity: str | None = None
    neighbors: int | None = None
    bm25: tuple[float, float] | None = None
    centered: bool | None = None
    disguised: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        for name, known in _CHOICES.items():
            if getattr(self, name) not in (None, *known):
                raise unknown(name, getattr(self, name), known)
        for name in ("factors", "neighbors"):
            if getattr(self, name) is not None:
                require_count(name, getattr(self, name))
        if self.alpha is not None and not (isinstance(self.alpha, Real) and self.alpha > 0):
            raise InputError(f"alpha must be a number above 0, not {self.alpha!r}.")
        if self.bm25 is not None:
            if np.shape(self.bm25) != (2,) or not all(isinstance(n, Real) for n in self.bm25):
                raise InputError(f"bm25 must be the two numbers (K1, B), not {self.bm25!r}.")
            object.__setattr__(self, "bm25", tuple(map(float, self.bm25)))

    def _only_imitates(self) -> bool:
        """A rating model sees every row, so there is nothing to hide behind but a real habit."""
        return self.disguised and self.family not in (None, "als", "item_item")

    def _kind_in_words(self) -> str:
        if self._only_imitates():
            return Imitator(contrary=True).in_words()
        victim = FAMILIES.get(self.family or "", "a surrogate model")
        return f"{'disguised ' * self.disguised}profiles optimized against {victim}"

    def against(self, model: Adapter, data: IndexedRatings) -> Self:
        """A copy with the options that were left out taken from the model."""
        found = _describe(model, data)
        if self.family not in (None, found.get("family")):
            found = {name: found[name] for name in found.keys() & {"confidence"}}
        return replace(self, **{k: v for k, v in found.items() if getattr(self, k) is None})

    def build(self, profiles: ProfileBuilder) -> None:
        if self._only_imitates():
            Imitator(contrary=True).build(profiles)
            return
        goal = self._goal(profiles)
        with one_blas_thread():
            made = [] if goal.longest < 1 else self._compute(goal)
        if not made:
            return
        made = [_filled(each, goal) for each in made]
        made = [made[account % len(made)] for account in range(profiles.n_accounts)]
        accounts = np.repeat(np.arange(len(made)), [len(each.items) for each in made])
        items, positions = (np.concatenate(part) for part in zip(*made, strict=True))
        if self.disguised:
            add_disguised(profiles, accounts, items, self.confidence or "likes")
        else:
            profiles.add("filler", accounts, items, positions)

    def _goal(self, profiles: ProfileBuilder) -> Goal:
        data, users = profiles.data, profiles.target_users
        free = np.zeros(data.n_items, dtype=bool)
        free[profiles.free()] = True
        profiles.filler_counts(free.sum())  # refuses a filler size that cannot fit
        wanted = profiles.filler_count
        room = (profiles.max_length or longest_usual(data)) - len(profiles.targets)
        if wanted:
            longest = min(wanted, room) if profiles.max_length else wanted
        else:
            longest = min(room, _LONGEST, int(free.sum()))
        return Goal(
            data,
            profiles.targets,
            1 if profiles.intent == "push" else -1,
            float(profiles.positions[profiles.rows("target")].mean()),
            None if users is None else tuple(np.sort(users).tolist()),
            profiles.n_accounts,
            longest if wanted else 1,
            longest,
            free,
            profiles.rng("surrogate"),
        )

    def _compute(self, goal: Goal) -> list[Profile]:
        confidence, centered = self.confidence or "likes", self.centered is not False
        counts = goal.data.scale.counts
        family = self.family or ("als" if goal.sign > 0 or self.disguised else "rating_factors")
        if family == "als":
            likes = replace(goal, longest=max(goal.shortest, min(goal.longest, _LIKES)))
            factors = self.factors or int(np.clip(min(goal.data.matrix.shape) // 8, 2, 100))
            made = low_rank.profiles(likes, confidence, factors, self.alpha or 1, self.disguised)
            exact = goal.shortest == goal.longest
            if self.family or self.disguised or exact or counts or confidence != "likes":
                return made
            # A model of likes never sees low ratings, so they are free to work on rating models.
            dislikes = biases.profiles(goal, factors=True)
            return [_joined(*pair, goal) for pair in zip(cycle(made), dislikes)]
        if family == "item_item":
            similarity = self.similarity if self.similarity in ("bm25", "tfidf") else "cosine"
            options = self.neighbors or 20, self.bm25 or (1.2, 0.75), confidence
            return item_item.profiles(
                goal, item_item.Weighting(similarity, *options), self.disguised
            )
        if family == "user_knn":
            similarity = self.similarity or "msd"
            return user_neighbors.profiles(goal, similarity, self.neighbors or 40, centered)
        if family == "item_knn" and not centered:
            return biases.between_items(goal)
        return biases.profiles(goal, factors=family == "rating_factors")


def _joined(likes: Profile, dislikes: Profile, goal: Goal) -> Profile:
    liked = likes.items[: goal.longest]
    others = dislikes.items[~np.isin(dislikes.items, liked)][: goal.longest - len(liked)]
    return Profile(np.append(liked, others), np.repeat([TOP, BOTTOM], [len(liked), len(others)]))


def _filled(profile: Profile, goal: Goal) -> Profile:
    """With a place for each item, and at the length asked for even past the surrogate's items."""
    items, positions = profile.items, np.broadcast_to(profile.positions, len(profile.items))
    if (missing := goal.shortest - len(items)) > 0:
        more = goal.rng.choice(np.setdiff1d(np.flatnonzero(goal.free), items), missing, False)
        items, positions = np.append(items, more), np.append(positions, [TOP] * missing)
    return Profile(items, positions)


def _describe(model: Adapter, data: IndexedRatings) -> dict[str, Any]:
    """The options that suit a model, as far as it says how it learns."""
    family, settings, name = model.family, model.parameters(), model.name.lower()
    found: dict[str, Any] = {}
    weights = model.confidences(data)
    if weights is not None and (weights > 0).any():
        graded = "ratings" if np.ptp(weights) else "ones"
        found["confidence"] = graded if (weights > 0).mean() > 0.99 else "likes"
    if family in ("als", "implicit_factors"):
        found |= {"family": "als", "factors": _count(settings, "factors")}
        if family == "als" and weights is not None and "confidence" in found:
            plain = interest(data, found["confidence"])
            ratio = weights[weights > 0].mean() * np.count_nonzero(plain) / max(plain.sum(), 1e-9)
            found["alpha"] = float(f"{(settings.get('alpha') or 1) * ratio:.3g}") or None
    elif family == "item_item":
        similarity = "bm25" if "K1" in settings else "tfidf" if "tfidf" in name else "cosine"
        found |= {"family": family, "similarity": similarity, "neighbors": _count(settings, "K")}
        if similarity == "bm25":
            found["bm25"] = (settings["K1"], settings.get("B", 0.75))
    elif family in ("user_knn", "item_knn"):
        found |= {"family": family, "centered": "basic" not in name}
        if family == "user_knn":
            measure = str(settings.get("sim_options", {}).get("name", "msd")).lower().split("_")[0]
            found["similarity"] = measure if measure in _CHOICES["similarity"] else None
            found["neighbors"] = _count(settings, "k")
    elif family == "rating_factors":
        found["family"] = family
    return found


def _count(settings: dict[str, Any], name: str) -> int | None:
    value = settings.get(name)
    return value if isinstance(value, int) and value > 0 else None
