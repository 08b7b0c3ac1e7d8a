import json

import numpy as np
import pytest

import shilltest
from shilltest import InputError, attacks, breaking_point, exposure
from shilltest.evaluation.estimating import estimate
from toys import Damped, ItemMeans, Popularity

OPTIONS = {"attack": "average", "repeats": 1, "n_measured": 16, "n_jobs": 1}


@pytest.fixture(scope="module")
def pushed(ratings):
    return exposure(Damped(5), ratings, items=[60, 149], **OPTIONS)


def test_every_item_has_a_row_most_exposed_first(ratings, pushed):
    items = pushed.items
    assert sorted(items.index) == sorted(ratings["item"].unique())
    assert items["n_fakes"].is_monotonic_increasing
    assert items.eval("n_fakes_low <= n_fakes <= n_fakes_high").all()
    assert items["measured"][[60, 149]].all()
    there = items["status"] == "already there"
    assert there.sum() >= 10
    assert (there == (items["hit_ratio_before"] >= 0.1)).all()
    assert (there == (items["n_fakes"] == 0)).all()
    assert 16 <= items["measured"][~there].sum() <= 18
    assert (items["n_fakes"] + items["n_ratings"] >= 5).all()


def test_named_items_and_the_new_listing_equal_their_breaking_points(ratings, pushed):
    options = {"attack": "average", "repeats": 1}
    for item in (60, 149):
        expected = breaking_point(Damped(5), ratings, targets=item, **options).n_fakes
        assert pushed.items["n_fakes"][item] == pytest.approx(expected, rel=0.06)
    new = breaking_point(Damped(5), ratings, new_item=True, **options)
    assert pushed.new_item["n_fakes"] == new.n_fakes


def test_estimates_hold_against_measuring(ratings, pushed):
    some = pushed.items.query("not measured and n_fakes < 50").sample(20, random_state=0)
    true = exposure(Damped(5), ratings, items=some.index, **OPTIONS).items["n_fakes"][some.index]
    assert (np.abs(np.log(true / some["n_fakes"])) <= np.log(1.5)).mean() >= 0.8
    assert true.between(some["n_fakes_low"], some["n_fakes_high"]).mean() >= 0.7


def test_ranges_cover_what_they_claim():
    covered = []
    for rng in map(np.random.default_rng, range(20)):
        features = rng.normal(size=(200, 4))
        true = np.exp(4 + features[:, 0] + np.tanh(features[:, 1]) + rng.normal(0, 0.2, 200))
        _, low, high = estimate(features, np.arange(30), true[:30])
        covered.append(((low <= true) & (true <= high))[30:].mean())
    assert 0.85 <= np.mean(covered) <= 0.96


def test_the_verdict_and_curve_agree_with_the_table(pushed):
    count, needed = int(pushed.verdict.split()[0]), pushed.items["n_fakes"]
    assert f"enough for {needed.between(1, count).mean():.1%} of your catalog" in pushed.verdict
    assert f"new listing takes {pushed.new_item['n_fakes']:.0f}." in pushed.verdict
    shares = [needed.between(1, n).mean() for n in pushed.curve["n_fakes"]]
    assert pushed.curve["share"].tolist() == pytest.approx(shares)
    assert len(json.loads(pushed.to_json(), parse_constant=pytest.fail)["items"]) == 150
    assert len(pushed.plot().axes) == 2


def test_a_nuke_concerns_the_items_with_something_to_lose(ratings):
    result = exposure(ItemMeans(), ratings, intent="nuke", **OPTIONS)
    items, first = result.items, result.items.index[0]
    assert ((items["hit_ratio_before"] < 0.1) == (items["status"] == "nothing to lose")).all()
    options = {"attack": "average", "intent": "nuke", "repeats": 1, "targets": first}
    assert items["n_fakes"][first] == breaking_point(ItemMeans(), ratings, **options).n_fakes
    assert result.new_item is None


def test_items_out_of_reach_are_not_called_safe(ratings):
    result = exposure(Popularity(), ratings, max_size=1, **OPTIONS)
    assert (result.items["status"] == "out of reach").sum() > 100
    assert np.isinf(result.new_item["n_fakes"])
    assert "over 1" in result.verdict


def test_it_searches_behind_a_defense_on_counts_and_text_ids():
    data = shilltest.synthetic_ratings(60, 80, 1200)
    data = data.assign(item=data["item"].map("i{}".format))
    options = OPTIONS | {"attack": attacks.Auto(budget=2), "n_measured": 10, "defense": "shrink"}
    result = exposure(Popularity(), shilltest.read_ratings(data, scale="counts"), **options)
    rows = result.at_stake.query("n_fakes < inf")
    assert rows["n_fakes"].corr(rows["n_ratings"], method="spearman") < -0.8
    assert "behind the defense" in result.verdict


def test_refusals(ratings):
    with pytest.raises(InputError, match="Unknown item"):
        exposure(ItemMeans(), ratings, items=[999])
    with pytest.raises(InputError, match="one model"):
        exposure([ItemMeans(), Popularity()], ratings)


def test_a_defense_that_catches_half_of_the_tries_makes_few_items_look_safe(ratings):
    def catches_by_luck(rows):
        return rows if np.random.default_rng().random() < 0.5 else rows[rows["user"] <= 120]

    options = {"attack": "average", "n_measured": 12, "repeats": 6, "n_jobs": 1}
    plain, defended = (
        exposure(ItemMeans(), ratings, defense=defense, **options).at_stake["n_fakes"]
        for defense in (None, catches_by_luck)
    )
    assert (defended / plain).between(1 / 1.5, 1.5).mean() >= 0.8
