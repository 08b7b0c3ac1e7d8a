"""What raises an alert, and what is ordinary."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize, minimize_scalar
from scipy.special import expit
from scipy.stats import binom

from monitoring.sites import DAY, END, START, joined, liked_item, site, votes
from shilltest.auditing.alerts import alerted_rows, watch
from shilltest.auditing.alerts.likelihood import surprise_of_number, surprise_of_share
from shilltest.ratings import load

LAST_WEEK = END - 7 * DAY


def found(frame, since=None):
    return [(alert.item, alert.intent) for alert in watch(load(frame), 0.5, since).alerts]


def as_clicks(frame):
    return frame.drop(columns="rating")


@pytest.mark.parametrize(("hits", "votes", "tail"), [(9, 12, 12), (90, 120, 4), (1, 12, 4)])
def test_the_closed_forms_match_a_numeric_fit(hits, votes, tail):
    def share(x):
        return (
            -binom.logpmf([hits, 10], [votes, 50], expit([x[0] + x[1], x[0]])).sum() + tail * x[1]
        )

    best = -binom.logpmf([hits, 10], [votes, 50], [hits / votes, 0.2]).sum()
    fit = minimize(share, [0, 1], bounds=[(None, None), (0, None)]).fun
    got = surprise_of_share(*np.array([[hits], [votes], [0.2], [50]]), tail)
    assert got == pytest.approx([fit - best if hits / votes > 0.2 else 0], abs=1e-4)

    def number(x):
        return -binom.logpmf(votes, votes + 50, expit(np.log(3 / 50) + x)) + tail * x

    fit = minimize_scalar(number, bounds=(0, 20), options={"xatol": 1e-9}).fun
    best = -binom.logpmf(votes, votes + 50, votes / (votes + 50))
    got = surprise_of_number(*np.array([[votes], [3], [50]]), tail)
    assert got == pytest.approx([fit - best], abs=1e-4)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("form", [lambda frame: frame, as_clicks])
def test_an_untouched_site_has_no_alert(seed, form):
    assert found(form(site(seed))) == found(form(site(seed)), LAST_WEEK) == []


@pytest.mark.parametrize("days", [0, 0.1, 7, 60])
@pytest.mark.parametrize("new", [False, True])
def test_a_bombing_is_found_with_its_votes(days, new):
    frame = site()
    bombs = votes(frame, item := liked_item(frame), [1, 2], 20, 400, days, new)
    both = joined(frame, bombs)
    assert found(both) == [(item, "nuke")]
    mask = alerted_rows(load(both))
    assert mask[len(frame) :].sum() >= 19
    assert mask[: len(frame)].sum() <= 2


def test_a_push_with_mixed_stars_and_one_on_clicks():
    frame = site()
    item = liked_item(frame, -2)
    both = joined(frame, votes(frame, item, [4, 5], 14, 693, new=True))
    for form in both, as_clicks(both):
        assert found(form) == found(form, LAST_WEEK) == [(item, "push")]
        assert alerted_rows(load(form))[len(frame) :].sum() >= 13


def test_the_honest_votes_around_a_large_bombing_are_no_push():
    frame = site()
    item = liked_item(frame)
    bombs = votes(frame, item, [1], 400, 640, new=True)
    usual = frame["rating"][frame["item"] == item]
    both = joined(frame, bombs, votes(frame, item, usual, 25, 693))
    assert found(both) == [(item, "nuke")]
    assert alerted_rows(load(both))[len(frame) :][:400].sum() >= 398
    assert found(both, LAST_WEEK) == []


@pytest.mark.parametrize(("stars", "intent"), [([1], "nuke"), ([5], "push")])
def test_a_flood_on_one_item_casts_no_suspicion_on_others(stars, intent):
    frame = site()
    flood = votes(frame, item := liked_item(frame, 30), stars, 20_000, 400, 40, new=True)
    assert found(joined(frame, flood)) == [(item, intent)]


def test_two_campaigns_on_one_item_are_two_alerts():
    frame = site()
    item = liked_item(frame)
    for day in 200, 600:
        frame = joined(frame, votes(frame, item, [1], 15, day))
    assert found(frame) == [(item, "nuke")] * 2


def test_many_targets_do_not_hide_each_other():
    frame = site()
    targets = [liked_item(frame, place) for place in range(30)]
    bombs = [votes(frame, item, [1], 15, 500, seed=item) for item in targets]
    alerts = set(found(joined(frame, *bombs)))
    assert len(alerts) >= 27
    assert alerts <= {(item, "nuke") for item in targets}


def test_a_site_that_is_attacked_often_does_not_get_used_to_it():
    frame = site()
    days = {liked_item(frame, place): day for place, day in enumerate(range(693, 100, -30))}
    bombs = [votes(frame, item, [1, 2], 12, day, seed=day) for item, day in days.items()]
    assert sorted(found(joined(frame, *bombs))) == [(item, "nuke") for item in sorted(days)]
    assert found(joined(frame, *bombs), LAST_WEEK) == [(liked_item(frame), "nuke")]


def release(frame, day, seed):
    previews = votes(frame, 999, [3, 4, 5], 3, day - 2, 2, seed=seed)
    fans = votes(joined(frame, previews), 999, [4, 5], 200, day, seed=seed)
    return joined(frame, previews, fans, votes(frame, 999, [4, 5], 100, day, new=True, seed=seed))


def growth(frame, day, seed):
    """The site's traffic grows tenfold, all from new accounts."""
    rng = np.random.default_rng(seed)
    more = frame[frame["user"].isin(rng.choice(900, 100))]
    times = START + day * DAY + more["user"] * 600 + rng.integers(0, 1800, len(more))
    return joined(frame, more.assign(user=more["user"] + 1000, timestamp=times))


