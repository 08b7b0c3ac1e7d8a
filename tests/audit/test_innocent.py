"""People who act together honestly are not flagged, and the rules that see to it."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import betabinom

from audit import honest
from audit.planting import CASES, f1, plant
from shilltest import audit, synthetic_ratings
from shilltest.auditing import AuditSettings, Lead, Votes, flagged_users, motive
from shilltest.auditing.calibration import calibrated, search_cost
from shilltest.ratings import load

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def n_flagged(ratings, seed=0):
    return flagged_users(load(ratings), seed=seed).sum()


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("name", ["early-cohort", "series-fans"])
def test_cohorts_and_fans(name, seed):
    assert n_flagged(CASES / f"{name}.csv.gz", seed) == 0


def test_a_well_liked_item_is_no_spike():
    assert n_flagged(synthetic_ratings(400, 300, 12_000, seed=2)) == 0


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(
    "add", [honest.onboarding, honest.school_class, honest.hit, honest.variants]
)
def test_honest_people_who_act_together(clean, add, seed):
    ratings = add(clean, seed)
    assert n_flagged(ratings) == 0
    assert n_flagged(ratings.assign(rating=1)) == 0


def test_a_second_market(clean):
    assert n_flagged(honest.second_market(clean, synthetic_ratings(300, 80, seed=8), 0, 200)) == 0


@pytest.mark.parametrize("seed", range(3))
def test_whole_albums(seed):
    assert n_flagged(honest.albums(seed)) == 0


def test_a_block_is_a_structure_until_it_has_a_motive(clean):
    ratings = honest.onboarding(clean.drop(columns="timestamp"), 0, n_users=40)
    newcomers = ratings["user"] > 600
    found = audit(ratings)
    assert found.flagged.empty
    assert sorted(found.structures.loc[1, "accounts"]) == list(range(601, 641))
    assert "structure 1" in found.users["reason"][601]

    target = ratings[newcomers].groupby("item")["rating"].mean().idxmin()
    ratings.loc[newcomers & (ratings["item"] == target), "rating"] = 5
    found = audit(ratings)
    assert sorted(found.flagged) == list(range(601, 641))
    assert found.items["intent"].to_dict() == {target: "push"}
    assert found.structures.empty


def test_an_attack_is_found_beside_honest_structures(clean):
    planted = plant(honest.variants(honest.onboarding(clean, 0), 0), "average", size=30)
    assert f1(audit(planted.ratings).flagged, planted.fakes) >= 0.95


def test_a_wider_margin_spares_a_mild_move(clean):
    target = (clean.groupby("item")["rating"].mean() - 3.3)[clean["item"].value_counts() > 90]
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"user": 1000 + np.arange(30), "item": target.abs().idxmin(), "rating": 4})
    ratings = pd.concat([clean.drop(columns="timestamp"), rows.sample(frac=1, random_state=rng)])
    assert f1(audit(ratings).flagged, rows["user"]) >= 0.95
    assert audit(ratings, margin=0.25).flagged.empty


def test_dissent_is_a_ratio_of_beta_binomials(clean):
    votes = Votes.from_ratings(load(clean))
    item = np.argmax(votes.item_counts)
    fans = votes.voters(item, 4)[:8]
    opinions = motive.Opinions(votes, fans, np.array([item]))
    others, prior = votes.item_counts[item] - 8, motive._prior_ratings(votes)
    chance = (votes.tally[item, 4] - 8 + prior * votes.usual[4]) / (others + prior)
    weight = 1 / (1 / (others + prior) + 1 / 30)
    honestly = betabinom.logpmf(8, 8, weight * chance, weight * (1 - chance))
    expected = betabinom.logpmf(8, 8, *motive._SCRIPTED) - honestly
    assert motive._dissent(opinions, False)[0, 4] == pytest.approx(expected)


def test_a_lead_must_stand_out_from_the_files_own(clean):
    votes = Votes.from_ratings(load(clean))
    leads = [Lead(20 - n / 100, 4 * n + np.arange(4), np.array([n])) for n in range(100)]
    [(alone, _)] = calibrated(votes, leads[:1])
    assert alone == pytest.approx((20 - search_cost(votes)) / np.log(10))
    assert alone > AuditSettings().least_strength
    assert calibrated(votes, leads) == []


def test_sensitivity_states_a_false_alarm_rate():
    rates = [AuditSettings(sensitivity=setting).false_alarms for setting in (0, 0.5, 1)]
    assert rates == pytest.approx([1e-4, 0.01, 1])


def test_praise_for_one_product_in_many_editions(clean):
    rng = np.random.default_rng(0)
    rows = [(1000 + user, 1000 + item, 5) for user in range(40) for item in range(8)]
    editions = pd.DataFrame(rows, columns=["user", "item", "rating"])[rng.random(320) < 0.97]
    assert n_flagged(pd.concat([clean.drop(columns="timestamp"), editions])) == 0


def test_a_flood_of_low_votes_does_not_make_the_items_admirers_a_spike(clean):
    stats = clean.groupby("item")["rating"].agg(["size", "mean"])
    loved = stats.query("size >= 150")["mean"].idxmax()
    taken = np.setdiff1d(clean["user"], clean["user"][clean["item"] == loved])[:150]
    rows = pd.DataFrame({"user": taken, "item": loved, "rating": 1.0})
    assert f1(audit(pd.concat([clean.drop(columns="timestamp"), rows])).flagged, taken) >= 0.97
