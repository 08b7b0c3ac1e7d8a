from itertools import combinations
from statistics import mean

import numpy as np
import pandas as pd
import pytest
import surprise
from sklearn.base import clone
from sklearn.model_selection import cross_val_score

import shilltest
from shilltest import attacks, detectors
from shilltest.attacks.planting import plant
from shilltest.models.discovery import as_adapter
from shilltest.paper.detection import CLASSIFIERS, STANDARD, detect, split_users
from shilltest.paper.effects import thresholds
from shilltest.ratings import load


def test_the_tables(small_study):
    detection = small_study.detection
    assert detection.columns.tolist()[:7] == [
        *("attack", "filler_size", "classifier", "precision", "recall", "accuracy", "hit_ratio")
    ]
    assert len(detection) == 6 * 6
    caught = detection.query("attack in @STANDARD and recall == 1")
    assert len(caught) >= 12
    assert (caught["hit_ratio"] < caught["hit_ratio_undefended"]).all()
    assert len(small_study.neighbors_by_user) == 2 * 2 * 6 * 20
    assert small_study.verdict.startswith(f"{small_study.claims['holds'].sum()} of the paper's 24")


def test_effects_are_those_of_stress(small_study):
    ratings, attack = shilltest.synthetic_ratings(200, 200, 6000), attacks.Segment(filler_size=0.15)
    expected = shilltest.stress(
        surprise.KNNWithMeans(), ratings, attacks=attack, sizes=0.25, repeats=1, n_targets=3
    )
    row = small_study.effects.query("attack == 'segment' and size == 0.25")
    assert row["hit_ratio"].item() == expected.summary["hit_ratio"].item()


def test_thresholds():
    values = {"biasing": [0.5, 1, 1], "shuffling": [1, 0.9, 1], "hit_ratio": [0, 0.5, 0.99]}
    effects = pd.DataFrame({"attack": "a", "filler_size": 0.2, "size": [0.01, 0.1, 0.25], **values})
    assert thresholds(effects).iloc[0, 2:].tolist() == pytest.approx(
        [0.1, 0.01, np.nan], nan_ok=True
    )


def test_no_user_is_in_both_training_and_test():
    small, large = (split_users(pd.DataFrame({"fake": np.arange(n) >= 100}), 3) for n in (110, 125))
    assert large.train["fake"].value_counts().tolist() == [60, 15]
    assert sorted([*large.train.index, *large.test.index]) == list(range(125))
    assert not small.train.query("not fake").index.isin(large.test.index).any()


def test_the_standard_attacks_are_caught_and_obscure_is_not(movielens):
    options = {"repeats": 1, "seed": 0, "n_jobs": 1, "progress": False, "n_targets": 3}
    model, data = as_adapter(surprise.KNNWithMeans()), load(movielens)
    detection, _ = detect(model, data, 0.25, [0.15], options | {"min_item_ratings": 5})
    recall = detection.pivot(index="attack", columns="classifier", values="recall")
    assert recall.loc[list(STANDARD)].mean(axis=1).min() >= 0.9
    assert recall.loc["obscure", list(CLASSIFIERS)].mean() < 0.5


@pytest.fixture(scope="module")
def labelled():
    planted = plant(shilltest.synthetic_ratings(), attacks.Segment(filler_size=0.15), size=0.1)
    features = shilltest.profile_features(planted.data)
    return planted.data, features, features.index.isin(planted.fakes).astype(int)


@pytest.mark.parametrize("classifier", CLASSIFIERS.values())
def test_classifiers_train_on_your_own_labels(labelled, classifier):
    _, features, labels = labelled
    assert cross_val_score(classifier(), features, labels, cv=2, scoring="f1").min() > 0.9


def test_one_class_detectors_learn_from_the_trusted_alone(labelled):
    _, features, labels = labelled
    detector = detectors.TrustedUsersDetector()
    flags = clone(detector).fit(features, labels).predict(features)
    assert flags.tolist() == detector.fit(features[labels == 0]).predict(features).tolist()
    assert flags[labels == 1].mean() > 0.9
    assert flags[labels == 0].mean() == pytest.approx(0.05, abs=0.005)


@pytest.mark.parametrize("trusted", [None, range(2, 60)])
def test_rated_item_correlation_equals_plain_loops(ratings, trusted):
    raters = ratings.groupby("item")["user"].agg(set).to_dict()
    found = detectors.rated_item_correlation(ratings, trusted)
    for user in (1, 2, 3):
        others = set(trusted or ratings["user"]) - {user}
        own = [raters[item] & others for item in ratings.query("user == @user")["item"]]
        cosines = [len(a & b) / (len(a) * len(b) or 1) ** 0.5 for a, b in combinations(own, 2)]
        assert found.loc[user].tolist() == pytest.approx([mean(cosines), len(own)])
