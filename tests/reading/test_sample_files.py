import json
from pathlib import Path

import pytest
from pandas.testing import assert_frame_equal

from shilltest import InputError
from shilltest.ratings import Scale, load
from shilltest.ratings.labels import read_labels

INPUTS = Path(__file__).parents[1] / "inputs"
EXPECTED = json.loads((INPUTS / "expected.json").read_text(encoding="utf-8"))


@pytest.mark.parametrize("name", [name for name in EXPECTED if "rows" in EXPECTED[name]])
def test_sample_reads_as_expected_and_again_the_same(name):
    data = load(INPUTS / name, columns=EXPECTED[name].get("columns"))
    rows = data.frame[["user", "item", "rating"]].astype(object).to_numpy().tolist()
    assert rows == EXPECTED[name]["rows"]
    assert data.scale.counts == (name in ("play-counts.dat", "clicks.csv"))
    assert data.paths == (INPUTS / name,)
    again = load(data.frame)
    assert_frame_equal(again.frame, data.frame)
    assert (again.scale, again.notes, again.paths) == (data.scale, data.notes, data.paths)


@pytest.mark.parametrize("name", [name for name in EXPECTED if "error" in EXPECTED[name]])
def test_bad_sample_is_refused_by_name(name):
    with pytest.raises(InputError, match=EXPECTED[name]["error"]) as refusal:
        load(INPUTS / name)
    assert name in str(refusal.value)


@pytest.mark.parametrize(
    ("name", "note"),
    [
        ("duplicates.csv", "Dropped 1 row with a duplicate"),
        ("blank-rating.csv", "Dropped 1 row with a blank rating (line 14)"),
        ("cr-and-empty-rows.csv", "Dropped 20 rows with no data"),
        ("item-first-no-header.csv", "assumed the order user, item, rating"),
        ("title-row.csv", "'Ratings export'"),
        ("clicks.csv", "No rating column"),
        ("quoted-latin1.csv", "cp1252"),
        ("reordered-with-dates.csv", "Ignored column 'Comment'"),
    ],
)
def test_what_was_assumed_or_dropped_is_reported(name, note):
    assert note in " ".join(load(INPUTS / name).describe())


@pytest.mark.parametrize(
    ("name", "n_ratings", "scale"),
    [
        ("ml-100k.data", 100_000, Scale(1, 5, 1)),
        ("filmtrust.txt", 35_494, Scale(0.5, 4, 0.5)),
        ("amazon-grocery.tsv", 49_410, Scale(1, 5, 1)),
        ("movietweetings.dat", 50_000, Scale(0, 10, 1)),
        ("lastfm.dat", 92_834, Scale(1, 2328, 1, counts=True)),
    ],
)
def test_real_data_needs_no_options(data_dir, name, n_ratings, scale):
    data = load(data_dir / name)
    assert (len(data), data.scale) == (n_ratings, scale)


def test_real_labels_name_real_users(data_dir):
    labels = read_labels(data_dir / "amazon-spam-labels.csv")
    assert labels.index.isin(load(data_dir / "amazon-spam.csv").users).all()
    assert labels.mean() == pytest.approx(0.39, abs=0.01)
