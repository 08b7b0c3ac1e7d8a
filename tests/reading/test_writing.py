import io
import subprocess
import sys

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

from shilltest import InputError, read_ratings, write_ratings
from shilltest.files import atomic_path, check_output
from shilltest.ratings import IndexedRatings, load
from shilltest.ratings.writing import write_without_users

SUFFIXES = [".csv", ".tsv", ".json", ".jsonl", ".parquet", ".xlsx", ".csv.gz", ".zip"]
ODD_IDS = ["NA", "007", "=1+1", "a,b", 'a"b', "a\nb", "a;b;c", "a::b", "x y z", "user", "#1", "-"]


@st.composite
def frames(draw):
    # In a file, text that spells a number is that number, so each text id gets a letter.
    texts = st.text(st.characters(exclude_categories=["C"]), max_size=5).map(
        lambda t: f"{t}é".strip()
    )
    kinds = st.sampled_from(
        [st.integers(0, 9), st.integers(-(2**63), 2**63 - 1), st.sampled_from(ODD_IDS) | texts]
    )
    pairs = draw(
        st.lists(st.tuples(draw(kinds), draw(kinds)), min_size=1, max_size=12, unique=True)
    )
    frame = pd.DataFrame(pairs, columns=["user", "item"])
    ratings = [st.integers(2, 10).map(lambda n: n / 2), st.floats(-4, 3), st.integers(200, 10**6)]
    times = [st.integers(10**8, 2 * 10**9), st.floats(1e8, 2e9).filter(lambda t: t % 1)]
    for name, choices in (("rating", ratings), ("timestamp", times))[: draw(st.integers(1, 2))]:
        values = draw(st.sampled_from(choices))
        frame[name] = [draw(values) for _ in pairs]
    return frame.astype({"rating": float})


@pytest.mark.parametrize("suffix", SUFFIXES)
@settings(max_examples=15)
@given(frame=frames())
def test_any_valid_frame_reads_back_equal(tmp_path_factory, suffix, frame):
    path = tmp_path_factory.getbasetemp() / f"round-trip{suffix}"
    write_ratings(frame, path)
    assert_frame_equal(read_ratings(path), frame, check_exact=True)


def test_small_counts_read_back_as_counts(tmp_path):
    clicks = load(pd.DataFrame({"user": [1, 1, 2], "item": 1}))
    write_ratings(clicks, tmp_path / "clicks.csv")
    again = load(tmp_path / "clicks.csv")
    assert again.scale == clicks.scale
    assert_frame_equal(again.frame, clicks.frame)


@pytest.mark.parametrize(
    ("name", "user", "message"),
    [
        ("r.html", "a", "end the name"),
        ("r.csv", " a", "outer spaces"),
        ("r.xlsx", "a\x07b", "control"),
        ("r.xlsx", "a\uffff", "a sheet cannot hold"),
        pytest.param("r.xlsx", "a" * 32_768, "32,767 characters", id="long"),
    ],
)
def test_what_cannot_be_written_leaves_no_file(tmp_path, name, user, message):
    with pytest.raises(InputError, match=message):
        write_ratings(pd.DataFrame({"user": [user], "item": 1, "rating": 4}), tmp_path / name)
    assert not list(tmp_path.iterdir())


def test_an_input_is_never_replaced(saved, clean_text, tmp_path, monkeypatch):
    path, link = saved(clean_text), tmp_path / "link.csv"
    link.symlink_to(path)
    with path.open() as redirected:
        monkeypatch.setattr("sys.stdin", open(redirected.fileno(), closefd=False))  # noqa: SIM115
        piped = load("-")
    derived = IndexedRatings.of(read_ratings(path), piped.scale)
    for source in (path, read_ratings(path).iloc[:2], piped, derived):
        with pytest.raises(InputError, match="replace the input"):
            write_ratings(source, link)
    with pytest.raises(InputError, match="replace the input"):
        write_without_users(load(path), [1], path)
    assert path.read_text() == clean_text


