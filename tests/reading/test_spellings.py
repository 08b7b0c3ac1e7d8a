"""One table, saved in many ways."""

import bz2
import gzip
import io
import json
import lzma
import re
import zipfile

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from surprise import BaselineOnly

import shilltest
from shilltest import InputError, read_ratings
from shilltest.ratings import load


def body(text):
    return text.split("\n", 1)[1]


def quote_all(text):
    return re.sub(r"[^,\n]+", r'"\g<0>"', text)


def numbered(text, corner):
    header, *rows = text.splitlines()
    return "\n".join([corner + header, *(f"{n},{row}" for n, row in enumerate(rows, 1))])


def zipped(**members):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in members.items():
            archive.writestr(f"set/{name}.csv", text)
    return content.getvalue()


SEPARATORS = [",", "\t", ";", "|", " ", "::", "   ", ", ", " | ", " \t"]
SPELLINGS = {
    "windows line ends": lambda t: t.replace("\n", "\r\n"),
    "old mac line ends": lambda t: t.replace("\n", "\r"),
    "doubled line ends": lambda t: t.replace("\n", "\r\r\n"),
    "no last line end": str.rstrip,
    "upper case": str.upper,
    "quoted": quote_all,
    "quoted and padded": lambda t: quote_all(t).replace(",", ", "),
    "quoted and padded after colons": lambda t: quote_all(t).replace(",", ":: "),
    "aligned with spaces": lambda t: t.replace(",", "   ").replace("00\n", "00 \n  "),
    "decimal commas": lambda t: t.replace(",", ";").replace(".", ","),
    "decimal commas and spaces": lambda t: body(t).replace(",", " ").replace(".", ","),
    "quoted decimal commas": lambda t: quote_all(t).replace(".", ","),
    "title that names roles": lambda t: "User and item rating export\n\n" + t,
    "sheet title": lambda t: "Ratings,,,\nExported,2024,,\n,,,\n" + t,
    "separator hint": lambda t: "sep=;\n" + t.replace(",", ";"),
    "title without header": lambda t: "Ratings of March 2024\n" + body(t).replace(",", " "),
    "count line": lambda t: "5\n" + body(t),
    "sizes above header": lambda t: "3,3,5\n" + t,
    "sizes without header": lambda t: "%%MatrixMarket\n3 3 5\n" + body(t).replace(",", " "),
    "header as comment": lambda t: "# " + t.replace(",", " "),
    "comment between rows": lambda t: t.replace("2,10", "# then, after lunch, 1, 2, 3\n2,10"),
    "totals": lambda t: t + "Total,,16,\n",
    "facts above the header": lambda t: "Exported,2024-01-01,12,\nRows,5,of,5\n" + t,
    "footer": lambda t: t + "(5 rows)\n",
    "header repeated": lambda t: t.replace("2,10", "user,item,rating,timestamp\n2,10"),
    "trailing separators": lambda t: t.replace("\n", ",\n"),
    "trailing separators in rows": lambda t: t.replace("0\n", "0,\n"),
    "left margin": lambda t: re.sub(r"(?m)^(?=.)", ",", body(t)),
    "pandas index": lambda t: numbered(t, ","),
    "pandas numbers as header": lambda t: "0,1,2,3\n" + body(t),
    "ids as floats": lambda t: re.sub(r"(?m)^(\d),", r"\1.0,", t),
    "ratings with a unit": lambda t: re.sub(r"(\.\d)", r"\1 out of 5 stars", t),
    "milliseconds": lambda t: t.replace("00\n", "00000\n"),
    "nanoseconds": lambda t: t.replace("00\n", "00000000000\n"),
    "utf-8 with mark": lambda t: t.encode("utf-8-sig"),
    "utf-16": lambda t: t.encode("utf-16"),
    "utf-16 big-endian": lambda t: ("\ufeff" + t).encode("utf-16-be"),
    "gzip": lambda t: gzip.compress(t.encode()),
    "bzip2": lambda t: bz2.compress(t.encode()),
    "xz": lambda t: lzma.compress(t.encode()),
    "zip": lambda t: zipped(export=t, README="hello"),
    "zip of a data set": lambda t: zipped(movies="id,title", ratings=t),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_spelling_reads_as_the_clean_file(saved, clean_text, clean, spelling):
    assert_frame_equal(read_ratings(saved(SPELLINGS[spelling](clean_text))), clean)


@pytest.mark.parametrize("separator", SEPARATORS)
@pytest.mark.parametrize("part", [str, body])
def test_any_separator_with_or_without_header(saved, clean_text, clean, separator, part):
    assert_frame_equal(read_ratings(saved(part(clean_text).replace(",", separator))), clean)


@pytest.mark.parametrize("orient", ["records", "columns", "split", "table", "values"])
def test_json_as_pandas_writes_it(saved, clean, orient):
    assert_frame_equal(read_ratings(saved(clean.to_json(orient=orient), "r.json")), clean)


def test_json_inside_a_response(saved, clean):
    response = {"page": 1, "ratings": clean.to_dict("records")}
    assert_frame_equal(read_ratings(saved(json.dumps(response, indent=2))), clean)


def test_parquet_with_ids_in_the_index(tmp_path, clean):
    clean.set_index(["user", "item"]).to_parquet(tmp_path / "r.parquet")
    assert_frame_equal(read_ratings(tmp_path / "r.parquet"), clean)


def test_workbook_with_a_cover_sheet_margins_and_dates(tmp_path, clean):
    dated = clean.assign(timestamp=pd.to_datetime(clean["timestamp"], unit="s"))
    with pd.ExcelWriter(tmp_path / "r.xlsx") as book:
        pd.DataFrame({"About": ["An export"]}).to_excel(book, sheet_name="cover")
        dated.to_excel(book, sheet_name="data", index=False, startrow=3, startcol=2)
    assert_frame_equal(read_ratings(tmp_path / "r.xlsx"), clean)


def test_workbook_with_two_tables_is_refused(tmp_path, clean):
    with pd.ExcelWriter(tmp_path / "r.xlsx") as book:
        for sheet in ("train", "test"):
            clean.to_excel(book, sheet_name=sheet)
    with pytest.raises(InputError, match="'train', 'test'"):
        read_ratings(tmp_path / "r.xlsx")


def test_standard_input(monkeypatch, clean_text, clean):
    piped = io.TextIOWrapper(io.BytesIO(gzip.compress(clean_text.encode())))
    monkeypatch.setattr("sys.stdin", piped)
    assert_frame_equal(read_ratings("-"), clean)


def test_given_encoding(saved):
    path = saved("user,item,rating\nŁukasz,1,4\nŻaneta,1,2\n".encode("cp1250"))
    assert read_ratings(path, encoding="cp1250")["user"].tolist() == ["Łukasz", "Żaneta"]
    for wrong in ("utf-8", "no-such"):
        with pytest.raises(InputError, match=f"as {wrong}"):
            read_ratings(path, encoding=wrong)


def test_spellings_give_the_same_audit_and_stress(saved, ratings):
    text = ratings.to_csv(index=False)
    renamed = ratings.assign(user="u" + ratings["user"].astype(str)).to_json(orient="records")
    paths = [
        saved(text),
        saved(
            ("Export\n" + text.upper()).replace(",", ";").replace(".", ",").encode("utf-16"), "b"
        ),
        saved(gzip.compress(renamed.encode()), "c"),
    ]
    settings = {
        "attacks": ["average"],
        "sizes": [0.1],
        "repeats": 1,
        "n_jobs": 1,
        "progress": False,
    }
    scores = [shilltest.audit(path).users["score"].tolist() for path in paths]
    trials = [shilltest.stress(BaselineOnly(), path, **settings).trials for path in paths]
    for other in (1, 2):
        assert scores[other] == scores[0]
        for metric in ("hit_ratio", "prediction_shift", "rank"):
            assert trials[other][metric].tolist() == trials[0][metric].tolist()


def test_a_stray_quote_swallows_no_rows(saved):
    text = 'user,item,rating,text\n1,1,4,"great\n1,2,3,fine\n2,1,5,"so so\n2,2,1,bad\n'
    assert len(read_ratings(saved(text.replace(",", "\t")))) == 4
    with pytest.raises(InputError, match="line 2: a quote"):
        read_ratings(saved(text))


def test_quotes_escaped_with_a_backslash(saved):
    text = 'user;item;rating\n"1";"12\\"";"4"\n"2";"x";"5"\n'
    assert read_ratings(saved(text))["item"].tolist() == ['12"', "x"]


def test_a_first_row_of_text_ids_is_no_title(saved):
    assert len(read_ratings(saved("guest,gift,4\n2,3,5\n3,4,2\n4,4,1\n"))) == 4


def test_short_rows_keep_their_place(saved, clean_text):
    frame = read_ratings(saved(clean_text.replace(",1710417600", "")))
    assert frame["item"].tolist() == [10, 11, 10, 12, 11]
    assert frame["timestamp"].isna().tolist() == [False, True, False, False, False]


def test_odd_rows_far_down_a_file(saved):
    rows = [f"{n},{n % 7},{n % 5 + 1}" for n in range(300)]
    rows[200], rows[250] = "5,5", "007,1,3"
    data = load(saved("user,item,rating\r\n" + "\r\n".join(rows)))
    assert data.frame["user"].tolist() == [row.split(",")[0] for row in np.delete(rows, 200)]
    assert data.notes == ("Dropped 1 row with a blank rating (line 202).",)


@pytest.mark.parametrize("length", [7, 8, 9, 40, 300])
def test_ids_that_grow_longer_are_not_cut(saved, length):
    rows = [[f"u{n}", 1, 4] for n in range(300)] + [
        ["x" * (length - 1) + end, 1, 5] for end in "aé"
    ]
    text = "".join(f"{user},{item},{rating}\n" for user, item, rating in rows)
    assert read_ratings(saved(text)).to_numpy().tolist() == rows


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no ratings"),
        ("Access denied\n", "no ratings"),
        ('{"error": "gone"}', "no column for the user"),
        (
            'Title\n\nuser,item,rating,text\n1,1,4,"a\nb"\n\n1,2,x,c\n',
            "line 7, column 'rating': 'x'",
        ),
        ("user,item,rating\n1,1,4\n1,2,3\n1,3,4,5\n", "line 4: '1,3,4,5' has 4 cells"),
        ("user,item,rating\n1,1,4,5\n1,2,3,0\n", "line 2.*decimal comma"),
        ("user,item,rating\n1,1,4\n2,,3\n", "line 3, column 'item': '' is no item id"),
        ("user,item,rating\n1,1,4/5\n1,2,8/10\n", "'4/5' is not a number"),
        ('user,item,rating\n1,1,"4,500"\n1,2,"2,250"\n', "'4,500' is ambiguous"),
        ("user id item id rating\n1 1 4\n1 2 3\n", "more words in its header"),
        ('{"user": 1, "item": 1}\n{"user": 2,\n', "line 3: not valid JSON"),
        ('[{"user": {"id": 1}, "item": 1, "rating": 4}]', "record 1.*is no user id"),
        ("[1, 2, 3]", "as JSON"),
        (b"\x89PNG\r\n\x1a\n\0\0\0", "not text"),
        (b"PAR1\0\0\0", "as Parquet"),
        (b"PK\x03\x04 cut off", "Cannot unpack"),
        (gzip.compress(b"user,item,rating\n1,1,4\n", mtime=0)[:-9], "Cannot unpack"),
        (zipped(train="a", test="b"), "train.csv.*test.csv"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "bytes",
)
def test_bad_file_is_refused_with_its_name_and_the_cause(saved, content, message):
    with pytest.raises(InputError, match=message) as refusal:
        read_ratings(saved(content))
    assert "ratings.csv" in str(refusal.value)


def test_missing_file_and_folder(tmp_path):
    with pytest.raises(InputError, match=r"Cannot read .*absent"):
        read_ratings(tmp_path / "absent.csv")
    with pytest.raises(InputError, match="folder"):
        read_ratings(tmp_path)
