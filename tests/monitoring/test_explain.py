"""Case files, kept columns as evidence, and the moderator's page."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest

import shilltest
from monitoring.sites import DAY, START, joined, liked_item, site, votes
from shilltest import InputError
from shilltest.auditing.cases.shared_values import SharedValues
from shilltest.cli.app import run
from shilltest.ratings import load

ITEM, QUIET = liked_item(site()), liked_item(site(), 5)
BOMBS = votes(site(), ITEM, [1, 2], 15, 600, 5, new=True)
MARKUP = "</title></svg><img src=x onerror=alert(1)>"


def explain(ratings, **options):
    return shilltest.explain(ratings, signals=[], **options)


@pytest.fixture(scope="module")
def bombed():
    """14 of the 15 share an address, and all 15 a country, a title, a day and a blank."""
    frame = joined(site(), BOMBS)
    user, ring = frame["user"], frame["user"].isin(BOMBS["user"])
    return frame.assign(
        ip_hash=user.map("ip{}".format).mask(user.isin([*BOMBS["user"][1:], 7, 8]), "bad"),
        country=np.where(ring, 0, user % 20),
        title=frame["item"].map("Film {}".format) + np.where(ring, " (new edition)", ""),
        build=(frame["timestamp"] - START) // (5 * DAY),
        note=user.map("n{}".format).mask(ring, " "),
        raw=b"\xff",
        tags=[[1]] * len(frame),
    )


def test_only_a_rare_value_of_accounts_is_evidence(bombed):
    result = shilltest.audit(bombed, signals=[])
    (evidence,) = result.alerts["evidence"]
    share = 2 / (bombed["user"].nunique() - 15)
    assert evidence.endswith(
        f"14 of these 15 share one ip_hash (bad); {share:.1%} of other accounts do."
    )
    assert evidence.count("share one") == 1
    assert result.review["shares"].tolist() == ["", *["ip_hash=bad"] * 14]


def test_random_accounts_share_nothing(bombed):
    rng = np.random.default_rng(0)
    data = load(bombed.assign(pool=rng.integers(3000, size=len(bombed))))
    values, busiest = SharedValues(data), np.argsort(-data.user_counts)
    for size in 5, 15, 60:
        assert values.among(np.sort(busiest[:size])) == []
        assert values.among(np.sort(rng.choice(800, size, replace=False))) == []


def test_the_case_file_of_a_bombed_item(bombed):
    case = explain(bombed, item=str(ITEM))
    own = bombed[bombed["item"] == ITEM]
    before = own["rating"][own["timestamp"] < BOMBS["timestamp"].min()]
    assert case.suspicious
    assert f"from {own['rating'][:-15].mean():.2f} to {own['rating'].mean():.2f}" in case.verdict
    assert len(case.rows) == len(own) == case.timeline["n_ratings"].sum()
    assert case.rows.dropna(subset="case")["user"].tolist() == BOMBS["user"].tolist()
    assert case.timeline["n_suspect"].sum() == 15
    assert case.comparison.loc["before", "mean"] == pytest.approx(before.mean())
    assert case.comparison.loc["during", "age_days"] == 0
    assert case.shared[["what", "value", "n_accounts"]].to_numpy().tolist() == [
        ["ip_hash", "bad", 14]
    ]
    assert "ip_hash" in case.rows


def test_where_nothing_is_odd_the_numbers_say_so(bombed):
    own = bombed[bombed["item"] == QUIET]
    recent = own["timestamp"] >= START + 600 * DAY
    case = explain(bombed, item=QUIET, since=START + 600 * DAY)
    assert not case.suspicious
    assert case.verdict.startswith("Nothing odd")
    for part in own[recent], own[~recent]:
        assert f"{len(part)} ratings with a mean of {part['rating'].mean():.2f}" in case.verdict
    assert sorted(case.rows["user"]) == sorted(own["user"][recent])
    assert explain(bombed, item=QUIET).verdict.startswith("Nothing odd")


def test_the_case_files_of_accounts(bombed):
    voter = explain(bombed, user=BOMBS["user"][3])
    assert "not flagged, but voted under 1 alert" in voter.verdict
    assert voter.shared["n_accounts"].tolist() == [16]
    other = explain(bombed, user=20)
    assert (other.suspicious, len(other.shared)) == (False, 0)
    assert f"It has {(bombed['user'] == 20).sum()} ratings" in other.verdict
    rest = bombed["rating"][(bombed["item"] == other.rows["item"][0]) & (bombed["user"] != 20)]
    assert other.rows["item_mean"][0] == pytest.approx(rest.mean())


@pytest.mark.parametrize("subject", [{"item": ITEM}, {"item": QUIET}, {"user": 901}])
@pytest.mark.parametrize("columns", [[], ["rating"], ["timestamp"], ["rating", "timestamp"]])
def test_every_form_of_every_case_file(subject, columns, tmp_path):
    frame = joined(site().query("item % 4 == 0 or item in (@ITEM, @QUIET)"), BOMBS)
    case = explain(frame.drop(columns=columns), **subject)
    assert "nan" not in repr(case).lower()
    assert len(json.loads(case.to_json())["rows"]) == len(case.rows) > 0
    if "user" in subject:
        assert len(case.plot().subfigs) == len(case.charts()) == 2 - len(columns)


def test_what_explain_refuses(bombed):
    for asked in {}, {"item": 1, "user": 1}, {"item": [1, 2]}, {"user": "nobody"}:
        with pytest.raises(InputError):
            explain(bombed, **asked)


def test_the_command(tmp_path, capsys):
    site().head(40).to_csv(tmp_path / "r.csv", index=False)
    with pytest.raises(SystemExit) as end:
        run(["explain", str(tmp_path / "r.csv"), "--item", str(site()["item"][0]), "--json"])
    assert end.value.code == 0
    assert "too small to judge" in json.loads(capsys.readouterr().out)["verdict"]


def test_a_page_of_many_accounts_with_hostile_ids(tmp_path):
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("needs chromium on the PATH")
    frame = joined(site(), votes(site(), ITEM, [1], 3000, 600, new=True))
    frame[MARKUP] = frame["user"].clip(upper=901).astype(str) + MARKUP
    frame = frame.assign(**{role: frame[role].astype(str) + MARKUP for role in ("user", "item")})
    result = shilltest.audit(frame, signals=[])
    result.save(tmp_path / "report.html")
    with playwright.sync_playwright() as driver:
        page, events = driver.chromium.launch(executable_path=chromium).new_page(), []
        for event in "dialog", "pageerror", "console":
            page.on(event, lambda happened: events.append(happened))
        page.set_viewport_size({"width": 375, "height": 800})
        page.goto((tmp_path / "report.html").as_uri())
        page.click(".index a")
        page.click("article summary")
        text = page.inner_text("article")
        assert all(user in text for user in pd.Series(result.alerts["accounts"][0])[::100])
        assert page.locator("article img").count() == 0
        assert page.locator("article svg .marked").count() > 0
        assert page.evaluate("document.documentElement.scrollWidth") <= 375
    assert events == []


def test_a_review_bombing_of_movielens(movielens):
    rng = np.random.default_rng(0)
    users = np.setdiff1d(movielens["user"], movielens["user"][movielens["item"] == 57])
    bombs = pd.DataFrame({"user": rng.choice(users, 30, replace=False), "item": 57})
    bombs["rating"] = rng.choice([1.0, 2.0], 30)
    bombs["timestamp"] = movielens["timestamp"].max() - rng.integers(6 * DAY, size=30)
    assert shilltest.audit(movielens).alerts.empty
    for since in None, "7d":
        result = shilltest.audit(joined(movielens, bombs), since=since)
        assert result.alerts[["item", "intent"]].to_numpy().tolist() == [[57, "nuke"]]
        assert set(result.alerts["accounts"][0]) >= set(bombs["user"])
        assert result.flagged.empty
