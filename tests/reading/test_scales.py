import numpy as np
import pandas as pd
import pytest

from shilltest import InputError, read_ratings
from shilltest.ratings import Scale, load

STARS = np.repeat([1.0, 2, 3, 4, 5], [60, 110, 270, 340, 220])


def rated(values, name="rating"):
    return pd.DataFrame({"user": np.arange(len(values)), "item": 1, name: values})


def bell(mean, spread, low, high, step):
    draws = np.random.default_rng(0).normal(mean, spread, 20_000)
    return np.clip(np.round(np.round(draws / step) * step, 2), low, high)


@pytest.mark.parametrize(
    ("values", "scale"),
    [
        (STARS, Scale(1, 5, 1)),
        (STARS[::-1] * 20, Scale(20, 100, 20)),
        ((STARS - 3) * 5, Scale(-10, 10, 5)),
        (np.repeat([1, 2, 3, 4, 5], [600, 200, 100, 50, 50]), Scale(1, 5, 1)),
        (bell(3.5, 1, 0.5, 5, 0.5), Scale(0.5, 5, 0.5)),
        (bell(3.5, 1, 0, 5, 1), Scale(0, 5, 1)),
        (bell(1.5, 1.5, 0, 5, 1), Scale(0, 5, 1)),
        (bell(7, 2, 0, 10, 1), Scale(0, 10, 1)),
        (np.repeat(range(11), [150, 40, 30, 30, 40, 40, 40, 60, 100, 150, 320]), Scale(0, 10, 1)),
        (bell(50, 30, 0, 100, 1), Scale(0, 100, 1)),
        (bell(1, 5, -10, 10, 0.01), Scale(-10, 10)),
        (np.repeat([0, 1], [950, 50]), Scale(0, 1, 1)),
        (np.repeat([-1, 1], 50), Scale(-1, 1, 2)),
        (np.repeat([-1, 0, 1], 50), Scale(-1, 1, 1)),
        ([1, 3, 5], Scale(1, 5, 1)),
        ([1, 2, 10], Scale(1, 10, 1)),
        ([0, 0, 3, 5], Scale(0, 5, 1)),
        ([5, 5], Scale(5, 5)),
    ],
)
def test_genuine_scales_need_no_option(values, scale):
    assert load(rated(values)).scale == scale


@pytest.mark.parametrize(
    "draw",
    [
        lambda rng: rng.geometric(0.3, 3000),
        lambda rng: rng.geometric(0.8, 3000),
        lambda rng: rng.zipf(2, 200),
        lambda rng: np.ceil(rng.lognormal(4, 1.5, 200)),
        lambda rng: rng.lognormal(1, 2, 200),
        lambda rng: np.ones(5),
    ],
)
def test_counts_are_told_from_ratings(draw):
    values = draw(np.random.default_rng(1))
    scale = load(rated(values)).scale
    assert scale.counts
    assert scale.high == np.quantile(values, 0.95, method="inverted_cdf")


def test_counts_by_name_add_up_and_lose_their_zeros():
    frame = pd.DataFrame({"user": [1, 2, 1, 3], "item": 1, "play_count": [2, 5, 1, 0]})
    data = load(frame)
    assert data.scale.counts
    assert data.frame["rating"].tolist() == [3, 5]
    assert "Dropped 1 row with a count of 0" in " ".join(data.notes)
    assert load(frame, scale="0,5").frame["rating"].tolist() == [5, 1, 0]


@pytest.mark.parametrize(
    ("stray", "times"),
    [(99, 1), (99, 2000), (55, 1), (6, 1), (-1, 200), (-99, 1), (0, 1), (0, 900)],
)
def test_strays_never_become_the_ends(stray, times):
    frame = rated([*STARS, *[stray] * times])
    with pytest.raises(InputError, match=rf"row 1000, column 'rating': {stray}\.0 .*1,5,drop"):
        load(frame)
    with pytest.raises(InputError, match="outside the given scale"):
        load(frame, scale=(1, 5))
    data = load(frame, scale="1,5,drop")
    assert (len(data), data.scale) == (1000, Scale(1, 5, 1))
    assert f"Dropped {times:,} row" in data.notes[0]
    assert len(load(frame, scale=(min(stray, 1), max(stray, 5)))) == 1000 + times


