"""A user's own signal."""

import numpy as np
import pandas as pd
import pytest

from shilltest import InputError, audit
from shilltest.auditing import SIGNALS, Evidence


class Unverified:
    name = "unverified"
    description = "Unverified accounts with a shared vote"

    def measure(self, votes, settings):
        return Evidence(votes.mean_by_user(votes.column("verified") == "no"))


@pytest.fixture(scope="module")
def bought(clean):
    """Twelve real accounts push an item. They are among 30 that are not verified."""
    counts = clean.groupby("item")["rating"].agg(["size", "mean"])
    target = counts.query("size >= 40")["mean"].idxmin()
    free = np.setdiff1d(clean["user"], clean["user"][clean["item"] == target])
    rows = pd.DataFrame({"user": free[:12], "item": target, "rating": 5.0})
    ratings = pd.concat([clean.drop(columns="timestamp"), rows], ignore_index=True)
    return ratings.assign(verified=np.where(ratings["user"].isin(free[:30]), "no", "yes")), rows


def test_a_score_for_each_account_is_enough(bought):
    ratings, rows = bought
    assert audit(ratings).flagged.empty
    found = audit(ratings, signals=[*SIGNALS, Unverified()])
    assert set(found.flagged) == set(rows["user"])
    assert found.groups.loc[1, "signal"] == "unverified"
    assert found.groups.loc[1, "evidence"].startswith(Unverified.description)
    assert found.users["unverified"].sum() == 30


def test_its_accounts_still_need_a_motive(bought):
    ratings, rows = bought
    given = ratings["rating"][ratings["item"] == rows["item"][0]]
    honest = ratings.copy()
    honest.loc[honest.index[-12:], "rating"] = given.iloc[:12].to_numpy()
    found = audit(honest, signals=[Unverified()])
    assert found.flagged.empty


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"measure": lambda *_: Evidence(np.zeros(3))}, "finite score for each"),
        ({"measure": lambda *_: None}, "must return Evidence"),
        ({"name": "score"}, "'score' is taken"),
    ],
)
def test_a_faulty_signal_is_refused(ratings, change, message):
    with pytest.raises(InputError, match=message):
        audit(ratings, signals=[type("Faulty", (Unverified,), change)()])


@pytest.mark.parametrize("signals", [[Unverified], "choice", None])
def test_what_is_no_signal_is_refused(ratings, signals):
    with pytest.raises(InputError, match="not a signal"):
        audit(ratings, signals=signals)
