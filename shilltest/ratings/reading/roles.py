"""Which column plays which role: as the user says, by name, or by order."""

import re
from collections.abc import Iterable, Iterator, Mapping

import numpy as np

from shilltest.errors import InputError
from shilltest.ratings.reading.names import meaning, names_counts, names_row_numbers, plain, role_of
from shilltest.ratings.reading.number_cells import to_floats
from shilltest.ratings.reading.options import ROLES, SKIPPED, Options
from shilltest.ratings.reading.table import Table, listed, option, quoted
from shilltest.ratings.reading.time_cells import holds_times

TIME_OF_DAY = "time of day"
_MOST_UNNAMED_COLUMNS = 8
_OPINIONS = (
    r"[-+]?[0-9]+([.,][0-9]+)?( ?(/|%|stars?|of|out).{0,15})?|[★☆*]+|true|false|yes|no"
    r"|(dis)?liked?|(thumbs? ?)?(up|down)|good|bad|positive|negative"
)
_NO_OPINIONS = r"(?i).*(id|hash|price)|age|year|zip|(is.?)?verified.*"
_PRODUCT_CODES = r"B0[0-9A-Z]{8}|97[89][0-9]{10}|tt[0-9]{7,8}|(?i:item|movie|product|sku)\W?_?\d+"
_ACCOUNT_CODES = r"A(?=.*[A-Z])[0-9A-Z]{11,27}|\S+@\S+\.\w+|(?i:u|user|customer)\W?_?\d+"
_ID_LISTS = r"\[.*,.*\]|[0-9]+([ ,;|]+[0-9]+){2,}"


def find_roles(
    table: Table, options: Options, keep_all: bool
) -> tuple[dict[str, int], dict[str, int], list[str]]:
    """The column of each role, the columns to keep by name, and notes on what was assumed."""
    given = {role: _locate(table, header) for role, header in options.headers.items()}
    if options.weights and "event" not in given and "event" not in options.order:
        given["event"] = _column_of_events(table, options.weights)
    asked = _columns_to_keep(table, options.keep or [])
    numbers = [name for name in table.header or [] if name]
    unnamed = numbers == [str(place) for place in range(len(numbers))]
    found: dict[str, int | None] = {}
    if options.order:
        found |= _in_order(table, options.order)
    elif not unnamed:
        free = [column for column in range(table.width) if column not in given.values()]
        found = {role: column_named(table, role, free) for role in ROLES if role not in given}
        found |= dict.fromkeys(_misnamed(table, found))
    elif not {"user", "item"} <= {*given}:
        found |= _in_usual_order(table, given | {"rating": None} if options.weights else given)
    roles = {role: column for role in ROLES if (column := (found | given).get(role)) is not None}
    if not {"user", "item"} <= {*roles} or len({*roles.values()}) < len(roles):
        lacking = " or the ".join(role for role in ROLES[:2] if role not in roles)
        problem = f"no column for the {lacking}" if lacking else "one column in two roles"
        raise _unplaced(table, problem)
    if not options.order:
        roles |= _time_of_day(table, roles)
        if "item" not in given and _share(table, roles["item"], _ID_LISTS) > 0.5:
            raise InputError(f"{table.name} has lists of items. Pass {option('layout', 'lists')}.")
    others = [column for column in range(table.width) if column not in roles.values()]
    if not (options.order or "event" in roles or "rating" in roles | given):
        _refuse_possible_ratings(table, [c for c in others if c not in asked.values()])
    if "rating" in roles and "event" in roles and not names_counts(table.heading(roles["rating"])):
        # Only a quantity goes with a type of event. Of the two, weights are what was asked for.
        spare = "rating" if options.weights else "event"
        others += [] if spare in given or spare in options.order else [roles.pop(spare)]
    kept = _kept(table, roles, None if keep_all and options.keep is None else asked)
    ignored = [column for column in sorted(others) if column not in kept.values()]
    return roles, kept, _notes(table, roles, ignored, unnamed and not options.order and bool(found))


def column_named(table: Table, role: str, among: Iterable[int]) -> int | None:
    """The column whose header best names the role. Two equally good ones are an error."""
    header = table.header or [""] * table.width
    meanings = {column: meaning(header[column]) for column in among}
    weakness = {column: m[1] for column, m in meanings.items() if m and m[0] == role}
    if header[:3] == [*ROLES[:3]]:  # our own form, whose other columns may have any name
        weakness |= {column: -1 for column in weakness if header[column] == role}
    best = [column for column in weakness if weakness[column] == min(weakness.values())]
    if len(best) > 1 and role != "event":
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


