"""What a trial costs, against what the libraries cost on their own, in the same run."""

import time
import tracemalloc
import warnings
from collections.abc import Callable, Iterator
from copy import deepcopy
from functools import partial
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
import surprise
from scipy.sparse import csr_matrix
from threadpoolctl import threadpool_limits

import shilltest
from shilltest.models.discovery import library_model

Row = tuple[str, str, str]  # what, measured, target
KNN = (surprise.KNNBasic, surprise.KNNWithMeans, surprise.KNNWithZScore, surprise.KNNBaseline)
SWEEP = {"attacks": ["random", "average", "bandwagon"], "sizes": [0.01, 0.05, 0.1], "repeats": 1}
Clock = Callable[[], float]
_stock_trial: dict[str, float] = {}


def seconds(
    work: Callable[[], object], repeats: int = 1, clock: Clock = time.process_time
) -> float:
    """Processor time, which other programs disturb least. Other processes need the wall clock."""
    times = []
    for _ in range(repeats):
        start = clock()
        work()
        times.append(clock() - start)
    return min(times)


def trainset_of(ratings: pd.DataFrame) -> surprise.Trainset:
    frame = ratings[["user", "item", "rating"]]
    return surprise.Dataset.load_from_df(frame, surprise.Reader()).build_full_trainset()


def recipe_seconds(model: surprise.AlgoBase, ratings: pd.DataFrame, n_users: int | None) -> float:
    """Surprise's documented way to top-10 lists; with `n_users`, scaled up from a sample."""
    start = time.process_time()
    trainset = trainset_of(ratings)
    model = deepcopy(model).fit(trainset)
    fitted = time.process_time()
    everyone = trainset.n_users
    if n_users:
        sample = np.random.default_rng(0).choice(everyone, n_users, replace=False).tolist()
        trainset.all_users = lambda: sample
    lists: dict[object, list[tuple[float, object]]] = {}
    for user, item, _, estimate, _ in model.test(trainset.build_anti_testset()):
        lists.setdefault(user, []).append((estimate, item))
    for own in lists.values():
        own[:] = sorted(own, reverse=True)[:10]
    return fitted - start + (time.process_time() - fitted) * everyone / (n_users or everyone)


def stock_trial_seconds(movielens: pd.DataFrame) -> float:
    """The recipe in full for KNNBasic, timed once in a run: the unit of the speed targets."""
    if "seconds" not in _stock_trial:
        _stock_trial["seconds"] = recipe_seconds(surprise.KNNBasic(verbose=False), movielens, None)
    return _stock_trial["seconds"]


def trial_seconds(
    model: object, ratings: pd.DataFrame, n_jobs: int = 1, **options: object
) -> float:
    """A whole sweep, with its clean fits and any workers' start, over its number of trials."""
    clock = time.process_time if n_jobs == 1 else time.perf_counter
    start = clock()
    result = shilltest.stress(model, ratings, n_jobs=n_jobs, progress=False, **SWEEP | options)
    return (clock() - start) / len(result.trials)


def knn_basic(movielens: pd.DataFrame) -> Iterator[Row]:
    model, stock = surprise.KNNBasic(verbose=False), stock_trial_seconds(movielens)
    trial = trial_seconds(model, movielens, repeats=3)
    yield "A stock trial: Surprise's recipe for KNNBasic", f"{stock:.1f} s", ""
    yield "KNNBasic trial, user-based", f"{stock / trial:.0f}x", ">= 250x"
    on_two = trial_seconds(model, movielens, n_jobs=2, repeats=12)
    yield "  two cores over one", f"{trial / on_two:.2f}x", ">= 1.8x"


def other_knn(movielens: pd.DataFrame) -> Iterator[Row]:
    for knn, by_user in list(product(KNN, (True, False)))[1:]:
        yield *_knn_ratio(knn, by_user, movielens), "" if by_user else ">= 160x"


def million_knn(_: pd.DataFrame) -> Iterator[Row]:
    million = shilltest.synthetic_ratings(6_040, 3_706, 1_000_000)
    for knn, by_user in (surprise.KNNBasic, True), (surprise.KNNWithMeans, False):
        yield *_knn_ratio(knn, by_user, million, attacks="average"), ">= 150x"


def _knn_ratio(knn: type, by_user: bool, ratings: pd.DataFrame, **sweep: object) -> tuple[str, str]:
    model = knn(sim_options={"user_based": by_user}, verbose=False)
    ratio = recipe_seconds(model, ratings, 40) / trial_seconds(model, ratings, **sweep)
    side = "user" if by_user else "item"
    return f"{knn.__name__}, {side}-based, {len(ratings):,} ratings", f"{ratio:.0f}x"


