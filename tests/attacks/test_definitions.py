"""What sets each attack apart."""

import numpy as np
import pandas as pd
import pytest

import shilltest
from shilltest import InputError, ShilltestWarning, attacks
from shilltest.attacks.obscure import correlate
from toys import frame


@pytest.fixture(scope="module")
def data():
    return shilltest.synthetic_ratings()


@pytest.fixture(scope="module")
def items(data):
    return data.groupby("item")["rating"].agg(["mean", "size"])


def role(profiles, name):
    return profiles[profiles["role"] == name]


def test_random_ignores_the_item_and_average_follows_it(data, items):
    def agreement(attack):
        filler = role(attack.generate(data, [3], 300), "filler")
        assert filler["rating"].mean() == pytest.approx(data["rating"].mean(), abs=0.3)
        return filler.groupby("item")["rating"].mean().corr(items["mean"])

    assert abs(agreement(attacks.Random())) < 0.15
    assert agreement(attacks.Average()) > 0.9


@pytest.mark.parametrize(("intent", "end"), [("push", 5), ("nuke", 1)])
def test_bandwagon_joins_the_crowd(data, items, intent, end):
    selected = role(attacks.Bandwagon().generate(data, [3], 20, intent=intent), "selected")
    chosen = items.loc[selected["item"].unique()]
    assert set(selected["rating"]) == {end}
    assert len(selected) == 20 * len(chosen)
    assert chosen["size"].min() > items["size"].median()
    assert ((chosen["mean"] - data["rating"].mean()) * (end - 3) > 0).all()


def test_segment_loves_what_is_like_the_target_and_hates_the_rest(data):
    profiles = attacks.Segment(n_selected=4).generate(data, [3], 5)
    raters = data.groupby("item")["user"].agg(set)
    cosine = raters.drop(3).map(lambda own: len(own & raters[3]) / len(own) ** 0.5)
    assert set(role(profiles, "selected")["item"]) == set(cosine.nlargest(4).index)
    assert set(role(profiles, "selected")["rating"]) == {5}
    assert set(role(profiles, "filler")["rating"]) == {1}
    own = attacks.Segment(selected=[7, "8"]).generate(data, [3], 5)
    assert set(role(own, "selected")["item"]) == {7, 8}


def test_obfuscated_blurs_the_attack_that_it_wraps(data):
    plain = role(attacks.Average().generate(data, [3], 100), "filler")
    blurred = role(attacks.Obfuscated().generate(data, [3], 100), "filler")
    assert plain["item"].equals(blurred["item"])
    assert 0.25 < (blurred["rating"] - plain["rating"]).groupby(plain["user"]).mean().std() < 0.6
    assert len(role(attacks.Obfuscated("bandwagon").generate(data, [3], 5), "selected"))


def test_popular_and_love_hate(data, items):
    popular = role(attacks.Popular().generate(data, [3], 30), "filler")
    assert items["size"][popular["item"]].min() >= items["size"].nlargest(100).min()
    hate = attacks.LoveHate().generate(data, [3], 5, intent="nuke")
    assert set(role(hate, "filler")["rating"]) == {5}


def test_copycat_is_mostly_one_genuine_profile(data):
    for _, profile in role(attacks.Copycat().generate(data, [3], 10), "filler").groupby("user"):
        copied = data.merge(profile, on=["item", "rating"]).groupby("user_x").size().max()
        assert copied >= round(0.8 * len(profile))


@pytest.mark.filterwarnings("ignore::shilltest.ShilltestWarning")
@pytest.mark.parametrize("filler", [None, 0.15, 0.4])
def test_every_rule_of_obscure(data, items, filler):
    profiles = attacks.Obscure(filler_size=filler).generate(data, [3, 4], 30)
    selected, disguised = role(profiles, "selected"), role(profiles, "disguised")
    assert set(selected["rating"]) == {2, 3}
    assert items["mean"][selected["item"]].between(2, 3).all()
    assert set(selected.groupby("item").size()) == {30}
    assert not role(profiles, "filler")["item"].isin(selected["item"]).any()
    assert set(disguised.groupby("user").size()) == {1, 2, 3}
    assert disguised["user"].nunique() == 30
    assert disguised.groupby("item").size().max() <= 2
    liked = items["mean"][disguised["item"]].to_numpy() > 3
    assert disguised["rating"].tolist() == np.where(liked, 5, 1).tolist()
    assert profiles.groupby("user").size().max() < len(items) / 2


def test_obscure_takes_its_filler_from_the_target_users(data):
    users = data["user"].value_counts().index[100:104].tolist()
    profiles = attacks.Obscure(filler_size=10).generate(data, [3], 20, users=users)
    shared = data[data["user"].isin(users)]["item"].value_counts()
    filler = role(profiles, "filler")
    assert shared[filler["item"]].min() >= shared.iloc[25]
    assert filler.groupby("user")["item"].agg(frozenset).nunique() > 15


@pytest.mark.parametrize(("intent", "values"), [("push", {3, 4}), ("nuke", {1, 2})])
def test_obscure_stays_on_its_side_of_a_scale_without_a_middle(data, intent, values):
    from_zero = shilltest.read_ratings(data, scale=(0, 5))
    profiles = attacks.Obscure().generate(from_zero, [3], 20, intent=intent)
    assert set(role(profiles, "target")["rating"]) == values


def test_obscure_says_when_the_disguises_run_out(data):
    with pytest.warns(ShilltestWarning, match="ran out of disguised items"):
        disguised = role(attacks.Obscure().generate(data, [3], 600), "disguised")
    assert set(disguised.groupby("item").size()) == {2}


