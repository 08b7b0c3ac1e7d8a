"""How well the audit finds planted attacks, beside two baselines.

    SHILLTEST_DATA=folder python benchmarks/detection.py [--seeds 2] [--part NAME]... [--cells]

Every audit has default settings, and gets shuffled ids and rows. PCA is told how many fakes there
are. DegreeSAD is trained on the labels of half the users, and scored on the other half. The audit
has neither advantage.
"""

import argparse
import sys
import warnings
from dataclasses import dataclass, field
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from audit_data import (
    FIRST_SEED,
    data_folder,
    genuine,
    header,
    like,
    other_tools,
    quality,
    row,
    shuffled,
)

import shilltest
from shilltest.attacks import BY_NAME, PAPER_ATTACKS
from shilltest.attacks.targets import draw_targets
from shilltest.auditing import flagged_users
from shilltest.detectors import DegreeSAD, PCADetector

FAMILIES = (*PAPER_ATTACKS, "popular")
EVERY_FAMILY = (*FAMILIES, "copycat")
INTENTS = ("push", "nuke")
COUNTS = ("Last.fm", "Online Retail", "MovieLens as clicks")
Poisoned = tuple[pd.DataFrame, pd.Series]


@dataclass(frozen=True)
class Cell:
    """One of our own attacks on one data set."""

    data: str
    attack: str
    intent: str
    size: float = 0.05
    n_targets: int = 1
    timed: bool = False
    options: dict[str, Any] = field(default_factory=dict)

    def poison(self, seed: int) -> Poisoned:
        data = genuine(self.data, self.timed)
        rng = np.random.default_rng(seed)
        targets = data.items[draw_targets(data, self.intent, self.n_targets, 5, rng)]
        attack = BY_NAME[self.attack](**self.options)
        fakes = attack.generate(data, targets, self.size, intent=self.intent, seed=seed)
        return shilltest.inject(data, fakes), fakes["user"]


