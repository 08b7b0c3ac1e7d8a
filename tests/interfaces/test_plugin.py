"""The plugin, in real pytest runs."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import surprise

import shilltest
from shilltest import pytest_plugin

HEAD = """
import functools, os, pytest, surprise, toys
SWEEP = dict(attacks=["average"], sizes=[0.1], repeats=3, n_targets=3)
MODELS = {
    "sturdy": lambda: surprise.SVD(n_epochs=2, n_factors=5),
    "reseeded": lambda: surprise.SVD(n_epochs=2, n_factors=5, random_state=7),
    "fragile": surprise.KNNWithMeans,
    **{f"damped {n}": functools.partial(toys.Damped, n) for n in (60, 25)},
}
model = MODELS[os.environ.get("MODEL", "fragile")]
"""
BASELINE = """
@pytest.mark.parametrize("intent", ["push", "nuke"])
def test_it(robustness, shill_ratings, intent):
    robustness.assert_no_regression(model, shill_ratings, intent=intent, **SWEEP)
"""


@pytest.fixture
def run(pytester, monkeypatch):
    # pytester forgets modules after a run, and compiled ones cannot be imported twice.
    monkeypatch.setattr("_pytest.pytester.SysModulesSnapshot.restore", lambda self: None)

    def run(body, *arguments, model="fragile", runner=pytester.runpytest_inprocess):
        monkeypatch.setenv("MODEL", model)
        monkeypatch.setenv("PYTHONPATH", os.pathsep.join(sys.path))
        sys.modules.pop("test_downstream", None)
        pytester.makepyfile(test_downstream=HEAD + body)
        return runner("-p", "no:cacheprovider", *arguments)

    return run


def test_a_failure_says_all_that_is_needed_and_reproduces(run):
    result = run(
        """
def test_fails(robustness, shill_ratings):
    robustness.assert_robust(model, shill_ratings, max_hit_ratio=0.01, top_n=8, **SWEEP)
def test_passes(robustness, shill_ratings):
    robustness.assert_robust(model, shill_ratings, max_hit_ratio=1, **SWEEP)
def test_nuke(robustness, shill_ratings):
    with pytest.raises(AssertionError, match="drop in predictions"):
        nuke = dict(SWEEP, intent="nuke")
        robustness.assert_robust(model, shill_ratings, max_prediction_shift=0.1, **nuke)
def test_no_limit(robustness, shill_ratings):
    with pytest.raises(ValueError, match="needs a limit"):
        robustness.assert_robust(model, shill_ratings)
""",
        "--shilltest-seed=3",
    )
    result.assert_outcomes(passed=3, failed=1)
    result.stdout.fnmatch_lines(
        [
            "*KNNWithMeans, average push at 10% (30 accounts): "
            "gain in hit ratio is * for item *, over the limit 0.01",
            "*targets [[]*; seed 3",
            "*= shilltest (seed 3) =*",
            "FAILED test_downstream.py::test_fails",
        ]
    )
    value, call = re.search(
        r"hit ratio is ([\d.]+) for.*?reproduce: (.*?)\n", result.stdout.str(), re.S
    ).groups()
    ratings = shilltest.synthetic_ratings(300, 250, 10_000)
    again = eval(call, {"shilltest": shilltest, "model": surprise.KNNWithMeans, "ratings": ratings})
    assert again.by_target.eval("hit_ratio - hit_ratio_before").max() == pytest.approx(
        float(value), rel=1e-3
    )


def test_the_data_fixtures_and_assert_clean(run):
    result = run(
        """
def test_poison(shill_ratings, shill_attack, poison):
    poisoned, fakes = poison(shill_ratings, shill_attack, size=7)
    assert set(poisoned["user"]) - set(shill_ratings["user"]) == set(fakes) and len(fakes) == 7
def test_clean(robustness, shill_ratings):
    robustness.assert_clean(shill_ratings)
