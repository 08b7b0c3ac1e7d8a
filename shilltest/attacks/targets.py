"""The targets that an attack gets when none are named."""

import numpy as np

from shilltest.errors import InputError
from shilltest.ratings import IndexedRatings

_FEWEST_TO_NUKE = 6
_GOLDEN_STEP = (5**0.5 - 1) / 2  # its multiples, however many, spread evenly around a circle


def draw_targets(
    data: IndexedRatings,
    intent: str,
    count: int,
    floor: int,
    rng: np.random.Generator,
    exposure: np.ndarray | None = None,
    eligible: np.ndarray | bool = True,
    repeat: int = 0,
) -> np.ndarray:
    """Item numbers with at least `floor` ratings that have something to gain or to lose.

    A push draws from the lower half by mean rating (by popularity, for counts). A nuke draws
    from the 2 * `count` items, at least six, with the most `exposure` in top-N lists; without a
    model to measure that, from those that the most users like. From equal `rng`s, the draws for
    each `repeat` spread over the pool, so that a few repeats cannot all miss the easy targets.
    """
    pool = np.flatnonzero(
        (data.item_counts >= floor) & (data.item_counts < data.n_users) & eligible
    )
    if intent == "push":
        standing = (data.item_counts if data.scale.counts else data.item_means)[pool]
        pool = pool[np.argsort(standing, kind="stable")[: (len(pool) + 1) // 2]]
    else:
        if exposure is None:
            exposure = np.bincount(data.item_codes, data.scale.liked(data.values))
        pool = pool[np.argsort(-exposure[pool], kind="stable")[: max(2 * count, _FEWEST_TO_NUKE)]]
    if len(pool) < count:
        raise InputError(
            f"Too few items to draw {count} targets from: {len(pool)} qualify with {floor} or more "
            "ratings. Name the targets, or lower min_item_ratings."
        )
    # Popularity decides much of an attack's effect, so one target from each band of it makes
    # repeats far more alike than a plain draw does.
    bands = np.array_split(pool[np.argsort(data.item_counts[pool], kind="stable")], count)
    turn = repeat * _GOLDEN_STEP % 1
    return np.array([rng.choice(np.roll(band, int(turn * len(band)))) for band in bands])