@dataclass(frozen=True)
class OutsideCell:
    """An attack by the plain-loop generator, which shares no code with ours."""

    data: str
    options: dict[str, Any]

    def poison(self, seed: int) -> Poisoned:
        data = genuine(self.data, False)
        usual = {"n_fakes": data.n_users // 20, "filler_size": int(np.median(data.user_counts))}
        fakes = other_tools.attack(data.frame, seed=seed, **usual | self.options)[0]
        return other_tools.poisoned(data.frame, fakes), fakes["user"]


@dataclass(frozen=True)
class ResearchCell:
    """The 47 profiles that a research tool made for one of three targets."""

    tool: str
    target: int
    data: str = "MovieLens"

    def poison(self, seed: int) -> Poisoned:
        fakes = pd.read_csv(data_folder() / "peer-profiles" / f"{self.tool}-{self.target}.csv")
        return pd.concat([genuine(self.data, False).frame, fakes]), fakes["user"]


@dataclass(frozen=True)
class TakeoverCell:
    """Genuine MovieLens accounts that each add one rating: a perfect imitation."""

    intent: str
    size: float
    data: str = "MovieLens"

    def poison(self, seed: int) -> Poisoned:
        data, rng = genuine(self.data, False), np.random.default_rng(seed)
        target = draw_targets(data, self.intent, 1, 5, rng)[0]
        free = data.users.delete(data.user_codes[data.item_codes == target])
        users = rng.choice(free, round(self.size * data.n_users), replace=False)
        rating = data.scale.high if self.intent == "push" else data.scale.low
        rows = pd.DataFrame({"user": users, "item": data.items[target], "rating": rating})
        return pd.concat([data.frame, rows]), rows["user"]


def trial(cell: Any, seed: int, baselines: bool) -> dict[str, float]:
    poisoned, fakes = cell.poison(seed)
    ratings, users = shuffled(poisoned, seed)
    data, truth = like(genuine(cell.data), ratings), pd.Series(users.isin(fakes), dtype=int)
    figures = quality(truth, pd.Series(flagged_users(data), data.users))
    if baselines:
        taught = truth.groupby(truth).sample(frac=0.5, random_state=seed)
        pca = PCADetector(contamination=truth.mean()).fit_predict(data)
        tree = DegreeSAD().fit_predict(data, taught)
        figures["PCA F1"] = quality(truth, pca)["F1"]
        figures["DegreeSAD F1"] = quality(truth.drop(taught.index), tree)["F1"]
    return figures


def cells(data: str, families: Any = EVERY_FAMILY, **settings: Any) -> list[Cell]:
    intents = INTENTS[:1] if data in COUNTS else INTENTS
    return [Cell(data, *pair, **settings) for pair in product(families, intents)]


def outside(**options: Any) -> list[OutsideCell]:
    pairs = product(("MovieLens", "FilmTrust", "grocery"), other_tools.FILLERS)
    return [OutsideCell(data, {"filler": filler, **options}) for data, filler in pairs]


def attack_cases() -> dict[str, dict[str, list[Any]]]:
    """The cells of each row of the tables, by part."""
    stepping = [family for family in EVERY_FAMILY if family != "obscure"]
    tools = "recad-aia", "recad-aush", "revadv-itemae", "revadv-wmf"
    return {
        "main": {
            f"MovieLens, {size:.0%}, {f'{filler:.0%}' if filler else 'default'} filler": cells(
                "MovieLens", FAMILIES, size=size, options={"filler_size": filler}
            )
            for size, filler in product((0.01, 0.05, 0.25), (None, 0.15))
        },
        "variants": {
            "MovieLens, 5%, targets one step in": cells(
                "MovieLens", stepping, options={"steps_in": 1}
            ),
            "MovieLens, 5%, 20 targets": cells("MovieLens", n_targets=20),
            "MovieLens, 5%, Copycat": cells("MovieLens", ["copycat"]),
            "MovieLens, 1%, 3 targets": cells("MovieLens", size=0.01, n_targets=3),
        },
        "others": {
            f"{data}, 5%": cells(data, timed=True)
            for data in ("FilmTrust", "grocery", "Last.fm", "latest-small", "anime", COUNTS[2])
        },
        "outside": {
            "Plain loops, 5%, one target": outside(),
            "Plain loops, 5%, 12 of 20 targets each": outside(n_targets=20, targets_each=12),
        },
        "unseen": {
            **{f"{x}, 5%": cells(x, timed=True) for x in ("MovieTweetings", "Online Retail")},
            **{tool: [ResearchCell(tool, item) for item in (337, 370, 1238)] for tool in tools},
        },
        "adaptive": {
            f"{attack.title()}, {data}, {size:.0%}": cells(data, [attack], size=size, timed=True)
            for attack, data, sizes in (
                ("optimized", "MovieLens", (0.01, 0.05)),
                ("optimized", "Last.fm", (0.01, 0.05)),
                ("optimized", "MovieLens as clicks", (0.05,)),
                ("imitator", "MovieLens", (0.01, 0.05, 0.1, 0.25)),
            )
            for size in sizes
        },
        "limits": {
            "Plain loops, 5%, 3 of 20 targets each": outside(n_targets=20, targets_each=3),
            "Plain loops, 5%, 1 of 10 targets each": outside(n_targets=10, targets_each=1),
            "Plain loops, five accounts, 3 targets": outside(n_fakes=5, n_targets=3),
            "Plain loops, five accounts, 1 target": outside(n_fakes=5),
            "120 synthetic users, 5%, 3 targets": cells("small", n_targets=3),
            "120 synthetic users, 5%, 1 target": cells("small"),
            "MovieLens, 5%, real accounts taken over": [TakeoverCell(x, 0.05) for x in INTENTS],
            "MovieLens, 25%, real accounts taken over": [TakeoverCell(x, 0.25) for x in INTENTS],
        },
    }


def print_rows(cases: dict[str, list[Any]], n_seeds: int, show_cells: bool) -> None:
    """A row gives the mean of its cells, and in brackets the lowest. Baselines get one seed."""
    header("Case", "Recall", "Precision", "F1", "PCA F1", "DegreeSAD F1")
    for name, own_cells in cases.items():
        means = pd.DataFrame(
            pd.DataFrame(
                trial(cell, FIRST_SEED + 100 * place + repeat, not repeat)
                for repeat in range(n_seeds)
            ).mean()
            for place, cell in enumerate(own_cells)
        )
        if show_cells:
            for place, figures in means[means["F1"] < 0.95].iterrows():
                print(own_cells[place], figures.round(2).tolist()[:3], file=sys.stderr)
        own = [
            f"{means[x].mean():.2f} ({means[x].min():.2f})" for x in ("recall", "precision", "F1")
        ]
        row(name, *own, *(f"{means[x].mean():.2f}" for x in ("PCA F1", "DegreeSAD F1")))


if __name__ == "__main__":
    cases = attack_cases()
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seeds", type=int, default=2, help="runs in each cell")
    parser.add_argument("--part", action="append", choices=list(cases), help="default: all")
    parser.add_argument("--cells", action="store_true", help="print the cells with F1 under 0.95")
    options = parser.parse_args()
    warnings.simplefilter("ignore", shilltest.ShilltestWarning)
    for part in options.part or cases:
        print_rows(cases[part], options.seeds, options.cells)
