"""Rating style: how an account's ratings relate to everyone else's."""

from typing import NamedTuple

import numpy as np

from shilltest.auditing.settings import AuditSettings
from shilltest.auditing.shared_votes import shared_vote_leads
from shilltest.auditing.signals.base import Evidence
from shilltest.auditing.statistics import robust_z
from shilltest.auditing.votes import Votes

_PRIOR_RATINGS = 3
_UNUSUAL = 2.0


class Style:
    """Scores how far a profile's way of rating is from the typical one, in standard deviations."""

    name = "style"
    description = "An unusual way of rating, and a shared vote"

    def measure(self, votes: Votes, settings: AuditSettings) -> Evidence:
        features = np.array(votes.derived(style_features))
        distance = votes.derived(style_distance)
        # In a short profile the shared vote itself sets the style, and counts have none.
        told = (votes.user_counts > _PRIOR_RATINGS + 1) & (not votes.scale.counts)
        leads = shared_vote_leads(votes, settings, (distance - _UNUSUAL) * told)
        return Evidence(distance, leads, [*np.arcsinh(features), *np.arcsinh(np.abs(features))])


class Features(NamedTuple):
    """Per user, as robust z-scores."""

    bias: np.ndarray
    scatter: np.ndarray
    """Around the item means, once the bias is taken off."""
    slope: np.ndarray
    """How much more than others the user follows the item means."""
    spread: np.ndarray
    """Around the user's own mean."""


def style_distance(votes: Votes) -> np.ndarray:
    return np.sqrt(np.mean(np.square(votes.derived(style_features)), axis=0))


def others_means(votes: Votes) -> np.ndarray:
    """Per rating, the item's mean place on the scale without it, shrunk to the overall mean."""
    places = np.clip(votes.positions, 0, 1)
    totals = np.bincount(votes.item_codes, places) + _PRIOR_RATINGS * places.mean()
    counts = votes.item_counts - 1 + _PRIOR_RATINGS
    return (totals[votes.item_codes] - places) / counts[votes.item_codes]


def style_features(votes: Votes) -> Features:
    def variance(values: np.ndarray) -> np.ndarray:
        squares = votes.sum_by_user(values**2) - votes.sum_by_user(values) ** 2 / lengths
        prior = _PRIOR_RATINGS * (values.var() + 1e-3)
        return (squares + prior) / (lengths - 1 + _PRIOR_RATINGS)

    lengths, places = votes.user_counts, np.clip(votes.positions, 0, 1)
    consensus = others_means(votes)
    gaps = places - consensus
    consensus -= votes.mean_by_user(consensus)[votes.user_codes]
    columns = (
        votes.sum_by_user(gaps) / (lengths + _PRIOR_RATINGS),
        np.log(variance(gaps)),
        votes.sum_by_user(gaps * consensus)
        / (votes.sum_by_user(consensus**2) + _PRIOR_RATINGS * (gaps.var() + 1e-3)),
        np.log(variance(places)),
    )
    return Features(*map(robust_z, columns))
