"""Other columns travel with the ratings, and give no fake away."""

import hashlib
import ipaddress
import json
import uuid

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from typer.testing import CliRunner

from shilltest import InputError, attacks, inject, read_ratings, write_ratings
from shilltest.cli.app import app
from shilltest.ratings import load


@pytest.fixture(scope="module")
def shop(ratings):
    rng = np.random.default_rng(0)
    users, n_users = pd.factorize(ratings["user"])[0], ratings["user"].nunique()
    homes = np.where(rng.random(n_users) < 0.1, np.arange(n_users) // 2, np.arange(n_users))
    addresses = np.array(
        [str(ipaddress.ip_address(int(n))) for n in rng.integers(2**32, size=n_users)]
    )
    return ratings.assign(
        country=pd.Categorical(rng.choice(["DE", "FR", "US"], n_users, p=[0.6, 0.3, 0.1])[users]),
        verified=rng.random(len(users)) < 0.7,
        ip_hash=[hashlib.md5(str(home).encode()).hexdigest()[:16] for home in homes[users]],
        ip=addresses[users],
        device=np.array([uuid.UUID(bytes=rng.bytes(16)) for _ in range(n_users)])[users],
        order=rng.permutation(len(users)) + 10_000,
        receipt=[f"R-{n:07d}" for n in rng.choice(10**7, len(users), replace=False)],
        joined=pd.to_datetime(rng.integers(10**9, 15 * 10**8, n_users)[users], unit="s", utc=True),
        seconds=rng.gamma(2, 500, len(users)).round(2),
        shelf="shelf " + (ratings["item"] % 7).astype(str),
        liked=ratings["rating"] >= 4,
        year=pd.to_datetime(ratings["timestamp"], unit="s").dt.year,
        tags=[["new"] if n % 2 else [] for n in range(len(users))],
    )


@pytest.fixture(scope="module")
def profiles(ratings):
    return attacks.Average().generate(ratings, [ratings["item"].iloc[0]], 60)


@pytest.fixture(scope="module")
def fakes(shop, profiles):
    poisoned = inject(shop, profiles)
    assert_frame_equal(poisoned[: len(shop)], shop)
    return poisoned[len(shop) :]


def test_a_frames_columns_follow_its_rows(shop):
    data = load(pd.concat([shop[:50].assign(timestamp=1, order=0), shop]))
    assert_frame_equal(data.frame, shop)
    assert data.take([5, 2]).frame["order"].tolist() == shop["order"][[5, 2]].tolist()
    assert list(read_ratings(shop, keep=["ip"]))[4:] == ["ip"]


def test_what_is_constant_in_an_account_is_so_in_a_fake(fakes):
    assert (fakes.groupby("user")[["country", "ip_hash", "ip", "joined"]].nunique() == 1).all(
        axis=None
    )
    assert (fakes.groupby("user")["country"].first() == "DE").mean() == pytest.approx(0.6, abs=0.2)


def test_a_flag_of_a_row_is_as_common_as_in_genuine_rows(fakes):
    assert fakes["verified"].mean() == pytest.approx(0.7, abs=0.05)
    assert (fakes.groupby("user")["verified"].nunique() == 2).mean() > 0.9


@pytest.mark.parametrize("name", ["ip_hash", "ip", "joined", "device", "order", "receipt"])
def test_identifiers_are_new_and_shared_by_no_one(shop, fakes, name):
    assert not fakes[name].isin(shop[name]).any()
    assert fakes[name].nunique() == (len(fakes) if name in ("order", "receipt") else 60)


def test_new_identifiers_look_like_the_others(shop, fakes):
    assert fakes["ip_hash"].str.fullmatch("[0-9a-f]{16}").all()
    assert fakes["receipt"].str.fullmatch("R-[0-9]{7}").all()
    assert all(ipaddress.ip_address(address).version == 4 for address in fakes["ip"])
    assert fakes["joined"].between(shop["joined"].min(), shop["joined"].max()).all()
    assert (fakes["joined"].dt.microsecond == 0).all()
    assert fakes["seconds"].equals(fakes["seconds"].round(2))
    assert fakes["seconds"].median() == pytest.approx(shop["seconds"].median(), rel=0.15)


def test_what_goes_with_the_item_the_rating_or_the_time_still_does(fakes):
    assert fakes["shelf"].tolist() == [f"shelf {item % 7}" for item in fakes["item"]]
    assert fakes["liked"].tolist() == (fakes["rating"] >= 4).tolist()
    years = pd.to_datetime(fakes["timestamp"], unit="s").dt.year
    assert (fakes["year"] == years).mean() > 0.99


def test_the_profiles_own_values_are_used(shop, profiles):
    poisoned = inject(shop, profiles.assign(verified=False, country="XX"))
    assert not poisoned["verified"][len(shop) :].any()
    assert (poisoned["country"][len(shop) :] == "XX").all()
    assert (poisoned["verified"].dtype, poisoned["country"].dtype) == (bool, "category")


def test_the_attacks_roles_never_reach_a_column_of_that_name(ratings, profiles):
    assert {*inject(ratings.assign(role="member"), profiles)["role"]} == {"member"}


@pytest.mark.parametrize("suffix", [".csv", ".jsonl", ".parquet", ".xlsx"])
def test_kept_columns_are_written_and_read_back(shop, tmp_path, suffix):
    names = ["ip_hash", "order"]
    frame = shop[:200][["user", "item", "rating", *names]]
    write_ratings(frame, tmp_path / f"r{suffix}")
    assert list(read_ratings(tmp_path / f"r{suffix}")) == ["user", "item", "rating"]
    again = read_ratings(tmp_path / f"r{suffix}", keep=names)
    assert again.to_numpy().tolist() == frame.to_numpy().tolist()


def test_a_files_kept_columns_get_their_types(saved):
    text = "user,item,rating,ok,n,price,zip\n1,1,4,TRUE,3,1.5,01234\n2,1,5,false,,2,99\n"
    frame = read_ratings(saved(text), keep="OK, n,price,zip")
    assert frame.iloc[0, 3:].tolist() == [True, 3, 1.5, "01234"]
    assert frame["n"].isna().tolist() == [False, True]
    with pytest.raises(InputError, match=r"no single column 'ip'.*'price'.*--keep"):
        read_ratings(saved(text), keep="ip")


def test_the_command_keeps_columns_and_sets_the_fakes_values(shop, tmp_path):
    source, out = tmp_path / "shop.csv", tmp_path / "out.csv"
    shop.to_csv(source, index=False)
    options = ["--keep", "verified,ip", "--set", "verified=false", "--out", str(out), "--json"]
    answer = CliRunner().invoke(app, ["inject", str(source), *options], catch_exceptions=False)
    assert len(json.loads(answer.stdout)["settings"]["targets"]) == 1
    written = pd.read_csv(out)
    assert written["verified"].tolist() == [
        *shop["verified"],
        *[False] * (len(written) - len(shop)),
    ]
    assert not written["ip"][len(shop) :].isin(shop["ip"]).any()
