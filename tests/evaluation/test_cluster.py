"""A real Dask cluster of worker processes, on loopback."""

import os
import socket

import joblib
import pandas as pd
import pytest
import surprise

from shilltest import InputError, ResourceError, attacks, stress
from toys import CountsArrivals, Dies, ItemMeans, fits_in

distributed = pytest.importorskip("distributed", reason="needs the dask extra")
from shilltest.evaluation.running import cluster as cluster_module  # noqa: E402

SMALL = {"attacks": ["average", "obscure"], "sizes": [3, 6], "repeats": 2}


@pytest.fixture(scope="module")
def cluster():
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 60}
    scheduler = {"allowed_failures": 1, "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, scheduler_kwargs=scheduler, **options
    ) as made:
        yield made


def test_results_equal_the_local_run(cluster, ratings):
    models = {"knn": surprise.KNNWithMeans(), "svd": surprise.SVD(n_epochs=3)}
    local = stress(models, ratings, n_jobs=1, **SMALL).trials
    remote = stress(models, ratings, scheduler=cluster.scheduler_address, **SMALL).trials
    pd.testing.assert_frame_equal(remote, local, check_exact=True)


def test_the_data_goes_once_to_each_worker(cluster, ratings, tmp_path):
    with distributed.Client(cluster) as client, joblib.parallel_config("dask"):
        stress(CountsArrivals(tmp_path / "log"), ratings, **SMALL)
        left = client.run(lambda dask_worker: [n for n in dask_worker.plugins if "shilltest" in n])
    arrivals = fits_in(tmp_path / "log")
    assert 1 <= len(arrivals) == len(set(arrivals)) <= 2
    assert str(os.getpid()) not in arrivals
    assert not any(left.values())


def test_a_users_mistake_keeps_its_message(cluster, ratings):
    attack = attacks.Random(filler_size=999)
    with pytest.raises(InputError, match="Too few items"):
        stress(ItemMeans(), ratings, attacks=attack, repeats=1, scheduler=cluster.scheduler_address)


def test_a_worker_that_dies_part_way(cluster, ratings, tmp_path):
    remote = stress(
        {"m": Dies(tmp_path / "log", [4])}, ratings, scheduler=cluster.scheduler_address, **SMALL
    )
    assert len(fits_in(tmp_path / "log")) > 10
    pd.testing.assert_frame_equal(
        remote.trials, stress({"m": ItemMeans()}, ratings, **SMALL).trials
    )


def test_a_trial_that_kills_every_worker_is_an_error_not_a_hang(cluster, ratings, tmp_path):
    model, address = Dies(tmp_path / "log", range(99)), cluster.scheduler_address
    with pytest.raises(ResourceError, match="gave up"):
        stress(model, ratings, attacks="random", sizes=1, repeats=1, scheduler=address)


def test_no_scheduler_there(ratings, monkeypatch):
    monkeypatch.setattr(cluster_module, "_CONNECT_SECONDS", 0.3)
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))  # held, and never listening
        with pytest.raises(InputError, match="Cannot reach a Dask scheduler"):
            stress(ItemMeans(), ratings, scheduler=f"tcp://127.0.0.1:{ours.getsockname()[1]}")
