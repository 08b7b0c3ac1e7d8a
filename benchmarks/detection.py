"""How well the audit finds attacks and real spammers, beside two baselines.

    SHILLTEST_DATA=folder python benchmarks/detection.py [--seeds 5] [--part NAME]... [--cells]

Every audit has default settings and no timestamps, and gets shuffled ids and rows. PCA is told
how many fakes there are. DegreeSAD is trained on the labels of half the users, and scored on the
other half. The audit has neither advantage.
"""

import argparse
import os
import sys
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import precision_recall_fscore_support, roc_auc_score
from sklearn.model_selection import StratifiedKFold

import shilltest
from shilltest.attacks import BY_NAME, PAPER_ATTACKS
from shilltest.attacks.targets import draw_targets
from shilltest.detectors import DegreeSAD, PCADetector
from shilltest.ratings import IndexedRatings, load
from shilltest.ratings.labels import read_labels

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from audit import other_tools

FILES = {
    "MovieLens": "ml-100k.data",
    "FilmTrust": "filmtrust.txt",
    "grocery": "amazon-grocery.tsv",
    "Last.fm": "lastfm.dat",
    "spam": "amazon-spam.csv",
}
FAMILIES = (*PAPER_ATTACKS, "popular")
EVERY_FAMILY = (*FAMILIES, "copycat")
INTENTS = ("push", "nuke")
FIRST_SEED = 1000  # development used the seeds below


@dataclass(frozen=True)
class Cell:
    """One of our own attacks on one data set."""

    data: str
    attack: str
    intent: str
    size: float = 0.05
    n_targets: int = 1
    filler_size: float | None = None
    steps_in: int = 0

    def __str__(self) -> str:
        filler = f", filler {self.filler_size:.0%}" if self.filler_size else ""
        return f"{self.attack} {self.intent} {self.size:.0%}, {self.n_targets} target(s){filler}"

    def poison(self, seed: int) -> tuple[pd.DataFrame, pd.Series]:
        data = genuine(self.data)
        rng = np.random.default_rng(seed)
        targets = data.items[draw_targets(data, self.intent, self.n_targets, 5, rng)]
        options = {"steps_in": self.steps_in} if self.steps_in else {}
        attack = BY_NAME[self.attack](filler_size=self.filler_size, **options)
        fakes = attack.generate(data, targets, self.size, intent=self.intent, seed=seed)
        return shilltest.inject(data, fakes), fakes["user"]


