import gzip
import zipfile
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from shilltest import ResourceError, memory, read_ratings
from shilltest.ratings.reading import limits


@pytest.mark.parametrize("kind", ["gzip", "zip", "parquet"])
def test_bombs_are_refused(tmp_path, monkeypatch, kind):
    monkeypatch.setattr(limits, "FREELY_UNPACKED_BYTES", 2**20)
    path, rows = tmp_path / "bomb", b"1,1,1\n" * 2**20
    if kind == "gzip":
        path.write_bytes(gzip.compress(rows))
    elif kind == "zip":
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("ratings.csv", rows)
    else:
        pd.DataFrame(np.ones((2**20, 3), "int8"), columns=[*"abc"]).to_parquet(
            path, compression="zstd"
        )
    with pytest.raises(ResourceError, match="200 times"):
        read_ratings(path)


@pytest.mark.parametrize(
    ("limit", "value", "extra"),
    [
        ("MAX_RATINGS", 4, ""),
        ("MAX_BYTES", 50, ""),
        ("MAX_LINE_BYTES", 64, "4,1,4," + "1" * 500 + "\n4,2,3,1\n"),
    ],
)
def test_input_past_a_limit(saved, clean_text, monkeypatch, limit, value, extra):
    monkeypatch.setattr(limits, limit, value)
    with pytest.raises(ResourceError, match=r"ratings\.csv .*past the limit"):
        read_ratings(saved(clean_text + extra))


def test_too_many_columns(saved):
    with pytest.raises(ResourceError, match=r"limit of 2,000 columns.*--layout"):
        read_ratings(saved("1," * limits.MAX_COLUMNS + "1\n"))


@pytest.mark.parametrize("rows_above", [0, 1, 300])
def test_a_row_past_the_stated_length(saved, rows_above):
    text = "user,item,rating,text\n" + "".join(f"{n},1,4,x\n" for n in range(rows_above))
    assert len(read_ratings(saved(f"{text}a,2,3,{'x' * 4_000_000}\nb,2,5,x\n"))) == rows_above + 2
    with pytest.raises(ResourceError, match="4 MiB"):
        read_ratings(saved(f"{text}a,2,3,{'x' * 6_000_000}\nb,2,5,x\n"))


def test_the_manual_states_the_limits_in_force():
    manual = (Path(__file__).parents[2] / "docs" / "input.md").read_text(encoding="utf-8")
    for stated in (
        f"| Rows | {limits.MAX_RATINGS // 10**6} million",
        f"| {limits.MAX_BYTES // 2**30} GiB",
        f"| {limits.MAX_EXPANSION} times",
        f"| {limits.MAX_COLUMNS:,}",
        f"| {limits.MAX_LINE_BYTES // 2**20} MiB",
    ):
        assert stated in manual


@pytest.fixture
def container(tmp_path, monkeypatch):
    """Make up the files of control groups, on a machine with 64 GB free."""
    monkeypatch.setattr(memory, "_CGROUPS", tmp_path)
    monkeypatch.setattr(memory, "_MEMBERSHIPS", tmp_path / "cgroup")
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(available=64 * 10**9))

    def make(files):
        for name, content in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{content}\n")

    return make


LIMIT, USED = 2_000_000_000, 1_700_000_000


@pytest.mark.parametrize(
    ("files", "free"),
    [
        ({}, 64e9),
        ({"memory.max": "max", "memory.current": USED}, 64e9),
        ({"cgroup": "0::/", "memory.max": LIMIT, "memory.current": USED}, 3e8),
        ({"memory.max": USED, "memory.current": LIMIT}, 0),
        (
            {
                "cgroup": "0::/pod/job",
                **{"pod/memory.max": LIMIT, "pod/memory.current": USED},
                **{"pod/job/memory.max": LIMIT, "pod/job/memory.current": 5},
                "pod/memory.stat": "anon 9\nactive_file 100000000\ninactive_file 200000000",
            },
            6e8,
        ),
        (
            {
                "cgroup": "5:cpu,cpuacct:/x\n4:memory:/docker/not-mounted-here",
                **{"memory/memory.limit_in_bytes": LIMIT, "memory/memory.usage_in_bytes": USED},
                "memory/memory.stat": "inactive_file 7\ntotal_inactive_file 100000000",
            },
            4e8,
        ),
    ],
)
def test_free_memory_is_the_containers_headroom(container, files, free):
    container(files)
    assert memory.available_memory() == free


def test_the_reader_stays_within_a_container(container, saved, clean_text, monkeypatch):
    monkeypatch.setattr(limits, "FREELY_UNPACKED_BYTES", 0)
    path = saved(clean_text)
    assert len(read_ratings(path)) == 5
    container({"memory.max": LIMIT, "memory.current": LIMIT - 100})
    with pytest.raises(ResourceError, match=r"Reading .*ratings\.csv needs .* of memory"):
        read_ratings(path)
