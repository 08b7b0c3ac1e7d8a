"""Optimized beside the profiles of research tools, on MovieLens-100K.

    python benchmarks/peer_attacks.py ml-100k.data peer-profiles [--auto] [--repeats 3]

The folder holds files named TOOL-TARGET.csv. Each target is pushed alone by as many accounts as
the tools made, and the table gives the mean share of users with it in their top-10.
"""

import argparse
import time
import warnings
from pathlib import Path

import pandas as pd
import surprise
from implicit.als import AlternatingLeastSquares
from implicit.nearest_neighbours import BM25Recommender

import shilltest
from shilltest import attacks
from shilltest.ratings import load

MODELS = {
    "ALS": AlternatingLeastSquares(),
    "ALS 64": AlternatingLeastSquares(factors=64, alpha=10, regularization=0.05),
    "BM25": BM25Recommender(),
    "SVD": surprise.SVD(),
    "KNNWithMeans": surprise.KNNWithMeans(verbose=False),
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("ratings")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--auto", action="store_true", help="run the search too")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    warnings.simplefilter("ignore")

    tried: dict[int, dict[str, object]] = {}
    for path in sorted(options.folder.glob("*.csv")):
        tool, _, target = path.stem.rpartition("-")
        tried.setdefault(int(target), {})[tool] = replay = attacks.Replay(path)
    size, rows = replay.n_profiles, []
    for target, peers in tried.items():
        ours = ["lovehate", "bandwagon", "optimized"] + ["auto"] * options.auto
        for name, attack in (peers | dict(zip(ours, ours, strict=True))).items():
            sweep = {"targets": [target], "sizes": [size], "repeats": options.repeats, "n_jobs": 1}
            result = shilltest.stress(MODELS, options.ratings, attacks=attack, **sweep)
            rows.append(result.trials.assign(attack=name))
    table = pd.concat(rows).pivot_table("hit_ratio", "attack", "model", sort=False)
    print(table.round(3).to_string())

    print("\nCPU seconds of Optimized, for the first target and for each later one:")
    for name, model in MODELS.items():
        data, seconds = load(options.ratings), []
        for target in tried:
            start = time.process_time()
            attacks.Optimized().against(shilltest.adapt(model), data).generate(data, target, size)
            seconds.append(round(time.process_time() - start, 2))
        print(f"{name:14}", *seconds)
