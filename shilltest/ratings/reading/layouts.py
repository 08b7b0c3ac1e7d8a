"""Tables that have a row or a block for each user or item, made into one rating a row."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any

import numpy as np
import pandas as pd

from shilltest.errors import InputError
from shilltest.ratings.reading import limits
from shilltest.ratings.reading.header import SAMPLE_ROWS, count_names, has_number
from shilltest.ratings.reading.names import names_row_numbers, plain, role_of
from shilltest.ratings.reading.number_cells import to_floats
from shilltest.ratings.reading.options import Options
from shilltest.ratings.reading.table import BLANKS, Table, as_text, distinct_texts, option

Rows = Iterator[tuple[Any, list[Any]]]  # each row's line or label, and its cells

_CORNER = r"|unnamed\d+|index|id|name|useritem"
_UNRATED_CODES = (99, 999, 9999, -99, -999)
_INNER_SEPARATOR = re.compile(r"\s*[,;|]\s*|(?<=\d)\s+(?=\w{0,9}\d)")


def refuse_other_layouts(name: str, rows: list[list[str]], header: list[str] | None) -> None:
    """Name the layout of text whose first rows differ too much in length to be one table."""
    filled = [row for row in rows if any(row)]
    n_heads, lengths = sum(map(_is_head, filled)), Counter(map(len, filled))
    if count_names(header or [], ()) > 1 and (len(header or []) > 2 or len(lengths) < 3):
        return
    if n_heads and _is_head(filled[0]) and (n_heads > 1 or filled[0][0][0].isdigit()):
        layout, what = "blocks", 'blocks: a line such as "1:" for an item, then its users\' ratings'
    elif len(lengths) > 2 and max(lengths.values()) <= 0.6 * len(filled):
        layout, what = "lists", "rows of many lengths, like lists: a user, then its items"
    else:
        return
    raise InputError(f"{name} has {what}. If so, pass {option('layout', layout)}.")


def long_table(
    name: str, rows: Iterable[tuple[Any, Any]], options: Options, **details: Any
) -> Table:
    filled = ((label, list(row)) for label, row in rows if any(map(as_text, row)))
    if options.layout == "wide":
        frame, notes = _from_wide(name, filled, options)
    else:
        entries = _from_lists(filled) if options.layout == "lists" else _from_blocks(name, filled)
        frame, notes = pd.DataFrame(list(entries), dtype=object), []
        frame.columns = pd.Index(["label", "user", "item", "rating", "timestamp"][: frame.shape[1]])
        frame = frame.set_index("label") if len(frame) else frame
    return Table.of(name, frame, notes=tuple(notes), **details)


def _from_lists(rows: Rows) -> Iterator[tuple]:
    for place, (label, (user, *items)) in enumerate(rows):
        if not place and re.fullmatch(r"\D*", as_text(user)) and role_of(as_text(user)) == "user":
            continue
        if len(items) == 1 and pd.api.types.is_list_like(items[0]):
            items = list(items[0])
        elif len(items) == 1 and isinstance(items[0], str):  # the whole list in one cell
            items = [id_.strip("'\"") for id_ in _INNER_SEPARATOR.split(items[0].strip(" []"))]
        if isinstance(user, str) and (joined := re.fullmatch(r"(\S+):(?:\s+(.+))?", user)):
            user, items = joined[1], [joined[2], *items]
        yield from ((label, user, item) for item in items if as_text(item))


def _is_head(row: Sequence[Any]) -> bool:
    return as_text(row[0]).endswith(":") and not any(map(as_text, row[1:]))


def _from_blocks(name: str, rows: Rows) -> Iterator[tuple]:
    item = None
    for label, row in rows:
        if _is_head(row):
            item = as_text(row[0])[:-1]
        elif item is None:
            raise InputError(f'{name} does not start with a block\'s item, as in "1:". Add it.')
        else:
            yield label, row[0], item, *row[1:3]


def _from_wide(name: str, rows: Rows, options: Options) -> tuple[pd.DataFrame, list[str]]:
    top = list(islice(rows, SAMPLE_ROWS))
    while len(top) > 2 and not any(map(as_text, top[0][1][1:])) and not _is_id(top[0][1][0]):
        top.pop(0)  # a title
    header = top.pop(0)[1] if top and _is_wide_header([row for _, row in top]) else None
    if not top:
        return pd.DataFrame(), []
    if header and len(header) + 1 == len(top[0][1]) and "user" not in _roles(header[:1]):
        header = ["", *header]  # R leaves out the corner
    # Which column has the users, if the header says so. Those before it may number the rows.
    named = [place for place, role in enumerate(_roles(header or [])) if role == "user"]
    corner = bool(header) and bool(re.fullmatch(_CORNER, plain(as_text((header or [""])[0]))))
    labels, ids, users, columns, cells = _filled_cells(name, chain(top, rows), [*named, 0][0])
    if header and columns.max(initial=0) >= len(header):
        raise InputError(f"{name} has rows that are longer than its header. Name every item.")
    codes, texts = distinct_texts(cells)
    values = to_floats(texts.str.replace(",", ".").str.replace("\u2212", "-"))[codes]
    rated = ~np.isin(columns, named + [0] * (corner or not named))
    n_blanks = len(pd.unique(users[rated])) * len(pd.unique(columns[rated])) - rated.sum()
    unrated = _unrated_code(values[rated], n_blanks, options.scale.ends)
    notes = [f'Took {unrated:g} to mean "not rated".'] * (not np.isnan(unrated))

    items, first = columns - 1, [as_text(cell) for cell in ids]
    if not named and not corner:
        totals = np.bincount(users[rated & (values != unrated)], minlength=len(ids))
        has_repeats, numbers = len({*first}) < len(first), to_floats(first)
        if (np.abs(numbers - totals) <= has_repeats).mean() > 0.9 and numbers.max() > 1:
            ids = np.arange(len(ids))
            notes.append("Took the first column as each row's number of ratings.")
        elif (
            has_repeats
            or (numbers % 1 > 0).any()
            or (header and {*first} <= {"", *texts[codes[rated]]})
        ):
            ids, items, rated = np.arange(len(ids)), columns, columns >= 0
    notes += ["Numbered the users from 0."] * (ids.dtype != object)
    notes += ["Numbered the items from 0."] * (not header)
    items = np.fromiter(header, object)[columns] if header else items
    frame = pd.DataFrame({"user": ids[users], "item": items, "rating": cells}, dtype=object)
    return frame.set_axis(pd.Index(labels)[users])[rated & (values != unrated)], notes


def _roles(header: list[Any]) -> list[str | None]:
    """After the first cells, only a plain "user" is no item's name."""
    names = map(as_text, header)
    return [
        role_of(n) if p < 2 or plain(n) in ("user", "userid") else None for p, n in enumerate(names)
    ]


