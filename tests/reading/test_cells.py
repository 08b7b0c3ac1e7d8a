"""Columns, ids, numbers and times."""

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from shilltest import InputError, read_ratings
from shilltest.ratings import load
from shilltest.ratings.ids import find_ids


def table(header, *rows):
    return "\n".join([header, *rows]) + "\n"


@pytest.mark.parametrize(
    "header",
    [
        "Customer ID,SKU,Stars (1-5),Created At,Comment",
        "reviewerID,asin,overall,unixReviewTime,reviewerName",
        "user_id,business_id,stars,date,review_id",
        "userId,movieId,rating,timestamp,title",
    ],
)
def test_usual_names(saved, header):
    frame = read_ratings(saved(table(header, "1,2,4,1700000000,x")))
    assert frame.to_dict("records") == [{"user": 1, "item": 2, "rating": 4, "timestamp": 1.7e9}]


@pytest.mark.parametrize(
    "columns",
    [
        "item,-,user,rating",
        ["item", None, "user", "rating"],
        "user=Who, item=what,rating=HOW",
        {"user": "who", "item": "what", "rating": "how"},
        {"who": "user", "what": "item", "how": "rating"},
        "user=3,item=1,rating=4",
    ],
)
def test_columns_in_every_form(saved, columns):
    path = saved(table("what,x,who,how", "a,0,7,4", "b,0,8,2"))
    assert read_ratings(path, columns=columns).to_numpy().tolist() == [[7, "a", 4], [8, "b", 2]]


@pytest.mark.parametrize(
    ("text", "columns", "message"),
    [
        (table("who,what,how", "1,2,3"), None, "'who', 'what', 'how'.*--columns"),
        (table("user,item,stars,rating", "1,2,3,4"), None, "'stars', 'rating'.*--columns"),
        (table("user,item,ocena", "1,2,3"), None, "rating=ocena"),
        (table("user,item,verdict", "1,2,dislike"), None, "rating=verdict"),
        (table("0,1,10,4", "1,1,11,3", "2,2,10,4"), None, "column 4 looks like ratings"),
        (table("1,10,1700000000", "1,11,1700000001"), None, "times in column 3"),
        (table(",".join("1234512345"), ",".join("5432154321")), None, "one rating a row"),
        (table("user,10,11,12", "1,4,2,3", "2,3,5,1"), None, "one rating a row"),
        (table("user,item,rating", "1,2,3"), "user=nobody", "no single column 'nobody'"),
        (table("user,item,rating", "1,2,3"), "user,item,rating,timestamp", "fewer columns"),
        (table("user,item,rating", "1,2,3"), "user,user,rating", "no role twice"),
        (table("user,item,rating", "1,2,3"), "user,item,colour", "Unknown role 'colour'"),
        (table("a,b", "1,2"), "user=a,item=a", "one column in two roles"),
        (table("id,user,item,rating", "9,1,2,3"), "user,item,rating", "beyond the columns"),
    ],
)
def test_columns_that_cannot_be_placed(saved, text, columns, message):
    with pytest.raises(InputError, match=message):
        read_ratings(saved(text), columns=columns)


def test_events_are_counted_with_the_first_time(saved):
    rows = ["1,a,view,9,30", "2,a,view,9,20", "1,a,buy,9,50"]
    path = saved(table("visitorid,itemid,event,price,timestamp", *rows))
    frame = read_ratings(path, columns="rating=none")
    assert frame.to_numpy().tolist() == [[1, "a", 2, 30], [2, "a", 1, 20]]


@pytest.mark.parametrize(
    ("written", "read"),
    [
        (["007", "7"], ["007", "7"]),
        (["NA", "nan"], ["NA", "nan"]),
        (["0x10", "16"], ["0x10", "16"]),
        (["+1", "1"], ["+1", "1"]),
        (["1e3", "1000"], ["1e3", "1000"]),
        (["1.10", "1.1"], ["1.10", "1.1"]),
        (["-3", "0"], [-3, 0]),
        (["9007199254740993", "9007199254740992"], [2**53 + 1, 2**53]),
        (["9223372036854775808", "1"], ["9223372036854775808", "1"]),
        (["1" * 30, "1" * 29 + "2"], ["1" * 30, "1" * 29 + "2"]),
    ],
)
def test_ids_keep_their_meaning(saved, written, read):
    data = load(saved(table("user,item,rating", *(f"{id_},1,4" for id_ in written))))
    assert data.frame["user"].tolist() == read
    assert find_ids(data.users, written).tolist() == [0, 1]


