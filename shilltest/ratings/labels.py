"""Files that say which users are fake (1) and which are genuine (0)."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from shilltest.errors import InputError
from shilltest.files import PathLike
from shilltest.ratings.columns import column_named
from shilltest.ratings.id_cells import parse_ids
from shilltest.ratings.names import names_genuine_users, names_row_numbers, plain, role_of
from shilltest.ratings.number_cells import BLANKS
from shilltest.ratings.saving import save_table
from shilltest.ratings.sources import Source
from shilltest.ratings.table import Table, as_text, listed
from shilltest.ratings.writing import check_ids_survive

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
    table = Source.of(source, encoding).table()
    if not len(table):
        raise InputError(f"{table.name} holds no labels. Give a user and a 1 or 0 in each row.")
    table, user_column, label_column = _find_columns(table)
    unlabelled = _words(table, label_column).isin(_UNKNOWN).to_numpy()
    if unlabelled.all():
        raise InputError(f"{table.name} holds no labels: {table.title(label_column)} is blank.")
    table = table.without(unlabelled, "without a label")

    words = _words(table, label_column)
    answers = words.map(_ANSWERS)
    if table.header and names_genuine_users(table.header[label_column]):
        answers = 1 - answers
    labels = answers.fillna(words.map(_KINDS)).to_numpy(dtype=float)
    if np.isnan(labels).any():
        way_out = "Write 1, yes or fake for a fake account, and 0, no or genuine for a real one."
        raise table.error(np.isnan(labels), label_column, "is not a label", way_out)

    users = parse_ids(table, user_column, "user").numbered("user")
    first = labels[np.unique(users.codes, return_index=True)[1]]
    if (contrary := labels != first[users.codes]).any():
        raise table.error(contrary, user_column, "is labelled both fake and genuine", "Keep one.")
    return pd.Series(first.astype(np.int64), index=users.distinct, name="label")


def write_labels(labels: pd.Series, path: PathLike) -> None:
    """Write `user` and `label` columns, in the format of the path's suffix."""
    checked = read_labels(pd.DataFrame({"user": labels.index, "label": labels.to_numpy()}))
    check_ids_survive(checked.index, path)
    save_table(checked.reset_index(), path)


def _words(table: Table, column: int) -> pd.Series:
    return as_text(table.cells[column]).str.lower().str.replace(r"[.,]0+$", "", regex=True)


def _is_header(row: list[str]) -> bool:
    """Whether a first row with one known name is a header. "ann,fake" is not; "id,fake" is."""
    who, what = row[-2:]
    is_label = what.lower() in {*_ANSWERS, *_KINDS}
    return plain(who) in ("user", "userid", "id") or (role_of(what) == "label" and not is_label)


def _find_columns(table: Table) -> tuple[Table, int, int]:
    """The user and label columns: by name, or else the only two, in that order."""
    if table.header is None and table.width > 1 and len(table) > 1:
        top = as_text(table.cells.iloc[0]).tolist()
        if _is_header(top):
            table = replace(table, header=top, cells=table.cells.iloc[1:])
    header, columns = table.header, range(table.width)
    user, label = (column_named(table, role, columns) for role in ("user", "label"))
    rest = [column for column in columns if column not in (user, label)]
    if (
        header
        and len(rest) > [user, label].count(None)
        and rest[0] == 0
        and names_row_numbers(header[0])
    ):
        rest.pop(0)
    if user is None and header and (ids := [c for c in rest if plain(header[c]) == "id"]):
        user = rest.pop(rest.index(ids[0]))
    if len(rest) == [user, label].count(None):
        user = rest.pop(0) if user is None else user
        label = rest.pop(0) if label is None else label
    if user is None or label is None or (header and role_of(header[label]) in ("item", "rating")):
        raise InputError(
            f"{table.name} needs two columns, user and label (1 for fake, 0 for genuine), but "
            f"starts with {listed(header or table.cells.iloc[0].tolist())}."
        )
    return table, user, label
