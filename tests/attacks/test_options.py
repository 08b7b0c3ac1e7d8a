"""The options that all attacks share, and the ratings at the edge of what is valid."""

import pickle
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import shilltest
from shilltest import InputError, attacks
from shilltest.attacks.optimized import FAMILIES
from shilltest.attacks.planting import plant
from shilltest.ratings import load

pytestmark = pytest.mark.filterwarnings("error", "ignore::shilltest.ShilltestWarning")
ADAPTIVE = [
    *(attacks.Optimized(family=family) for family in FAMILIES),
    *(attacks.Optimized(family=family, disguised=True) for family in ("als", "item_item")),
    attacks.Optimized(family="item_knn", centered=False),
    attacks.Optimized(family="item_item", similarity="bm25", confidence="ones"),
    attacks.Optimized(family="user_knn", similarity="pearson"),
    attacks.Imitator(contrary=True),
    attacks.Imitator(),
    attacks.Auto(),
]
EVERY = list(dict.fromkeys([*(kind() for kind in attacks.BY_NAME.values()), *ADAPTIVE]))
DAY = 86_400


@pytest.fixture(scope="module")
def data(ratings):
    return load(ratings)


@pytest.mark.parametrize("attack", EVERY, ids=repr)
def test_an_attack_is_a_plain_value(attack):
    attack = replace(attack, window=["2020-01-01", "2020-02-01"], columns={"verified": False})
    copies = {eval(repr(attack), vars(attacks).copy()), pickle.loads(pickle.dumps(attack))}
    assert copies == {attack}
    assert attack != replace(attack, columns={"verified": True})
    assert "(" not in attack.in_words()


def test_words():
    attack = attacks.Imitator(filler_size=20, softened=0.3)
    assert attack.in_words() == (
        "imitations of genuine users with 20 filler ratings each, 30% of them with a milder vote"
    )
    assert attacks.Obfuscated("bandwagon").in_words().startswith("obfuscated Bandwagon profiles")


@pytest.mark.parametrize("attack", EVERY, ids=repr)
def test_a_new_listing_short_profiles_and_a_window(data, attack):
    listed = replace(data, items=data.items.append(pd.Index([999])))
    attack = replace(attack, max_length=9, window=(10 * DAY, 12 * DAY))
    profiles = attack.generate(listed, [999], 5)
    assert profiles.query("role == 'target'")["item"].tolist() == [999] * 5
    assert profiles.groupby("user").size().between(2, 9).all()
    assert profiles["timestamp"].between(10 * DAY, 12 * DAY).all()
    assert len(shilltest.inject(listed, profiles)) == len(data) + len(profiles)


ODD = {
    "clicks": lambda r: r.drop(columns="rating"),
    "one rating each": lambda r: r.drop_duplicates("user"),
    "few items": lambda r: r[r["item"] <= 8],
    "few users": lambda r: r[r["user"] <= 2],
    "hardly a like": lambda r: r.assign(rating=np.where(r.index == 0, 5, r["rating"].clip(1, 3))),
    "some times missing": lambda r: r.assign(timestamp=r["timestamp"].where(r.index % 3 > 0)),
}


@pytest.mark.parametrize("odd", ODD)
def test_adaptive_attacks_on_odd_ratings(ratings, odd):
    data = load(ODD[odd](ratings))
    for attack in ADAPTIVE:
        for intent in ["push"] if data.scale.counts else ["push", "nuke"]:
            profiles = attack.generate(data, data.items[:2], 3, intent=intent)
            assert shilltest.inject(data, profiles)["user"].nunique() == data.n_users + 3


def test_softened_votes_and_target_counts(data, ratings):
    votes = attacks.Average(softened=0.3).generate(data, [3], 400).query("role == 'target'")
    assert set(votes["rating"]) == {4, 5}
    assert (votes["rating"] == 4).mean() == pytest.approx(0.3, abs=0.06)
    loud = attacks.Average(target_count=5000)
    plays = load(ratings.assign(rating=ratings["rating"] ** 3), scale="counts")
    assert set(loud.generate(plays, [3], 4).query("role == 'target'")["rating"]) == {5000}
    with pytest.raises(InputError, match="for clicks or plays"):
        loud.generate(data, [3], 4)


@pytest.mark.parametrize("kind", [attacks.Average, attacks.Imitator])
def test_aged_accounts_start_early_and_vote_late(data, ratings, kind):
    profiles = kind(aged=True).generate(data, [3], 20)
    first, last = ratings["timestamp"].agg(["min", "max"])
    elapsed = (profiles["timestamp"] - first) / (last - first)
    assert elapsed[profiles["role"] == "target"].between(0.5, 1).all()
    assert elapsed[profiles["role"] != "target"].between(0, 0.1001).all()


def test_columns(ratings):
    shop = ratings.assign(verified=True, country="NO")
    profiles = attacks.Imitator(columns={"verified": False}).generate(shop, [3], 4)
    fakes = shilltest.inject(shop, profiles)[len(shop) :]
    assert (set(fakes["verified"]), set(fakes["country"])) == ({False}, {"NO"})
    with pytest.raises(InputError, match=r"'verifed'.*verified and country"):
        attacks.Average(columns={"verifed": False}).generate(shop, [3], 4)
    with pytest.raises(InputError, match="one value for each column"):
        attacks.Average(columns=["verified"])


def test_plant_draws_one_target_and_reports_an_attack_that_exits(data):
    class Quits:
        def generate(self, *args, **options):
            raise SystemExit(0)

    assert len(plant(data, "average").targets) == 1
    with pytest.raises(InputError, match="Quits failed"):
        plant(data, Quits())


def test_a_seed_gives_the_profiles_that_stored_baselines_saw():
    inputs = Path(__file__).parent
    ratings = pd.read_csv(inputs / "seeded-ratings.csv")
    for name, stored in pd.read_csv(inputs / "seeded-profiles.csv").groupby("attack"):
        made = attacks.as_attack(name).generate(ratings, [3], 2, seed=7)
        assert made.to_numpy().tolist() == stored.drop(columns="attack").to_numpy().tolist()
