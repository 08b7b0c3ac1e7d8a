"""Which column plays which role: as the user says, by name, or by order."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from shilltest.errors import InputError, unknown
from shilltest.ratings.names import meaning, names_row_numbers, plain, role_of
from shilltest.ratings.number_cells import BLANKS, distinct_texts, text_to_floats
from shilltest.ratings.table import Table, listed, option, quoted
from shilltest.ratings.time_cells import holds_times, holds_times_of_day

ROLES = ("user", "item", "rating", "timestamp")
TIME_OF_DAY = "time of day"
_SKIPPED = ("", "-", "_", "skip", "ignore", "none")
_MOST_UNNAMED_COLUMNS = 8
_OPINIONS = (
    r"[-+]?[0-9]+([.,][0-9]+)?( ?(/|%|stars?|of|out).{0,15})?|[★☆*]+|true|false|yes|no"
    r"|(dis)?liked?|(thumbs? ?)?(up|down)|good|bad|positive|negative"
)


@dataclass(frozen=True)
class ColumnRequest:
    """The `columns` setting: roles in file order, or headers for some roles."""

    order: tuple[str | None, ...] = ()
    headers: dict[str, Any] = field(default_factory=dict)
    day_first: bool | None = None

    @classmethod
    def parse(cls, columns: Any) -> Self:
        if columns is None:
            return cls()
        if isinstance(columns, Mapping):
            words, pairs = [], {str(key): value for key, value in columns.items()}
        elif isinstance(columns, Iterable):
            parts = columns.split(",") if isinstance(columns, str) else columns
            texts = [str(part).strip() for part in parts]
            words = [text for text in texts if "=" not in text]
            split = [text.partition("=") for text in texts if "=" in text]
            pairs = {key.strip(): value.strip() for key, _, value in split}
        else:
            raise InputError(f"columns must list roles or map them to headers, not {columns!r}.")
        dates = pairs.pop("dates", None)
        if dates not in (None, "dmy", "mdy"):
            raise unknown("order of dates", dates, ["dmy", "mdy"])
        if all(value in ROLES for value in pairs.values()) and not {*pairs} <= {*ROLES}:
            pairs = {role: header for header, role in pairs.items()}  # as DataFrame.rename takes
        headers = {_role(key): value for key, value in pairs.items()}
        order = tuple(None if word.lower() in _SKIPPED else _role(word) for word in words)
        roles = [role for role in order if role]
        if order and (len({*roles}) < len(roles) or not {"user", "item"} <= {*roles}):
            raise InputError(
                f"The columns {listed(words)} must name user and item, and no role twice, as in "
                f"{option('columns', 'item,user,-,rating')}, where - skips a column."
            )
        return cls(order, headers, None if dates is None else dates == "dmy")

    @property
    def given_names(self) -> list[str]:
        names = [str(header) for header in self.headers.values()]
        return [name for name in names if name.lower() not in _SKIPPED and not name.isdecimal()]


def find_roles(table: Table, request: ColumnRequest) -> tuple[dict[str, int], list[str]]:
    """Each role's column, and notes on what was assumed."""
    given = {role: _locate(table, header) for role, header in request.headers.items()}
    numbers = [name for name in table.header or [] if name]
    unnamed = numbers == [str(place) for place in range(len(numbers))]
    if request.order:
        found = _in_order(table, request.order)
    elif unnamed:
        found = {} if {"user", "item"} <= {*given} else _in_usual_order(table, given)
    else:
        free = [column for column in range(table.width) if column not in given.values()]
        named = {role: column_named(table, role, free) for role in ROLES if role not in given}
        found = {role: column for role, column in named.items() if column is not None}
    merged = found | given
    roles = {role: column for role in ROLES if (column := merged.get(role)) is not None}
    if not {"user", "item"} <= {*roles} or len({*roles.values()}) < len(roles):
        lacking = " or the ".join(role for role in ROLES[:2] if role not in roles)
        raise _unplaced(
            table, f"no column for the {lacking}" if lacking else "one column in two roles"
        )
    if "timestamp" in roles and not request.order:
        roles |= _time_of_day(table, roles)
    ignored = [column for column in range(table.width) if column not in roles.values()]
    if "rating" not in merged and not request.order:
        _refuse_possible_ratings(table, ignored)
    assumed = unnamed and not request.order and bool(found)
    return roles, _notes(table, roles, ignored, assumed)


def column_named(table: Table, role: str, among: Iterable[int]) -> int | None:
    """The column whose header best names the role. Two equally good ones are an error."""
    header = table.header or [""] * table.width
    meanings = {column: meaning(header[column]) for column in among}
    weakness = {column: m[1] for column, m in meanings.items() if m and m[0] == role}
    best = [column for column in weakness if weakness[column] == min(weakness.values())]
    if len(best) > 1:
        names = [header[column] for column in best]
        choice = names[0] if names[0] != names[1] else best[0] + 1
        way_out = (
            f"Choose with {option('columns', f'{role}={choice}')}" if role in ROLES else "Keep one"
        )
        raise InputError(
            f"{table.name} has more than one column for the {role}: {listed(names)}. "
            f"Its columns are {listed(header)}. {way_out}."
        )
    return best[0] if best else None


def _time_of_day(table: Table, roles: dict[str, int]) -> dict[str, int]:
    """The Time column that goes with a Date column, if there is one."""
    names = [plain(name) for name in table.header or []]
    if "time" not in names or not names[roles["timestamp"]].endswith("date"):
        return {}
    column = names.index("time")
    return {TIME_OF_DAY: column} if holds_times_of_day(table.cells[column]) else {}


