"""Tonight's cases against those of an earlier report."""

import hashlib
import json
import os
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from shilltest.auditing.cases.case import Case
from shilltest.errors import InputError
from shilltest.reports import Result
from shilltest.reports.document import SCHEMA_VERSION, plain

STATUSES = ("new", "grown", "unchanged", "gone")
_CHANGES = {"id": object, "kind": object, "status": object, "items": object}
_CHANGES_COUNTS = ("n_accounts", "n_before", "n_joined")
_PAUSE = pd.Timedelta(days=7)  # after which an item's next alert is another campaign


@dataclass(frozen=True, eq=False)
class Record:
    """What identifies a case. Ids are text, since two exports may type them differently."""

    kind: str
    accounts: frozenset[str]
    targets: list[tuple[Any, str]]
    start: pd.Timestamp
    end: pd.Timestamp
    id: str = ""

    @property
    def aims(self) -> set[tuple[str, str]]:
        return {(str(item), intent) for item, intent in self.targets}


def read_previous(previous: Any) -> list[Record]:
    """The cases of an audit result, or of its JSON report in any schema so far."""
    name = "previous"
    if isinstance(previous, str | os.PathLike):
        name, document = os.fspath(previous), _read_json(Path(previous).expanduser())
    elif isinstance(previous, Result):
        tables = previous.tables()
        if "users" in tables and previous.kind == "audit":
            tables["users"] = tables["users"][["group"]].dropna()
        document = plain({"kind": previous.kind, "schema_version": SCHEMA_VERSION, **tables})
    else:
        document = previous
    try:
        if document["kind"] != "audit":
            raise InputError(f"{name} is a report of {document['kind']}. Give that of an audit.")
        if document["schema_version"] > SCHEMA_VERSION:
            raise InputError(f"{name} was written by a later shilltest. Upgrade to read it.")
        return _named(list(_records(document)), set())
    except InputError:
        raise
    except (KeyError, TypeError, ValueError, IndexError, AttributeError) as error:
        raise InputError(
            f"{name} is not an audit's report. Give an earlier result, or the .json that it saved."
        ) from error


def _read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except OSError as error:
        raise InputError(
            f"Cannot read the previous report {path}: {error.strerror}. "
            "On the first night, leave it out."
        ) from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not JSON. Give the .json report of an audit.") from error


def _records(document: dict[str, Any]) -> Iterator[Record]:
    """Reports of version 0.1.0 have no alerts, dates or ids."""
    members = defaultdict(set)
    for user in document["users"]:
        members[user["group"]].add(str(user["user"]))

    def record(kind: str, row: dict[str, Any], accounts: Any, targets: Any) -> Record:
        period = pd.Timestamp(row.get("start")), pd.Timestamp(row.get("end"))
        return Record(kind, frozenset(map(str, accounts)), targets, *period, row.get("id", ""))

    for row in document["groups"]:
        targets = [(item, "push") for item in row["pushes"]]
        targets += [(item, "nuke") for item in row["nukes"]]
        yield record("group", row, members[row["group"]], targets)
    for row in document.get("alerts", []):
        yield record("alert", row, row["accounts"], [(row["item"], row["intent"])])


def track(
    cases: list[Case], users: pd.Index, earlier: list[Record] | None
) -> tuple[list[Case], pd.DataFrame]:
    """The cases with their ids and statuses, and a row for each case of either night."""
    names = [users[case.users].map(str) for case in cases]
    now = [
        Record(case.kind, frozenset(accounts), case.targets, case.start, case.end)
        for case, accounts in zip(cases, names, strict=True)
    ]
    before = _matches(now, earlier or [])
    now = [replace(one, id=before[k].id) if k in before else one for k, one in enumerate(now)]
    now = _named(now, {record.id for record in earlier or []})

    tracked, rows = [], []
    for k, (case, record) in enumerate(zip(cases, now, strict=True)):
        if earlier is None:
            tracked.append(replace(case, id=record.id))
            continue
        known = before[k].accounts if k in before else frozenset()
        joined = ~np.asarray(names[k].isin(known))
        status = "new"
        if k in before:
            status = "grown" if joined.any() or record.aims - before[k].aims else "unchanged"
        tracked.append(replace(case, id=record.id, status=status, joined=joined))
        rows.append(_change(record, status, len(joined), len(known), joined.sum()))
    kept = {record.id for record in now}
    rows += [_change(x, "gone", 0, len(x.accounts), 0) for x in earlier or [] if x.id not in kept]
    columns = _CHANGES | dict.fromkeys(_CHANGES_COUNTS, "int64")
    rows.sort(key=lambda row: STATUSES.index(row[2]))
    return tracked, pd.DataFrame(rows, columns=list(columns)).astype(columns)


def _change(record: Record, status: str, *counts: int) -> list[Any]:
    return [record.id, record.kind, status, [item for item, _ in record.targets], *counts]


def _matches(now: list[Record], earlier: list[Record]) -> dict[int, Record]:
    """The earlier case that each of tonight's continues. The most shared accounts decide."""
    group_of = {user: old for old in earlier if old.kind == "group" for user in old.accounts}
    alerts_on = defaultdict(list)
    for old in earlier:
        if old.kind == "alert":
            alerts_on[old.aims.pop()].append(old)
    pairs = []
    for k, new in enumerate(now):
        if new.kind == "group":
            common = Counter(group_of[user] for user in new.accounts if user in group_of)
            pairs += [
                (count, k, old)
                for old, count in common.items()
                if 2 * count >= min(len(old.accounts), len(new.accounts))
            ]
        else:
            pairs += [
                (len(old.accounts & new.accounts), k, old)
                for old in alerts_on[new.aims.pop()]
                if new.start - _PAUSE <= old.end and old.start - _PAUSE <= new.end
            ]
    matches: dict[int, Record] = {}
    taken = set()
    for _, k, old in sorted(pairs, key=lambda pair: (-pair[0], pair[1], pair[2].id)):
        if k not in matches and old not in taken:
            matches[k] = old
            taken.add(old)
    return matches


def _named(records: list[Record], taken: set[str]) -> list[Record]:
    """An id for each that lacks one, from content that seldom changes as the case grows."""
    taken, named = taken | {record.id for record in records}, []
    for record in records:
        name = record.id
        if not name:
            if record.kind == "group":
                digest = _digest(min(map(_digest, record.accounts), default=""))
            else:
                digest = _digest(f"{record.aims.pop()} {record.start:%Y-%m-%d}")
            while (name := f"{record.kind[0].upper()}-{digest[:6]}") in taken:
                digest = _digest(digest)
            taken.add(name)
        named.append(replace(record, id=name))
    return named


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()
