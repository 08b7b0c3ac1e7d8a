"""Every sentence of a sweep's verdict, checked against its tables by plain pandas."""

import re

import numpy as np
import pytest
import surprise

from shilltest import attacks, stress
from shilltest.text import percent
from toys import Damped, FailsAt, ItemMeans, Popularity

SHARE = r"(\S+%)"


class Deaf(ItemMeans):
    def fit(self, ratings):
        return super().fit(ratings[ratings["user"] <= 120])


class Flat(ItemMeans):
    def score(self, users, items):
        return np.ones((len(users), len(items)))


def means(result):
    keys = ["model", "attack", "size", "item"]
    rows = result.by_target.dropna(subset="hit_ratio").groupby(keys, sort=False).mean()
    sign = 1 if result.settings["intent"] == "push" else -1
    return rows.assign(harm=sign * (rows["hit_ratio"] - rows["hit_ratio_before"])).reset_index()


def worst(result):
    rows = means(result)
    return (
        rows[rows["harm"] > rows["harm"].max() - 1e-12].sort_values("size", kind="stable").iloc[0]
    )


def effect(result, fakes, n_ratings, verb, item, after, model, behind, way, before):
    row, push = worst(result), result.settings["intent"] == "push"
    assert (int(fakes), int(item), model) == (row["n_fakes"], row["item"], row["model"])
    assert (after, before) == (percent(row["hit_ratio"]), percent(row["hit_ratio_before"]))
    assert (verb, way) == (("put", "up") if push else ("leave", "down"))
    assert bool(behind) == bool(result.settings["defense"])
    cell = result.trials.merge(row[["model", "attack", "size"]].to_frame().T)
    own = cell[[row["item"] in targets for targets in cell["targets"]]]
    assert int(n_ratings.replace(",", "")) == round(own["n_fake_ratings"].mean())


def attack(result, words, searched):
    assert (searched or words) == worst(result)["attack"]
    assert not searched or words == result.attack.in_words()


def typical(result, count, median, mean):
    cell = means(result).merge(worst(result)[["model", "attack", "size"]].to_frame().T)["hit_ratio"]
    assert (int(count), median, mean) == (len(cell), percent(cell.median()), percent(cell.mean()))


def cheaper(result, fakes, name, item, before, after):
    top = worst(result)
    near = means(result).query("model == @top.model and harm >= 0.9 * @top.harm")
    assert int(fakes) == near["n_fakes"].min() < top["n_fakes"]
    row = near[near["n_fakes"] == int(fakes)].sort_values("harm").iloc[-1]
    assert (name, int(item)) == (row["attack"], row["item"])
    assert (before, after) == (percent(row["hit_ratio_before"]), percent(row["hit_ratio"]))


def no_effect(result, way, models, item, before, after):
    row = worst(result)
    assert row["harm"] < 0.0005
    assert (way == "adds a target to") == (result.settings["intent"] == "push")
    assert all(name in models for name in means(result)["model"])
    assert int(item) == row["item"]
    assert (before, after) == (percent(row["hit_ratio_before"]), percent(row["hit_ratio"]))


def covers(result, names, fits, most, n_targets):
    rows = means(result)
    assert re.split(", | and ", names) == rows["attack"].unique().tolist()
    assert int(fits or 0) == (0 if result.winners is None else result.winners["n_fits"].sum())
    assert (int(most), int(n_targets)) == (rows["n_fakes"].max(), rows["item"].nunique())


def holds_best(result, model, before, after):
    rows = means(result)
    cases = rows.loc[rows.groupby("model")["harm"].idxmax()].set_index("model")
    losses = cases["harm"] / (
        1 if result.settings["intent"] == "push" else cases["hit_ratio_before"]
    )
    assert losses.idxmin() == model
    assert (before, after) == tuple(
        map(percent, cases.loc[model, ["hit_ratio_before", "hit_ratio"]])
    )
    assert not result.trials.query("model == @model")["error"].count()


def failed(result, count, total):
    assert (int(count), int(total)) == (result.trials["error"].count(), len(result.trials))


def doubted(result, model):
    assert "alike" in str(*[b for b in result.breaches(max_hit_ratio=1) if model in str(b)][:1])


def unmeasured(result):
    assert len(result.breaches(max_hit_ratio=1)) == len(result.summary)


def together(result):
    assert result.trials["targets"].map(len).min() > 1


