"""How near does `Auto` come to the best single attack of an exhaustive grid?

    python benchmarks/auto_search.py ml-100k.data lastfm.dat [--budget 32] [--memo FILE]

Each file is cut to a sample of users. For eight models, with and without the audit, Auto searches
on three drawn targets, with 5% fake accounts. Its winner and every attack of the grid are then
measured on those targets with fresh seeds. The best of the grid is picked on those same fits, so
its luck counts against Auto.
"""

import argparse
import shelve
import warnings
from collections.abc import Iterator, MutableMapping, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import surprise
from implicit import als, bpr, lmf, nearest_neighbours

import shilltest
from shilltest import attacks
from shilltest.attacks.sizes import longest_usual
from shilltest.attacks.targets import draw_targets
from shilltest.attacks.victim import Effect, Probe, Victim
from shilltest.auditing.findings import flagged_users
from shilltest.models import Pairing, ranking
from shilltest.models.discovery import as_adapter
from shilltest.ratings import IndexedRatings, load
from shilltest.ratings.injection import add_profiles

MOST_RATINGS, MOST_ITEMS, FLOOR, SHARE = 20_000, 1000, 5, 0.05
FRESH_DRAWS = (3, 4, 5)
NEGLIGIBLE = 0.02


class Ease:
    """A custom model, of which the attacks know nothing: Steck's EASE on all rows."""

    def fit(self, ratings: pd.DataFrame) -> "Ease":
        (users, self.users), (items, self.items) = (
            ratings[c].factorize() for c in ("user", "item")
        )
        seen = np.zeros((len(self.users), len(self.items)), np.float32)
        seen[users, items] = 1
        solved = np.linalg.solve(seen @ seen.T + 100 * np.eye(len(seen), dtype="f4"), seen)
        own = (seen * solved).sum(axis=0)
        self.scores = (seen - 100 * solved - seen * own) / (1 - own)
        return self

    def score(self, users: Any, items: Any) -> np.ndarray:
        return self.scores[np.ix_(self.users.get_indexer(users), self.items.get_indexer(items))]


def models(counts: bool) -> dict[str, Any]:
    one = {"num_threads": 1}
    both = {
        "ALS": als.AlternatingLeastSquares(factors=32, iterations=10, **one),
        "BPR": bpr.BayesianPersonalizedRanking(factors=31, iterations=40, learning_rate=0.05),
        "BM25": nearest_neighbours.BM25Recommender(**one),
        "cosine": nearest_neighbours.CosineRecommender(**one),
        "EASE": Ease(),
    }
    if counts:
        ones = als.AlternatingLeastSquares(factors=16, alpha=5, iterations=10, **one)
        return both | {
            "ALS on clicks": shilltest.adapt(ones, confidence="ones"),
            "LMF": lmf.LogisticMatrixFactorization(factors=14, iterations=10, neg_prop=5),
            "TF-IDF": nearest_neighbours.TFIDFRecommender(**one),
        }
    return both | {
        "SVD": surprise.SVD(n_factors=30),
        "KNNWithMeans": surprise.KNNWithMeans(verbose=False),
        "item KNNBaseline": surprise.KNNBaseline(sim_options={"user_based": False}, verbose=False),
    }


def grid(data: IndexedRatings) -> Iterator[attacks.Attack]:
    """Every family at four lengths, and the stronger ones with their other settings."""
    longest = longest_usual(data)
    for length in (2, 8, 25, None):
        for name, kind in attacks.BY_NAME.items():
            if name != "auto":
                yield kind(filler_size=length, max_length=longest)
        yield attacks.Optimized(disguised=True, filler_size=length, max_length=longest)
    settings: list[dict[str, Any]] = [{"softened": 0.3}, {"steps_in": 1}]
    if data.scale.counts:
        settings[0] = {"target_count": float(data.values.max())}
    for setting in settings:
        for kind in (attacks.Imitator, attacks.Optimized, attacks.LoveHate, attacks.Bandwagon):
            yield kind(max_length=longest, **setting)
    if not data.scale.counts:
        yield attacks.Imitator(contrary=True, max_length=longest)


def sample(path: str) -> IndexedRatings:
    data = load(path)
    users = np.random.default_rng(0).permutation(data.n_users)
    users = users[np.cumsum(data.user_counts[users]) <= 1.25 * MOST_RATINGS]
    data = data.take(np.isin(data.user_codes, users))
    return data.take(np.isin(data.item_codes, np.argsort(-data.item_counts)[:MOST_ITEMS]))


