"""The order of the accounts that are in no group: how much each has the risk factors of a fake."""

from typing import NamedTuple

import numpy as np
from scipy.special import log_expit

from shilltest.auditing.signals.bursts import lifespans
from shilltest.auditing.signals.choice import list_odds
from shilltest.auditing.signals.collusion import among_co_raters, criticism_around
from shilltest.auditing.signals.style import others_means, style_distance
from shilltest.auditing.signals.twins import find_twins
from shilltest.auditing.statistics import robust_z
from shilltest.auditing.votes import Votes

_FARTHEST = 3.0  # standard deviations that one factor can count for
_PRAISE_WEIGHT = 20.0
_OUTLIER_WEIGHT, _OUTLIER_FROM = 0.3, 2.0
_SHORTEST_OUTLIER = 5
_TYPICAL = -3.0  # the log odds of an account with average risk factors


class RiskFactors(NamedTuple):
    """Per user, what raises the score."""

    plain: dict[str, np.ndarray]
    """By the words for each, in standard deviations of this file. They count equally."""
    praise: np.ndarray
    outlier: np.ndarray


def risk_factors(votes: Votes) -> RiskFactors:
    few = -np.log(votes.user_counts)
    plain = {
        "few ratings": few,
        "little-known items": -votes.mean_by_user(np.log(votes.item_counts)[votes.item_codes]),
        "co-raters with few ratings": among_co_raters(votes, few),
    }
    if not votes.scale.counts:
        places = np.clip(votes.positions, 0, 1)
        plain["extreme ratings"] = extreme = votes.mean_by_user(np.abs(places - 0.5))
        plain["co-raters with extreme ratings"] = among_co_raters(votes, extreme)
        plain["ratings far from others'"] = votes.mean_by_user(np.abs(places - others_means(votes)))
    if votes.timestamps is not None:
        first, last = votes.derived(lifespans)
        days = (last - first) / 86_400
        plain["a short life"] = -np.log1p(np.nan_to_num(days, nan=np.nanmedian(days)))

    oddness = [votes.derived(list_odds)[0], votes.derived(style_distance)]
    far = np.max([robust_z(one) for one in oddness], axis=0) - _OUTLIER_FROM
    far = np.maximum(far, votes.derived(find_twins).log_odds)
    far *= votes.user_counts >= _SHORTEST_OUTLIER
    # It tells only in a file with neighborhoods of praise, so it weighs as much as it varies.
    around = votes.derived(criticism_around)
    praise = _PRAISE_WEIGHT * around.std() * (1 - around)
    return RiskFactors(
        {name: np.clip(_standard(one), -_FARTHEST, _FARTHEST) for name, one in plain.items()},
        praise,
        _OUTLIER_WEIGHT * np.arcsinh(np.maximum(far, 0)),
    )


def lone_odds(votes: Votes) -> np.ndarray:
    """Per user, log odds below 0: being odd alone orders accounts, and flags none."""
    plain, praise, outlier = votes.derived(risk_factors)
    return log_expit(_TYPICAL + _standard(np.sum(list(plain.values()), axis=0)) + praise + outlier)


def _standard(values: np.ndarray) -> np.ndarray:
    return (values - values.mean()) / max(values.std(), 1e-9)