@pytest.mark.parametrize("rho", [0.0, 0.3, 0.95, -0.1])
def test_correlate_is_the_cholesky_product(rho):
    draws = np.random.default_rng(0).normal(size=(8, 5))
    wanted = np.full((8, 8), rho) + (1 - rho) * np.eye(8)
    np.testing.assert_allclose(correlate(draws, rho), np.linalg.cholesky(wanted) @ draws)


@pytest.mark.parametrize("wanted", [0.0, 0.6])
def test_obscure_attackers_are_correlated_as_asked(data, wanted):
    attack = attacks.Obscure(correlation=wanted, n_selected=80, filler_size=5)
    selected = role(attack.generate(data, [3], 25), "selected")
    between = selected.pivot(index="item", columns="user", values="rating").corr().to_numpy()
    assert between[np.triu_indices(25, 1)].mean() == pytest.approx(wanted, abs=0.1)


class TestReplay:
    def test_replays_a_file_under_new_ids(self, ratings, tmp_path):
        (tmp_path / "fake.txt").write_text("1 3 5\n1 9 2\n2 3 5\n2 10 4\n")
        profiles = attacks.Replay(tmp_path / "fake.txt").generate(ratings, [3])
        assert profiles[["user", "item", "rating", "role"]].values.tolist() == [
            [121, 3, 5, "target"],
            [121, 9, 2, "filler"],
            [122, 3, 5, "target"],
            [122, 10, 4, "filler"],
        ]

    def test_sizes(self, ratings):
        replay = attacks.Replay(attacks.Average().generate(ratings, [3], 6))
        assert replay.generate(ratings, [3], 4)["user"].nunique() == 4
        with pytest.warns(ShilltestWarning, match="repeat them"):
            assert len(replay.generate(ratings, [3], 12)) == 2 * len(replay.profiles)

    def test_tells_targets_from_a_bandwagon(self, data, items):
        targets = items.query("size > 20")["mean"].nsmallest(2).index.tolist()
        profiles = attacks.Bandwagon().generate(data, targets, 20).drop(columns="role")
        assert sorted(attacks.Replay(profiles).targets(data)) == sorted(targets)
        with pytest.raises(InputError, match="which items they nuke"):
            attacks.Replay(profiles).targets(data, "nuke")

    @pytest.mark.parametrize(("row", "message"), [([1, 999, 5], "999"), ([1, 3, 9], "off the")])
    def test_refuses_profiles_for_other_data(self, ratings, row, message):
        with pytest.raises(InputError, match=message):
            attacks.Replay(frame([row])).generate(ratings, [3])


class TestInject:
    @pytest.mark.parametrize("spell", [int, "u{:04}".format])
    def test_genuine_rows_come_first_and_unchanged(self, ratings, spell):
        data = ratings.assign(user=ratings["user"].map(spell))
        profiles = attacks.Average().generate(data, [3], 7)
        poisoned = shilltest.inject(data, profiles)
        pd.testing.assert_frame_equal(poisoned[: len(data)], data)
        added = poisoned[len(data) :].reset_index(drop=True)
        pd.testing.assert_frame_equal(added, profiles.drop(columns="role"))

    def test_colliding_ids_are_replaced(self, ratings):
        poisoned = shilltest.inject(ratings, frame([[1, 3, 5], [1, 4, 5], [2, 3, 5]]))
        assert poisoned["user"].tail(3).tolist() == [121, 121, 122]

    @pytest.mark.parametrize(
        "change",
        [
            lambda r: r.astype({"user": "Int64", "item": "int16", "rating": "int8"}),
            lambda r: r.astype({"user": "category", "rating": "float32"}),
            lambda r: r.assign(user=pd.util.hash_array(r["user"].to_numpy())),
            lambda r: r.assign(timestamp=r["timestamp"] * 1000 + 7),
            lambda r: r.assign(timestamp=pd.to_datetime(r["timestamp"] * 10**9 + 7, utc=True)),
        ],
    )
    def test_the_callers_types_and_units_are_kept(self, ratings, change):
        data = change(ratings)
        poisoned = shilltest.inject(data, attacks.Average().generate(data, [3], 7))
        assert poisoned[: len(data)].astype(object).equals(data.astype(object))
        assert poisoned.dtypes.astype(str).equals(data.dtypes.astype(str))
        assert poisoned["user"].nunique() == 127
        assert poisoned["timestamp"][len(data) :].median() > data["timestamp"].min()

    @pytest.mark.parametrize("time", [pd.Timestamp("2030-01-01"), "2030-01-01", 1_893_456_000_000])
    def test_profile_times_in_any_form(self, ratings, time):
        poisoned = shilltest.inject(ratings, frame([[999, 3, 5]]).assign(timestamp=time))
        assert poisoned["timestamp"].iloc[-1] == 1_893_456_000

    def test_nothing_changes_nothing(self, ratings):
        pd.testing.assert_frame_equal(shilltest.inject(ratings, frame([])), ratings)


def test_synthetic_ratings_are_skewed_and_exact():
    made = shilltest.synthetic_ratings(300, 400, 9000, seed=2)
    assert (made["user"].nunique(), made["item"].nunique(), len(made)) == (300, 400, 9000)
    assert not made.duplicated(["user", "item"]).any()
    assert made["item"].value_counts().head(80).sum() > 0.45 * len(made)
    assert made.equals(shilltest.synthetic_ratings(300, 400, 9000, seed=2))
    with pytest.raises(InputError, match="need n_ratings"):
        shilltest.synthetic_ratings(10, 10, 101)
