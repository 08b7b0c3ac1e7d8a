"""Ratings that are already in memory."""

import pickle

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal, assert_index_equal
from scipy import sparse
from surprise import Dataset, Reader

from shilltest import InputError, read_ratings
from shilltest.ratings import IndexedRatings, Scale, load
from shilltest.ratings.reading import read_profiles
from shilltest.ratings.reading.numbering import number_cells
from shilltest.ratings.writing import write_profiles


def test_neither_frame_changes_the_other(clean):
    before = clean.copy()
    frame = read_ratings(clean)
    frame.iloc[0] = 9
    assert_frame_equal(clean, before)
    assert clean.attrs == {}
    frame = read_ratings(clean)
    clean.iloc[0] = 9
    assert_frame_equal(frame, before)


@pytest.mark.parametrize("dtype", ["Float64", "Int64", "float32"])
def test_numbers_of_any_type_may_be_missing_and_are_copied(dtype):
    given = pd.DataFrame({"user": [1, 2], "item": 1, "rating": [1, 5], "timestamp": [7, None]})
    given = given.astype({"rating": dtype, "timestamp": dtype})
    frame = read_ratings(given)
    assert frame["timestamp"].isna().tolist() == [False, True]
    frame.iloc[0] = 9
    assert given.iloc[0].tolist() == [1, 1, 1, 7]
    assert len(read_ratings(given.assign(rating=given["timestamp"]))) == 1


def test_a_frame_from_a_file_can_be_edited(saved, clean_text):
    frame = read_ratings(saved(clean_text))
    frame.iloc[0] = 9
    assert frame.iloc[0].tolist() == [9] * 4


@pytest.mark.parametrize("spell", [int, str, lambda id_: id_ * 10**9])
def test_ids_are_numbered_by_first_appearance_after_drops(ratings, spell):
    messy = pd.concat([ratings[::-1], ratings[:500]])
    data = load(messy.assign(user=messy["user"].map(spell)))
    plain = IndexedRatings.of(data.frame, data.scale)
    assert len(data) == len(ratings)
    assert_index_equal(data.users, plain.users)
    assert_index_equal(data.items, plain.items)
    assert np.array_equal(data.user_codes, plain.user_codes)
    assert load(data) is data


@pytest.mark.parametrize(
    ("ids", "expected"),
    [
        (pd.Series(["1", "2"]), pd.Series(["1", "2"])),
        (pd.Series(["a", " a"], dtype=object), pd.Series(["a", " a"], dtype=object)),
        (pd.Series([1, 2], dtype="int32"), pd.Series([1, 2], dtype="int32")),
        (pd.Series([1, 2], dtype="Int64"), pd.Series([1, 2])),
        (pd.Series([1.0, 2.0]), pd.Series([1, 2])),
        (pd.Series(["b", "a"], dtype="category"), pd.Series(["b", "a"])),
        (pd.Series([1, "a"]), pd.Series(["1", "a"])),
    ],
)
def test_id_types_of_a_frame(ids, expected):
    frame = read_ratings(pd.DataFrame({"user": ids, "item": 1, "rating": [1, 5]}))
    assert frame["user"].equals(expected)


@pytest.mark.parametrize(("id_", "message"), [(2.0**60, "lost digits")])
def test_bad_ids_of_a_frame(id_, message):
    frame = pd.DataFrame({"user": [1, id_], "item": 1, "rating": 4}, index=["a", "b"])
    with pytest.raises(InputError, match=f"row b, column 'user'.*{message}"):
        load(frame)


def test_datetimes_become_seconds(clean):
    moments = pd.to_datetime(clean["timestamp"], unit="s", utc=True).dt.tz_convert("Asia/Tokyo")
    assert_frame_equal(read_ratings(clean.assign(timestamp=moments)), clean)


@pytest.mark.parametrize("form", [sparse.csr_matrix, sparse.csr_array, sparse.lil_array])
def test_sparse_matrix(form, tmp_path):
    matrix = form(np.array([[0, 4, 0], [0, 0, 0], [2, 0, 5]]))
    sparse.save_npz(tmp_path / "m.npz", matrix.tocsr())
    for source in (matrix, tmp_path / "m.npz"):
        assert read_ratings(source).to_numpy().tolist() == [[0, 1, 4], [2, 0, 2], [2, 2, 5]]


