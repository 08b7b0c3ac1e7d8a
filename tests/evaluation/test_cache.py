import importlib
import json
import sys
import threading

import numpy as np
import pandas as pd
import pytest
import surprise

from shilltest import InputError, attacks, stress
from shilltest.evaluation.running import cache
from shilltest.evaluation.running.fingerprint import fingerprint
from toys import FailsAt, ItemMeans, Logged, fits_in

SMALL = {"attacks": "average", "sizes": [3, 6], "repeats": 2, "targets": [3], "n_jobs": 1}


@pytest.fixture
def run(ratings, tmp_path):
    """Returns the trials, and how many fits they took besides the two that know the model."""

    def run(data=ratings, seconds=0, **options):
        before = len(fits_in(tmp_path / "log"))
        model = Logged(tmp_path / "log", seconds)
        trials = stress(model, data, cache=tmp_path / "cache", **SMALL | options).trials
        return trials, len(fits_in(tmp_path / "log")) - before - 2

    return run


def n_fakes_in(path):
    with np.load(path) as stored:
        return json.loads(stored["facts"].item())["given"][0]


def test_only_what_is_missing_or_damaged_runs_again(run, tmp_path):
    first, fits = run()
    assert (fits, run()[1]) == (6, 2)  # one of each size is done again, as a check
    # One attack of each size, so that the other of its size is still there to be checked.
    by_size = {n_fakes_in(path): path for path in (tmp_path / "cache").iterdir()}
    lost, damaged = (path for size, path in by_size.items() if size)
    lost.unlink()
    damaged.write_bytes(damaged.read_bytes()[:200])
    again, fits = run()
    assert fits == 4
    pd.testing.assert_frame_equal(again, first)
    assert run(sizes=[3, 6, 9])[1] == 4


@pytest.mark.parametrize(
    "change",
    [
        {"seed": 1},
        {"top_n": 5},
        {"min_item_ratings": 2},
        {"targets": [4]},
        {"intent": "nuke"},
        {"users": [1, 2, 3]},
        {"holdout": 0.1},
        {"max_users": 50},
        {"seconds": 1e-6},
    ],
)
def test_changed_settings_reuse_nothing(run, change):
    run()
    assert run(**change)[1] == 6


def test_changed_data_attack_defense_or_versions_reuse_nothing(run, ratings, monkeypatch):
    run()
    changed = ratings.copy()
    changed.loc[5, "rating"] = 1 + changed.loc[5, "rating"] % 5
    assert (run(changed)[1], run(ratings[::-1])[1]) == (6, 6)
    assert run(attacks=attacks.Average(filler_size=9))[1] == 4
    assert run(defense=lambda rows: rows[rows["user"] != 1])[1] == 8  # two more for its cost
    assert run(defense=lambda rows: rows[rows["user"] != 2])[1] == 8
    monkeypatch.setattr(cache, "versions", lambda: {"numpy": "9"})
    assert run()[1] == 6


def test_a_failure_is_not_kept(ratings, tmp_path):
    stress(FailsAt(123), ratings, cache=tmp_path, **SMALL)
    assert len(list(tmp_path.iterdir())) == 4


def test_a_fingerprint_covers_parameters_and_closures():
    def factory(k):
        return lambda: surprise.KNNBasic(k=k)

    assert fingerprint(factory(3)) == fingerprint(factory(3)) != fingerprint(factory(4))
    assert fingerprint({"a": 0, "b": 1}) != fingerprint({"b": 1, "a": 0})
    marked = factory(3)
    marked.weight = 2
    assert fingerprint(marked) != fingerprint(factory(3))
    assert fingerprint(surprise.SVD(lr_all=0.1)) != fingerprint(surprise.SVD())


def test_a_model_that_cannot_be_hashed_is_refused(ratings, tmp_path):
    lock = threading.Lock()
    with pytest.raises(InputError, match="Run without the cache"):
        stress(lambda: lock and ItemMeans(), ratings, cache=tmp_path, **SMALL)


@pytest.mark.parametrize("folder", ["own", "site-packages"])
def test_a_change_that_no_key_can_see_is_never_stale(ratings, tmp_path, monkeypatch, folder):
    home = tmp_path / folder / "shop_parts"  # a package without __init__.py
    home.mkdir(parents=True)
    (home / "first.py").write_text("from shop_parts.second import prior\n")
    monkeypatch.syspath_prepend(home.parent)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    class Damped(ItemMeans):
        def fit(self, data):
            prior = importlib.import_module("shop_parts.first").prior()
            by_item = data.groupby("item")["rating"]
            self.means = (by_item.sum() + 3 * prior) / (by_item.size() + prior)
            return self

    def shifts(prior, **options):
        (home / "second.py").write_text(f"def prior(): return {prior}\n")
        for name in ("shop_parts", "shop_parts.first", "shop_parts.second"):
            sys.modules.pop(name, None)
        return stress(Damped(), ratings, **SMALL | options).trials["prediction_shift"].tolist()

    cached = {"cache": tmp_path / "cache"}
    sturdy = shifts(500, **cached)
    shifts(0, sizes=[9], targets=[4], **cached)  # new entries must not vouch for the old ones
    assert shifts(0, **cached) == shifts(0) != sturdy


def test_a_change_that_shows_only_at_one_size(ratings, tmp_path, monkeypatch):
    class Guarded(ItemMeans):
        def fit(self, data):
            too_many = data["user"].nunique() == int((tmp_path / "limit").read_text())
            return super().fit(data[data["user"] <= 120] if too_many else data)

    for limit, moves in (("123", False), ("999", True)):
        (tmp_path / "limit").write_text(limit)
        options = SMALL | {"sizes": [3, 40], "cache": tmp_path / "cache"}
        assert (stress(Guarded(), ratings, **options).trials["prediction_shift"][0] > 0) == moves


@pytest.mark.parametrize("part", ["defense", "attack"])
def test_own_defenses_and_attacks_are_checked_in_every_trial(ratings, tmp_path, part):
    def is_on(n_fakes):
        return n_fakes == 3 and (tmp_path / "on").exists()

    def defense(rows):
        return rows[rows["user"] <= 120] if is_on(rows["user"].nunique() - 120) else rows

    class Own:
        def generate(self, data, targets, size, **options):
            profiles = attacks.Average().generate(data, targets, size, **options)
            return profiles.assign(rating=1.0) if is_on(size) else profiles

    options = SMALL | ({"defense": defense} if part == "defense" else {"attacks": Own()})
    before = stress(ItemMeans(), ratings, cache=tmp_path / "cache", **options).trials
    (tmp_path / "on").touch()
    after = stress(ItemMeans(), ratings, cache=tmp_path / "cache", **options).trials
    pd.testing.assert_frame_equal(after, stress(ItemMeans(), ratings, **options).trials)
    assert not after.equals(before)
