"""The plugin, in real pytest runs."""

import json
import re
import subprocess
import sys

import pytest
import surprise

import shilltest
from shilltest import pytest_plugin

HEAD = """
import os, pytest, surprise
SWEEP = dict(attacks=["average"], sizes=[0.1], repeats=3)
MODELS = {
    "sturdy": lambda: surprise.SVD(n_epochs=2, n_factors=5),
    "reseeded": lambda: surprise.SVD(n_epochs=2, n_factors=5, random_state=7),
    "fragile": surprise.KNNWithMeans,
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
            "*KNNWithMeans, average push at 10% (30 accounts): hit ratio is *, over the limit 0.01",
            "*targets [[]*; seed 3",
            "*= shilltest (seed 3) =*",
            "FAILED test_downstream.py::test_fails",
        ]
    )
    value, call = re.search(
        r"hit ratio is ([\d.]+),.*?reproduce: (.*?)\n", result.stdout.str(), re.S
    ).groups()
    ratings = shilltest.synthetic_ratings(300, 250, 10_000)
    again = eval(call, {"shilltest": shilltest, "model": surprise.KNNWithMeans, "ratings": ratings})
    assert again.summary["hit_ratio"].item() == pytest.approx(float(value), rel=1e-3)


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
    result.assert_outcomes(passed=len(pytest_plugin.ATTACKS) + 1, failed=2)
    assert set(pytest_plugin.ATTACKS) == set(shilltest.attacks.BY_NAME)


def test_the_baseline_tells_a_weaker_model_from_noise(run, pytester):
    run(BASELINE, model="sturdy").stdout.fnmatch_lines(["*has no entry*--shilltest-update*"])
    run(BASELINE, "--shilltest-update", model="sturdy").assert_outcomes(passed=2)
    file = pytester.path / "shilltest-baseline.json"
    recorded = file.read_text()
    assert json.loads(recorded)["format_version"] == 1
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


@pytest.mark.parametrize("text", ['{"format_version": 2, "checks": {}}', "<<<<<<< HEAD"])
def test_a_baseline_that_cannot_be_read_is_kept(run, pytester, text):
    file = pytester.makefile(".json", **{"shilltest-baseline": text})
    run(BASELINE, "--shilltest-update").assert_outcomes(failed=2)
    assert file.read_text() == text


def test_a_version_1_baseline_opens(run, pytester):
    settings = {"intent": "push", "targets": None, "n_targets": 3, "users": None, "top_n": 10}
    entry = {
        "settings": settings | {"min_item_ratings": 5, "seed": 0},
        "cells": {"average at 10%": {"targets": ["1", "2", "3"], "hit_ratio": [0, 0, 0]}},
    }
    document = {"format_version": 1, "checks": {"test_downstream.py::test_it[push]": entry}}
    pytester.makefile(".json", **{"shilltest-baseline": json.dumps(document)})
    run(BASELINE, "-k", "push", model="sturdy").assert_outcomes(passed=1, deselected=1)
    run(BASELINE, "-k", "push", model="fragile").assert_outcomes(failed=1, deselected=1)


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