def _misnamed(table: Table, found: dict[str, int | None]) -> Iterator[str]:
    """Roles whose cells speak against their header: likes as "action", prose as "feedback"."""
    if (event := found.get("event")) is not None and _holds_opinions(table, event):
        yield "event"
    if (rating := found.get("rating")) is not None and plain(table.heading(rating)) == "feedback":
        yield from [] if _holds_opinions(table, rating) else ["rating"]


def _holds_opinions(table: Table, column: int) -> bool:
    return table.sample(column).drop_duplicates().str.lower().str.fullmatch(_OPINIONS).mean() >= 0.5


def _share(table: Table, column: int, pattern: str) -> float:
    """How many of a column's first cells have a form."""
    sample = table.sample(column)
    return sum(bool(re.fullmatch(pattern, text)) for text in sample) / max(len(sample), 1)


def _time_of_day(table: Table, roles: dict[str, int]) -> dict[str, int]:
    """The Time column that goes with a Date column, if there is one."""
    names = [plain(name) for name in table.header or []]
    if "time" in names and "timestamp" in roles and names[roles["timestamp"]].endswith("date"):
        column = names.index("time")
        return {TIME_OF_DAY: column} if _share(table, column, r"[0-9]{1,2}:[0-9]{2}.*") else {}
    return {}


def _column_of_events(table: Table, weights: Mapping[str, float]) -> int:
    """The column that is named so, or else the only one that holds the weighted types."""
    if (named := column_named(table, "event", range(table.width))) is not None:
        return named
    kinds = "(?i)" + "|".join(map(re.escape, weights))
    fitting = [column for column in range(table.width) if _share(table, column, kinds) > 0.5]
    if len(fitting) != 1:
        raise InputError(
            f"{table.name} has no one column with the events {listed([*weights])}. "
            f"{_contents(table)} Name it, as in {option('columns', 'event=NAME')}."
        )
    return fitting[0]


def _columns_to_keep(table: Table, names: list[str]) -> dict[str, int]:
    header = table.header or []
    parts = [part.strip() for n in names for part in ([n] if n in header else n.split(","))]
    columns = [_locate(table, part, "Correct --keep (keep=).") for part in parts if part]
    return {table.heading(c) or f"column {c + 1}": c for c in columns if c is not None}


def _kept(table: Table, roles: dict[str, int], asked: dict[str, int] | None) -> dict[str, int]:
    """The columns asked for, or else all that are not read as a part of a rating."""
    if asked is None:
        taken = [column for role, column in roles.items() if role != "event"]
        header = table.header or []
        free = [n for n in header if header.count(n) == 1 and n not in ROLES[:4]]
        return {name: header.index(name) for name in free if header.index(name) not in taken}
    for name in asked.keys() & ROLES[:4]:
        if roles.get(name) != asked[name]:
            raise InputError(f"{table.name}: cannot keep a second column named {name}. Rename it.")
    return {name: column for name, column in asked.items() if name not in ROLES[:4]}


def _locate(table: Table, wanted: object, way_out: str = "") -> int | None:
    """The column with a header or, failing that, a number. None stands for no column."""
    name, header = str(wanted), table.header or []
    for spelling in (str, str.casefold, plain):
        matches = [c for c, own in enumerate(header) if own and spelling(own) == spelling(name)]
        if len(matches) == 1:
            return matches[0]
    if name.lower() in SKIPPED:
        return None
    first = 1 if table.from_file or header else 0  # a frame's own labels start at 0
    if name.isdecimal() and 0 <= int(name) - first < table.width:
        return int(name) - first
    raise _unplaced(table, f"no single column {quoted(wanted)}", way_out)


def _first_column(table: Table, n_roles: int) -> int:
    """1 if the table starts with the row numbers that pandas and R write, else 0."""
    return int(bool(table.header and names_row_numbers(table.header[0]) and table.width > n_roles))


def _in_order(table: Table, order: tuple[str | None, ...]) -> dict[str, int]:
    if len(order) > table.width:
        raise _unplaced(table, f"fewer columns than the {len(order)} given")
    first = _first_column(table, len(order)) if order[0] else 0
    roles = {role: first + place for place, role in enumerate(order) if role}
    for name in (table.header or [])[first + len(order) :]:
        role, weakness = meaning(name) or ("", 1)
        if role in roles and not weakness and role_of(table.heading(roles[role])) != role:
            raise _unplaced(table, f"{quoted(name)} beyond the columns given in file order")
    return roles


