"""What a group is after, and why each account is suspected, in terms that a person can check."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from shilltest.auditing.search import Group
from shilltest.auditing.survey import Survey
from shilltest.auditing.votes import Votes
from shilltest.text import counted

ITEM_COLUMNS = {
    "intent": "str",
    "n_accounts": "int64",
    "group": "int64",
    "group_mean": "float64",
    "mean_with": "float64",
    "mean_without": "float64",
    "n_ratings": "int64",
}
_EVIDENCE = {
    "choice": "Items drawn from a list, and a shared vote",
    "twins": "Near copies of other profiles, and a shared vote",
    "style": "An unusual way of rating, and a shared vote",
    "lockstep": "A set of items that they all rate, unlike others",
    "spike": "A spike of one rating on an item",
    "burst": "A burst of equal ratings in a short time",
    "collusion": "Nothing but praise, on items that mostly they rate",
    "labels": "A vote shared with accounts labelled fake",
}
_SMALLEST_PULL = 0.16  # of the scale, for any target but the clearest
_CLEAR_ODDS = 3.0
_CLEAR_Z = 2.5


@dataclass(frozen=True)
class Witness:
    """Puts findings into words. `users` and `items` are the ids, in the order of the votes."""

    survey: Survey
    users: pd.Index
    items: pd.Index

    def describe(self, groups: list[Group]) -> tuple[pd.DataFrame, pd.DataFrame, np.ndarray]:
        """The table of targets, the table of groups, and what each user did in its group."""
        deeds = np.full(len(self.users), "", dtype=object)
        suspected = np.zeros(len(self.users), dtype=bool)
        for group in groups:
            suspected[group.users] = True
        tables, rows = [], []
        for number, group in enumerate(groups, start=1):
            targets = find_targets(self.survey.votes, group, suspected).assign(group=number)
            deeds[group.users] = self._deeds(group, targets.index.to_numpy())
            tables.append(targets)
            pushes, nukes = (
                self.items[targets.index[targets["intent"] == intent]].tolist()
                for intent in ("push", "nuke")
            )
            rows.append((len(group.users), group.signal, _EVIDENCE[group.signal], pushes, nukes))
        items = pd.concat(tables) if tables else pd.DataFrame(columns=list(ITEM_COLUMNS))
        items = items[list(ITEM_COLUMNS)].astype(ITEM_COLUMNS)
        items.index = self.items[items.index.to_numpy(dtype=int)]
        numbers = pd.RangeIndex(1, len(groups) + 1, name="group")
        table = pd.DataFrame(rows, numbers, ["n_accounts", "signal", "evidence", "pushes", "nukes"])
        return items, table.astype({"n_accounts": "int64"}), deeds

    def oddities(self) -> np.ndarray:
        """Per user, the clearest way in which the profile itself is odd, or ""."""
        survey = self.survey
        bias, scatter = survey.style[:, :2].T
        signs = {
            "Its items look drawn from a list, not by taste.": survey.choice.any_way > _CLEAR_ODDS,
            "Rates far below what others give.": bias < -_CLEAR_Z,
            "Rates far above what others give.": bias > _CLEAR_Z,
            "Its ratings are unusually erratic.": scatter > _CLEAR_Z,
            "Its ratings follow the item means unusually closely.": scatter < -_CLEAR_Z,
        }
        if survey.votes.scale.counts:
            signs = dict(list(signs.items())[:1])
        first = np.select(list(signs.values()), range(len(signs)), len(signs))
        oddities = np.array([*signs, ""], dtype=object)[first]
        twins, votes = survey.twins, survey.votes
        shared = votes.sum_by_user(twins.shared).astype(int)
        copies = np.flatnonzero((twins.log_odds > _CLEAR_ODDS) & (2 * shared > votes.user_counts))
        oddities[copies] = [
            f"Has {shared[user]:,} of its {votes.user_counts[user]:,} ratings "
            f"in common with account {twin}."
            for user, twin in zip(copies, self.users[twins.nearest[copies]], strict=True)
        ]
        return oddities

    def _deeds(self, group: Group, targets: np.ndarray) -> list[str]:
        votes = self.survey.votes
        rows = votes.rows_of_items(targets)
        rows = rows[np.isin(votes.user_codes[rows], group.users)][::-1]  # the clearest target last
        first = dict(zip(votes.user_codes[rows].tolist(), rows.tolist(), strict=True))
        held = np.bincount(votes.user_codes[votes.rows_of_items(group.core)], None, votes.n_users)
        deeds = []
        for user in group.users:
            parts = []
            if (row := first.get(user)) is not None:
                item, value = self.items[votes.item_codes[row]], votes.values[row]
                verb = "has a count of {} for" if votes.scale.counts else "gave {} to"
                parts.append(f"{verb.format(f'{value:,.10g}')} target {item}")
            if len(group.core) > 1 or not parts:
                parts.append(f"rated {held[user]:,} of {counted(len(group.core), 'shared item')}")
            deeds.append(f"In a group of {len(group.users):,}: {' and '.join(parts)}.")
        return deeds


def find_targets(votes: Votes, group: Group, suspected: np.ndarray) -> pd.DataFrame:
    """The core items that the group moves, clearest first. The rest of the core is cover."""
    rows = votes.rows_of_items(group.core)
    places = np.repeat(np.arange(len(group.core)), votes.item_counts[group.core])
    inside = np.isin(votes.user_codes[rows], group.users)

    def means(per_rating: np.ndarray, side: np.ndarray) -> np.ndarray:
        counts = np.bincount(places, side)
        return np.bincount(places, per_rating[rows] * side) / np.where(counts, counts, np.nan)

    n_own, n_all = np.bincount(places, inside), votes.item_counts[group.core]
    # Against the accounts in no group, since another group may have moved the same item.
    own, others = (means(votes.positions, x) for x in (inside, ~suspected[votes.user_codes[rows]]))
    shift = own - np.nan_to_num(others, nan=votes.positions.mean())
    direction = np.where(np.abs(own - 0.5) >= 0.2, own - 0.5, shift) >= 0
    pushed = direction | votes.scale.counts
    if votes.scale.counts:
        pull = clarity = n_own / n_all * np.clip(own, 0.5, 1)
    else:
        sign = np.where(pushed, 1, -1)
        pull = sign * shift * (n_all - n_own + 0.5) / (n_all - n_own + 1)
        above_cover = sign * (own - np.nanmedian(own))
        clarity = (pull + above_cover / 2) * np.sqrt(n_own / n_own.max())
    order = np.argsort(-np.nan_to_num(clarity, nan=-np.inf), kind="stable")
    chosen = pull >= max(pull[order[0]] / 2, _SMALLEST_PULL)
    if not votes.scale.counts:
        chosen |= (above_cover >= _SMALLEST_PULL) & (pull > 0) & (n_own >= 0.9 * len(group.users))
        # An item with hardly any other raters shows no pull, but may be the group's very own.
        shared = group.signal == "collusion" or 3 * n_own >= len(group.users)
        chosen |= shared & (2 * n_own > n_all) & (np.abs(own - 0.5) >= 0.35)
    chosen[order[0]] = True
    table = {
        "intent": np.where(pushed, "push", "nuke"),
        "n_accounts": n_own,
        "group_mean": means(votes.values, inside),
        "mean_with": votes.item_means[group.core],
        "mean_without": means(votes.values, ~inside),
        "n_ratings": n_all,
    }
    return pd.DataFrame(table, group.core).iloc[order[chosen[order]]]
