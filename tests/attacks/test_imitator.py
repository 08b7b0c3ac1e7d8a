"""Imitations pass for genuine users, and are not their twins."""

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import cross_val_score

import shilltest
from shilltest import attacks


@pytest.fixture(scope="module")
def data():
    return shilltest.synthetic_ratings(500, 300, 15_000, seed=3)


def separation(attack, data):
    held = data["user"] % 4 == 0
    fakes = attack.generate(data[~held], [3], data["user"][held].nunique())
    fakes = fakes.query("role != 'target'").drop(columns="role").eval("user = -user")
    mixed = pd.concat([data, fakes], ignore_index=True)
    mixed["popularity"] = mixed.groupby("item")["user"].transform("size")
    summary = mixed.groupby("user")[["rating", "popularity", "timestamp"]].agg(["mean", "std"])
    table = np.hstack([shilltest.profile_features(mixed).loc[summary.index], summary.fillna(0)])
    new = (summary.index < 0) | (summary.index % 4 == 0)
    forest = RandomForestClassifier(20, min_samples_leaf=3, random_state=0)
    return cross_val_score(forest, table[new], summary.index[new] < 0, scoring="roc_auc").mean()


def test_a_classifier_that_finds_average_cannot_find_imitations(data):
    assert separation(attacks.Average(), data) > 0.9
    assert separation(attacks.Imitator(), data) < 0.6


def test_imitations_are_no_closer_to_a_user_than_users_are_to_each_other(data):
    fakes = attacks.Imitator().generate(data, [3], 200).query("role != 'target'")
    both = pd.concat([data, fakes])
    rated = pd.crosstab(both["user"], both["item"]).to_numpy(float)
    shared = rated @ rated[:500].T
    jaccard = shared / (rated.sum(1)[:, None] + rated[:500].sum(1) - shared)
    np.fill_diagonal(jaccard, 0)
    genuine, fake = np.split(jaccard.max(axis=1), [500])
    assert fake.max() < genuine.max() + 0.1
    assert fake.mean() == pytest.approx(genuine.mean(), abs=0.02)


def test_a_larger_attack_starts_with_the_smaller_one(data):
    small, large = (attacks.Imitator().generate(data, [3], n) for n in (5, 9))
    pd.testing.assert_frame_equal(small, large[: len(small)])


def test_counts_keep_their_long_tail(data):
    plays = data.assign(rating=np.random.default_rng(0).lognormal(4, 1.5, len(data)).round() + 1)
    filler = attacks.Imitator().generate(plays, [3], 200).query("role == 'filler'")["rating"]
    assert (filler > plays["rating"].quantile(0.99)).mean() == pytest.approx(0.01, abs=0.005)


@pytest.mark.parametrize(("intent", "sign"), [("push", -1), ("nuke", 1)])
def test_contrary_accounts_lean_against_their_vote(data, intent, sign):
    fakes = attacks.Imitator(contrary=True).generate(data, [3], 20, intent=intent)
    assert sign * (fakes.query("role == 'filler'")["rating"].mean() - data["rating"].mean()) > 0.3


def test_with_target_users_it_imitates_them(data):
    lengths = data.groupby("user").size()
    fakes = attacks.Imitator().generate(data, [3], 8, users=[5, 6]).query("role == 'filler'")
    assert set(fakes.groupby("user").size()) == set(lengths[[5, 6]])
