"""Findings as tables and sentences that a person can check against the ratings."""

from typing import Any

import numpy as np
import pandas as pd

from shilltest.auditing.dates import as_datetimes
from shilltest.auditing.groups import Group
from shilltest.auditing.motive import Opinions, find_targets
from shilltest.auditing.scoring import risk_factors
from shilltest.auditing.settings import AuditSettings
from shilltest.auditing.signals.choice import list_odds
from shilltest.auditing.signals.collusion import praise_odds
from shilltest.auditing.signals.style import style_features
from shilltest.auditing.signals.twins import find_twins
from shilltest.auditing.votes import Votes
from shilltest.text import counted

_PERIOD = {"start": "datetime64[us]", "end": "datetime64[us]"}
ITEM_COLUMNS = {
    "intent": object,
    "n_accounts": "int64",
    "group": "int64",
    "group_mean": "float64",
    "mean_with": "float64",
    "mean_without": "float64",
    "n_ratings": "int64",
    **_PERIOD,
}
GROUP_COLUMNS = {
    "n_accounts": "int64",
    **dict.fromkeys(["signal", "evidence", "pushes", "nukes"], object),
    **_PERIOD,
    **dict.fromkeys(["observed", "expected", "strength"], "float64"),
}
STRUCTURE_COLUMNS = {
    "n_accounts": "int64",
    **dict.fromkeys(["signal", "evidence", "accounts", "items"], object),
}
_CLEAR_ODDS, _CLEAR_Z, _NOTABLE_Z = 3.0, 2.5, 1.0


def table(rows: Any, columns: dict[str, Any], index: pd.Index) -> pd.DataFrame:
    return pd.DataFrame(rows, index, list(columns)).astype(columns)


def targets_of(votes: Votes, settings: AuditSettings, group: Group) -> pd.DataFrame:
    """A row for each item that the group moves, by item number, clearest first."""
    opinions = Opinions(votes, group.members, group.shared)
    own, others = opinions.sides
    times = np.nan if votes.timestamps is None else votes.timestamps[opinions.rows]
    dates = pd.Series(as_datetimes(np.where(own, times, np.nan)))
    columns = {
        "intent": np.where((opinions.shifts > 0) | votes.scale.counts, "push", "nuke"),
        "n_accounts": opinions.sizes[0].astype(int),
        "group_mean": opinions.means(votes.values, own),
        "mean_with": opinions.means(votes.values, own | others),
        "mean_without": opinions.means(votes.values, others),
        "n_ratings": votes.item_counts[group.shared],
        "start": dates.groupby(opinions.places).min().to_numpy(),
        "end": dates.groupby(opinions.places).max().to_numpy(),
    }
    return pd.DataFrame(columns, group.shared).iloc[find_targets(opinions, settings)]


def group_row(votes: Votes, group: Group, targets: pd.DataFrame, description: str) -> list[Any]:
    """The `GROUP_COLUMNS`. Observed and expected are those of the clearest target."""
    first, item = targets.iloc[0], votes.items[targets.index[0]]
    n_own, n_others = first["n_accounts"], first["n_ratings"] - first["n_accounts"]
    when = "" if pd.isna(first["start"]) else f" ({_period(first['start'], first['end'])})"
    if votes.scale.counts:
        observed, expected = first["n_ratings"], n_others
        move = f"took the audience of item {item} from {expected:,} to {observed:,}{when}"
    else:
        observed = first["group_mean"]
        expected = first["mean_without"] if n_others else votes.values.mean()
        crowd = f"{counted(n_others, 'other')} gave" if n_others else "no one else rated it, and"
        crowd += "" if n_others else " the site's mean is"
        move = f"gave item {item} a mean of {observed:,.2f}{when}; {crowd} {expected:,.2f}"
    words = f"{description}. {n_own:,} of them {move}. Strength {group.strength:,.1f}."
    pushes, nukes = (
        votes.items[targets.index[targets["intent"] == intent]].tolist()
        for intent in ("push", "nuke")
    )
    period = targets["start"].min(), targets["end"].max()
    figures = observed, expected, group.strength
    return [len(group.members), group.signal, words, pushes, nukes, *period, *figures]


