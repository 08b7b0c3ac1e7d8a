import json
import pickle

import numpy as np
import pytest
import surprise

import shilltest
from shilltest import attacks, breaking_point, defenses, harden, stress
from shilltest.testing import RecommenderContract
from toys import Damped, ItemMeans, Popularity

OPTIONS = {"attack": "average", "repeats": 2, "n_jobs": 1}


@pytest.fixture(scope="module")
def hardened(ratings):
    candidates = [defenses.Shrink(40), defenses.Shrink(1), defenses.Trim(8), lambda rows: rows]
    return harden(
        surprise.KNNWithMeans(), ratings, defenses=candidates, min_coverage=0.6, **OPTIONS
    )


def test_the_most_robust_candidate_within_the_limits_wins(hardened):
    table = hardened.table
    assert table.index.tolist() == [
        *(
            "none",
            "Shrink(support=40)",
            "Shrink(support=1)",
            "Trim(votes=8)",
            "<lambda>",
        )
    ]
    assert table.loc["none"].equals(table.loc["<lambda>"])
    kept = table[["ndcg", "coverage"]] / table.loc["none", ["ndcg", "coverage"]]
    assert table["eligible"].equals((kept["ndcg"] >= 0.98) & (kept["coverage"] >= 0.6))
    assert hardened.best == table.query("eligible")["n_fakes_choosing"].idxmax() != "none"
    assert not {*hardened.targets["choosing"]} & {*hardened.targets["reporting"]}
    best, plain = table["n_fakes"][[hardened.best, "none"]]
    assert f"takes {best:.0f} fake accounts" in hardened.verdict
    assert f"against {plain:.0f} without" in hardened.verdict
    assert json.loads(hardened.to_json(), parse_constant=pytest.fail)["best"] == hardened.best
    assert len(hardened.plot().axes) == 2


def test_a_candidate_that_broke_on_some_targets_is_never_called_unbroken(ratings, hardened):
    spared = hardened.targets["reporting"]

    def guards_only_those(rows):
        return rows[(rows["user"] <= 120) | ~rows["item"].isin(spared)]

    candidate = defenses.Trim(8) + guards_only_those
    result = harden(
        ItemMeans(), ratings, defenses=[candidate], min_ndcg=0, min_coverage=0, **OPTIONS
    )
    row = result.table.iloc[1]
    assert row["n_fakes_weakest"] <= row["n_fakes"] == row["n_fakes_choosing"] < np.inf
    assert "no attack tried" not in result.verdict.lower()


def test_its_numbers_are_those_of_breaking_point_and_stress(ratings, hardened):
    row = hardened.table.loc[hardened.best]
    found = breaking_point(hardened.model, ratings, **OPTIONS).n_fakes
    assert row["n_fakes"] == pytest.approx(found, rel=0.11)
    clean = stress(hardened.model, ratings, attacks="average", sizes=1, repeats=2, holdout=0.2)
    expected = clean.summary[["ndcg_before", "rmse_before"]].iloc[0].tolist()
    assert row[["ndcg", "rmse"]].tolist() == pytest.approx(expected)


def test_the_model_pickles_and_the_printed_lines_build_it(ratings, hardened):
    names = {"model": surprise.KNNWithMeans(), "ratings": ratings, "user": 7}
    exec(hardened.code, names)
    served = pickle.loads(pickle.dumps(hardened.model)).fit(ratings).recommend(7)
    assert served == names["scorer"].recommend(7)
    assert len(served) == 10
    assert f"defense = defenses.{hardened.best}" in repr(hardened)


def test_if_nothing_helps_it_says_so(ratings):
    candidates = {"same": lambda rows: rows, "best sellers": Popularity, "broken": lambda r: None}
    result = harden(ItemMeans(), ratings, defenses=candidates, min_coverage=2, **OPTIONS)
    assert result.best == "none"
    assert result.verdict.startswith("Nothing that was tried helps")
    assert "best sellers takes" in result.verdict
    assert any(note.startswith("broken was left out") for note in result.notes)
    assert result.model.fit(ratings).recommend(7)


def test_the_default_candidates_suit_the_data_and_face_the_search():
    data = shilltest.synthetic_ratings(60, 80, 1200).drop(columns="timestamp")
    data = data.assign(ip=data["user"] * 7, country=data["user"] % 2)
    result = harden(ItemMeans(), data, attack=attacks.Auto(budget=2), repeats=1, n_jobs=1)
    names = " ".join(result.table.index)
    assert all(name in names for name in ("Shrink", "Trim", "Cap", "Audit", "OneVote(column='ip')"))
    assert not any(name in names for name in ("Alerts", "Probation", "country"))
    assert np.isfinite(result.table["n_fakes"]["none"])


class TestTheHardenedModel(RecommenderContract):
    @pytest.fixture(autouse=True)
    def _take(self, hardened):
        self.model = hardened.model

    def make_model(self):
        return self.model


def test_a_candidate_that_cannot_be_measured_is_left_out_and_nukes_work(ratings):
    candidates = {"few": lambda rows: rows[rows["user"] < 40], "damped": Damped(9)}
    options = OPTIONS | {"intent": "nuke", "repeats": 8, "min_ndcg": 0, "min_coverage": 0}
    result = harden(ItemMeans(), ratings, defenses=candidates, **options)
    assert result.table.index.tolist() == ["none", "damped"]
    assert np.isfinite(result.table["n_fakes"]).all()
    assert any(note.startswith("few was left out") for note in result.notes)


def test_a_candidate_that_fails_under_attack_leaves_the_workers_usable(ratings):
    def fails_on_fakes(rows):
        if rows["user"].nunique() > 120:
            raise RuntimeError("too many accounts")
        return rows

    options = OPTIONS | {"n_jobs": 2, "min_ndcg": 0, "min_coverage": 0}
    result = harden(ItemMeans(), ratings, defenses=[fails_on_fakes, Damped(9)], **options)
    assert len(result.table) == 2
    assert any("too many accounts" in note for note in result.notes)


def stops(n_accounts, targets=None):
    """A filter that catches every attack of up to so many accounts, on these targets or on any."""

    def keep(rows):
        fakes = rows[rows["user"] > 120]
        size = fakes["user"].nunique()
        aimed = targets is None or fakes["item"].value_counts().reindex(targets).max() == size
        return rows[rows["user"] <= 120] if aimed and size <= n_accounts else rows

    return defenses.as_defense(keep)


UNLIMITED = OPTIONS | {"min_ndcg": 0, "min_coverage": 0}


def test_of_equally_robust_candidates_the_one_that_drops_least_wins(ratings):
    rare = ratings["item"].value_counts().index[-8:]
    wasteful = stops(35) + (lambda rows: rows[~rows["item"].isin(rare)])
    candidates = {"wasteful": wasteful, "plain": stops(35)}
    result = harden(ItemMeans(), ratings, defenses=candidates, **UNLIMITED)
    wasteful, plain = result.table.loc["wasteful"], result.table.loc["plain"]
    assert wasteful["n_fakes_choosing"] == plain["n_fakes_choosing"]
    assert wasteful["genuine_rows_lost"] > plain["genuine_rows_lost"]
    assert result.best == "plain"


def test_a_row_that_leads_only_on_the_reported_targets_is_explained(ratings, hardened):
    candidates = {"plain": stops(35), "lucky": stops(50, hardened.targets["reporting"])}
    result = harden(ItemMeans(), ratings, defenses=candidates, **UNLIMITED)
    assert result.best == "plain"
    assert result.table["n_fakes"].idxmax() == "lucky"
    assert "row 2 took no more accounts than the best" in " ".join(str(result).split())
