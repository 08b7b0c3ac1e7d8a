import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.metrics import roc_auc_score

from audit.planting import f1, plant
from shilltest import InputError, attacks, detectors

SPECIALTIES = [
    (detectors.ItemChoiceDetector, attacks.Average(), 0.05),
    (detectors.TwinDetector, attacks.Copycat(), 0.05),
    (detectors.StyleDetector, attacks.LoveHate(), 0.05),
    (detectors.LockstepDetector, attacks.Obscure(), 0.05),
    (detectors.SpikeDetector, attacks.Copycat(), 0.4),
    (detectors.BurstDetector, attacks.Copycat(window=("2020-06-01", "2020-06-03")), 0.05),
]


def flagged(detector):
    return detector.labels_.index[detector.labels_ == 1]


@pytest.mark.parametrize(("kind", "attack", "size"), SPECIALTIES)
def test_each_signal_finds_its_attack_alone(clean, kind, attack, size):
    planted = plant(clean, attack, size=size)
    detector = clone(kind(seed=1)).fit(planted.ratings)
    assert roc_auc_score(detector.scores_.index.isin(planted.fakes), detector.scores_) > 0.93
    assert f1(flagged(detector), planted.fakes) >= 0.9
    assert not detector.fit_predict(clean).any()


@pytest.mark.parametrize("kind", [detectors.CollusionDetector, detectors.TwinDetector])
def test_a_detector_uses_no_other_signal(pushed, kind):
    assert not kind().fit_predict(pushed.ratings).any()


def test_pca_scores_are_the_loadings_of_a_dense_decomposition(ratings):
    table = ratings.pivot(index="user", columns="item", values="rating")
    centered = table.sub(table.mean(axis=1), axis=0).fillna(0).to_numpy()
    centered = centered / np.linalg.norm(centered, axis=1, keepdims=True)
    components = np.linalg.eigh(centered @ centered.T)[1][:, -3:]
    detector = detectors.PCADetector(contamination=0.05).fit(ratings)
    assert detector.scores_[table.index].tolist() == pytest.approx(
        -(components**2).sum(1), abs=1e-4
    )
    assert set(flagged(detector)) == set(detector.scores_.nlargest(6).index)


def test_degreesad_learns_from_half_of_the_labels(clean):
    planted = plant(clean, "random", size=0.2)
    users = pd.Index(planted.ratings["user"].unique())
    taught = pd.Series(users.isin(planted.fakes), users)[::2]
    found = flagged(detectors.DegreeSAD().fit(planted.ratings, taught))
    assert f1(found.difference(taught.index), planted.fakes - set(taught.index)) >= 0.8


def test_degreesad_needs_labels(ratings):
    with pytest.raises(InputError, match="learns from labels"):
        detectors.DegreeSAD().fit(ratings)


@pytest.mark.parametrize("kind", [detectors.SVMDetector, detectors.ForestDetector])
def test_a_sample_of_a_large_class_keeps_the_rare_one_whole(kind, monkeypatch):
    monkeypatch.setattr(detectors.classifiers, "_MOST_PER_CLASS", 100)
    labels = np.arange(2000) % 100 == 0
    rows = np.random.default_rng(0).normal(size=(2000, 3)) + 5 * labels[:, None]
    assert labels[detectors.classifiers.training_sample(labels)].tolist().count(True) == 20
    predicted = kind().fit(rows, labels).predict(rows)
    assert predicted[labels].all()
    assert predicted[~labels].mean() < 0.005