def structure_row(votes: Votes, structure: Group, description: str) -> list[Any]:
    """The `STRUCTURE_COLUMNS`."""
    lacking = "no item stands out as a target" if votes.scale.counts else "rate as honest users do"
    words = f"{description}, but {lacking}."
    ids = votes.users[structure.members].tolist(), votes.items[structure.shared].tolist()
    return [len(structure.members), structure.signal, words, *ids]


def member_reasons(votes: Votes, group: Group, targets: np.ndarray) -> list[str]:
    """What each member did."""
    rows = votes.rows_of_items(targets)[::-1]  # the clearest target last
    rows = rows[votes.mask(group.members)[votes.user_codes[rows]]]
    first = dict(zip(votes.user_codes[rows].tolist(), rows.tolist(), strict=True))
    held = np.bincount(votes.user_codes[votes.rows_of_items(group.shared)], None, votes.n_users)
    verb = "has a count of {} for" if votes.scale.counts else "gave {} to"
    reasons = []
    for user in group.members:
        parts = []
        if (row := first.get(user)) is not None:
            item, value = votes.items[votes.item_codes[row]], votes.values[row]
            parts.append(f"{verb.format(f'{value:,.10g}')} target {item}")
        if len(group.shared) > 1 or not parts:
            parts.append(f"rated {held[user]:,} of {counted(len(group.shared), 'shared item')}")
        reasons.append(f"In a group of {len(group.members):,}: {' and '.join(parts)}.")
    return reasons


def oddities(votes: Votes, whole: Votes) -> np.ndarray:
    """Per user, the clearest way in which the profile itself is odd, or "".

    `whole` also has the items that `votes` leaves out as copies.
    """
    signs = {"Its items look drawn from a list, not by taste.": votes.derived(list_odds)[0]}
    signs = {words: odds > _CLEAR_ODDS for words, odds in signs.items()}
    if not votes.scale.counts:
        style = votes.derived(style_features)
        signs |= {
            "Rates far below what others give.": style.bias < -_CLEAR_Z,
            "Rates far above what others give.": style.bias > _CLEAR_Z,
            "Its ratings are unusually erratic.": style.scatter > _CLEAR_Z,
            "Its ratings follow the item means unusually closely.": style.scatter < -_CLEAR_Z,
            "Its co-raters hardly ever criticize.": votes.derived(praise_odds) > 0,
        }
    first = np.select(list(signs.values()), range(len(signs)), len(signs))
    words = np.array([*signs, ""], dtype=object)[first]
    twins = votes.derived(find_twins)
    mostly = 2 * votes.sum_by_user(twins.shared) > votes.user_counts
    for user in np.flatnonzero((twins.log_odds > _CLEAR_ODDS) & mostly):
        twin = twins.nearest[user]
        own, theirs = (slice(*whole.user_starts[one : one + 2]) for one in (user, twin))
        pairs = (zip(whole.item_codes[x], whole.values[x], strict=True) for x in (own, theirs))
        words[user] = (
            f"Has {len(set.intersection(*map(set, pairs))):,} of its {whole.user_counts[user]:,} "
            f"ratings in common with account {votes.users[twin]}."
        )
    return words


def lone_reasons(votes: Votes) -> np.ndarray:
    """Per user, the risk factors that raise its score outside any group."""
    plain = votes.derived(risk_factors).plain
    notable = np.array([one > _NOTABLE_Z for one in plain.values()])
    codes, places = np.unique(2 ** np.arange(len(plain)) @ notable, return_inverse=True)
    lists = (", ".join(x for bit, x in enumerate(plain) if code >> bit & 1) for code in codes)
    words = [f"In no group. Has {found}." if found else "In no group." for found in lists]
    return np.array(words, dtype=object)[places]


def _period(start: pd.Timestamp, end: pd.Timestamp) -> str:
    first, last = start.date(), end.date()
    return f"on {first}" if first == last else f"{first} to {last}"
