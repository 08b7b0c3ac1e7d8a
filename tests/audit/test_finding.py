"""What the audit finds, and leaves alone, in made-up ratings."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from audit import other_tools
from audit.planting import CASES, f1, plant
from shilltest import attacks, audit, inject, read_ratings, synthetic_ratings
from shilltest.auditing import flagged_users
from shilltest.ratings import load

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

FAMILIES = [*attacks.PAPER_ATTACKS, "popular", "copycat", "lovehate"]
SCALES = {
    "half stars": lambda stars, rng: stars - 0.5 * rng.integers(2, size=len(stars)),
    "continuous": lambda stars, rng: np.clip(
        4 * stars - 12 + rng.normal(0, 2, len(stars)), -10, 10
    ),
    "percent": lambda stars, rng: 20 * stars - rng.integers(20, size=len(stars)),
    "thumbs": lambda stars, rng: np.where(stars >= 4, 1, -1),
    "plays": lambda stars, rng: np.ceil(np.exp(stars + rng.normal(0, 1.2, len(stars)))),
    "clicks": lambda stars, rng: 1,
}


@pytest.mark.parametrize(
    "shape", [(60, 40, 600), (120, 150, 3600), (600, 500), (200, 50, 6000), (4000, 3000, 16_000)]
)
@pytest.mark.parametrize("seed", [500, 501])
def test_nobody_is_flagged_in_clean_ratings(shape, seed):
    found = audit(synthetic_ratings(*shape, seed=seed))
    assert found.verdict.startswith("Nothing found")
    assert found.flagged.empty
    assert found.items.empty
    assert found.groups.empty


@pytest.mark.parametrize("intent", ["push", "nuke"])
@pytest.mark.parametrize("attack", FAMILIES)
def test_every_attack_is_found_with_its_target(clean, attack, intent):
    planted = plant(clean, attack, intent=intent)
    found = audit(planted.ratings)
    assert f1(found.flagged, planted.fakes) >= 0.9
    assert found.items["intent"][list(planted.targets)].tolist() == [intent]


@pytest.mark.parametrize("attack", ["average", "bandwagon", "segment", "obscure", "popular"])
def test_six_accounts_are_found_in_a_small_file(ratings, attack):
    planted = plant(ratings, attack, n_targets=3)
    assert set(audit(planted.ratings).flagged) == planted.fakes


@pytest.mark.parametrize("scale", SCALES)
def test_any_scale_works(clean, scale):
    rescaled = clean.assign(rating=SCALES[scale](clean["rating"], np.random.default_rng(0)))
    assert audit(rescaled).flagged.empty
    for attack in "average", "copycat":
        planted = plant(rescaled, attack)
        found = audit(planted.ratings)
        assert f1(found.flagged, planted.fakes) >= 0.9
        assert found.items.index[0] in planted.targets


@pytest.mark.parametrize(
    "options",
    [
        {"rater": "item_mean"},
        {"rater": "global_normal", "nuke": True},
        {"rater": "any_level", "n_selected": 5},
        {"rater": "borrowed", "filler": "top_items", "target_values": [4, 5]},
        {"filler": "by_popularity", "n_targets": 5},
        {"n_targets": 20, "targets_each": 12},
        {"n_targets": 12, "targets_each": 3},
        {"filler": "copied", "keep": 0.5},
        {"filler_size": 1},
        {"n_fakes": 5, "n_targets": 3},
    ],
    ids=str,
)
def test_attacks_by_other_tools_are_found(clean, options):
    fakes, targets = other_tools.attack(clean, **{"n_fakes": 30, "seed": 500} | options)
    found = audit(other_tools.poisoned(clean, fakes))
    assert f1(found.flagged, fakes["user"]) >= 0.9
    assert found.items.index.isin(targets).sum() >= len(targets) / 2


def test_simultaneous_attacks_are_told_apart(clean):
    campaigns = [
        other_tools.attack(clean, n_fakes=120, seed=1),
        other_tools.attack(clean, n_fakes=30, filler="copied", nuke=True, seed=2),
        other_tools.attack(clean, n_fakes=12, filler="top_items", n_targets=2, seed=3),
    ]
    found = audit(other_tools.poisoned(clean, *(fakes for fakes, _ in campaigns)))
    assert len(found.groups) == 3
    for number, (fakes, targets) in enumerate(campaigns, start=1):
        assert f1(found.users.index[found.users["group"].isin([number])], fakes["user"]) >= 0.9
        assert set(found.items.index[found.items["group"] == number]) == set(targets)


def test_a_burst_flags_accounts_that_came_and_went_but_not_established_ones(clean):
    counts = clean.groupby("item")["rating"].agg(["size", "mean"])
    target = counts.query("size >= 60")["mean"].idxmin()
    taken = np.setdiff1d(clean["user"], clean["user"][clean["item"] == target])[:14]
    start = int(clean["timestamp"].median())
    rows = pd.DataFrame({"user": taken, "item": target, "rating": 5.0})
    rushed = pd.concat([clean, rows.assign(timestamp=start + 3600 * np.arange(14))])
    assert audit(rushed).flagged.empty

    fleeting = rushed["user"].isin(taken) & (rushed["item"] != target)
    rushed["timestamp"] = rushed["timestamp"].mask(fleeting, start - 86_400)
    found = audit(rushed)
    assert set(found.flagged) == set(taken)
    assert found.groups["signal"].tolist() == ["burst"]
    assert audit(rushed.drop(columns="timestamp")).flagged.empty


def test_the_rush_for_a_new_release_is_no_burst(clean):
    release = clean["item"] == clean["item"].mode()[0]
    start = int(clean["timestamp"].median())
    launched = clean.copy()
    launched.loc[release, "timestamp"] = start + 600 * np.arange(release.sum())
    assert audit(launched).flagged.empty


def test_rows_without_a_time_do_no_harm(pushed):
    gaps = pushed.ratings.assign(timestamp=pushed.ratings["timestamp"].where(lambda t: t % 3 > 0))
    assert f1(audit(gaps).flagged, pushed.fakes) >= 0.95


def test_a_window_of_time_does_not_hide_an_attack(clean):
    attack = attacks.Popular(window=("2020-06-01", "2020-06-03"))
    fakes = attack.generate(clean, [11], 10, seed=500)
    assert set(audit(inject(clean, fakes)).flagged) == set(fakes["user"])


def test_a_ring_that_only_praises_its_own_items_is_found(clean):
    rng = np.random.default_rng(0)
    rows = [
        (user, item, rng.choice([4, 5, 5]))
        for user in range(1000, 1060)
        for item in rng.choice(np.arange(1000, 1040), 5, replace=False)
    ]
    ring = pd.DataFrame(rows, columns=["user", "item", "rating"])
    found = audit(pd.concat([clean.drop(columns="timestamp"), ring]))
    assert f1(found.flagged, ring["user"]) >= 0.95
    assert set(found.items.index) <= set(ring["item"])


def test_a_community_with_a_taste_of_its_own_is_left_alone(clean):
    abroad = synthetic_ratings(60, 80, 1200, seed=8)
    abroad[["user", "item"]] += 1000
    assert audit(pd.concat([clean, abroad])).flagged.empty


def test_sensitivity_moves_the_bar(ratings):
    cases = [load(plant(ratings, "random", seed=seed).ratings) for seed in range(500, 506)]
    low, default, high = (
        sum(flagged_users(case, setting).sum() for case in cases) for setting in (0, 0.5, 1)
    )
    assert low < default <= high


def test_lone_haters_rank_first_without_a_flag():
    users = audit(CASES / "lovehate-spread.csv.gz").users
    assert roc_auc_score(users.index >= 9000, users["score"]) >= 0.95


def test_votes_above_everyone_elses_scale_are_found(clean):
    fakes = attacks.Average().generate(clean, [11], 30, seed=500)
    fakes.loc[fakes["role"] == "target", "rating"] = 6
    found = audit(read_ratings(pd.concat([clean, fakes[list(clean)]]), scale=(1, 6)))
    assert f1(found.flagged, fakes["user"]) >= 0.95
