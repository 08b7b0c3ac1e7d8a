import csv
import json
import shutil

import pytest
import surprise

import shilltest
from shilltest.attacks.planting import plant
from shilltest.reports import Listing
from shilltest.text import percent, printable
from toys import FailsAt

MARKUP = "<img src=x onerror=alert(1)>[/red]$\\x{$"
ESCAPE = "\x1b[2J"


@pytest.fixture(scope="module")
def stressed(ratings):
    models = {MARKUP: surprise.KNNBasic(), "=cmd|x": FailsAt(126)}
    return shilltest.stress(models, ratings, sizes=[0.05, 0.2], repeats=2, n_jobs=1)


@pytest.fixture(scope="module")
def audited():
    poisoned = plant(shilltest.synthetic_ratings(), "average").data.frame
    user, item = (poisoned[role].astype(str) for role in ("user", "item"))
    return shilltest.audit(poisoned.assign(user="=" + user + MARKUP + ESCAPE, item=MARKUP + item))


def test_ids_stay_text_in_the_terminal(stressed, audited):
    assert MARKUP in repr(stressed)
    assert "\x1b" not in repr(audited)
    assert printable("a\x1b\n\u202eé") == "a\\x1b\\n\\u202eé"


def test_ids_stay_text_in_a_spreadsheet_and_exact_in_json(audited, tmp_path):
    audited.save(tmp_path / "a.csv")
    audited.save(tmp_path / "a.JSON")
    with open(tmp_path / "a.csv", newline="") as file:
        assert [row["user"] for row in csv.DictReader(file)] == [
            f"'{id_}" for id_ in audited.users.index
        ]
    document = json.loads((tmp_path / "a.JSON").read_text())
    assert [row["user"] for row in document["users"]] == audited.users.index.tolist()


def test_json_is_strict(stressed):
    trials = json.loads(stressed.to_json(), parse_constant=pytest.fail)["trials"]
    assert {row["hit_ratio"] for row in trials if row["error"]} == {None}


def test_notebooks_and_plots(stressed, audited):
    for result in stressed, audited:
        assert "<img src=x" not in result._repr_html_()
        assert result.plot()._repr_png_().startswith(b"\x89PNG")
    line = stressed.plot().axes[0].lines[0]
    worst = stressed.by_target.groupby(["attack", "size"], sort=False)["hit_ratio"].max()
    assert line.get_ydata().tolist() == worst[:2].tolist()


def test_a_report_never_replaces_its_input(ratings, tmp_path):
    ratings.to_csv(tmp_path / "r.csv", index=False)
    with pytest.raises(shilltest.InputError, match="replace the input"):
        shilltest.audit(shilltest.read_ratings(tmp_path / "r.csv")).save(tmp_path / "r.csv")


def test_a_share_is_never_rounded_to_nothing_or_all():
    assert [percent(s) for s in (0, 1e-5, 0.123, 0.99999, 1)] == [
        "0.0%",
        "<0.1%",
        "12.3%",
        ">99.9%",
        "100.0%",
    ]


def test_pages_render_in_a_browser(stressed, audited, small_study, tmp_path):
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("needs chromium on the PATH")
    with playwright.sync_playwright() as driver:
        page, events = driver.chromium.launch(executable_path=chromium).new_page(), []
        page.on("request", lambda r: r.url.startswith(("file:", "data:")) or events.append(r.url))
        for event in "dialog", "pageerror", "console":
            page.on(event, lambda happened: events.append(happened))
        for result in stressed, audited, small_study:
            result.save(tmp_path / "report.html")
            for width in 1280, 375:
                page.set_viewport_size({"width": width, "height": 800})
                page.goto((tmp_path / "report.html").as_uri())
                assert page.inner_text("h1") == printable(result.verdict)
                drawn = page.evaluate("[...document.images].map(i => i.naturalWidth > 0)")
                assert drawn == [True] * len(result.charts())
                assert page.evaluate("document.documentElement.scrollWidth") <= width
            text = page.inner_text("body")
            assert ("seed" in text, MARKUP in text) == (True, result is not small_study)
    assert events == []


def test_code_keeps_its_lines_and_stays_text(audited, monkeypatch):
    code = f"model = build(\n    {MARKUP!r}, {'long, ' * 30}1\n)"
    monkeypatch.setattr(audited, "listings", lambda: [Listing("Build it", code)])
    assert f"Build it\n{code}\n" in repr(audited)
    assert "<pre><code>model = build(\n    &#39;&lt;img" in audited._repr_html_()