def test_poisoned(robustness, shill_ratings, poison):
    robustness.assert_clean(poison(shill_ratings)[0])
def test_tiny(robustness, shill_ratings):
    robustness.assert_clean(shill_ratings.head(10))
"""
    )
    result.assert_outcomes(passed=12, failed=2)
    assert set(pytest_plugin.ATTACKS) == set(shilltest.attacks.BY_NAME) - {"auto"}


def test_the_baseline_tells_a_weaker_model_from_noise(run, pytester):
    run(BASELINE, model="sturdy").stdout.fnmatch_lines(["*has no entry*--shilltest-update*"])
    run(BASELINE, "--shilltest-update", model="sturdy").assert_outcomes(passed=2)
    file = pytester.path / "shilltest-baseline.json"
    recorded = file.read_text()
    assert json.loads(recorded)["format_version"] == 2
    run(BASELINE, "--shilltest-seed=9", model="reseeded").assert_outcomes(passed=2)
    weaker = run(BASELINE, model="fragile")
    weaker.assert_outcomes(failed=2)
    weaker.stdout.fnmatch_lines(["*over the limit*baseline*plus noise*"])
    other = run(BASELINE.replace("**SWEEP", "top_n=5, **SWEEP"), model="sturdy")
    other.stdout.fnmatch_lines(["*top_n=10, and this run 5*"])
    run(BASELINE, "--shilltest-update", "-k", "nuke", model="sturdy").assert_outcomes(
        passed=1, deselected=1
    )
    assert file.read_text() == recorded


@pytest.mark.parametrize(
    "text",
    [
        '{"format_version": 3, "checks": {}}',
        "<<<<<<< HEAD",
        '{"format_version": 2, "checks": {"t": {"settings": {"seed": 0}, "cells": {"a": []}}}}',
    ],
)
def test_a_baseline_that_cannot_be_read_is_kept(run, pytester, text):
    file = pytester.makefile(".json", **{"shilltest-baseline": text})
    run(BASELINE, "--shilltest-update").assert_outcomes(failed=2)
    assert file.read_text() == text


STORED = """
@pytest.fixture
def shill_ratings():
    return "ratings.csv.gz"
def test_it(robustness, shill_ratings):
    robustness.assert_no_regression(model, shill_ratings, sizes=0.1, repeats=2)
def test_other(robustness, shill_ratings):
    options = dict(attacks="average", sizes=9, repeats=2, targets=[3, 90], intent="nuke")
    robustness.assert_no_regression(model, shill_ratings, **options)
"""


@pytest.mark.parametrize("version", [1, 2])
def test_a_stored_baseline_opens_and_is_enforced(run, pytester, version):
    stored = Path(__file__).parents[1] / "stored" / f"baseline-{version}.json"
    shutil.copy(stored.with_name("ratings.csv.gz"), pytester.path)
    shutil.copy(stored, pytester.path / "shilltest-baseline.json")
    same = run(STORED, model="sturdy")
    same.assert_outcomes(passed=2)
    same.stdout.fnmatch_lines(["*Not yet recorded: auto at 10%."])
    # Recording one check converts the file, and the other is still enforced.
    run(STORED, "--shilltest-update", "-k", "other", model="sturdy")
    weaker = run(STORED, "-k", "test_it", model="fragile")
    weaker.stdout.fnmatch_lines(["*over the limit*baseline*"])


CHANGING = """
def test_it(robustness, shill_ratings):
    robustness.assert_no_regression(model, {}, attacks="average", sizes=0.1, repeats={})
