"""Profiles from other tools, as they come, and our own, exactly."""

import numpy as np
import pandas as pd
import pytest

import shilltest
from shilltest import InputError, ShilltestWarning, attacks


@pytest.fixture(scope="module")
def weak(ratings):
    items = ratings.groupby("item")["rating"].agg(["mean", "size"])
    return sorted(items.query("size >= 8")["mean"].nsmallest(4).index)


def bare(attack, ratings, targets, size, **options):
    return attack.generate(ratings, targets, size, **options)[["user", "item", "rating"]]


@pytest.mark.parametrize("each", [1, 2, 3])
@pytest.mark.parametrize("kind", [attacks.Average, attacks.Bandwagon])
def test_accounts_that_split_the_targets(ratings, weak, kind, each):
    profiles = bare(kind(filler_size=10), ratings, weak, 32)
    turn = (profiles["user"] + profiles["item"].map({t: n for n, t in enumerate(weak)})) % 4
    assert sorted(attacks.Replay(profiles[~(turn >= each)]).targets(ratings)) == weak


def test_filler_alone_shows_no_target(ratings):
    filler = attacks.Imitator().generate(ratings, [3], 20).query("role == 'filler'")
    with pytest.raises(InputError, match="do not show which items"):
        attacks.Replay(filler.drop(columns="role")).targets(ratings)


def test_unknown_filler_is_left_out_but_an_unknown_target_is_refused(ratings, weak):
    profiles = bare(attacks.Average(filler_size=10), ratings, weak[:1], 6)
    extra = pd.concat([profiles, profiles[:1].assign(item=7777)])
    with pytest.warns(ShilltestWarning, match="Left out 1 replayed rating of 1 item.*7777"):
        assert len(attacks.Replay(extra).generate(ratings)) == len(profiles)
    with pytest.raises(InputError, match="7777"):
        attacks.Replay(profiles.replace({"item": {weak[0]: 7777}})).targets(ratings)


@pytest.mark.parametrize("form", ["ones", "no rating", "ones and zeros"])
def test_clicks_are_a_push(ratings, weak, form):
    clicks = bare(attacks.Average(filler_size=10), ratings, weak[:1], 6).assign(rating=1.0)
    given = {
        "ones": clicks,
        "no rating": clicks.drop(columns="rating"),
        "ones and zeros": clicks.assign(rating=np.where(clicks.index == 4, 0, 1)),
    }[form]
    with pytest.warns(ShilltestWarning) as notes:
        replayed = attacks.Replay(given).generate(ratings)
    assert "read as clicks" in str(notes[-1].message)
    assert set(replayed["rating"]) == {5}
    assert set(replayed.query("role == 'target'")["item"]) == {weak[0]}


def test_bare_bottom_votes_are_not_taken_for_clicks(ratings):
    nuke = attacks.Replay(pd.DataFrame({"user": [1, 2, 3], "item": 3, "rating": 1}))
    assert set(nuke.generate(ratings, intent="nuke")["rating"]) == {1}
    with pytest.raises(InputError, match="nuke the target 3"):
        nuke.generate(ratings, [3])


@pytest.mark.parametrize("kind", [attacks.Imitator, attacks.Optimized])
def test_saved_profiles_poison_the_ratings_as_the_attack_did(ratings, tmp_path, kind):
    shop = ratings.assign(verified=True, country=np.where(ratings["user"] % 2, "NO", "SE"))
    profiles = kind(columns={"verified": False}, aged=True).generate(shop, [3], 7, seed=4)
    profiles.to_csv(tmp_path / "winner.csv", index=False)
    replay = attacks.Replay(tmp_path / "winner.csv")
    again = replay.generate(shop, seed=9)
    pd.testing.assert_frame_equal(shilltest.inject(shop, again), shilltest.inject(shop, profiles))
    assert replay.paths == ((tmp_path / "winner.csv").resolve(),)
