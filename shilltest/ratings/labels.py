"""Files that say which users are fake (1) and which are genuine (0)."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from shilltest.errors import InputError
from shilltest.files import PathLike
from shilltest.ratings.reading.id_cells import parse_ids
from shilltest.ratings.reading.names import meaning, names_row_numbers, plain, role_of
from shilltest.ratings.reading.options import Options
from shilltest.ratings.reading.pipeline import opened
from shilltest.ratings.reading.roles import column_named
from shilltest.ratings.reading.table import BLANKS, Table, listed
from shilltest.ratings.writing import check_ids_survive, save_table

_ANSWERS = {
    **dict.fromkeys(["1", "true", "t", "yes", "y", "wahr", "vrai"], 1),
    **dict.fromkeys(["0", "false", "f", "no", "n", "falsch", "faux"], 0),
}
_FAKE = "fake spam spammer shill shiller attack attacker fraud bot malicious"
_GENUINE = "genuine real normal authentic legit legitimate honest trusted benign ham human ok clean"
_KINDS = dict.fromkeys(_FAKE.split(), 1) | dict.fromkeys(_GENUINE.split(), 0)
_UNKNOWN = BLANKS | {"unknown", "unlabelled", "unlabeled", "unsure"}


def read_labels(source: Any, *, encoding: str | None = None) -> pd.Series:
    """1 or 0 for each labelled user. Users with a blank or unknown label are left out."""
    with opened(source, Options(), encoding) as (table, _):
        if not len(table):
            raise InputError(f"{table.name} holds no labels. Give a user and a 1 or 0 in each row.")
        table, user_column, label_column = _find_columns(table)
        labels = _parse_labels(table, label_column)
        table, labels = table.take(labels >= 0), labels[labels >= 0]
        if not len(table):
            raise InputError(f"{table.name} holds no labels: {table.title(label_column)} is blank.")
        users = parse_ids(table, user_column, "user")
    if (users.codes < 0).any():
        raise table.error(users.codes < 0, user_column, "is no user id", "Fill in the id.")
    first = labels[np.unique(users.codes, return_index=True)[1]]
    if (contrary := labels != first[users.codes]).any():
        raise table.error(contrary, user_column, "is labelled both fake and genuine", "Keep one.")
    return pd.Series(first.astype(np.int64), index=users.distinct.rename("user"), name="label")


def write_labels(labels: pd.Series, path: PathLike) -> None:
    """Write `user` and `label` columns, in the format of the path's suffix."""
    checked = read_labels(pd.DataFrame({"user": labels.index, "label": labels.to_numpy()}))
    check_ids_survive(checked.index, path)
    save_table(checked.reset_index(), path)


def _parse_labels(table: Table, column: int) -> np.ndarray:
    """1 for fake, 0 for genuine and -1 for unknown."""
    codes, texts = table.texts(column)
    words, name = (
        texts.str.lower().str.replace(r"^\+|[.,]0+$", "", regex=True),
        table.heading(column),
    )
    answers = words.map(_ANSWERS)
    if (minus := words == "-1").any():
        # Yelp's sets write -1 for fake, scikit-learn for unknown, and others for genuine.
        if (answers == 0).any():
            way_out = "Leave an unknown label blank, and write fake or genuine for the others."
            raise table.error(minus.to_numpy()[codes], column, "is not a label", way_out)
        if meaning(name) not in (("label", 0), ("label", 1)) or plain(name) == "label":
            raise InputError(
                f"{table.name} has the labels 1 and -1, and does not say which is fake. Give it "
                "the header user,genuine if 1 is genuine, or user,fake if 1 is fake."
            )
        answers = answers.mask(minus, 0)
    if meaning(name) == ("label", 1):  # as under is_genuine
        answers = 1 - answers
    labels = answers.fillna(words.map(_KINDS)).mask(words.isin(_UNKNOWN), -1).to_numpy(float)[codes]
    if np.isnan(labels).any():
        way_out = "Write fake for a fake account, and genuine for a real one."
        raise table.error(np.isnan(labels), column, "is not a label", way_out)
    return labels


def _is_header(row: list[str]) -> bool:
    """Whether a first row with one known name is a header. "ann,fake" is not; "id,fake" is."""
    who, what = row[-2:]
    is_label = what.lower() in {*_ANSWERS, *_KINDS}
    return plain(who) in ("user", "userid", "id") or (role_of(what) == "label" and not is_label)


def _find_columns(table: Table) -> tuple[Table, int, int]:
    """The user and label columns: by name, or else the only two, in that order."""
    if table.header is None and table.width > 1 and len(table) > 1 and _is_header(table.row(0)):
        table = replace(table.take(slice(1, None)), header=table.row(0))
    header, columns = table.header, range(table.width)
    user, label = (column_named(table, role, columns) for role in ("user", "label"))
    rest = [column for column in columns if column not in (user, label)]
    has_spare = len(rest) > [user, label].count(None)
    if header and has_spare and rest[0] == 0 and names_row_numbers(header[0]):
        rest.pop(0)
    if user is None and header and (ids := [c for c in rest if plain(header[c]) == "id"]):
        user = rest.pop(rest.index(ids[0]))
    if len(rest) == [user, label].count(None):
        user = rest.pop(0) if user is None else user
        label = rest.pop(0) if label is None else label
    if user is None or label is None or (header and role_of(header[label]) in ("item", "rating")):
        raise InputError(
            f"{table.name} needs two columns, user and label (1 for fake, 0 for genuine), but "
            f"starts with {listed(header or table.row(0))}."
        )
    return table, user, label
