"""since=, previous=, cleared= and the gate."""

import datetime
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import shilltest
from monitoring.sites import DAY, END, START, joined, liked_item, site, votes
from shilltest import InputError
from shilltest.auditing.dates import start_of
from shilltest.cli.app import run

SCHEMA_1 = Path(__file__).with_name("audit-schema-1.json")
ITEM = liked_item(site())
BOMBS = votes(site(), ITEM, [1, 2], 20, 694, 5)


def alerts_only(ratings, **options):
    return shilltest.audit(ratings, signals=[], **options)


def with_ring(users):
    """The ratings behind the stored report: accounts with random items that push 3 and 7."""
    rng = np.random.default_rng(0)
    rows = [
        (user, item, float(rng.integers(1, 6)))
        for user in users
        for item in rng.choice(np.arange(10, 151), 25, replace=False)
    ]
    rows += [(user, item, 5.0) for user in users for item in (3, 7)]
    genuine = shilltest.synthetic_ratings(120, 150, 3600, seed=1).drop(columns="timestamp")
    return joined(genuine, pd.DataFrame(rows, columns=list(genuine)))


@pytest.fixture(scope="module")
def tonight():
    return alerts_only(joined(site(), BOMBS), since="7d")


def test_an_alert_agrees_with_its_rows(tonight):
    (alert,) = tonight.alerts.itertuples()
    assert (alert.item, alert.intent, alert.observed, alert.n_accounts) == (ITEM, "nuke", 20, 20)
    assert alert.accounts == BOMBS["user"].tolist() == tonight.review["user"].tolist()
    assert [alert.start.timestamp(), alert.end.timestamp()] == BOMBS["timestamp"].iloc[
        [0, -1]
    ].tolist()
    assert 0 < alert.expected < 1
    assert f"nuke item {ITEM}" in tonight.verdict
    assert "Nothing found" not in tonight.verdict
    assert tonight.flagged.empty
    assert alert.id in tonight.users.loc[alert.accounts[0], "reason"]
    joined_at = site().groupby("user")["timestamp"].min()[BOMBS["user"]].to_numpy()
    ages = (BOMBS["timestamp"] - joined_at) / DAY
    assert tonight.review["age_days"].tolist() == pytest.approx(ages.tolist(), abs=0.01)


def test_the_gate_fails_on_alerts_of_the_period_only(tonight):
    assert "(1 alert)" in tonight.problems()[0]
    old = joined(site(), votes(site(), ITEM, [1], 20, 400))
    whole, recent = alerts_only(old), alerts_only(old, since="7d")
    assert (len(whole.alerts), len(recent.alerts)) == (1, 0)
    assert whole.problems() == recent.problems() == []
    assert "No item has an alert since" in recent.verdict


@pytest.mark.parametrize("since", ["2031-01-01", "2001-01-01", "900d", "0.001h"])
def test_a_period_with_nothing_to_judge_fails_the_gate(since):
    frame = site()
    frame.loc[0, "timestamp"] = END + 90 * DAY
    result = alerts_only(frame, since=since)
    assert len(result.problems()) == 1
    assert "Nothing to judge" in result.verdict
    assert "Nothing found" not in result.verdict


def test_a_few_days_of_clicks_fail_the_gate():
    frame = site().drop(columns="rating")
    frame["timestamp"] = START + (frame["timestamp"] - START) // 140
    assert "items with a history" in alerts_only(frame, since="1d").problems()[0]


@pytest.mark.parametrize(
    "since",
    [
        *("7d", " 7 Days", "1w", "168h", datetime.timedelta(7), np.timedelta64(7, "D")),
        *("2020-09-07", "2020/9/7", "20200907", "2020-09-07T02:00+02:00", "1599436800"),
        *(datetime.date(2020, 9, 7), pd.Timestamp("2020-09-07"), np.datetime64("2020-09-07")),
        START - 7 * DAY,
    ],
)
def test_ways_to_say_since(since):
    assert start_of(since, START) == START - 7 * DAY


@pytest.mark.parametrize(
    "since", [7, "7", "3m", "-7d", "0d", "03/04/2024", "", "2024-13-01", True, pd.NaT, [], 1e12]
)
def test_an_unclear_since_is_refused(since):
    with pytest.raises(InputError, match="such as 36h"):
        start_of(since, START)


@pytest.mark.parametrize("frame", [site().drop(columns="timestamp"), site().assign(timestamp=END)])
def test_without_timestamps(frame):
    with pytest.raises(InputError, match="needs ratings with timestamps"):
        alerts_only(frame, since="7d")
    result = alerts_only(frame)
    assert result.alerts.empty
    assert "no item was checked for alerts" in " ".join(result.notes)


