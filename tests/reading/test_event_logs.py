"""Repeated events, weights, quantities, returns and guests."""

import csv
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from shilltest import InputError, read_ratings
from shilltest.ratings import Scale, load

INPUTS = Path(__file__).parents[1] / "inputs"
WEIGHTS = {"view": 1, "cart": 3, "purchase": 5}


def totals(name, user, item, value):
    """Each pair's total by a plain loop, if it has a user and is above 0."""
    counts = Counter()
    with (INPUTS / name).open(newline="") as file:
        for row in csv.DictReader(file):
            if row[user]:
                counts[int(float(row[user])), row[item]] += value(row)
    return dict(+counts)


def pairs(frame):
    return {(row.user, str(row.item)): row.rating for row in frame.itertuples()}


def test_weights_of_events_add_up():
    data = load(INPUTS / "event-weights.csv")
    assert data.scale.counts
    assert pairs(data.frame) == totals(
        "event-weights.csv", "user", "item", lambda r: int(r["weight"])
    )


@pytest.mark.parametrize("name", ["rating", "value"])
def test_weights_under_another_name_are_a_doubt_with_two_ways_out(name):
    log = pd.read_csv(INPUTS / "event-weights.csv").rename(columns={"weight": name})
    with pytest.raises(InputError, match=r"repeat a user and item.*--scale counts.*--scale 1,5"):
        load(log)
    assert load(log, scale="counts").values.sum() == log[name].sum()
    assert load(log, scale="1,5").values.max() == 5


def test_people_who_rate_again_and_files_joined_twice_are_no_log(ratings):
    again = ratings.assign(timestamp=ratings["timestamp"] + 1, rating=6 - ratings["rating"])
    assert load(pd.concat([ratings, again[::2]])).scale == Scale(1, 5, 1)
    harsh = ratings.assign(rating=ratings["rating"].replace(4, 1))
    assert len(load(pd.concat([harsh, harsh]), scale=None)) == len(ratings)


@pytest.mark.parametrize("weights", [WEIGHTS, pd.Series(WEIGHTS), "View=1, cart=3,PURCHASE=5,x=2"])
def test_types_of_events_are_weighted(weights):
    data = load(INPUTS / "event-types.csv", weights=weights)
    assert data.scale.counts
    assert pairs(data.frame) == totals(
        "event-types.csv", "user", "item", lambda r: WEIGHTS[r["event"]]
    )


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ("1,a,view,1700000000\n1,a,purchase,1700000001\n2,a,cart,1700000002\n", None),
        ("user,item,what,price\n1,a,view,3\n1,a,purchase,3\n2,a,cart,3\n", None),
        ("user,item,event,rating\n1,a,view,\n1,a,purchase,2\n2,a,cart,4\n", None),
        ("user,item,action,qty\n1,a,view,\n1,a,purchase,1\n2,a,view,3\n", None),
        ("x,view,a,1\nx,purchase,a,1\nx,cart,a,2\n", "-,event,item,user"),
    ],
)
def test_the_column_of_events_is_found(saved, text, columns):
    frame = read_ratings(saved(text), weights=WEIGHTS, columns=columns)
    assert pairs(frame) == {(1, "a"): 6, (2, "a"): 3}


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ({"view": 1, "purchase": 5}, "line 4.*'cart' has no weight.*or 0"),
        ({"view": "much"}, "Cannot use the weights"),
        ("view", "Cannot use the weights"),
        ({"view": 0}, "Cannot use the weights"),
        ({"view": np.inf}, "Cannot use the weights"),
    ],
)
def test_bad_weights(weights, message):
    with pytest.raises(InputError, match=message):
        load(INPUTS / "event-types.csv", weights=weights)


def test_a_weight_of_zero_leaves_events_out():
    data = load(INPUTS / "event-types.csv", weights={**WEIGHTS, "view": 0})
    assert data.values.min() == 3
    assert "whose event has no weight" in " ".join(data.notes)


