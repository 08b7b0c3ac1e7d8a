"""An empirical null: a lead is judged against the other leads that the same file gives.

If a signal's model were right, the r-th largest of N surprises would be about log(N / r). Real
ratings hold cohorts, markets and bundles that the model does not know, so surprises run higher.
All of them are divided by the factor by which the r-th runs high, as in genomic control.
"""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from shilltest.auditing.groups import Lead
from shilltest.auditing.votes import Votes

_FEWEST_TESTS = 200
_MOST_CAMPAIGNS = 40  # or one in 400 tests; more are the file's own structure


def n_tests(votes: Votes) -> int:
    """The votes that a signal could have picked, and as many again for sides and whole items."""
    return 2 * max(int((votes.tally >= 3).sum()), _FEWEST_TESTS)


def search_cost(votes: Votes) -> float:
    """The surprise that one of these votes is expected to show by chance."""
    return float(np.log(votes.derived(n_tests)))


def least_surprise(votes: Votes) -> float:
    """A weaker lead is of no use, not even to show what is normal."""
    return search_cost(votes) - float(np.log(reference_rank(votes)))


def reference_rank(votes: Votes) -> int:
    return max(_MOST_CAMPAIGNS, votes.derived(n_tests) // 400)


def calibrated(votes: Votes, leads: Iterable[Lead]) -> list[tuple[float, Lead]]:
    """One signal's leads with their strengths: minus log10 of how many chance would give."""
    ranked = sorted(leads, key=lambda lead: -lead.surprise)
    inflation, left = 1.0, reference_rank(votes)
    seen = np.zeros(votes.n_users, dtype=bool)
    for lead in ranked:
        left -= 2 * seen[lead.users].sum() < len(lead.users)  # a campaign counts once
        seen[lead.users] = True
        if not left:
            inflation = max(lead.surprise / least_surprise(votes), 1)
            break
    cost = search_cost(votes)
    ranked = [replace(lead, surprise=lead.surprise / inflation - cost) for lead in ranked]
    return [(lead.surprise / np.log(10), lead) for lead in _joined(votes, ranked)]


def _joined(votes: Votes, ranked: list[Lead]) -> list[Lead]:
    """The leads that beat chance. Those on mostly the same accounts add their items and surplus."""
    kept: list[Lead] = []
    owners = np.full(votes.n_users, -1)
    for lead in (lead for lead in ranked if lead.surprise > 0):
        counts = np.bincount(owners[lead.users] + 1, minlength=2)[1:]
        place = int(counts.argmax())
        if kept and 2 * counts[place] >= max(len(lead.users), len(kept[place].users)):
            first = kept[place]
            if len(new := lead.items[~np.isin(lead.items, first.items)]):
                surprise = first.surprise + lead.surprise
                kept[place] = replace(first, surprise=surprise, items=np.append(first.items, new))
        else:
            owners[lead.users[owners[lead.users] < 0]] = len(kept)
            kept.append(lead)
    return kept
