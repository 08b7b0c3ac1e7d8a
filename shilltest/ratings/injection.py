"""Adding fake profiles to genuine ratings."""

from typing import Any

import numpy as np
import pandas as pd

from shilltest.errors import InputError
from shilltest.ratings.ids import find_ids, new_ids, require_ids
from shilltest.ratings.indexed import IndexedRatings
from shilltest.ratings.reading import load


def inject(ratings: Any, profiles: pd.DataFrame) -> pd.DataFrame:
    """The genuine rows, unchanged and first, followed by the profiles' rows.

    Profile ids that collide with real ids, or have another type, are all replaced by new ones.
    """
    poisoned = add_profiles(load(ratings), profiles).frame
    given_times = ratings.get("timestamp") if isinstance(ratings, pd.DataFrame) else None
    if given_times is not None and pd.api.types.is_datetime64_any_dtype(given_times):
        moments = pd.to_datetime(poisoned["timestamp"], unit="s", utc=True).dt.round("us")
        in_zone = moments.dt.tz_convert(given_times.dt.tz)
        return poisoned.assign(timestamp=in_zone.astype(given_times.dtype))
    return poisoned


def add_profiles(data: IndexedRatings, profiles: pd.DataFrame) -> IndexedRatings:
    """`inject` for indexed ratings: genuine users and items keep their numbers."""
    user_codes, given_ids, item_codes, values = check_profiles(data, profiles)
    rng = np.random.default_rng(0)
    fake_ids = (
        given_ids if _usable(given_ids, data.users) else new_ids(data.users, len(given_ids), rng)
    )
    rows = pd.DataFrame(
        {"user": fake_ids[user_codes], "item": data.items[item_codes], "rating": values}
    )
    if "timestamp" in profiles and pd.api.types.is_numeric_dtype(profiles["timestamp"]):
        times = profiles["timestamp"].to_numpy()
    else:
        times = borrow_times(data, user_codes, rng)
    if data.timestamps is not None:
        rows["timestamp"] = times
    frame = pd.concat([data.frame, rows] if len(rows) else [data.frame], ignore_index=True)
    frame.attrs = data.frame.attrs
    return IndexedRatings(
        frame,
        data.scale,
        data.users.append(fake_ids.rename("user")) if len(rows) else data.users,
        data.items,
        np.concatenate([data.user_codes, user_codes + data.n_users], dtype=np.int32),
        np.concatenate([data.item_codes, item_codes], dtype=np.int32),
        data.notes,
        data.paths,
    )


def check_profiles(
    data: IndexedRatings, profiles: pd.DataFrame
) -> tuple[np.ndarray, pd.Index, np.ndarray, np.ndarray]:
    """Valid profiles as account numbers, account ids, item numbers and ratings."""
    if not isinstance(profiles, pd.DataFrame) or not {"user", "item", "rating"} <= {*profiles}:
        raise InputError(
            "Profiles must be a DataFrame with the columns user, item and rating, "
            "as an attack's generate() returns. For a file, use attacks.Replay(path)."
        )
    user_codes, ids = pd.factorize(profiles["user"])
    if (user_codes < 0).any():
        raise InputError("A profile row has no user id. Give every row one.")
    item_codes = find_ids(data.items, profiles["item"])
    if (item_codes < 0).any():
        require_ids(data.items, profiles["item"][item_codes < 0], "profile item")
    if pd.Index(user_codes * data.n_items + item_codes).has_duplicates:
        raise InputError("A profile rates the same item twice. Keep one row for each pair.")
    values = pd.to_numeric(profiles["rating"], errors="coerce").to_numpy(dtype=float)
    scale = data.scale
    valid = values > 0 if scale.counts else (values >= scale.low) & (values <= scale.high)
    valid &= np.isfinite(values)
    if not valid.all():
        raise InputError(
            f"A profile holds the rating {profiles['rating'][~valid].tolist()[0]!r}, which is off "
            f"the data's scale ({scale}). Correct the profiles, or give the true scale."
        )
    return user_codes, ids, item_codes, values


def borrow_times(
    data: IndexedRatings, accounts: np.ndarray, rng: np.random.Generator
) -> np.ndarray | None:
    """A time for each fake row, drawn from the times of one genuine user per account."""
    if data.timestamps is None:
        return None
    donors = rng.integers(data.n_users, size=accounts.max(initial=0) + 1)[accounts]
    picks = data.user_starts[donors] + rng.integers(data.user_counts[donors])
    return data.frame["timestamp"].to_numpy()[data.rows_by_user[picks]]


def _usable(fake_ids: pd.Index, real_ids: pd.Index) -> bool:
    same_type = fake_ids.inferred_type == real_ids.inferred_type
    return same_type and not (real_ids.get_indexer(fake_ids) >= 0).any()
