import threading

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
    """Returns the trials, and how many fits they took."""

    def run(data=ratings, seconds=0, **options):
        before = len(fits_in(tmp_path / "log"))
        model = Logged(tmp_path / "log", seconds)
        trials = stress(model, data, cache=tmp_path / "cache", **SMALL | options).trials
        return trials, len(fits_in(tmp_path / "log")) - before

    return run


def test_only_what_is_missing_or_damaged_runs_again(run, tmp_path):
    first, fits = run()
    assert (fits, run()[1]) == (6, 0)
    lost, damaged, *_ = (tmp_path / "cache").iterdir()
    lost.unlink()
    damaged.write_bytes(damaged.read_bytes()[:200])
    again, fits = run()
    assert fits == 2
    pd.testing.assert_frame_equal(again, first)
    assert run(sizes=[3, 6, 9])[1] == 2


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
    assert run(defense=lambda rows: rows[rows["user"] != 2])[1] == 6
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
