"""Phase 2: detectors trained on the standard attacks, tested on all six."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import Any, NamedTuple

import joblib
import numpy as np
import pandas as pd

from shilltest.attacks import PAPER_ATTACKS
from shilltest.attacks.registry import attack_class
from shilltest.attacks.sizes import Size, count_accounts
from shilltest.attacks.targets import draw_targets
from shilltest.detectors import classifiers, trusted
from shilltest.detectors.features import FEATURES, profile_features
from shilltest.errors import InputError, ShilltestWarning
from shilltest.evaluation.running.experiment import repeat_seed
from shilltest.evaluation.sweep import stress
from shilltest.models import Adapter
from shilltest.models.isolation import isolated
from shilltest.paper.effects import whole
from shilltest.progress import progress_bar
from shilltest.ratings import IndexedRatings
from shilltest.ratings.injection import add_profiles

STANDARD = PAPER_ATTACKS[:4]
CLASSIFIERS = {
    "svm": classifiers.SVMDetector,
    "tree": classifiers.TreeDetector,
    "forest": classifiers.ForestDetector,
    "naive_bayes": classifiers.NaiveBayesDetector,
}
PROPOSALS = {
    "one_class": trusted.TrustedUsersDetector,
    "item_correlation": trusted.ItemCorrelationDetector,
}
_TRAINING_SHARE = 0.6
_WORTH_WORKERS_RATINGS = 20_000


class Split(NamedTuple):
    """The rows of one poisoned set's users, with a `fake` column."""

    train: pd.DataFrame
    test: pd.DataFrame


