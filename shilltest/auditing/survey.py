"""Every signal, measured on one set of votes."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from itertools import chain

import numpy as np

from shilltest.auditing.leads import Lead, against_the_run
from shilltest.auditing.signals.bursts import burst_leads
from shilltest.auditing.signals.choice import Blindness, Taste, blind_choice, is_mild, measure_taste
from shilltest.auditing.signals.lockstep import (
    Lockstep,
    find_lockstep,
    lockstep_leads,
    same_vote_leads,
)
from shilltest.auditing.signals.shared_votes import reinforced, shared_vote_leads
from shilltest.auditing.signals.spikes import RatingShapes, spike_evidence, spike_leads
from shilltest.auditing.signals.style import style_features, unusual_style
from shilltest.auditing.signals.twins import Twins, find_twins
from shilltest.auditing.votes import Votes

SIGNALS = ("choice", "twins", "style", "labels", "lockstep", "spike", "burst", "collusion")
_CHOICE_TRUST = (1.0, 1.0, 0.85)  # the most ordinary people look drawn by popularity
_UNUSUAL_STYLE = 1.8
_STYLE_TRUST = 0.65  # people with one style may well share a taste
_SHORTEST_STYLE = 5
_THROWAWAY_LENGTH = 0.15  # of the median profile
_HINT_WEIGHT = 0.4


class Survey:
    """The signals' view of each account, and the leads that follow from it."""

    def __init__(self, votes: Votes, signals: tuple[str, ...] = SIGNALS) -> None:
        self.votes = votes
        self.signals = signals

    @cached_property
    def _taste(self) -> Taste:
        return measure_taste(self.votes)

    @cached_property
    def _choices(self) -> tuple[Blindness, Blindness]:
        return blind_choice(self.votes, self._taste)

    @property
    def choice(self) -> Blindness:
        return self._choices[0]

    @cached_property
    def twins(self) -> Twins:
        return find_twins(self.votes, self._taste.lift)

    @cached_property
    def style(self) -> np.ndarray:
        return style_features(self.votes)

    @cached_property
    def lockstep(self) -> Lockstep:
        return find_lockstep(self.votes)

    @cached_property
    def shapes(self) -> RatingShapes:
        return RatingShapes(self.votes)

    @cached_property
    def spikes(self) -> np.ndarray:
        return spike_evidence(self.votes, self.shapes)

    def leads(self, least: float, fakes: np.ndarray) -> list[Lead]:
        """The leads of at least this strength, strongest first. `fakes` masks the known ones."""
        votes = self.votes
        sources = {
            "choice": self._choice_leads(),
            "twins": self._twin_leads(),
            "style": self._style_leads(),
            "labels": shared_vote_leads(votes, "labels", fakes.astype(float), self.spikes),
            "lockstep": self._lockstep_leads(least),
            "spike": spike_leads(votes, self.spikes, least),
            "burst": burst_leads(votes, least),
        }
        found = chain(*(against_the_run(votes, sources[x]) for x in sources if x in self.signals))
        return sorted((lead for lead in found if lead.strength >= least), key=lambda x: -x.strength)

    def _choice_leads(self) -> Iterator[Lead]:
        votes = self.votes
        # A reading of the mild ratings speaks about the votes that it left out.
        for blindness, counted in zip(self._choices, (None, ~is_mild(votes)), strict=True):
            doubts = _doubts(blindness.any_way, 10)
            for odds, trust in zip(blindness, _CHOICE_TRUST, strict=True):
                leads = shared_vote_leads(votes, "choice", odds, self.spikes, counted)
                for lead in reinforced(votes, leads):
                    yield replace(lead, strength=lead.strength * trust, doubts=doubts)

    def _twin_leads(self) -> Iterator[Lead]:
        _, odds, shared = self.twins
        doubts = _doubts(odds, 3)
        # A copy gives itself away by the vote that its original lacks.
        for lead in shared_vote_leads(self.votes, "twins", odds, self.spikes, ~shared):
            yield replace(lead, doubts=doubts)

    def _style_leads(self) -> Iterator[Lead]:
        if self.votes.scale.counts:
            return
        lengths = self.votes.user_counts
        unusual = (unusual_style(self.style) - _UNUSUAL_STYLE) * (lengths >= _SHORTEST_STYLE)
        throwaway = np.median(lengths) * _THROWAWAY_LENGTH - lengths
        for oddness in unusual, throwaway:
            for lead in shared_vote_leads(self.votes, "style", oddness, self.spikes):
                yield replace(lead, strength=lead.strength * _STYLE_TRUST)

    def _lockstep_leads(self, least: float) -> Iterator[Lead]:
        yield from lockstep_leads(self.votes, self.lockstep, least)
        yield from same_vote_leads(self.votes, self.spikes, least)

    @cached_property
    def traits(self) -> np.ndarray:
        """Users by standardized traits, any of which may set a group apart."""
        lengths = self.votes.user_counts
        major = [
            *(np.arcsinh(odds / 3) for odds in self.choice),
            np.arcsinh(self._choices[1].any_way / 3),
            np.arcsinh(2 * self.choice.any_way / (lengths + 3)),
            np.arcsinh(np.maximum(self.twins.log_odds, -5) / 5),
        ]
        minor = [np.log(lengths), np.arcsinh(self.style), np.arcsinh(np.abs(self.style[:, :3]))]
        columns = np.column_stack([*major, *minor])
        columns = (columns - columns.mean(axis=0)) / np.maximum(columns.std(axis=0), 1e-6)
        columns[:, len(major) :] /= 2  # the many minor traits need more evidence to count
        return columns

    @cached_property
    def hints(self) -> np.ndarray:
        """Per user, small log odds from being odd alone. They order accounts, and flag none."""
        oddness = self.choice.any_way / 5, self.twins.log_odds / 10, unusual_style(self.style) - 2
        return _HINT_WEIGHT * np.arcsinh(np.max(oddness, axis=0))


def _doubts(log_odds: np.ndarray, most: float) -> np.ndarray:
    return np.clip(-0.5 * log_odds - 1, 0, most)