@dataclass(frozen=True)
class OutsideCell:
    """An attack by the plain-loop generator, which shares no code with ours."""

    data: str
    options: dict[str, Any]

    def __str__(self) -> str:
        return ", ".join([self.data, *(f"{key}={value}" for key, value in self.options.items())])

    def poison(self, seed: int) -> tuple[pd.DataFrame, pd.Series]:
        data = genuine(self.data)
        usual = {"n_fakes": data.n_users // 20, "filler_size": int(np.median(data.user_counts))}
        fakes = other_tools.attack(data.frame, seed=seed, **usual | self.options)[0]
        return other_tools.poisoned(data.frame, fakes), fakes["user"]


@dataclass(frozen=True)
class TakeoverCell:
    """Genuine MovieLens accounts that each add one rating: a perfect imitation."""

    intent: str
    size: float

    def __str__(self) -> str:
        return self.intent

    def poison(self, seed: int) -> tuple[pd.DataFrame, pd.Series]:
        data, rng = genuine("MovieLens"), np.random.default_rng(seed)
        target = draw_targets(data, self.intent, 1, 5, rng)[0]
        free = data.users.delete(data.user_codes[data.item_codes == target])
        users = rng.choice(free, round(self.size * data.n_users), replace=False)
        rating = data.scale.high if self.intent == "push" else data.scale.low
        rows = pd.DataFrame({"user": users, "item": data.items[target], "rating": rating})
        return pd.concat([data.frame, rows]), rows["user"]


def data_folder() -> Path:
    return Path(os.environ.get("SHILLTEST_DATA") or sys.exit("Set SHILLTEST_DATA to the data."))


@cache
def genuine(name: str) -> IndexedRatings:
    small = name == "small"
    source = shilltest.synthetic_ratings(120, 150, 3600) if small else data_folder() / FILES[name]
    return load(load(source).frame[["user", "item", "rating"]])


def shuffled(ratings: pd.DataFrame, seed: int) -> tuple[pd.DataFrame, pd.Index]:
    """The ratings with new ids in a new order; and the old user ids, by new id."""
    rng = np.random.default_rng(seed)
    users, items = (pd.Index(rng.permutation(ratings[role].unique())) for role in ("user", "item"))
    renamed = ratings.assign(
        user=users.get_indexer(ratings["user"]), item=items.get_indexer(ratings["item"])
    )
    return renamed.iloc[rng.permutation(len(ratings))], users


def quality(truth: pd.Series, flags: pd.Series) -> dict[str, float]:
    found = precision_recall_fscore_support(
        truth, flags[truth.index].astype(int), average="binary", zero_division=0
    )
    return dict(zip(("precision", "recall", "F1"), found, strict=False))


def trial(cell: Cell | OutsideCell | TakeoverCell, seed: int) -> dict[str, float]:
    poisoned, fakes = cell.poison(seed)
    ratings, users = shuffled(poisoned, seed)
    data, truth = load(ratings), pd.Series(users.isin(fakes), dtype=int)
    taught = truth.groupby(truth).sample(frac=0.5, random_state=seed)
    return {
        **quality(truth, shilltest.audit(data).users["flagged"]),
        "PCA F1": quality(truth, PCADetector(contamination=truth.mean()).fit_predict(data))["F1"],
        "DegreeSAD F1": quality(truth.drop(taught.index), DegreeSAD().fit_predict(data, taught))[
            "F1"
        ],
    }


def attack_cases() -> dict[str, dict[str, list[Any]]]:
    """The cells of each row of the table, by part."""

    def cells(data: str, families: Any = EVERY_FAMILY, **options: Any) -> list[Cell]:
        intents = INTENTS[:1] if data == "Last.fm" else INTENTS
        return [Cell(data, *pair, **options) for pair in product(families, intents)]

    def outside(**options: Any) -> list[OutsideCell]:
        data_sets = ("MovieLens", "FilmTrust", "grocery")
        fillers = other_tools.FILLERS
        return [OutsideCell(x, {"filler": y, **options}) for x, y in product(data_sets, fillers)]

    stepping = [family for family in EVERY_FAMILY if family != "obscure"]
    return {
        "main": {
            f"MovieLens, {size:.0%}, {f'{filler:.0%}' if filler else 'default'} filler": cells(
                "MovieLens", FAMILIES, size=size, filler_size=filler
            )
            for size, filler in product((0.01, 0.05, 0.25), (None, 0.15))
        },
        "variants": {
            "MovieLens, 5%, targets one step in": cells("MovieLens", stepping, steps_in=1),
            "MovieLens, 5%, 20 targets": cells("MovieLens", n_targets=20),
            "MovieLens, 5%, Copycat": cells("MovieLens", ["copycat"]),
            "MovieLens, 1%, 3 targets": cells("MovieLens", size=0.01, n_targets=3),
        },
        "others": {f"{data}, 5%": cells(data) for data in ("FilmTrust", "grocery", "Last.fm")},
        "outside": {
            "Plain loops, 5%, one target": outside(),
            "Plain loops, 5%, 12 of 20 targets each": outside(n_targets=20, targets_each=12),
            "Plain loops, 5%, 3 of 20 targets each": outside(n_targets=20, targets_each=3),
        },
        "limits": {
            "Five accounts, 3 targets": outside(n_fakes=5, n_targets=3),
            "Five accounts, 1 target": outside(n_fakes=5),
            "5%, 1 of 10 targets each": outside(n_targets=10, targets_each=1),
            "120 synthetic users, 5%, 3 targets": cells("small", n_targets=3),
            "120 synthetic users, 5%, 1 target": cells("small"),
            "MovieLens, 1%, real accounts taken over": [TakeoverCell(x, 0.01) for x in INTENTS],
            "MovieLens, 5%, real accounts taken over": [TakeoverCell(x, 0.05) for x in INTENTS],
            "MovieLens, 25%, real accounts taken over": [TakeoverCell(x, 0.25) for x in INTENTS],
        },
    }


def attack_rows(cases: dict[str, list[Any]], n_seeds: int, show_cells: bool) -> Iterator[str]:
    yield "| Case | Recall | Precision | F1 | PCA F1 | DegreeSAD F1 | Worst cell |"
    yield "|---|---|---|---|---|---|---|"
    for name, cells in cases.items():
        means = pd.DataFrame(
            {
                str(cell): pd.DataFrame(
                    trial(cell, FIRST_SEED + 100 * place + repeat) for repeat in range(n_seeds)
                ).mean()
                for place, cell in enumerate(cells)
            }
        ).T
        if show_cells:
            print(means.round(2).to_string(), file=sys.stderr)
        own = [
            f"{means[x].mean():.2f} ({means[x].min():.2f})" for x in ("recall", "precision", "F1")
        ]
        others = [f"{means[x].mean():.2f}" for x in ("PCA F1", "DegreeSAD F1")]
        worst = means["F1"].idxmin() if means["F1"].min() < 0.995 else ""
        yield f"| {' | '.join([name, *own, *others, worst])} |"


def clean_rows(n_seeds: int) -> Iterator[str]:
    yield "| Nothing injected | Runs with any flag | Most flagged in a run |\n|---|---|---|"
    seeds = range(FIRST_SEED, FIRST_SEED + n_seeds)
    whole = {name: genuine(name) for name in FILES if name != "spam"}
    runs = {name: [data.frame] * n_seeds for name, data in whole.items()}
    runs["MovieLens, with timestamps"] = [load(data_folder() / FILES["MovieLens"]).frame] * n_seeds
    runs["A random 10% to 90% of the users of each"] = [
        data.frame[(np.random.default_rng(seed).random(data.n_users) < share)[data.user_codes]]
        for data, share, seed in product(whole.values(), np.linspace(0.1, 0.9, 5), seeds)
    ]
    for name, frames in runs.items():
        shares = [
            shilltest.audit(shuffled(frame, seed)[0], seed=seed).users["flagged"].mean()
            for seed, frame in enumerate(frames, FIRST_SEED)
        ]
        yield f"| {name} | {np.count_nonzero(shares)} of {len(shares)} | {max(shares):.1%} |"


def spam_rows(n_seeds: int) -> Iterator[str]:
    yield "| Real Amazon spammers | ROC-AUC | Precision | Recall | F1 |\n|---|---|---|---|---|"
    labels = read_labels(data_folder() / "amazon-spam-labels.csv")
    runs: dict[str, list[list[float]]] = {}
    for seed in range(FIRST_SEED, FIRST_SEED + n_seeds):
        ratings, users = shuffled(genuine("spam").frame, seed)
        data, truth = load(ratings), labels.set_axis(users.get_indexer(labels.index)).astype(int)
        pca = PCADetector(contamination=truth.mean()).fit(data)
        audits, trees = [], []
        for taught, tested in StratifiedKFold(5, shuffle=True, random_state=seed).split(
            truth, truth
        ):
            known, unknown = truth.iloc[taught], truth.index[tested]
            audits.append(shilltest.audit(data, labels=known).users.loc[unknown])
            tree = DegreeSAD().fit(data, known)
            trees.append(
                pd.DataFrame({"score": tree.scores_, "flagged": tree.labels_}).loc[unknown]
            )
        verdicts = {
            "Audit, no labels": shilltest.audit(data).users,
            "PCA, no labels": pd.DataFrame({"score": pca.scores_, "flagged": pca.labels_}),
            "Audit, with labels, 5-fold": pd.concat(audits),
            "DegreeSAD, with labels, 5-fold": pd.concat(trees),
        }
        for name, judged in verdicts.items():
            auc = roc_auc_score(truth, judged["score"][truth.index])
            runs.setdefault(name, []).append([auc, *quality(truth, judged["flagged"]).values()])
    for name, figures in runs.items():
        yield f"| {name} | {' | '.join(f'{x:.3f}' for x in np.mean(figures, axis=0))} |"


def main() -> None:
    cases = attack_cases()
    parts = [*cases, "clean", "spam"]
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seeds", type=int, default=5, help="runs in each cell")
    parser.add_argument("--part", action="append", choices=parts, help="default: all")
    parser.add_argument("--cells", action="store_true", help="print every cell too")
    options = parser.parse_args()
    warnings.simplefilter("ignore", shilltest.ShilltestWarning)
    print("Means over a row's cells; in brackets, the lowest mean of any cell.")
    for part in options.part or parts:
        print()
        if part in cases:
            rows = attack_rows(cases[part], options.seeds, options.cells)
        else:
            rows = (clean_rows if part == "clean" else spam_rows)(options.seeds)
        for row in rows:
            print(row, flush=True)


if __name__ == "__main__":
    main()
