import gzip
import zipfile

import numpy as np
import pandas as pd
import pytest

from shilltest import ResourceError, read_ratings
from shilltest.ratings import limits


def test_a_hundred_million_long_rows_are_within_the_limits():
    assert limits.MAX_RATINGS >= 100_000_000
    assert limits.MAX_BYTES >= 100_000_000 * 200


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
        ("MAX_UNEVEN_ROWS", 1, "4,1,4\n4,2,3\n"),
        ("MAX_LINE_BYTES", 64, "4,1,4," + "1" * 500 + "\n4,2,3,1\n"),
    ],
)
def test_input_past_a_limit(saved, clean_text, monkeypatch, limit, value, extra):
    monkeypatch.setattr(limits, limit, value)
    with pytest.raises(ResourceError, match=r"ratings\.csv .*past the limit"):
        read_ratings(saved(clean_text + extra))


def test_too_many_columns(saved):
    with pytest.raises(ResourceError, match="columns, past the limit"):
        read_ratings(saved("1," * limits.MAX_COLUMNS + "1\n"))


def test_a_table_that_cannot_fit_in_memory():
    with pytest.raises(ResourceError, match="GiB of memory"):
        limits.check_shape("wide.csv", limits.MAX_RATINGS, limits.MAX_COLUMNS)