def test_an_alert_keeps_its_id_as_it_grows_and_goes(tmp_path):
    def night(day, previous):
        frame = joined(site(), votes(site(), ITEM, [1], 40, 600, 6))
        frame = frame[frame["timestamp"] < START + day * DAY]
        result = alerts_only(frame, since="7d", previous=previous)
        result.save(tmp_path / f"{day}.json")
        return result

    first = night(603, night(599, None))
    second = night(606, tmp_path / "603.json")
    third = night(608, second)
    last = night(620, str(tmp_path / "608.json"))
    changes = pd.concat([result.changes for result in (first, second, third, last)])
    assert changes["status"].tolist() == ["new", "grown", "unchanged", "gone"]
    assert changes["id"].nunique() == 1
    assert last.alerts.empty
    assert (second.review["status"] == "new").sum() == changes["n_joined"].iloc[1] > 0
    assert "1 grown" in second.verdict


def test_a_report_of_schema_1_opens():
    stored = json.loads(SCHEMA_1.read_text())
    assert (stored["schema_version"], sorted(stored["flagged"])) == (1, list(range(901, 916)))
    same = shilltest.audit(with_ring(range(901, 916)), previous=SCHEMA_1)
    as_text = with_ring(range(901, 921)).assign(user=lambda frame: frame["user"].astype(str))
    grown = shilltest.audit(as_text, previous=SCHEMA_1)
    other = shilltest.audit(with_ring(range(801, 816)), previous=SCHEMA_1)
    assert [*same.groups["status"], *grown.groups["status"]] == ["unchanged", "grown"]
    assert other.changes["status"].tolist() == ["new", "gone"]
    assert same.groups["id"][1] == grown.groups["id"][1] == other.changes["id"][1]

    written = json.loads(same.to_json())
    for key, value in stored.items():
        assert type(written[key]) is type(value)
        if key in ("users", "items", "groups"):
            assert set(written[key][0]) >= set(value[0])
    assert type(written["users"][0]["group"]) is int


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (None, "On the first night"),
        ("<html>", "not JSON"),
        ("[1]", "not an audit's report"),
        ('{"kind": "audit", "schema_version": 1}', "not an audit's report"),
        ('{"kind": "stress"}', "a report of stress"),
        ('{"kind": "audit", "schema_version": 99}', "Upgrade"),
    ],
)
def test_a_wrong_previous_report(text, message, tmp_path):
    if text:
        (tmp_path / "old.json").write_text(text)
    with pytest.raises(InputError, match=message):
        alerts_only(site(), previous=tmp_path / "old.json")


def test_cleared_accounts_are_judged_on_what_they_do_later():
    first = votes(site(), ITEM, [1], 20, 400, new=True)
    other = liked_item(site(), 1)
    later = first.assign(item=other, timestamp=first["timestamp"] + 100 * DAY)
    cleared = dict.fromkeys(first["user"], "2021-12-01")
    quiet = alerts_only(joined(site(), first), cleared=cleared)
    assert quiet.alerts.empty
    account = quiet.users.loc[first["user"][0]]
    assert account[["flagged", "reason", "n_ratings"]].tolist() == [
        *(False, "Cleared as of 2021-12-01.", 1)
    ]
    assert len(quiet.cleaned) == len(site()) + 20
    again = alerts_only(joined(site(), first, later), cleared=cleared)
    assert again.alerts["item"].tolist() == [other]
    assert "under a week old" not in again.alerts["evidence"][0]


def test_a_cleared_group_is_flagged_only_for_later_ratings():
    frame = with_ring(range(901, 916))
    frame["timestamp"] = np.random.default_rng(0).integers(START, END, len(frame))
    for date, n_flagged in (END, 0), (START, 15):
        result = shilltest.audit(frame, cleared=dict.fromkeys(range(901, 916), date))
        assert (len(result.flagged), len(result.users)) == (n_flagged, 135)
    with pytest.raises(InputError, match="'soon', which is not a date"):
        shilltest.audit(frame, cleared={901: "soon"})


@pytest.mark.parametrize("header", ["", "user,date\n", "Account;Cleared\n"])
def test_the_command_from_export_to_moderation_list(header, tmp_path, monkeypatch, capsys):
    def status(line):
        with pytest.raises(SystemExit) as end:
            run(line.split())
        return end.value.code

    monkeypatch.chdir(tmp_path)
    frame = joined(site().query("item % 2 == 0 or item == @ITEM"), BOMBS)
    frame.assign(user="=" + frame["user"].astype(str)).to_csv("r.csv", index=False)
    night = "audit r.csv --since 7d --fail-on-flags"
    assert status(f"{night} --out 1.json --write-review review.csv") == 1
    assert "Gate failed: Votes since" in capsys.readouterr().err
    assert set(pd.read_csv("review.csv")["user"]) == {f"'={user}" for user in BOMBS["user"]}

    mark = ";" if ";" in header else ","
    lines = [f"={user}{mark}2022-09-01\n" for user in BOMBS["user"]]
    Path("cleared.csv").write_text(header + "".join(lines))
    assert status(f"{night} --previous 1.json --cleared cleared.csv") == 0
    assert "not in this one" in capsys.readouterr().out
    assert status(f"{night} --previous 1.json --out 1.json") == 2
