"""What an audit reports, and what it does not depend on."""

import io
import json
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.console import Console

from audit.planting import plant
from shilltest import InputError, audit, synthetic_ratings
from shilltest.attacks import planting
from shilltest.auditing import SIGNALS, flagged_users
from shilltest.ratings import load

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def test_users_are_ranked_and_flagged_by_score(result, pushed):
    users = result.users
    assert sorted(users.index) == sorted(set(pushed.ratings["user"]))
    assert users["score"].is_monotonic_decreasing
    assert users["score"].between(0, 1).all()
    assert (users["flagged"] == (users["score"] > 0.5)).all()
    assert (users["group"].notna() == users["flagged"]).all()
    assert set(result.flagged) == pushed.fakes


def test_item_figures_can_be_checked_against_the_ratings(result, pushed):
    assert set(result.items.index) == pushed.targets
    for item, row in result.items.iterrows():
        rated = pushed.ratings[pushed.ratings["item"] == item]
        inside = rated["user"].isin(result.flagged)
        assert (row["intent"], row["n_accounts"], row["n_ratings"]) == ("push", 30, len(rated))
        assert row["group_mean"] == 5
        assert row["mean_with"] == pytest.approx(rated["rating"].mean())
        assert row["mean_without"] == pytest.approx(rated["rating"][~inside].mean())
    assert set(result.groups.loc[1, "pushes"]) == pushed.targets


@pytest.mark.parametrize(
    ("attack", "intent"), [("obscure", "push"), ("obscure", "nuke"), ("bandwagon", "push")]
)
def test_explanations_agree_with_the_ratings(clean, attack, intent):
    planted = plant(clean, attack, intent=intent)
    found, ratings = audit(planted.ratings), planted.ratings
    moves = found.items["group_mean"] - found.items["mean_without"]
    assert ((moves > 0) == (found.items["intent"] == "push")).all()
    assert set(found.items["intent"]) == {intent}
    group, item = found.groups.loc[1], found.items.index[0]
    assert {item} == planted.targets
    rated = ratings[ratings["item"] == item]
    own, others = (rated[rated["user"].isin(planted.fakes) == side] for side in (True, False))
    assert group["observed"] == pytest.approx(own["rating"].mean())
    assert group["expected"] == pytest.approx(others["rating"].mean())
    first, last = pd.to_datetime(own["timestamp"].agg(["min", "max"]), unit="s")
    assert found.items.iloc[0][["start", "end"]].tolist() == [first, last]
    assert (
        f"30 of them gave item {item} a mean of {group['observed']:.2f} ({first.date()} to "
        f"{last.date()}); {len(others)} others gave {group['expected']:.2f}"
    ) in group["evidence"]


@pytest.mark.parametrize("seed", range(4))
def test_the_cover_of_a_mild_push_is_not_called_a_nuke(seed):
    planted = planting.plant(synthetic_ratings(seed=seed), "obscure", seed=seed)
    items = audit(planted.data).items
    assert items["intent"].to_dict() == dict.fromkeys(planted.targets, "push")


def test_on_clicks_the_evidence_is_the_audience(clean):
    clicks = clean.assign(rating=1)
    planted = plant(clicks, "average")
    found = audit(planted.ratings)
    audience = planted.ratings["user"][planted.ratings["item"].isin(planted.targets)]
    assert found.groups.loc[1, "observed"] == len(audience)
    assert found.groups.loc[1, "expected"] == (~audience.isin(found.flagged)).sum()


def test_every_account_has_a_reason_and_each_signals_evidence(result):
    assert (result.users["reason"].str.len() > 0).all()
    assert result.users["group"].dtype == "Int64"
    assert np.isfinite(result.users[[signal.name for signal in SIGNALS]]).all(axis=None)


def test_the_flags_alone_are_those_of_the_audit(pushed, result):
    data = load(pushed.ratings)
    assert set(data.users[flagged_users(data)]) == set(result.flagged)
    assert flagged_users(load(synthetic_ratings(12, 20, 80))) is None


def test_reasons_can_be_checked_against_the_ratings(clean):
    ratings = plant(clean, "copycat").ratings
    votes = {
        user: set(zip(rows["item"], rows["rating"], strict=True))
        for user, rows in ratings.groupby("user")
    }
    users = audit(ratings).users.query("flagged")
    n_twins = 0
    for user, reason in users["reason"].items():
        rating, item = re.search(r"gave (\d) to target (\d+)", reason).groups()
        assert (int(item), int(rating)) in votes[user]
        if twin := re.search(
            r"Has (\d+) of its (\d+) ratings in common with account (\d+)", reason
        ):
            common, length, other = map(int, twin.groups())
            assert (common, length) == (len(votes[user] & votes[other]), len(votes[user]))
            n_twins += 1
    assert n_twins >= 25