def test_a_failed_write_keeps_the_old_file(saved, tmp_path):
    path = saved("old")

    def fail_midway():
        with atomic_path(path) as temporary:
            temporary.write_text("half")
            raise OSError(28, "No space left on device")

    with pytest.raises(InputError, match="No space left"):
        fail_midway()
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_a_replaced_file_keeps_its_permissions(saved, clean):
    path = saved("old")
    path.chmod(0o600)
    write_ratings(clean, path)
    assert path.stat().st_mode & 0o777 == 0o600


def test_outputs_that_cannot_exist(tmp_path):
    with pytest.raises(InputError, match="is a folder"):
        check_output(tmp_path)
    with pytest.raises(InputError, match="no folder"):
        check_output(tmp_path / "absent" / "r.csv")


EXPORT = 'Date;Stars;SKU;Customer;Comment\n2024-03-01;4,5;007;1;"a;b"\n2024-03-02;1;008;2;x\n'


def test_clean_copy_keeps_every_other_cell(saved, tmp_path):
    data = load(saved(EXPORT + "2024-03-03;2;007;3;spam\n2024-03-04;;008;3;blank\n"))
    write_without_users(data, ["3"], tmp_path / "clean.csv")
    assert (tmp_path / "clean.csv").read_text() == EXPORT


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_clean_copy_of_standard_input_in_any_format(monkeypatch, tmp_path, suffix):
    monkeypatch.setattr("sys.stdin", io.StringIO(EXPORT))
    data = load("-")
    write_without_users(data, [2], tmp_path / f"first{suffix}")
    write_without_users(load(tmp_path / f"first{suffix}"), [], tmp_path / "second.csv")
    assert_frame_equal(read_ratings(tmp_path / "second.csv"), data.frame.iloc[:1])
    assert pd.read_csv(tmp_path / "second.csv")["Comment"].tolist() == ["a;b"]


def test_clean_copy_of_a_file_without_header(saved, tmp_path):
    data = load(saved("a::1::4\nb::2::3\n", "r.dat"), columns="item,user,rating")
    write_without_users(data, [1], tmp_path / "clean.dat")
    assert (tmp_path / "clean.dat").read_text() == "b::2::3\n"


def test_clean_copy_of_some_rows(clean, tmp_path):
    write_without_users(load(clean).take([0, 2, 4]), [2], tmp_path / "clean.csv")
    assert read_ratings(tmp_path / "clean.csv")["user"].tolist() == [1, 3]


def test_clean_copy_of_a_file_that_has_changed(saved, clean_text, tmp_path):
    data = load(saved(clean_text))
    saved(clean_text + "4,10,1,1\n")
    with pytest.raises(InputError, match="changed"):
        write_without_users(data, [1], tmp_path / "clean.csv")


def test_json_never_holds_a_bare_infinity(saved, tmp_path):
    data = load(saved('[{"user": 1, "item": 1, "rating": 4, "x": [1e999]}]'), keep="x")
    for write in (write_ratings, lambda data, path: write_without_users(data, [], path)):
        with pytest.raises(InputError, match="Write CSV"):
            write(data, tmp_path / "out.json")
    assert not (tmp_path / "out.json").exists()


def test_only_parquet_needs_pyarrow_and_says_what_to_install(saved, clean_text, tmp_path):
    script = (
        "import sys; sys.modules['pyarrow'] = None; import shilltest\n"
        "shilltest.write_ratings(sys.argv[1], 'copy.csv')\n"
        "shilltest.write_ratings('copy.csv', 'copy.parquet')"
    )
    command = [sys.executable, "-c", script, saved(clean_text)]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (tmp_path / "copy.csv").read_text() == clean_text
    assert "pip install 'pyarrow" in done.stderr.splitlines()[-1]


def test_clean_copy_of_an_event_log_keeps_each_event(saved, tmp_path):
    log = "user,item,event\n1,a,view\n,a,view\n1,a,buy\n"
    data = load(saved(log + "2,a,view\n2,b,skip\n3,a,skip\n"), weights="view=1,buy=5,skip=0")
    write_without_users(data, [2], tmp_path / "clean.csv")
    assert (tmp_path / "clean.csv").read_text() == log + "3,a,skip\n"
