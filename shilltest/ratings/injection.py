"""Adding fake profiles to genuine ratings."""

from typing import Any

import numpy as np
import pandas as pd

from shilltest.errors import InputError
from shilltest.ratings.ids import find_ids, new_ids, require_ids
from shilltest.ratings.indexed import IndexedRatings
from shilltest.ratings.kept_columns import extended, fake_columns
from shilltest.ratings.reading import load
from shilltest.ratings.reading.table import Table
from shilltest.ratings.reading.time_cells import parse_times


def inject(ratings: Any, profiles: pd.DataFrame) -> pd.DataFrame:
    """The genuine rows, unchanged and first, followed by the profiles' rows.

    Profile ids that collide with real ids, or have another type, are all replaced by new ones.
    The ratings' other columns are filled as a genuine account's are, unless the profiles have them.
    """
    data = load(ratings)
    poisoned = add_profiles(data, profiles).frame
    if not isinstance(ratings, pd.DataFrame) or len(ratings) != len(data):
        return poisoned
    given = (
        n for n in poisoned if list(ratings.columns).count(n) == 1 and n not in data.kept_columns
    )
    return poisoned.assign(**{name: _in_form_of(ratings[name], poisoned[name]) for name in given})


def _in_form_of(given: pd.Series, read: pd.Series) -> pd.Series:
    """The caller's own column, then the fake rows in its type and unit, where they fit it."""
    added = read[len(given) :]
    if given.dtype.kind == "M":
        moments = pd.to_datetime(added, unit="s", utc=True).dt.round("us")
        converted = moments.dt.tz_convert(given.dt.tz).astype(given.dtype)
    elif (
        isinstance(given.dtype, pd.CategoricalDtype) and given.dtype.categories.dtype == read.dtype
    ):
        return read.astype(
            pd.CategoricalDtype(given.cat.categories.union(added.unique(), sort=False))
        )
    elif given.dtype.kind in "iuf" and read.dtype.kind in "iuf":
        top, read_top = float(given.max()), float(read[: len(given)].max())
        unit = 1000 ** round(np.log10(top / read_top) / 3) if min(top, read_top) > 0 else 1
        if not np.isclose(top, read_top * unit, rtol=1e-6) or added.isna().any():
            return read
        scaled = added.to_numpy() * unit
        converted = pd.Series(scaled.astype(getattr(given.dtype, "numpy_dtype", given.dtype)))
        if not np.allclose(converted, scaled, rtol=1e-6 * (given.dtype.kind == "f")):
            return read
    else:
        return read
    return pd.concat([given, converted.astype(given.dtype)], ignore_index=True)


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
    if data.timestamps is not None and "timestamp" in profiles and len(profiles):
        times = Table.of("The profiles", profiles[["timestamp"]], from_file=False)
        seconds = parse_times(times, 0, None)
        whole = (seconds % 1 == 0).all()
        rows["timestamp"] = seconds.astype(data.frame["timestamp"].dtype) if whole else seconds
    elif data.timestamps is not None:
        rows["timestamp"] = borrow_times(data, user_codes, rng)
    frame = _with_rows(data, rows, profiles, user_codes, item_codes)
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
        matrix_shape=data.matrix_shape,
    )


def _with_rows(
    data: IndexedRatings,
    rows: pd.DataFrame,
    profiles: pd.DataFrame,
    accounts: np.ndarray,
    items: np.ndarray,
) -> pd.DataFrame:
    if rows.empty:
        return data.frame.copy()
    # A profile's `role` says which rows are targets, which no model or defense may learn.
    given = [name for name in data.kept_columns if name in profiles and name != "role"]
    added = {name: profiles[name].reset_index(drop=True) for name in given}
    added |= fake_columns(data, rows.assign(**added), accounts, items)
    frame = pd.concat([data.frame[list(rows)] if added else data.frame, rows], ignore_index=True)
    for name in data.kept_columns:
        frame[name] = extended(data.frame[name], added[name])
    return frame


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
        raise InputError(
            "A profile rates the same item twice. Keep one row for each pair. To combine attacks, "
            "inject one after the other: each numbers its accounts from the same id."
        )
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