def test_cleaned_is_the_genuine_rows_in_their_order(result, clean):
    pd.testing.assert_frame_equal(result.cleaned, clean)


def test_the_report_opens_with_the_verdict_and_fits_a_terminal(result):
    assert result.verdict.startswith("30 of 630 accounts (4.8%) are suspected")
    console = Console(file=io.StringIO(), width=80)
    console.print(result)
    text = console.file.getvalue()
    assert text.startswith("30 of 630")
    assert "…" not in text
    assert "does not prove" in text


def test_json_holds_every_table(result):
    document = json.loads(result.to_json())
    assert [row["user"] for row in document["users"] if row["flagged"]] == document["flagged"]
    assert document["groups"][0]["pushes"] == [row["item"] for row in document["items"]]


def test_the_chart_counts_every_account(result):
    bars = result.plot().axes[0].patches
    assert sum(bar.get_height() for bar in bars) == 630


def test_the_input_file_is_never_overwritten(ratings, tmp_path):
    ratings.to_csv(path := tmp_path / "ratings.csv", index=False)
    with pytest.raises(InputError):
        audit(path).save(path)


@pytest.mark.parametrize("labelled", [False, True])
def test_ids_and_row_order_change_nothing(pushed, labelled):
    rng = np.random.default_rng(0)
    ratings = pushed.ratings.drop(columns="timestamp")
    names = pd.Series([f"u{number}" for number in rng.permutation(630)], ratings["user"].unique())
    disguised = ratings.assign(user=ratings["user"].map(names), item=9000 - ratings["item"])
    labels = pd.Series(names.index.isin(pushed.fakes), names.index)[::2] if labelled else None
    one = audit(ratings, labels=labels)
    other = audit(
        disguised.sample(frac=1, random_state=0), labels=labels.rename(names) if labelled else None
    )
    assert names[one.users.index].tolist() == other.users.index.tolist()
    assert one.users["score"].tolist() == other.users["score"].tolist()
    assert (9000 - one.items.index).tolist() == other.items.index.tolist()


def test_arguments_and_global_random_state_are_untouched(pushed):
    ratings, state = pushed.ratings.copy(), repr(np.random.get_state())  # noqa: NPY002
    labels = pd.Series(1, list(pushed.fakes)[:12]).reindex(
        [*list(pushed.fakes)[:12], *range(1, 13)], fill_value=0
    )
    given_labels = labels.copy()
    audit(ratings, labels=given_labels)
    assert ratings.equals(pushed.ratings)
    assert given_labels.equals(labels)
    assert repr(np.random.get_state()) == state  # noqa: NPY002


def test_another_seed_flags_the_same_accounts(pushed, result):
    assert set(audit(pushed.ratings, seed=10**20).flagged) == set(result.flagged)


def test_a_small_file_is_not_judged():
    found = audit(synthetic_ratings(12, 20, 80))
    assert not found.judged
    assert found.verdict.startswith("Too small to judge: 80 ratings by 12 accounts")
    assert found.flagged.empty
    assert len(found.cleaned) == 80
    assert "needs 30 accounts" in repr(found)


@pytest.mark.parametrize("setting", [{"sensitivity": 2}, {"sensitivity": "high"}, {"seed": -1}])
def test_bad_settings_are_refused(ratings, setting):
    with pytest.raises(InputError, match=next(iter(setting))):
        audit(ratings, **setting)


@given(
    st.sampled_from([1, 3, 35, 80]),
    st.sampled_from([1, 4, 12, 60]),
    st.sampled_from([0.05, 0.3, 1.0]),
    st.sampled_from([(1,), (5,), (0, 1), (1, 5), (1, 2, 3, 4, 5), (-3.7, 0.1, 9.3), (1, 2, 5000)]),
    st.sampled_from([None, 1, 2, 10**6]),
    st.integers(0, 99),
)
def test_noise_of_any_shape_gets_scores_and_no_flags(
    n_users, n_items, density, values, times, seed
):
    rng = np.random.default_rng(seed)
    rated = rng.random((n_users, n_items)) < density
    rated[0, 0] = True
    users, items = rated.nonzero()
    noise = pd.DataFrame({"user": users, "item": items, "rating": rng.choice(values, len(users))})
    if times:
        noise["timestamp"] = 1_600_000_000 + rng.integers(times, size=len(noise))
    found = audit(noise)
    assert found.users["score"].between(0, 0.5).all()
    assert found.flagged.empty
    assert len(json.loads(found.to_json())["users"]) == len(set(users))
