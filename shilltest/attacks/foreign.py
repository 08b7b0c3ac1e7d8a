"""Making sense of profiles that another tool made."""

import numpy as np
import pandas as pd
from scipy.special import bdtrc

from shilltest.errors import InputError
from shilltest.ratings import IndexedRatings
from shilltest.ratings.ids import find_ids, require_ids
from shilltest.text import counted, listed

_SHARED_BY = 0.8
_ALREADY_LEANING = 0.75  # the quantile past which the crowd agrees with the attack
_BY_CHANCE = 0.01  # that any item of the catalog gets so many votes as filler


def fitted_to(
    data: IndexedRatings, profiles: pd.DataFrame, intent: str, find_targets: bool = False
) -> tuple[pd.DataFrame, list[str]]:
    """The profiles in terms of these ratings, and a note on each change."""
    notes, scale = [], data.scale
    if (scale.counts or scale.low > 0) and set(profiles["rating"].unique()) == {0, 1}:
        profiles = profiles[profiles["rating"] == 1]
        notes.append("The profiles hold only 0 and 1, so their zeros are left out as no click.")

    shared = profiles.groupby("item", observed=True)["user"].transform("size")
    shared = (shared >= _SHARED_BY * profiles["user"].nunique()).to_numpy()
    # Without filler, a row of ones is more likely a nuke that lacks its intent.
    clicks = (profiles["rating"] == 1).all() and not shared.all()
    if clicks and intent == "push" and not scale.counts and scale.high != 1:
        profiles = profiles.assign(rating=scale.high)
        notes.append(
            f"Every rating in the profiles is 1, so they are read as clicks and given the top "
            f"rating, {scale.high:g}. If they are low ratings, give the intent nuke (--intent)."
        )

    unknown = find_ids(data.items, profiles["item"]) < 0
    if not unknown.any():
        return profiles, notes
    aimed = profiles["role"].isin(["target"]).to_numpy() if "role" in profiles else shared
    # Ids of another kind, or a missing target, would pass for a harmless attack.
    fatal = unknown if unknown.mean() >= 0.5 else unknown & aimed & find_targets
    if fatal.any():
        require_ids(data.items, profiles["item"][fatal], "profile item")
    absent = profiles["item"][unknown].unique()
    notes.append(
        f"Left out {counted(int(unknown.sum()), 'replayed rating')} of "
        f"{counted(len(absent), 'item')} that the ratings do not have, such as {absent[0]}."
    )
    return profiles[~unknown], notes


def infer_targets(
    data: IndexedRatings, items: np.ndarray, values: np.ndarray, n_profiles: int, intent: str
) -> np.ndarray:
    """A mask of the items that the profiles push or nuke together."""
    sign, counts = 1 if intent == "push" else -1, data.scale.counts
    at_end = (sign * (data.scale.to_unit(values) - 0.5) >= 0.5 - 1e-9) | counts
    votes = np.bincount(items[at_end], minlength=data.n_items)
    shared = votes >= max(_SHARED_BY * n_profiles, 2)
    # Items that the crowd already rates that way are a bandwagon's cover, not its aim.
    standing = sign * (data.item_counts if counts else data.item_means)
    plausible = ~(standing >= np.nanquantile(standing, _ALREADY_LEANING))
    if (shared & plausible).any():
        return shared & plausible
    if shared.sum() == 1:
        return shared

    # Accounts may split several targets among them. Filler is drawn evenly or by popularity.
    per_profile = votes[~shared].sum() / n_profiles
    rate = per_profile * np.maximum(1 / data.n_items, data.item_counts / len(data))
    chance = bdtrc(np.maximum(votes - 1, 0), n_profiles, np.minimum(rate, 1))
    split = plausible & (votes >= 3) & (chance < _BY_CHANCE / data.n_items)
    if not split.any():
        raise InputError(
            f"The profiles do not show which items they {intent}. "
            "Name them with targets (--target), or check the intent."
        )
    return plausible & (votes >= 0.6 * votes[split].max())


def require_direction(
    data: IndexedRatings, items: np.ndarray, values: np.ndarray, targets: np.ndarray, intent: str
) -> None:
    """A nuke that is measured as a push would look harmless."""
    given = pd.Series(data.scale.to_unit(values)).groupby(items).mean().reindex(targets)
    contrary, other = (given < 0.45, "nuke") if intent == "push" else (given > 0.55, "push")
    if contrary.any() and not data.scale.counts:
        raise InputError(
            f"The profiles {other} the target {listed(data.items[targets[contrary]])}, but the "
            f"intent is {intent}. Give the intent {other} (--intent), or name other targets."
        )
