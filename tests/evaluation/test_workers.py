import os
import signal
import subprocess
import sys
import threading
import time

import joblib
import pandas as pd
import psutil
import pytest
import surprise

from shilltest import InputError, ResourceError, attacks, stress
from shilltest.evaluation.running import runner
from shilltest.models.discovery import library_model
from toys import Dies, ItemMeans, Logged, fits_in

SMALL = {"attacks": ["average", "obscure"], "sizes": [3, 6], "repeats": 2}


def test_results_are_the_same_at_any_n_jobs(ratings):
    class Local(ItemMeans):
        pass

    models = {
        "knn": surprise.KNNBaseline(),
        "svd": lambda: surprise.SVD(n_epochs=3),
        "als": library_model("implicit:als", {"factors": 8, "iterations": 3}),
        "bpr": library_model("implicit:bpr", {"factors": 8, "iterations": 3}),
        "local": Local(),
    }
    alone = stress(models, ratings, n_jobs=1, **SMALL).trials
    pd.testing.assert_frame_equal(
        stress(models, ratings, n_jobs=2, **SMALL).trials, alone, check_exact=True
    )
    with joblib.parallel_config("threading", n_jobs=2):
        pd.testing.assert_frame_equal(
            stress(models, ratings, **SMALL).trials, alone, check_exact=True
        )


def test_workers_respect_memory(ratings, tmp_path, monkeypatch):
    stress(Logged(tmp_path / "roomy"), ratings, n_jobs=2, **SMALL)
    assert str(os.getpid()) not in fits_in(tmp_path / "roomy")
    monkeypatch.setattr(runner, "available_memory", lambda: 400_000_000)
    stress(Logged(tmp_path / "tight"), ratings, n_jobs=2, **SMALL)
    assert set(fits_in(tmp_path / "tight")) == {str(os.getpid())}


def test_a_model_that_cannot_travel_runs_here(ratings):
    lock = threading.Lock()
    result = stress(lambda: lock and ItemMeans(), ratings, n_jobs=2, **SMALL)
    assert result.trials["hit_ratio"].count() == 8
    assert any("ran in one process" in note for note in result.notes)


def test_errors_cross_from_workers(ratings, tmp_path):
    with pytest.raises(InputError, match="Too few items"):
        stress(ItemMeans(), ratings, attacks=attacks.Random(filler_size=999), n_jobs=2)
    with pytest.raises(ResourceError, match="worker process died"):
        stress(Dies(tmp_path / "log", range(3, 99)), ratings, n_jobs=2, **SMALL)


@pytest.mark.skipif(os.name != "posix", reason="sends a POSIX signal")
def test_ctrl_c_leaves_no_workers_and_the_run_resumes(ratings, tmp_path):
    ratings.to_csv(tmp_path / "ratings.csv", index=False)
    (tmp_path / "stuck.py").write_text(
        "import os, time, toys\n"
        "class Model(toys.ItemMeans):\n"
        "    def fit(self, ratings):\n"
        "        toys.Logged('log').fit(ratings)\n"
        "        while ratings['user'].nunique() == 126 and not os.path.exists('go'):\n"
        "            time.sleep(1)\n"
        "        return super().fit(ratings)\n"
    )
    command = [sys.executable, "-m", "shilltest", "stress", "ratings.csv", "--model", "stuck:Model"]
    command += ["--attack", "average", "--repeats", "1", "--cache", "cache"]
    where = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}}
    process = subprocess.Popen(
        [*command, "--jobs", "2"], stderr=subprocess.PIPE, text=True, **where
    )
    while len(list(tmp_path.glob("cache/[!.]*"))) < 3 or len(fits_in(tmp_path / "log")) < 6:
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.05)
    children = psutil.Process(process.pid).children(recursive=True)
    process.send_signal(signal.SIGINT)  # one worker would never finish by itself
    assert "Traceback" not in process.communicate(timeout=60)[1]
    assert process.returncode == 130
    assert all(child.status() == "zombie" for child in psutil.wait_procs(children, timeout=3)[1])

    (tmp_path / "go").touch()
    subprocess.run([*command, "--jobs", "1"], check=True, capture_output=True, **where)
    assert len(fits_in(tmp_path / "log")) == 6 + 4 + 1  # the cache's checks, and the missing fit
