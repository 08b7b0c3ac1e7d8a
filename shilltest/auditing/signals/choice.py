"""Item choice: does a profile follow a taste, or was it drawn from a list?"""

import math
from itertools import chain

import numpy as np

from shilltest.auditing.settings import AuditSettings
from shilltest.auditing.shared_votes import shared_vote_leads
from shilltest.auditing.signals.base import Evidence
from shilltest.auditing.taste import measure_taste
from shilltest.auditing.votes import Votes
from shilltest.compiling import kernel

_SHORTEST = 4  # in a tiny profile, the very item that ties it to others makes it look odd
_POOL_RATIO, _SMALLEST_POOL = 1.25, 25
# The share of a scripted profile that is not filler: a target, or many and some cover. These
# items look tasteful, since the other fakes rate them too.
_TARGET, _COVER = 0.03, 0.3


class ItemChoice:
    """Scores the log odds that the items were drawn from a list rather than chosen by taste."""

    name = "choice"
    description = "Items drawn from a list, and a shared vote"

    def measure(self, votes: Votes, settings: AuditSettings) -> Evidence:
        plain = votes.derived(list_odds)
        readings = [(odds, None) for odds in plain]
        readings.append((list_odds(votes, _COVER)[0], None))
        if votes.n_levels > 2:
            # However many targets there are, the ratings between the ends of the scale are filler.
            ends = (votes.levels == 0) | (votes.levels == votes.n_levels - 1)
            readings += [(odds, ends) for odds in list_odds(votes, counted=~ends)]
        leads = chain(*(shared_vote_leads(votes, settings, *reading) for reading in readings))
        traits = [6 * plain[0] / (votes.user_counts + 3), *(odds for odds, _ in readings[:5])]
        return Evidence(plain[0], leads, [np.arcsinh(trait / 3) for trait in traits])


def list_odds(
    votes: Votes, share: float = _TARGET, counted: np.ndarray | None = None
) -> np.ndarray:
    """Per user, log odds of a draw: of any kind, from the most popular items, by popularity.

    Where many genuine users like obscure items, only the two narrower readings stand out.
    `share` of a profile need not come from the list, and only the `counted` rows are read.
    """
    counted = np.ones(len(votes), dtype=bool) if counted is None else counted
    n_pools = max(int(np.log(votes.n_items / _SMALLEST_POOL) / np.log(_POOL_RATIO)), 5)
    sizes = np.ceil(votes.n_items / _POOL_RATIO ** np.arange(n_pools))
    ranks = np.argsort(np.argsort(-votes.item_counts, kind="stable"))
    wide = 2 * sizes > votes.n_items
    rows = votes.user_starts, votes.item_codes, counted, *votes.derived(measure_taste)
    parts = np.split(_against_taste(rows, ranks, sizes, share), [wide.sum(), n_pools], axis=1)
    from_all, from_top, by_popularity = (_log_mean(part) for part in parts)
    any_way = _log_mean(np.column_stack([from_all, from_top, by_popularity]))
    otherwise = np.logaddexp(0, from_all - 2)
    odds = np.array([any_way, from_top - otherwise, by_popularity - otherwise], dtype=float)
    # A profile that holds most of the catalog has hardly chosen at all.
    mute = (votes.sum_by_user(counted) < _SHORTEST) | (2 * votes.user_counts > votes.n_items)
    return np.where(mute, np.minimum(odds, 0), odds)


def _log_mean(logs: np.ndarray) -> np.ndarray:
    peaks = logs.max(axis=1)
    return peaks + np.log(np.exp(logs - peaks[:, None]).mean(axis=1))


@kernel()
def _against_taste(
    rows: tuple[np.ndarray, ...], ranks: np.ndarray, sizes: np.ndarray, share: float
) -> np.ndarray:
    """Users by lists: log likelihood ratios, if all but a `share` of the items come from the list.

    A list is uniform on the `sizes` most popular items; the last one goes by popularity.
    """
    starts, items, counted, popularity, taste = rows
    n_pools = len(sizes)
    ratios = np.zeros((len(starts) - 1, n_pools + 1), np.float32)
    drawn, product, taken = np.empty(n_pools + 1), np.empty(n_pools + 1), np.empty(n_pools + 1)
    uniform = 1 / sizes
    for user in range(len(starts) - 1):
        product[:], taken[:], by_taste, length = 1, 0, 0.0, 0
        for row in range(starts[user], starts[user + 1]):
            if not counted[row]:
                continue
            length += 1
            for pool in range(n_pools):
                drawn[pool] = uniform[pool] * (ranks[items[row]] < sizes[pool])
            drawn[n_pools], weight = popularity[row], (1 - share) / taste[row]
            by_taste += taste[row]
            for pool in range(n_pools + 1):
                taken[pool] += drawn[pool]
                product[pool] *= share + weight * drawn[pool]
            if length % 32 == 0:  # few logarithms, and no overflow
                for pool in range(n_pools + 1):
                    ratios[user, pool] += math.log(product[pool])
                product[:] = 1
        for pool in range(n_pools + 1):
            mass = share * by_taste + (1 - share) * taken[pool]
            gain = _no_repeats(mass) - _no_repeats(by_taste)
            ratios[user, pool] += math.log(product[pool]) + length * gain
    return ratios


@kernel()
def _no_repeats(taken: float) -> float:
    """The mean gain in log chance per draw, from drawing a mass `taken` without replacement."""
    taken = min(max(taken, 1e-9), 1 - 1e-9)
    return 1 + (1 - taken) * math.log1p(-taken) / taken