def detect(
    model: Adapter,
    data: IndexedRatings,
    size: Size,
    fillers: Sequence[Size],
    options: dict[str, Any],
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Each detector's results, and the median features of each kind of user. Means of repeats."""
    if count_accounts(size, data.n_users) < 2:
        raise InputError("Detection needs at least two fake accounts. Give a larger attack size.")
    rounds = list(product(fillers, range(options["repeats"])))
    n_jobs = options["n_jobs"] or (-1 if len(data) >= _WORTH_WORKERS_RATINGS else 1)
    run = joblib.delayed(partial(_one_round, model, data, size, options))
    scores, medians = [], []
    with progress_bar(options["progress"]) as bar:
        bar.expect(len(rounds))
        for rows, features in joblib.Parallel(n_jobs, return_as="generator")(
            run(*r) for r in rounds
        ):
            scores += rows
            medians.append(features)
            bar.advance()
    keys = ["attack", "filler_size", "classifier"]
    detection = pd.DataFrame(scores).groupby(keys, sort=False).mean().reset_index()
    features = pd.concat(medians).groupby(["users", "filler_size"], sort=False).mean()
    return detection, features.reset_index()


def split_users(table: pd.DataFrame, seed: int) -> Split:
    """60/40 within the genuine users and within the fakes; the same users for every attack."""
    training = np.zeros(len(table), dtype=bool)
    for label in (False, True):
        rows = np.random.default_rng([seed, label]).permutation(
            np.flatnonzero(table["fake"] == label)
        )
        training[rows[: round(_TRAINING_SHARE * len(rows))]] = True
    return Split(table[training], table[~training])


def _one_round(
    model: Adapter,
    data: IndexedRatings,
    size: Size,
    options: dict[str, Any],
    filler: Size,
    repeat: int,
) -> tuple[list[dict[str, Any]], pd.DataFrame]:
    seed = repeat_seed(options["seed"], repeat)
    with isolated(seed), warnings.catch_warnings():
        warnings.simplefilter("ignore", ShilltestWarning)  # phase 1 has noted the same ones
        genuine = split_users(pd.DataFrame({"fake": False}, data.users), seed)
        trusted_users, testers = genuine.train.index, genuine.test.index
        test_data = data.take(data.frame["user"].isin(testers).to_numpy())
        floor, rng = options["min_item_ratings"], np.random.default_rng(seed)
        targets = test_data.items[draw_targets(test_data, "push", options["n_targets"], floor, rng)]

        profiles, splits = {}, {}
        for name in PAPER_ATTACKS:
            profiles[name] = attack_class(name)(filler_size=filler).generate(
                data, targets, size, seed=seed
            )
            users = _describe_users(add_profiles(data, profiles[name]), data, trusted_users)
            splits[name] = split_users(users, seed)
        training = pd.concat([splits[name].train for name in STANDARD])
        trained = _fit(CLASSIFIERS, training)
        rows = []
        for name, (train, test) in splits.items():
            # The proposals learn from the trusted users of the file at hand, and from no fake.
            detectors = trained | _fit(PROPOSALS, train[~train["fake"]])
            refit = _Refit(model, test_data, profiles[name], test.index, targets, options, seed)
            for label, detector in detectors.items():
                flagged = detector.predict(test[_inputs(label)]) == 1
                rows.append(
                    {"attack": name, "filler_size": filler, "classifier": label}
                    | _scores(flagged, test["fake"].to_numpy())
                    | {"hit_ratio": refit.without(test.index[flagged])}
                    | {"hit_ratio_undefended": refit.without(test.index[:0])}
                )
    return rows, _median_features(splits).assign(filler_size=filler)


def _describe_users(
    poisoned: IndexedRatings, clean: IndexedRatings, trusted_users: pd.Index
) -> pd.DataFrame:
    """On the whole poisoned set, before the split: the features depend on its size."""
    table = profile_features(poisoned).join(trusted.rated_item_correlation(poisoned, trusted_users))
    return table.assign(fake=np.arange(poisoned.n_users) >= clean.n_users)


def _fit(detectors: Mapping[str, Any], users: pd.DataFrame) -> dict[str, Any]:
    labels = users["fake"].astype(int)
    return {name: make().fit(users[_inputs(name)], labels) for name, make in detectors.items()}


def _inputs(detector: str) -> list[str]:
    return ["ric", "length"] if detector == "item_correlation" else list(FEATURES)


def _scores(flagged: np.ndarray, fake: np.ndarray) -> dict[str, float]:
    caught = np.sum(flagged & fake)
    return {
        "precision": caught / max(flagged.sum(), 1),
        "recall": caught / fake.sum(),
        "accuracy": np.mean(flagged == fake),
    }


def _median_features(splits: dict[str, Split]) -> pd.DataFrame:
    tables = {name: pd.concat(split) for name, split in splits.items()}
    groups = {"genuine": pd.concat(table[~table["fake"]] for table in tables.values())}
    groups |= {name: table[table["fake"]] for name, table in tables.items()}
    medians = {name: table[[*FEATURES, "ric"]].median() for name, table in groups.items()}
    return pd.DataFrame(medians).T.rename_axis("users").reset_index()


@dataclass(frozen=True, eq=False)
class _AsGiven:
    """An attack that keeps its ids, so that a detector's flags still name its accounts."""

    profiles: pd.DataFrame

    def generate(self, *_: Any, **__: Any) -> pd.DataFrame:
        return self.profiles


class _Refit:
    """The hit ratio of a model that is fitted on the test users, less those removed."""

    def __init__(
        self,
        model: Adapter,
        test_data: IndexedRatings,
        profiles: pd.DataFrame,
        testers: pd.Index,
        targets: pd.Index,
        options: dict[str, Any],
        seed: int,
    ) -> None:
        tested = profiles[profiles["user"].isin(testers) & profiles["item"].isin(test_data.items)]
        alone: dict[str, Any] = {
            "repeats": 1,
            "seed": seed,
            "n_jobs": 1,
            "progress": False,
            "cache": None,
        }
        attack = {
            "attacks": _AsGiven(tested),
            "sizes": tested["user"].nunique(),
            "targets": targets,
        }
        self._stress = partial(stress, model, test_data, **options | alone | attack)
        self._genuine = test_data.users
        self._known: dict[frozenset[Any], float] = {}

    def without(self, removed: pd.Index) -> float:
        if self._genuine.isin(removed).all():
            return np.nan
        if (key := frozenset(removed)) not in self._known:
            defense = (lambda rows: rows[~rows["user"].isin(removed)]) if key else None
            self._known[key] = whole(self._stress(defense=defense)).trials["hit_ratio"].item()
        return self._known[key]