def bulk_import(frame, day, seed):
    """Another site's more generous ratings of part of the catalog, with one timestamp."""
    other = frame[frame["item"] % 3 == seed]
    stars = np.minimum(other["rating"] + 1, 5)
    return joined(
        frame,
        other.assign(user=other["user"] + 1000, rating=stars, timestamp=START + day * DAY + 9),
    )


@pytest.mark.parametrize("event", [release, growth, bulk_import])
@pytest.mark.parametrize("form", [lambda frame: frame, as_clicks])
@pytest.mark.parametrize("seed", range(3))
def test_ordinary_events(event, form, seed):
    assert found(form(event(site(seed), 400, seed))) == []
    assert found(form(event(site(seed), 693, seed)), LAST_WEEK) == []


@pytest.mark.parametrize("seed", range(3))
def test_a_rush_with_the_usual_stars_is_ordinary(seed):
    frame = site(seed)
    item = liked_item(frame, 20)
    rush = votes(frame, item, frame["rating"][frame["item"] == item], 100, 693, seed=seed)
    assert found(joined(frame, rush)) == found(joined(frame, rush), LAST_WEEK) == []


@pytest.mark.parametrize("seed", range(3))
def test_a_yearly_season_is_ordinary_on_clicks(seed):
    """In one month of each year, most visits also take in one item."""
    frame = as_clicks(site(seed))
    day = (frame["timestamp"] - START) // DAY
    visits = frame[(day % 365).between(305, 335)].groupby("user", as_index=False).first()
    both = joined(frame, visits.assign(item=liked_item(site(seed)))).drop_duplicates(
        ["user", "item"]
    )
    assert found(both) == found(both, END - 30 * DAY) == []


@given(st.integers(0, 2**32 - 1), st.sampled_from([1, DAY, 30 * DAY]), st.booleans())
def test_ids_and_row_order_never_matter(seed, grain, clicks):
    frame = site().query("item % 4 == 0")
    frame = joined(frame, votes(frame, liked_item(frame), [1, 2], 40, 400, new=True))
    frame["timestamp"] -= frame["timestamp"] % grain
    frame = as_clicks(frame) if clicks else frame
    order = np.random.default_rng(seed).permutation(len(frame))
    other = frame.iloc[order].assign(user=lambda f: -f["user"], item=lambda f: f["item"].map(hex))
    mask = alerted_rows(load(frame))
    assert mask.any()
    assert (alerted_rows(load(other)) == mask[order]).all()


@given(st.integers(0, 2**32 - 1), st.integers(1, 150), st.booleans())
def test_tiny_and_partly_dated_files(seed, n, clicks):
    rng = np.random.default_rng(seed)
    frame = site().query("item < 4").sample(n, random_state=rng, replace=True)
    frame["timestamp"] = frame["timestamp"].mask(rng.random(n) < 0.2)
    data = load(as_clicks(frame)) if clicks else load(frame, scale=(1, 5))
    for since in None, 0, START + 300 * DAY, END + DAY:
        assert watch(data, 0.5, since).alerts == []