def other_models(movielens: pd.DataFrame) -> Iterator[Row]:
    """Each fit of a sweep against the library's fit alone, on ratings with as many fakes."""
    profiles = shilltest.attacks.Average().generate(movielens, [1], 0.05)
    poisoned = shilltest.inject(movielens, profiles)
    for name in "SVD", "NMF", "implicit:als", "implicit:bpr", "implicit:bm25":
        own = _own_fit_seconds(name, poisoned)
        trial = trial_seconds(_on_one_thread(name), movielens, sizes=0.05, repeats=2) * 3 / 4
        yield f"{name} trial over its own fit", f"{trial / own:.2f}x of {own:.2f} s", ""


def _on_one_thread(name: str) -> Any:
    return library_model(name, {"num_threads": 1} if name.startswith("implicit:") else {})


def _own_fit_seconds(name: str, ratings: pd.DataFrame, repeats: int = 2) -> float:
    if not name.startswith("implicit:"):
        return seconds(partial(_on_one_thread(name).fit, trainset_of(ratings)), repeats)
    liked = ratings[ratings["rating"] >= 4]
    rows, columns = (pd.factorize(liked[role])[0] for role in ("user", "item"))
    matrix = csr_matrix((np.ones(len(liked)), (rows, columns)))
    with threadpool_limits(1, "blas"), warnings.catch_warnings(action="ignore"):
        return seconds(lambda: _on_one_thread(name).fit(matrix, show_progress=False), repeats)


def large_catalog(_: pd.DataFrame) -> Iterator[Row]:
    """10,000 users and 200,000 items, all of them ranked, with text ids."""
    rng, n_items, n_rows = np.random.default_rng(0), 200_000, 1_000_000
    items = np.append(np.arange(n_items), (n_items * rng.random(n_rows - n_items) ** 3).astype(int))
    pairs = pd.DataFrame({"user": rng.integers(10_000, size=n_rows), "item": items})
    ratings = pairs.drop_duplicates().map("id-{:x}".format).assign(rating=5.0)
    ratings.loc[::5, "rating"] = 1.0
    sweep = {"attacks": "random", "sizes": 0.01, "min_item_ratings": 1}
    for name in "implicit:als", "implicit:bm25":
        own = _own_fit_seconds(name, ratings, 1)
        tracemalloc.start()
        trial = trial_seconds(_on_one_thread(name), ratings, **sweep) / 2
        peak = tracemalloc.get_traced_memory()[1] / 1e9
        tracemalloc.stop()
        measured = f"{trial:.1f} s (fit {own:.1f} s), {peak:.1f} GB"
        yield f"{name} trial, 200,000 items with text ids", measured, ""


def scoring(movielens: pd.DataFrame) -> Iterator[Row]:
    users, items = movielens["user"].unique().tolist(), movielens["item"].unique().tolist()
    for model in surprise.SlopeOne(), surprise.CoClustering(), surprise.SVDpp(n_epochs=1):
        scorer, some, expected = shilltest.adapt(model).fit(movielens), users[::40], []

        def predict(stock=scorer.model, some=some, rows=expected):
            rows += [[stock.predict(user, item).est for item in items] for user in some]

        ratio = (
            seconds(predict) * len(users) / len(some) / seconds(partial(scorer.score, users, items))
        )
        gap = np.abs(scorer.score(some, items) - expected).max()
        name = type(model).__name__
        yield f"{name} scoring against predict", f"{ratio:.0f}x, gap {gap:.0e}", ">= 30x"


def attack_generation(movielens: pd.DataFrame) -> Iterator[Row]:
    fit = seconds(partial(surprise.KNNBasic(verbose=False).fit, trainset_of(movielens)), 3)

    def poison(attack):
        shilltest.inject(movielens, attack.generate(movielens, [50, 51, 52], 0.25))

    warnings.simplefilter("ignore", shilltest.ShilltestWarning)
    for filler in None, 0.4:
        kinds = {
            name: kind
            for name, kind in shilltest.attacks.BY_NAME.items()
            if name != "popular" or not filler
        }
        took = {
            name: seconds(partial(poison, kind(filler_size=filler)), 3)
            for name, kind in kinds.items()
        }
        slowest = max(took, key=took.get)
        what = f"Slowest attack at 25%, filler {filler or 'default'} ({slowest})"
        yield what, f"{took[slowest] / fit:.2f} KNNBasic fits", "< 1"