@pytest.mark.parametrize("returned", [2, -2])
def test_an_event_that_undoes_another_is_subtracted(saved, returned):
    text = f"user,item,event_type,quantity\n1,a,purchase,5\n1,a,Return,{returned}\n"
    assert pairs(read_ratings(saved(text))) == {(1, "a"): 3}


@pytest.mark.parametrize(
    ("name", "note"),
    [
        ("retail-returns.csv", "Subtracted 16 rows as returns"),
        ("retail-guests.csv", "Dropped 3 rows without a user"),
    ],
)
def test_order_lines_become_net_counts(name, note):
    data = load(INPUTS / name)
    assert data.scale.counts
    assert pairs(data.frame) == totals(
        name, "CustomerID", "StockCode", lambda r: int(r["Quantity"])
    )
    assert note in " ".join(data.notes)
    assert pairs(read_ratings(pd.read_csv(INPUTS / name))) == pairs(data.frame)


def test_a_real_shop_needs_no_options(data_dir):
    data = load(data_dir / "online-retail.csv.gz")
    assert (len(data), data.n_users, data.scale.counts) == (265_220, 4_326, True)
    assert "Dropped 135,080 rows without a user" in " ".join(data.notes)


@pytest.mark.parametrize("guest", ["", " ", "NA", "NULL", "\\N"])
def test_guests_however_they_are_written(saved, guest):
    data = load(saved(f"user,item,rating\n{guest},a,3\n1,a,4\n2,b,5\n1,b,2\n"))
    assert data.frame["user"].tolist() == [1, 2, 1]


def test_a_user_named_once_above_blank_cells_is_no_guest(saved):
    with pytest.raises(InputError, match=r"line 3.*may mean the user above"):
        load(saved("user,item,rating\nann,a,4\n,b,5\nbob,a,2\n,c,1\n"))


EVENTS = st.tuples(st.sampled_from([1, 2, 3, None]), st.sampled_from("ab"), st.integers(-3, 5))


@settings(max_examples=40)
@given(st.lists(EVENTS, max_size=15), st.randoms())
def test_any_log_gives_net_counts_at_the_first_purchase(events, random):
    events = [(None, "z", 1), (9, "z", 1), *events]
    times = random.sample(range(100), len(events))
    log = pd.DataFrame(events, columns=["user", "item", "quantity"]).assign(time=times, line=times)
    counts, firsts = Counter(), {}
    for time, (user, item, quantity) in sorted(zip(times, events, strict=True)):
        counts[user, item] += quantity * (user is not None)
        if quantity > 0:
            firsts.setdefault((user, item), time)
    read = read_ratings(log)
    assert pairs(read) == dict(+counts)
    expected = [firsts[pair] for pair in pairs(read)]
    assert read["timestamp"].tolist() == read["line"].tolist() == expected


def test_signed_confidences_are_a_doubt_and_can_pass_as_they_are():
    path = INPUTS / "signed-confidence.npz"
    with pytest.raises(InputError, match=r"signed confidences.*--scale signed"):
        load(path)
    matrix, data = sparse.load_npz(path).tocoo(), load(path, scale="signed")
    assert data.values.tolist() == matrix.data.tolist()
    assert data.scale.liked(data.values).tolist() == (matrix.data > 0).tolist()
    again = load(data.frame)
    assert (again.scale, again.matrix_shape) == (data.scale, matrix.shape)


@pytest.mark.parametrize("other", ["event,transactionid\n1,a,buy,40", "feedback\n1,a,Good tea"])
def test_a_logs_other_columns_are_no_ratings(saved, other):
    assert pairs(read_ratings(saved(f"visitorid,itemid,{other}\n"))) == {(1, "a"): 1}


def test_opinions_under_the_name_of_events_are_a_doubt(saved):
    with pytest.raises(InputError, match="rating=action"):
        load(saved("user,item,action\n1,a,4\n1,b,2\n"))