def _role(word: str) -> str:
    role = role_of(word)
    if role is None or role not in ROLES:
        raise InputError(
            f"Unknown role {word!r} in the columns. List user, item, rating and timestamp in file "
            f"order (- skips a column), or pass {option('columns', 'user=NAME,item=NAME')}."
        )
    return role


def _locate(table: Table, wanted: Any) -> int | None:
    """The column with a header or, failing that, a number. None stands for no column."""
    name, header = str(wanted), table.header or []
    for spelling in (str, str.casefold, plain):
        matches = [
            c for c, other in enumerate(header) if other and spelling(other) == spelling(name)
        ]
        if len(matches) == 1:
            return matches[0]
    if name.lower() in _SKIPPED:
        return None
    first = 1 if table.from_file or header else 0  # a frame's own labels start at 0
    if name.isdecimal() and 0 <= int(name) - first < table.width:
        return int(name) - first
    raise _unplaced(table, f"no single column {quoted(wanted)}")


def _first_column(table: Table, n_roles: int) -> int:
    """1 if the table starts with the row numbers that pandas and R write, else 0."""
    return int(bool(table.header and names_row_numbers(table.header[0]) and table.width > n_roles))


def _in_order(table: Table, order: tuple[str | None, ...]) -> dict[str, int]:
    if len(order) > table.width:
        raise _unplaced(table, f"fewer columns than the {len(order)} given")
    first = _first_column(table, len(order)) if order[0] else 0
    roles = {role: first + place for place, role in enumerate(order) if role}
    for name in (table.header or [])[first + len(order) :]:
        if (found := meaning(name)) and found[0] in roles and found[1] == 0:
            listed_name = (table.header or [])[roles[found[0]]]
            if role_of(listed_name) != found[0]:
                raise _unplaced(table, f"{quoted(name)} beyond the columns given in file order")
    return roles


def _in_usual_order(table: Table, given: Mapping[str, int | None]) -> dict[str, int]:
    # A user-item matrix has item ids for headers, after a corner that says "user".
    is_matrix = table.width > 3 and meaning(str(table.cells.iloc[0, 0])) == ("user", 0)
    if is_matrix or not 2 <= table.width <= _MOST_UNNAMED_COLUMNS:
        raise _unplaced(table, "no header, and does not look like one rating a row")
    free = [c for c in range(_first_column(table, 2), table.width) if c not in given.values()]
    roles = dict(zip([role for role in ROLES if role not in given], free, strict=False))
    # Any few lines of two words would otherwise pass for clicks.
    if table.width == 2 and all(cells.is_unique for _, cells in table.cells.items()):
        raise _unplaced(table, "no header, no ratings, and no user or item that occurs twice")
    if "rating" in roles and (_first_numbers(table, roles["rating"]) > 1e8).mean() > 0.9:
        raise _unplaced(table, f"no header, and times in {table.title(roles['rating'])}")
    if "timestamp" in roles:
        numbers = _first_numbers(table, roles["timestamp"])
        if (np.abs(numbers) <= 10).mean() > 0.9 and len({*numbers}) < len(numbers):
            raise _unplaced(
                table,
                f"no header, and {table.title(roles['timestamp'])} looks like ratings or "
                "their decimals, not like times",
            )
        if not holds_times(table.cells[roles["timestamp"]]):
            del roles["timestamp"]
    return roles


def _first_numbers(table: Table, column: int) -> np.ndarray:
    codes, texts = distinct_texts(table.cells[column].iloc[:1000])
    return text_to_floats(texts.str.replace(",", "."))[codes]


def _refuse_possible_ratings(table: Table, ignored: list[int]) -> None:
    """Counting rows as clicks would be wrong if the ratings are under a name that we lack."""
    for column in ignored:
        name = table.header[column] if table.header else str(column + 1)
        is_id = name.endswith(("Id", "ID")) or name.lower().endswith(("_id", " id")) or name == "id"
        if (
            is_id
            or role_of(name) in ("user", "item", "timestamp")
            or (not column and names_row_numbers(name))
        ):
            continue
        texts = distinct_texts(table.cells[column].iloc[:1000])[1].str.lower()
        if texts[~texts.isin(BLANKS)].str.fullmatch(_OPINIONS).mean() >= 0.5:
            raise InputError(
                f"{table.name} has no column named as ratings, but {table.title(column)} may hold "
                f"them. {_contents(table)} Add {option('columns', f'rating={name or column + 1}')}"
                ", or rating=none to count each row as one click."
            )


def _contents(table: Table) -> str:
    if table.header:
        return f"Its columns are {listed(table.header)}."
    return f"Its first row is {listed(table.cells.iloc[0].tolist(), 8)}."


def _unplaced(table: Table, problem: str) -> InputError:
    by_name = " or user=NAME,item=NAME,rating=NAME" if table.header else ""
    return InputError(
        f"{table.name} has {problem}. {_contents(table)} Say what they hold, in file order with - "
        f"for one to skip, as in {option('columns', 'user,item,rating')}{by_name}."
    )


def _notes(table: Table, roles: dict[str, int], ignored: list[int], assumed: bool) -> list[str]:
    notes = []
    if assumed:
        notes.append(
            f"No header: assumed the order {', '.join(sorted(roles, key=roles.__getitem__))} "
            "(--columns changes it)."
        )
    elif table.header is None or any(table.header[c] != role for role, c in roles.items()):
        sources = [f"{role} from {table.title(column)}" for role, column in roles.items()]
        notes.append(f"Read {', '.join(sources)}.")
    if ignored:
        names = [(table.header and table.header[column]) or column + 1 for column in ignored]
        notes.append(f"Ignored column{'s' * (len(names) > 1)} {listed(names, 8)}.")
    return notes