def test_long_ids_in_json_keep_their_digits(saved):
    lines = [f'{{"user": {2**53 + 1}, "item": {10**25 + 1}, "rating": 4}}', '{"rating": null}']
    frame = read_ratings(saved("\n".join(lines)))
    assert frame.to_numpy().tolist() == [[2**53 + 1, str(10**25 + 1), 4]]


def test_ids_that_may_stand_for_many_are_reported(saved):
    assert "rounded" in load(saved(table("user,item,rating", "1,1,4", "1.23457E+15,1,3"))).notes[0]
    rows = [f"{user},1" for user in range(1, 30)] + [f"0,{item}" for item in range(30)]
    assert "Kept 0 as one user" in load(saved(table("user,item", *rows))).notes[1]


@pytest.mark.parametrize("written", ['"1,285"', "1 285", "1'285"])
def test_thousands_in_counts(saved, written):
    path = saved(table("user,item,plays", "1,1,592", f"1,2,{written}"))
    assert read_ratings(path)["rating"].tolist() == [592, 1285]


def test_latest_rating_wins_and_keeps_its_place(saved):
    rows = ["1,1,5,30", "2,1,2,10", "1,1,1,20", "2,1,3,10", "1,1,4,", "3,1,4,5"]
    data = load(saved(table("user,item,rating,timestamp", *rows)))
    assert data.frame[["user", "rating"]].to_numpy().tolist() == [[1, 5], [2, 3], [3, 4]]
    assert "Dropped 3 rows" in data.notes[0]


def dated(saved, dates, columns=None):
    rows = [f'1,{item},4,"{date}"' for item, date in enumerate(dates)]
    frame = read_ratings(saved(table("user,item,rating,date", *rows)), columns=columns)
    return pd.to_datetime(frame["timestamp"], unit="s").dt.strftime("%m-%d %H:%M").tolist()


@pytest.mark.parametrize(
    "spelling",
    [
        *("%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M:%S.000Z", "%Y-%m-%d %H:%M UTC", "%Y/%m/%d %H:%M"),
        *("%d/%m/%Y %H:%M", "%m/%d/%Y %I:%M %p", "%d.%m.%y, %H:%M", "%d-%b-%Y %H:%M"),
        *("%B %d, %Y %H:%M", "%a, %d %b %Y %H:%M:%S GMT", "%Y%m%d%H%M%S"),
    ],
)
def test_written_times(saved, spelling):
    moments = pd.to_datetime(["2024-03-01 14:30", "2024-05-31 09:05"])
    assert dated(saved, moments.strftime(spelling)) == ["03-01 14:30", "05-31 09:05"]


@pytest.mark.parametrize(
    "dates",
    [
        ["20240301", "20240302"],
        ["45352", "45353"],
        ["03 1, 2024", "03 2, 2024"],
        ["01.03.2024", "02.03.2024"],
        ["2024-03-01T02:00+02:00", "2024-03-01T19:00-05:00"],
        ["1709251200", "2 March 2024"],
    ],
)
def test_written_days(saved, dates):
    assert dated(saved, dates) == ["03-01 00:00", "03-02 00:00"]


def test_day_and_month_are_never_guessed(saved):
    dates = ["01/03/2024", "02/03/2024"]
    with pytest.raises(InputError, match=r"line 2.*'01/03/2024'.*dates=dmy"):
        dated(saved, dates)
    assert dated(saved, dates, "dates=dmy") == ["03-01 00:00", "03-02 00:00"]
    assert dated(saved, dates, {"dates": "mdy"}) == ["01-03 00:00", "02-03 00:00"]


@pytest.mark.parametrize(
    "dates",
    [["13/01/2024", "01/13/2024"], ["24-03-01", "24-03-02"], ["12:30"], ["soon"], ["2024-02-30"]],
)
def test_what_is_no_sure_date_is_refused(saved, dates):
    with pytest.raises(InputError, match="column 'date'"):
        dated(saved, dates)


def test_date_and_time_in_two_columns(saved, clean):
    moments = pd.to_datetime(clean["timestamp"], unit="s").dt
    split = clean.drop(columns="timestamp").assign(Date=moments.date, Time=moments.time)
    assert_frame_equal(read_ratings(saved(split.to_csv(index=False))), clean)
