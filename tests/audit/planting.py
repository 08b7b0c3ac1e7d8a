"""Planting attacks, and scoring the flags against them."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

import shilltest
from shilltest.attacks import as_attack
from shilltest.attacks.targets import draw_targets
from shilltest.ratings import load

CASES = Path(__file__).parent / "cases"


@dataclass(frozen=True)
class Planted:
    ratings: pd.DataFrame
    fakes: set
    targets: set


def plant(ratings, attack, *, size=0.05, intent="push", n_targets=1, seed=500):
    data = load(ratings)
    targets = data.items[draw_targets(data, intent, n_targets, 5, np.random.default_rng(seed))]
    fakes = as_attack(attack).generate(data, targets, size, intent=intent, seed=seed)
    return Planted(shilltest.inject(ratings, fakes), set(fakes["user"]), set(targets))


def f1(flagged, fakes):
    flagged, fakes = set(flagged), set(fakes)
    return 2 * len(flagged & fakes) / (len(flagged) + len(fakes))