def _filled_cells(name: str, rows: Rows, id_column: int) -> tuple[Any, ...]:
    """Each row's label and id, and each filled cell's row, column and content."""
    labels, ids, users, columns, cells = [], [], [], [], []
    for user, (label, row) in enumerate(rows):
        filled = [place for place, cell in enumerate(row) if not _is_blank(cell)]
        labels.append(label)
        ids.append(row[id_column] if id_column < len(row) else None)
        users += [user] * len(filled)
        columns += filled
        cells += [row[place] for place in filled]
        if user % 1000 == 0:
            limits.check_shape(name, len(cells), 8)
    places = np.array([users, columns], dtype=int)
    return labels, np.fromiter(ids, object), *places, np.fromiter(cells, object)


def _is_blank(cell: Any) -> bool:
    return (
        cell != cell if isinstance(cell, float) else cell is None or as_text(cell).lower() in BLANKS
    )


def _is_id(cell: Any) -> bool:
    return bool(re.fullmatch(r"\S*\d", as_text(cell)))


def _is_wide_header(rows: list[list[Any]]) -> bool:
    """Whether the first row names items: by words, or by numbers that ratings could not be."""
    corner, *names = (as_text(cell) for cell in rows[0])
    names = [name for name in names if name.lower() not in BLANKS]
    if role_of(corner) == "user" or 2 * sum(has_number([name]) for name in names) < len(names):
        return True
    below = {as_text(cell) for row in rows[1:] for cell in row[1:]}
    is_full = len({*names}) == len(names) >= len(rows[-1]) - 1 and "".join(names).isdigit()
    return is_full and (
        names_row_numbers(corner) or (len(below) < 30 and len({*names} - below) > 1)
    )


def _unrated_code(values: np.ndarray, n_blanks: int, ends: tuple[float, float] | None) -> float:
    """What stands for no rating, or NaN. Among many blanks, or on a given scale, 0 is a rating."""
    seen = pd.Series(values).value_counts()
    levels, code = seen.index, np.nan
    if len(seen) and levels[0] in _UNRATED_CODES and (abs(levels[1:]) < abs(levels[0]) / 2).all():
        code = levels[0]
    elif seen.get(0, 0) > n_blanks and 0 in (levels[0], levels.min()):
        code = 0
    return np.nan if ends and ends[0] <= code <= ends[1] else code