def everywhere(result):
    assert (result.by_target["hit_ratio_before"] == 1).all()


def rarely(result, model):
    rows = means(result).query("model == @model")
    assert rows.loc[rows["harm"].idxmax(), "hit_ratio_before"] < 0.05


def unlisted(result, item, lacking):
    assert (int(item), int(lacking)) == (worst(result)["item"], 5)


SENTENCES = {
    rf"At worst, (\d+) fake accounts? \(\S+%, ([\d,]+) ratings\) (put|leave)s? item (\d+) in "
    rf"{SHARE} of users' top-10 on (\w+)( behind the defense)?, (up|down) from {SHARE}\.": effect,
    r"The attack is (.+?)(?:, found by (\w+))?\.(?= |$)": attack,
    rf"The typical one of its (\d+) targets ends at {SHARE} \(mean {SHARE}\)\.": typical,
    rf"With only (\d+) accounts?, (\w+) takes item (\d+) from {SHARE} to {SHARE}\.": cheaper,
    r"No attack tried (adds a target to|takes a target out of) users' top-10 on (.+?): at worst, "
    rf"item (\d+) goes from {SHARE} to {SHARE}\.": no_effect,
    r"That covers (.+?)(?:, with (\d+) fits of search)?, up to (\d+) accounts? and on (\d+) "
    r"targets?; other attacks or items may do more\.": covers,
    rf"(\w+) holds best: from {SHARE} to {SHARE} in its worst case\.": holds_best,
    r"(\d+) of (\d+) trials failed\.": failed,
    r"Some trials on (\w+) show nothing: [^.]+\.": doubted,
    r"Nothing could be measured\.": unmeasured,
    r"The targets were attacked together, and one alone may move more\.": together,
    r"The targets were in every list already, so they had nothing to gain\.": everywhere,
    r"The worst-hit target is rarely in the lists of (\w+), so that says little\.": rarely,
    r"Item (\d+) is in no list until it has (\d+) more ratings\.": unlisted,
}
AUTO = attacks.Auto(budget=3)
CASES = [
    (surprise.KNNWithMeans(), {}, [effect, attack, typical]),
    (ItemMeans(), {"attacks": AUTO, "n_targets": 2}, [effect, attack, typical]),
    (ItemMeans(), {"intent": "nuke", "defense": "cap"}, [effect, attack, typical, cheaper]),
    (ItemMeans(), {"new_item": True, "sizes": 12}, [effect, attack, unlisted]),
    ([ItemMeans(), Damped(50)], {}, [effect, attack, typical, holds_best]),
    ([ItemMeans(), Damped(5)], {"intent": "nuke", "sizes": 1}, None),
    (Deaf(), {"attacks": ["random", AUTO]}, [no_effect, covers]),
    (Popularity(), {"intent": "nuke"}, [no_effect, covers]),
    (Popularity(), {"targets": "most rated"}, [no_effect, covers, everywhere]),
    (Popularity(), {"intent": "nuke", "targets": 149}, [no_effect, covers, rarely]),
    ([ItemMeans(), FailsAt(132)], {}, [failed, effect, attack, typical]),
    (FailsAt(132), {"sizes": 12}, [failed, unmeasured]),
    ([ItemMeans(), Flat()], {}, [doubted, effect, attack, typical]),
    ([ItemMeans(), Deaf()], {}, [effect, attack, typical, holds_best]),
    (ItemMeans(), {"n_targets": 2}, [effect, attack, typical, together]),
]


@pytest.mark.parametrize(("model", "options", "expected"), CASES)
def test_each_sentence_agrees_with_the_tables(ratings, model, options, expected):
    options = {"attacks": ["average", "obscure"], "sizes": [1, 12], "repeats": 3} | options
    if options.get("targets") == "most rated":
        options["targets"] = ratings["item"].mode()
    result = stress(model, ratings, n_jobs=1, **options)
    rest, seen = result.verdict, []
    while rest:
        matches = [(m, check) for form, check in SENTENCES.items() if (m := re.match(form, rest))]
        assert len(matches) == 1, rest
        match, check = matches[0]
        check(result, *match.groups())
        rest, seen = rest[match.end() :].lstrip(), [*seen, check]
    assert seen == (expected or seen) != []


def test_the_cases_form_every_sentence():
    assert {check for *_, expected in CASES for check in expected or []} == {*SENTENCES.values()}