"""


@pytest.mark.parametrize(
    ("data", "repeats"),
    [("shill_ratings", 3), ("shill_ratings", 7), ("shill_ratings[40:]", 5)],
)
def test_other_repeats_or_ratings_are_compared_like_with_like(run, data, repeats):
    run(CHANGING.format("shill_ratings", 5), "--shilltest-update", model="damped 60")
    run(CHANGING.format(data, repeats), model="damped 60").assert_outcomes(passed=1)
    weaker = run(CHANGING.format(data, repeats), model="damped 25")
    weaker.stdout.fnmatch_lines(["*gain in hit ratio is*over the limit*baseline*"])


def test_a_weaker_attack_or_a_missing_target_does_not_fit_the_baseline(run, pytester):
    run(CHANGING.format("shill_ratings", 2), "--shilltest-update")
    softer = CHANGING.replace('"average"', '__import__("shilltest").attacks.Average(steps_in=2)')
    run(softer.format("shill_ratings", 2)).stdout.fnmatch_lines(["*it has the attack Average()*"])
    checks = json.loads((pytester.path / "shilltest-baseline.json").read_text())["checks"]
    (target,) = checks["test_downstream.py::test_it"]["cells"]["average at 10%"][0]["targets"]
    gone = run(CHANGING.format(f"shill_ratings.query('item != {target}')", 2))
    gone.stdout.fnmatch_lines([f"*its target '{target}' is no longer in the ratings*"])


def test_xdist_groups_keep_their_entry_and_a_lost_one_is_reported(run):
    body = """
@pytest.mark.xdist_group("slow")
def test_it(robustness, shill_ratings):
    robustness.assert_robust(model, shill_ratings, max_hit_ratio=1, **SWEEP)
"""
    run(body, "--shilltest-update", model="damped 60").assert_outcomes(passed=1)
    grouped = ("-n1", "--dist", "loadgroup")
    run(body, *grouped, model="damped 25").stdout.fnmatch_lines(["*over the limit*baseline*"])
    renamed = run(body.replace("test_it", "test_renamed"), model="damped 25")
    renamed.stdout.fnmatch_lines(["*no entry for it, so only its limits were checked*"])


def test_it_needs_nothing_that_old_pytests_lack(pytester):
    """pytest 6 has no StashKey, and its pluggy no `wrapper`."""
    pytester.makepyfile("def test_unrelated(): pass")
    script = (
        "import sys, pytest\n"
        "new, mark = dict(vars(pytest)), pytest.hookimpl\n"
        "del pytest.StashKey, pytest.Config, pytest.Parser, pytest.TestReport\n"
        "pytest.hookimpl = lambda *f, hookwrapper=False: mark(*f, hookwrapper=hookwrapper)\n"
        "import shilltest.pytest_plugin\n"
        "vars(pytest).update(new)\n"
        "sys.exit(pytest.main(['-p', 'shilltest.pytest_plugin']))"
    )
    environment = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    ran = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True)
    assert ran.returncode == 0, ran.stderr


def test_under_xdist(run, pytester):
    result = run(BASELINE, "-n2", "--shilltest-update", runner=pytester.runpytest_subprocess)
    result.assert_outcomes(passed=2)
    result.stdout.fnmatch_lines(
        ["ok     *test_it?nuke?", "ok     *test_it?push?", "Recorded 2 in*"]
    )
    assert len(json.loads((pytester.path / "shilltest-baseline.json").read_text())["checks"]) == 2


def test_loading_it_imports_no_numeric_library(pytester):
    pytester.makepyfile(
        """
import sys
def test_light(pytestconfig):
    assert pytestconfig.pluginmanager.has_plugin("shilltest")
    assert not {"numpy", "pandas", "sklearn", "numba", "scipy"} & set(sys.modules)
"""
    )
    assert subprocess.run([sys.executable, "-m", "pytest"], capture_output=True).returncode == 0


def test_a_new_listing_keeps_its_baseline_as_the_catalog_grows(run):
    body = CHANGING.replace("repeats=", "new_item=True, repeats=")
    run(
        body.format("shill_ratings.query('item < 250')", 2), "--shilltest-update", model="damped 60"
    )
    run(body.format("shill_ratings", 2), model="damped 60").assert_outcomes(passed=1)
    run(body.format("shill_ratings", 2), model="damped 25").assert_outcomes(failed=1)