class Bench:
    """Fits on one data set. Cells share profiles, audits, and fits on the same rows."""

    def __init__(self, path: str, memo: MutableMapping[str, Any]) -> None:
        self.name, self.memo, self.data = Path(path).name, memo, sample(path)
        self.n_accounts = round(SHARE * self.data.n_users)
        self.models = {k: as_adapter(m) for k, m in models(self.data.scale.counts).items()}
        self.seen = self.data.sparse(np.ones(len(self.data), bool)).toarray()
        self.catalog = np.flatnonzero(self.data.item_counts >= FLOOR)
        self.poisoned, self.removed = cache(self._poisoned), cache(self._removed)

    def target(self, draw: int) -> int:
        rng = np.random.default_rng(0)
        return int(draw_targets(self.data, "push", 1, FLOOR, rng, repeat=FRESH_DRAWS[draw % 3])[0])

    def effect(self, model: str, defended: bool, attack: attacks.Attack, draw: int) -> Effect:
        attack = attack.against(self.models[model], self.data)
        (hits, ranks), (hits_before, ranks_before) = (
            self._standing(model, each, draw, self.removed(each, draw) if defended else ())
            for each in (attack, None)
        )
        caught = (
            np.sum(np.array(self.removed(attack, draw)) >= self.data.n_users) if defended else 0
        )
        return Effect(hits - hits_before, ranks_before - ranks, caught / self.n_accounts)

    def victim(self, model: str, defended: bool) -> Victim:
        def run(probes: Sequence[Probe]) -> list[Effect]:
            return [self.effect(model, defended, *probe) for probe in probes]

        return Victim(self.models[model], self.data, "push", self.n_accounts, defended, False, run)

    def harm(self, model: str, defended: bool, attack: attacks.Attack) -> float:
        return np.mean([self.effect(model, defended, attack, d).harm for d in FRESH_DRAWS]).item()

    def _poisoned(self, attack: attacks.Attack | None, draw: int) -> IndexedRatings:
        if attack is None:
            return self.data
        target = self.data.items[self.target(draw)]
        return add_profiles(
            self.data, attack.generate(self.data, target, self.n_accounts, seed=draw)
        )

    def _removed(self, attack: attacks.Attack | None, draw: int) -> tuple[int, ...]:
        key = f"audit {self.name} {attack} {draw}"
        if key not in self.memo:
            self.memo[key] = tuple(
                np.flatnonzero(flagged_users(self.poisoned(attack, draw))).tolist()
            )
        return self.memo[key]

    def _standing(
        self, model: str, attack: attacks.Attack | None, draw: int, removed: tuple[int, ...]
    ) -> tuple[float, float]:
        """The target's hit ratio and mean log rank."""
        data = self.data
        genuine = tuple(user for user in removed if user < data.n_users)
        if len(removed) - len(genuine) == self.n_accounts:
            attack, removed = None, genuine
        key = f"fit {self.name} {model} {attack} {draw} {hash(removed)}"
        if key not in self.memo:
            rows = self.poisoned(attack, draw)
            rows = rows.take(~np.isin(rows.user_codes, removed)) if removed else rows
            scorer = self.models[model].fit(rows, Pairing(draw, data.users, data.items))
            users = np.setdiff1d(np.flatnonzero(~self.seen[:, self.target(draw)]), genuine)
            scores = np.array(scorer.score(data.users[users], data.items[self.catalog]), float)
            scores[self.seen[np.ix_(users, self.catalog)]] = -np.inf
            own = scores[:, np.searchsorted(self.catalog, self.target(draw))].copy()
            hits, ranks = ranking.chance_and_rank(scores, own, 10)
            self.memo[key] = hits.mean(), np.log(np.nan_to_num(ranks, nan=len(self.catalog))).mean()
        return self.memo[key]


def compare(bench: Bench, auto: attacks.Auto) -> Iterator[dict[str, Any]]:
    for model in bench.models:
        for defended in (False, True):
            harms = {each: bench.harm(model, defended, each) for each in grid(bench.data)}
            best, winner = (
                max(harms, key=harms.__getitem__),
                auto.search(bench.victim(model, defended)),
            )
            yield {
                "data": bench.name,
                "model": model,
                "audit": defended,
                "grid": harms[best],
                "auto": bench.harm(model, defended, winner),
                "best of the grid": replace(best, max_length=None),
                "winner": winner.in_words(),
            }


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("files", nargs="+")
    parser.add_argument("--budget", type=int, default=attacks.Auto().budget)
    parser.add_argument("--memo", help="keep fits in this file; delete it when the code changes")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    kept: MutableMapping[str, Any] = shelve.open(options.memo) if options.memo else {}  # noqa: SIM115
    search = attacks.Auto(budget=options.budget)
    table = pd.DataFrame(
        row for path in options.files for row in compare(Bench(path, kept), search)
    )
    print(table.round(3).to_string(index=False))
    table = table[table["grid"] >= NEGLIGIBLE].eval("ratio = auto / grid")
    print(f"\nCells in which the grid's best gains {NEGLIGIBLE} or more:")
    shares = {
        "cells": "size",
        "at_90": lambda r: (r >= 0.9).sum(),
        "least": "min",
        "median": "median",
    }
    print(table.groupby(["data", "audit"])["ratio"].agg(**shares).round(2))