def test_surprise_data_keeps_its_scale_and_the_order_that_breaks_ties(ratings):
    rows = ratings[["user", "item", "rating"]]
    dataset = Dataset.load_from_df(rows, Reader(rating_scale=(0, 10)))
    assert_frame_equal(read_ratings(dataset), rows)
    data = load(dataset.build_full_trainset())
    assert data.scale == load(dataset).scale == Scale(0, 10, 1)
    for key in ("user", "item"):
        ours, theirs = (f.sort_values(key, kind="stable").to_numpy() for f in (data.frame, rows))
        assert np.array_equal(ours, theirs)


def test_surprise_default_scale_that_does_not_fit(clean):
    dataset = Dataset.load_from_df(clean.iloc[:, :3] * 2, Reader())
    with pytest.raises(InputError, match="rating_scale of its Reader"):
        load(dataset)


def test_movielens_comes_through_surprise(monkeypatch, saved, clean_text, clean, capsys):
    path = saved(clean_text)

    def download(name, prompt):
        print("Trying to download")
        assert (name, prompt) == ("ml-100k", False)
        reader = Reader(line_format="user item rating timestamp", sep=",", skip_lines=1)
        return Dataset.load_from_file(str(path), reader)

    monkeypatch.setattr(Dataset, "load_builtin", download)
    assert_frame_equal(read_ratings("ml-100k"), clean)
    assert capsys.readouterr().out == ""
    path.unlink()
    with pytest.raises(InputError, match="could not download"):
        read_ratings("ml-100k")


@pytest.mark.parametrize("source", [None, 5, np.ones((3, 3))])
def test_other_objects_are_refused(source):
    with pytest.raises(InputError, match="Cannot read ratings from"):
        load(source)


def test_workers_get_no_copy_of_the_source(clean):
    data = load(clean.assign(text=[letter * 100_000 for letter in "abcde"]), keep=[])
    pickled = pickle.dumps(data)
    assert len(pickled) < 100_000
    assert_frame_equal(pickle.loads(pickled).frame, clean)


def test_profiles_keep_roles_and_have_no_scale(saved):
    path = saved("User;Item;Rating;Role\nf;1;1;x\nf;1;99;Target\nf;2;2,5;filler\nf;3;3;filler\n")
    assert read_profiles(path).to_numpy().tolist()[:2] == [
        ["f", 1, 99, "target"],
        ["f", 2, 2.5, "filler"],
    ]


def test_profiles_read_back_whole_whatever_their_ratings(tmp_path):
    profiles = pd.DataFrame({"user": 9, "item": range(30), "rating": [4.0, 5.0] * 14 + [4, 99]})
    profiles = profiles.assign(timestamp=10**9, role="filler", verified=False, ip="a1")
    write_profiles(profiles, tmp_path / "p.csv")
    assert_frame_equal(read_profiles(tmp_path / "p.csv"), profiles, check_like=True)


def test_a_read_frame_reads_again_whatever_its_kept_columns_are_called(saved):
    path = saved("buyer,sku,stars,date,customer,score\n1,2,4,2024-01-01,x,9\n")
    frame = read_ratings(path, columns="user=buyer,timestamp=none", keep="date,customer,score")
    assert_frame_equal(read_ratings(frame), frame)


@pytest.mark.parametrize("spell", [str, "user {}".format])
def test_large_files_give_what_small_ones_do(ratings, saved, monkeypatch, spell):
    messy = pd.concat([ratings, ratings[::9].assign(rating=1.5), ratings[:3].assign(user="")])
    path = saved(messy.assign(user=messy["user"].map(lambda u: u and spell(u))).to_csv(index=False))
    small = load(path)
    monkeypatch.setattr("shilltest.ratings.reading.table.MANY_ROWS", 0)
    assert_frame_equal(load(path).frame, small.frame)
    assert len(small) == len(ratings)


def test_numbering_more_ids_than_the_first_table_holds():
    numbers = np.random.default_rng(0).integers(400_000, size=600_000) * 10**6
    codes, distinct = number_cells(np.stack([numbers % 7, numbers], axis=1).view("S16").ravel())
    assert np.array_equal(codes, pd.factorize(numbers)[0])
    assert np.array_equal(distinct.view(np.int64)[1::2], pd.unique(numbers))
