"""Wide tables, lists and blocks, and files that do not say what their columns are."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from shilltest import InputError, read_ratings
from shilltest.ratings import load

INPUTS = Path(__file__).parents[1] / "inputs"
LONG = pd.DataFrame(
    [[7, "a", 4], [7, "c", 1], [8, "b", 5], [9, "a", 2], [9, "b", 3]],
    columns=["user", "item", "rating"],
)
WIDE = LONG.pivot(index="user", columns="item", values="rating")
LISTS = {7: [11, 12, 13], 8: [12], 9: [14, 11]}


def rows(source, **options):
    return read_ratings(source, **options).iloc[:, :3].to_numpy(dtype=object).tolist()


@pytest.mark.parametrize(
    ("name", "layout", "n_ratings", "first"),
    [
        ("wide-clicks.csv", "wide", 15, [0, "band e", 1]),
        ("wide-99.csv", "wide", 111, [0, 0, 7.25]),
        ("item-lists.txt", "lists", 17, [0, 11, 1]),
        ("item-blocks.txt", "blocks", 12, [9635, 1, 1]),
    ],
)
def test_a_refusal_names_the_layout_that_reads_the_file(name, layout, n_ratings, first):
    with pytest.raises(InputError, match=f"--layout {layout}"):
        load(INPUTS / name)
    read = rows(INPUTS / name, layout=layout)
    assert (len(read), read[0]) == (n_ratings, first)


def test_a_count_and_a_code_for_unrated_are_no_ratings():
    cells = np.loadtxt(INPUTS / "wide-99.csv", delimiter=",")[:, 1:]
    expected = [[user, item, cells[user, item]] for user, item in np.argwhere(cells != 99)]
    assert rows(INPUTS / "wide-99.csv", layout="wide") == expected


@pytest.mark.parametrize(
    "text",
    [
        WIDE.to_csv(),
        WIDE.to_csv(sep=";", decimal=",", na_rep="NA"),
        WIDE.fillna(0).to_csv(sep="\t"),
        WIDE.fillna(0).to_csv().replace("\n", ",\n"),
        WIDE.rename_axis(index=None).to_csv(),
        WIDE.reset_index().to_csv(),
        WIDE.reset_index()[["a", "b", "c", "user"]].to_csv(index=False),
        "Ratings of March\n\n" + WIDE.fillna(99).to_csv(),
        WIDE.to_csv(sep=" ", na_rep="NA", index_label=False),
        WIDE.reset_index().to_json(orient="records"),
    ],
)
def test_wide_tables_as_people_save_them(saved, text):
    assert rows(saved(text), layout="wide") == rows(LONG)


def test_wide_frames_and_other_formats(tmp_path):
    WIDE.to_excel(tmp_path / "w.xlsx", startrow=2, startcol=1)
    WIDE.to_parquet(tmp_path / "w.parquet")
    for source in (WIDE, WIDE.reset_index(), WIDE.rename_axis(index=None), *tmp_path.iterdir()):
        assert rows(source, layout="wide") == rows(LONG)
    with pytest.raises(InputError, match="--layout wide"):
        load(WIDE)


def test_a_bare_matrix_is_numbered(saved):
    expected = [[0, 0, 4], [0, 2, 1], [1, 1, 5], [2, 0, 4], [2, 1, 3]]
    bare = pd.DataFrame([[4, 0, 1], [0, 5, 0], [4, 3, 0]])
    for source in (bare, saved(bare.to_csv(index=False, header=False))):
        assert rows(source, layout="wide") == expected


def test_zero_is_a_rating_among_blanks_or_on_a_given_scale(saved):
    assert len(rows(WIDE - 1, layout="wide")) == 5
    assert len(rows(WIDE.fillna(0), layout="wide", scale=(0, 5))) == 9


def test_a_wide_table_may_have_more_items_than_a_long_one_has_columns(saved):
    wide = pd.DataFrame(np.eye(3, 3000), columns=[f"i{n}" for n in range(3000)])
    assert rows(saved(wide.to_csv()), layout="wide") == [[n, f"i{n}", 1] for n in range(3)]


@pytest.mark.parametrize(
    "text",
    [
        "7 11 12 13\n8 12\n9 14 11\n10\n",
        "7,11,12,13\n8,12,,\n9,14,11,\n",
        "7\t11,12,13\n8\t12\n9\t14,11\n",
        "7: 11 12 13\n8: 12\n9: 14 11\n",
        "7: 11, 12, 13\n8: 12\n9: 14, 11\n",
        "user,items\n7,11 12 13\n8,12\n9,14 11\n",
        'user_id,items\n7,"[11, 12, 13]"\n8,[12]\n9,"[14, 11]"\n',
        json.dumps(LISTS),
        json.dumps([{"user": user, "items": items} for user, items in LISTS.items()]),
    ],
)
def test_lists_as_people_save_them(saved, text):
    expected = [[user, item, 1] for user, items in LISTS.items() for item in items]
    assert rows(saved(text), layout="lists") == expected


def test_lists_in_one_column_are_never_taken_for_ids(saved):
    frame = pd.DataFrame({"user": [7, 8], "items": [[11, 12, 13], [12, 14, 15]]})
    for source in (frame, saved(frame.to_csv(index=False))):
        with pytest.raises(InputError, match="--layout lists"):
            load(source)
        assert len(rows(source, layout="lists")) == 6


def test_items_with_spaces_in_a_list(saved):
    text = "ann,Toy Story 2,Up\nbob,Apollo 13\n"
    assert [row[1] for row in rows(saved(text), layout="lists")] == [
        "Toy Story 2",
        "Up",
        "Apollo 13",
    ]


@pytest.mark.parametrize(
    ("name", "first"),
    [("helpful-votes.jsonl", ["AX27", "BZ43", 4]), ("feedback-header.tsv", [27, 43, 4])],
)
def test_a_clear_name_beats_a_vague_one(name, first):
    read = rows(INPUTS / name)
    assert (len(read), read[0]) == (12, first)


@pytest.mark.parametrize(
    "header",
    [
        "uid,sid,rating,x",
        "review_profilename,beer_beerid,review_overall,review_aroma",
        "review/userId,product/productId,review/score,review/summary",
        "user,item,rating,score",
        "user,item,score,vote",
    ],
)
def test_more_names(saved, header):
    assert rows(saved(f"{header}\n1,2,4,9\n")) == [[1, 2, 4]]


@pytest.mark.parametrize(
    "text",
    [
        (INPUTS / "item-first-sorted.csv").read_text(),
        "0132793040,A2CX7LUOHB2NDG,5.0,1341100800\n0321732944,A2CX7LUOHB2NDG,1.0,1365811200\n",
        "tt0111161,17,5,1341100800\ntt0068646,17,4,1341100800\n",
        "17,ann@example.org,5,1341100800\n18,ann@example.org,4,1341100800\n",
    ],
    ids=["amazon", "books", "imdb", "addresses"],
)
def test_ids_that_speak_against_the_assumed_order(saved, text):
    with pytest.raises(InputError, match="--columns item,user,rating,timestamp"):
        load(saved(text))
    assert load(saved(text), columns="item,user,rating,timestamp").n_items > 1
    assert load(saved(text), columns="user,item,rating,timestamp").n_users > 1
