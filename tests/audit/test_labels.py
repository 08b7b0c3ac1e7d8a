import numpy as np
import pandas as pd
import pytest

from audit import other_tools
from audit.planting import f1
from shilltest import InputError, audit
from shilltest.auditing.supervised import label_features
from shilltest.auditing.votes import Votes
from shilltest.ratings import load


def labelled(fakes, genuine):
    return dict.fromkeys(fakes, 1) | dict.fromkeys(genuine, 0)


@pytest.fixture(scope="module")
def aimless(clean):
    """Fakes with no target in common, which only labels can reveal."""
    fakes = other_tools.attack(clean, n_fakes=50, n_targets=0, rater="any_level")[0]
    return other_tools.poisoned(clean, fakes), fakes["user"].unique().tolist()


def test_labels_teach_what_the_signals_do_not_flag(aimless):
    ratings, fakes = aimless
    assert audit(ratings).flagged.empty
    # Half of the labels are fake, but few of the unknown accounts are.
    found = audit(ratings, labels=labelled(fakes[:20], range(1, 21)))
    assert f1(found.flagged.difference(fakes[:20]), fakes[20:]) >= 0.9
    assert found.users["reason"][fakes[0]].startswith("Labelled fake.")


def test_labels_of_an_old_attack_do_not_hide_a_new_one(clean, aimless):
    ratings, old = aimless
    new = other_tools.attack(clean, n_fakes=25, filler="copied", seed=4)[0]
    found = audit(pd.concat([ratings, new]), labels=labelled(old, range(1, 200)))
    assert f1(found.flagged.difference(old), new["user"]) >= 0.9


def test_labels_that_mean_nothing_flag_few_others(clean):
    found = audit(clean, labels=labelled(range(1, 21), range(21, 201)))
    assert len(found.flagged.difference(range(1, 21))) <= 3


def test_a_labelled_account_keeps_its_label(pushed):
    fake = min(pushed.fakes)
    found = audit(pushed.ratings, labels={str(fake): 0, 7.0: True})
    assert set(found.flagged) == pushed.fakes - {fake} | {7}
    assert found.users["score"][[7, fake]].tolist() == [1, 0]


def test_genuine_labels_clear_a_group(pushed):
    found = audit(pushed.ratings, labels=labelled([], sorted(pushed.fakes)[:5]))
    assert found.flagged.empty
    assert found.groups.empty


def test_fake_labels_alone_lead_to_the_rest_of_their_group(clean):
    worst = (
        clean.groupby("item")["rating"].agg(["size", "mean"]).query("size >= 40")["mean"].idxmin()
    )
    taken = np.setdiff1d(clean["user"], clean["user"][clean["item"] == worst])[:12]
    rows = pd.DataFrame({"user": taken, "item": worst, "rating": 5.0})
    ratings = pd.concat([clean.drop(columns="timestamp"), rows])
    assert audit(ratings).flagged.empty
    found = audit(ratings, labels=labelled(taken[:8], []))
    assert found.items.index.tolist() == [worst]
    assert (
        set(taken)
        <= set(found.flagged)
        <= set(ratings.query("item == @worst and rating == 5")["user"])
    )


def test_unknown_users_and_blank_labels_are_counted_or_skipped(ratings):
    found = audit(ratings, labels=pd.Series({1: 0, 2: np.nan, 99_999: 1}))
    notes = " ".join(found.notes)
    assert "0 fake, 1 genuine and 119 unknown" in notes
    assert "ignored: 1" in notes


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ([0, 1], "Series or a dict"),
        ({1: 2}, "User 1 has the label 2"),
        ({1: "spam"}, "User 1 has the label 'spam'"),
        ({"nobody": 1}, "None of the labelled users"),
        ({1: 1, "1": 0}, "User 1 is labelled both"),
    ],
)
def test_bad_labels_are_refused(ratings, labels, message):
    with pytest.raises(InputError, match=message):
        audit(ratings, labels=labels)


def test_no_feature_of_an_account_depends_on_its_own_label(ratings):
    votes = Votes.from_ratings(load(ratings))
    known = np.random.default_rng(0).choice([0, 1, np.nan], 120)
    before = label_features(votes, known)
    for user in np.flatnonzero(~np.isnan(known))[:8]:
        flipped = known.copy()
        flipped[user] = 1 - known[user]
        after = label_features(votes, flipped)
        assert np.array_equal(after[user], before[user])
        assert not np.array_equal(after, before)