@pytest.mark.parametrize("values", [[4, 5, 3, 99], [0, 0, 0, 0, 0, 8, 7, 10], [80, 55, 90, 999]])
def test_strays_in_tiny_files(values):
    with pytest.raises(InputError, match="--scale"):
        load(rated(values))


def test_plausible_zeros_are_kept_and_reported():
    assert "Took 0 as the lowest rating (2 rows)" in load(rated([0, 0, 1, 3, 5])).notes[0]


def test_rare_zeros_are_ratings_on_a_ten_point_scale_and_many_are_not():
    others = [595, 533, 924, 1696, 3399, 6373, 11063, 12012, 7119, 6281]
    data = load(rated(np.repeat(range(11), [5, *others])))
    assert (len(data), data.scale) == (50_000, Scale(0, 10, 1))
    assert "Took 0 as the lowest rating (5 rows)" in data.notes[0]
    with pytest.raises(InputError, match=r"not rated.*1,10,drop"):
        load(rated(np.repeat(range(11), [5000, *others])))


def test_one_rating_between_steps_does_not_change_the_step():
    data = load(rated([*STARS, 3.7]))
    assert data.scale == Scale(1, 5, 1)
    assert "3.7" in data.notes[0]


@pytest.mark.parametrize(
    ("given", "scale"),
    [
        *[(form, Scale(1, 5, 1)) for form in ("1,5", "1-5", "1 - 5", "1..5", "1 to 5", " 1, 5")],
        *[(form, Scale(1, 5, 1)) for form in ((1, 5), [1, 5, None], Scale(1, 5, 1))],
        *[(form, Scale(-10, 10, 1)) for form in ("-10,10", "-10-10", "-10 10", "-10:+10")],
        ("0.5:4:0.5", Scale(0.5, 4, 0.5)),
        ({"low": 0, "high": 5, "step": 0.25}, Scale(0, 5, 0.25)),
        ("1,5,continuous", Scale(1, 5)),
        ("Counts", Scale(2, 4, 1, counts=True)),
    ],
)
def test_scale_in_every_form(given, scale):
    assert load(rated([2, 3, 4]), scale=given).scale == scale


@pytest.mark.parametrize("given", ["5,1", "1", "stars", "1,5,0", "1,5,3", "1,inf", 5, {"top": 5}])
def test_bad_scale(given):
    with pytest.raises(InputError, match="Cannot use the scale"):
        load(rated([2, 3, 4]), scale=given)


def test_a_scale_needs_a_rating_column():
    with pytest.raises(InputError, match="no rating column"):
        load(pd.DataFrame({"user": [1], "item": [1]}), scale="1,5")


def test_a_given_scale_stays_with_the_frame():
    frame = read_ratings(rated([2, 3, 4]), scale=(0, 10))
    assert load(frame.iloc[:2]).scale == Scale(0, 10, 1)
    with pytest.raises(InputError, match="given when the frame was read"):
        load(frame.assign(rating=frame["rating"] * 10))


def test_a_changed_frame_loses_what_no_longer_holds():
    frame = read_ratings(rated([1, 2, np.nan, 900, 4000], "plays"))
    assert load(frame).scale.counts
    assert "blank" in " ".join(load(frame).notes)
    stars = load(frame.assign(rating=[1, 2, 4, 5]))
    assert (stars.scale, stars.notes) == (Scale(1, 5, 1), ())


def test_a_nuked_frame_keeps_its_scale():
    frame = read_ratings(rated(bell(3.5, 1, 0, 5, 1)))
    frame.loc[:5000, "rating"] = 0
    assert load(frame).scale == Scale(0, 5, 1)