def _in_usual_order(table: Table, given: Mapping[str, int | None]) -> dict[str, int]:
    # A user-item matrix has item ids for headers, after a corner that says "user".
    is_matrix = table.width > 3 and meaning(table.row(0)[0]) == ("user", 0)
    if is_matrix or not 2 <= table.width <= _MOST_UNNAMED_COLUMNS:
        raise _unplaced(table, "no header, and does not look like one rating a row")
    free = [c for c in range(_first_column(table, 2), table.width) if c not in given.values()]
    roles = dict(zip([role for role in ROLES[:4] if role not in given], free, strict=False))
    # Any few lines of two words would otherwise pass for clicks.
    if table.width == 2 and all(len(table.texts(c)[1]) == len(table) for c in (0, 1)):
        raise _unplaced(table, "no header, no ratings, and no user or item that occurs twice")
    if {"user", "item"} <= {*roles}:
        _refuse_item_first(table, roles)
    numbers = {role: to_floats(table.sample(c).str.replace(",", ".")) for role, c in roles.items()}
    if "rating" in roles and (numbers["rating"] > 1e8).sum() > 0.9 * len(numbers["rating"]):
        raise _unplaced(table, f"no header, and times in {table.title(roles['rating'])}")
    if (times := numbers.get("timestamp")) is not None:
        if (np.abs(times) <= 10).sum() > 0.9 * len(times) and len({*times}) < len(times):
            looks = "looks like ratings or their decimals, not like times"
            raise _unplaced(table, f"no header, and {table.title(roles['timestamp'])} {looks}")
        if not holds_times(table.sample(roles["timestamp"])):
            del roles["timestamp"]
    return roles


def _refuse_item_first(table: Table, roles: dict[str, int]) -> None:
    """Amazon's files, among others, start with the item. The look of the ids gives them away."""
    first, second = (
        _share(table, column, _ACCOUNT_CODES) - _share(table, column, _PRODUCT_CODES)
        for column in (roles["user"], roles["item"])
    )
    if second - first > 0.5:
        rest = [*roles][2:]
        raise InputError(
            f"{table.name} has no header, and its ids look as if the item comes before the user. "
            f"{_contents(table)} Pass {option('columns', ','.join(['item', 'user', *rest]))}, or "
            f"{','.join(roles)} if the user is first."
        )


def _refuse_possible_ratings(table: Table, ignored: list[int]) -> None:
    """Counting rows as clicks would be wrong if the ratings are under a name that we lack."""
    for column in ignored:
        name = table.heading(column)
        if re.fullmatch(_NO_OPINIONS, name) or role_of(name) in ("user", "item", "timestamp"):
            continue
        is_index = table.header and not column and names_row_numbers(name)
        if not is_index and _holds_opinions(table, column):
            raise InputError(
                f"{table.name} has no column named as ratings, but {table.title(column)} may hold "
                f"them. {_contents(table)} Add {option('columns', f'rating={name or column + 1}')}"
                ", or rating=none to count each row as one click."
            )


def _contents(table: Table) -> str:
    if table.header:
        return f"Its columns are {listed(table.header)}."
    return f"Its first row is {listed(table.row(0), 8)}."


def _unplaced(table: Table, problem: str, way_out: str = "") -> InputError:
    if not way_out:
        by_name = " or user=NAME,item=NAME,rating=NAME" if table.header else ""
        way_out = (
            "say what they hold, in file order with - for one to skip, as in "
            f"{option('columns', 'user,item,rating')}{by_name}."
        )
        values = (to_floats(table.sample(c)[:20]) for c in range(1, min(table.width, 50)))
        if table.width > 3 and all((numbers < 1e8).all() for numbers in values):
            wide = (
                f"If it is wide, a row a user and a column an item, pass {option('layout', 'wide')}"
            )
            way_out = f"{wide}. Otherwise {way_out}"
    way_out = way_out[0].upper() + way_out[1:]
    return InputError(f"{table.name} has {problem}. {_contents(table)} {way_out}")


def _notes(table: Table, roles: dict[str, int], ignored: list[int], assumed: bool) -> list[str]:
    notes = []
    if assumed:
        order = ", ".join(sorted(roles, key=roles.__getitem__))
        notes.append(f"No header: assumed the order {order} (--columns changes it).")
    elif any(table.heading(c) != role for role, c in roles.items()):
        sources = [f"{role} from {table.title(column)}" for role, column in roles.items()]
        notes.append(f"Read {', '.join(sources)}.")
    if ignored:
        names = [table.heading(column) or column + 1 for column in ignored]
        notes.append(f"Ignored column{'s' * (len(names) > 1)} {listed(names, 8)} (see --keep).")
    return notes
