"""What a trial costs, against what the libraries cost on their own, in the same run."""

import time
import warnings
from collections.abc import Callable, Iterator
from copy import deepcopy
from functools import partial

import numpy as np
import pandas as pd
import surprise
from scipy.sparse import csr_matrix
from threadpoolctl import threadpool_limits

import shilltest
from shilltest.models.discovery import library_model

Row = tuple[str, str, str]  # what, measured, target
KNN = (surprise.KNNBasic, surprise.KNNWithMeans, surprise.KNNWithZScore, surprise.KNNBaseline)
SHORT_SWEEP = {"attacks": ["average", "obscure"], "repeats": 2, "n_jobs": 1, "progress": False}


def seconds(work: Callable[[], object], repeats: int = 1) -> float:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def trainset_of(ratings: pd.DataFrame) -> surprise.Trainset:
    frame = ratings[["user", "item", "rating"]]
    return surprise.Dataset.load_from_df(frame, surprise.Reader()).build_full_trainset()


def recipe_seconds(model: surprise.AlgoBase, ratings: pd.DataFrame, n_users: int | None) -> float:
    """Surprise's documented way to top-10 lists; with `n_users`, scaled up from a sample."""
    start = time.perf_counter()
    trainset = trainset_of(ratings)
    model = deepcopy(model).fit(trainset)
    fitted = time.perf_counter()
    everyone = trainset.n_users
    if n_users:
        sample = np.random.default_rng(0).choice(everyone, n_users, replace=False).tolist()
        trainset.all_users = lambda: sample
    lists: dict[object, list[tuple[float, object]]] = {}
    for user, item, _, estimate, _ in model.test(trainset.build_anti_testset()):
        lists.setdefault(user, []).append((estimate, item))
    for own in lists.values():
        own[:] = sorted(own, reverse=True)[:10]
    return fitted - start + (time.perf_counter() - fitted) * everyone / (n_users or everyone)


def trial_seconds(model: object, ratings: pd.DataFrame, **options: object) -> float:
    """A whole sweep, with its clean fits and any workers' start, over its number of trials."""
    start = time.perf_counter()
    n_trials = len(shilltest.stress(model, ratings, **options).trials)
    return (time.perf_counter() - start) / n_trials


def knn_basic(movielens: pd.DataFrame) -> Iterator[Row]:
    model = surprise.KNNBasic(verbose=False)
    recipe = recipe_seconds(model, movielens, None)
    one = {"attacks": "average", "sizes": 1, "repeats": 1, "n_jobs": 1}
    single = seconds(partial(shilltest.stress, model, movielens, **one), 3) / 2  # two fits
    yield "KNNBasic, Surprise's recipe", f"{recipe:.1f} s", ""
    yield "KNNBasic, one fit and all top-10 lists", f"{recipe / single:.0f}x", ">= 60x"
    for n_jobs, target in (1, ">= 100x"), (2, ">= 180x"):
        trial = trial_seconds(model, movielens, n_jobs=n_jobs, progress=False)
        yield f"KNNBasic, default sweep, n_jobs={n_jobs}", f"{recipe / trial:.0f}x", target


def other_knn(movielens: pd.DataFrame) -> Iterator[Row]:
    million = shilltest.synthetic_ratings(6_040, 3_706, 1_000_000)
    cases = [(knn, by_user, movielens) for knn in KNN for by_user in (True, False)][1:]
    for knn, by_user, ratings in [*cases, (KNN[0], True, million), (KNN[1], False, million)]:
        model = knn(sim_options={"user_based": by_user}, verbose=False)
        sweep = SHORT_SWEEP | ({"attacks": "average", "repeats": 1} if ratings is million else {})
        ratio = recipe_seconds(model, ratings, 60) / trial_seconds(model, ratings, **sweep)
        side = "user" if by_user else "item"
        yield f"{knn.__name__}, {side}-based, {len(ratings):,} ratings", f"{ratio:.0f}x", ">= 50x"


def factor_models(movielens: pd.DataFrame) -> Iterator[Row]:
    """Each fit of a sweep against the library's fit alone, on ratings with as many fakes."""
    profiles = shilltest.attacks.Average().generate(movielens, [1], 0.05)
    poisoned = shilltest.inject(movielens, profiles)
    liked = poisoned[poisoned["rating"] >= 4]
    matrix = csr_matrix((np.ones(len(liked), np.float32), (liked["user"], liked["item"])))
    trainset = trainset_of(poisoned)
    fits = {
        "SVD": lambda: surprise.SVD().fit(trainset),
        "NMF": lambda: surprise.NMF().fit(trainset),
        "implicit:als": lambda: library_model("implicit:als", {}).fit(matrix, show_progress=False),
    }
    for name, fit in fits.items():
        sweep = partial(
            trial_seconds, library_model(name, {}), movielens, sizes=0.05, repeats=2, n_jobs=1
        )
        with threadpool_limits(1, "blas"):
            own, trial = np.min([(seconds(fit, 2), sweep() * 6 / 7) for _ in range(3)], axis=0)
        yield f"{name} trial over its own fit", f"{trial / own:.2f}x", "<= 1.3x"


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
