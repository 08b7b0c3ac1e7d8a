from pathlib import Path

import pandas as pd
import pytest
from pandas.testing import assert_series_equal

from shilltest import InputError
from shilltest.ratings.labels import read_labels, write_labels


@pytest.mark.parametrize(
    "text",
    [
        "user,label\n7,1\n8,0\n",
        "7 1\n8 0\n",
        "7\tfake\n8\tGenuine\n9\tunknown\n",
        "Known accounts\n\nIs Fake;User ID;Why\nTRUE;7;burst\nFALSE;8;\n;9;\n",
        "user,is_genuine\n7,no\n8,yes\n",
        "id,spam\n7,1.0\n8,0.0\n7,1.0\n",
        "id,label\n7,spam\n8,ham\n",
        "id,spam\n7,yes\n8,no\n",
        ",user,0\n0,7,1\n1,8,0\n",
        "user,genuine\n7,-1\n8,1\n",
        "user,is_fake\n7,+1\n8,-1\n",
        "who,bad\n7,1\n8,0\n",
        '[{"user": 7, "fake": true}, {"user": 8, "fake": false}]',
        '{"7": 1, "8": 0}',
    ],
)
def test_labels_as_people_write_them(saved, text):
    assert read_labels(saved(text)).to_dict() == {7: 1, 8: 0}


def test_a_first_row_of_words_is_no_header(saved):
    assert read_labels(saved("ann,fake\nbob,genuine\n")).to_dict() == {"ann": 1, "bob": 0}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("user,label\n7,1\n8,-1\n", "does not say which is fake"),
        ("user,fake\n7,1\n8,-1\n9,0\n", "line 3.*'-1' is not a label"),
        ("user,label\n7,1\n7,0\n", "line 3.*both fake and genuine"),
        ("7\n8\n", "needs two columns"),
        ("user,item,rating\n7,1,1\n", "needs two columns"),
        ("user,label\n", "no labels"),
    ],
)
def test_bad_labels(saved, text, message):
    with pytest.raises(InputError, match=message):
        read_labels(saved(text))


@pytest.mark.parametrize("suffix", [".csv", ".json", ".parquet", ".xlsx"])
def test_labels_read_back_equal(tmp_path, suffix):
    labels = pd.Series([1, 0, 1], pd.Index(["007", "NA", "=1+1"], name="user"), name="label")
    write_labels(labels, tmp_path / f"labels{suffix}")
    assert_series_equal(read_labels(tmp_path / f"labels{suffix}"), labels)


def test_plus_and_minus_one_are_read_only_with_their_meaning_stated(saved):
    path = Path(__file__).parents[1] / "inputs" / "labels-plus-minus.csv"
    with pytest.raises(InputError, match="user,genuine if 1 is genuine"):
        read_labels(path)
    stated = saved("user,genuine\n" + path.read_text())
    assert read_labels(stated).to_dict() == {1: 0, 2: 0, 3: 1, 4: 1}
