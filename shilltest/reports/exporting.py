"""Writing a report in the format that its suffix names."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd

from shilltest.errors import InputError
from shilltest.files import atomic_path, check_output
from shilltest.reports.content import Content
from shilltest.reports.document import as_json, with_index

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")


def _as_html(result: Content) -> str:
    from shilltest.reports.page import page

    return page(result)


def _as_csv(result: Content) -> str:
    return _table_as_csv(next(iter(result.tables().values())))


def _table_as_csv(table: pd.DataFrame) -> str:
    table = with_index(table)
    words = table.select_dtypes(exclude=["number", "bool"])
    # A CRLF line ending makes the writer quote a lone CR inside an id too.
    safe = table.assign(**{name: words[name].astype(object).map(_inert) for name in words})
    return safe.to_csv(index=False, lineterminator="\r\n")


def _inert(cell: Any) -> Any:
    """A leading apostrophe keeps a spreadsheet from running text as a formula."""
    if pd.api.types.is_list_like(cell):
        cell = ", ".join(map(str, cell))
    if isinstance(cell, str) and cell.lstrip(" ").startswith(_FORMULA_STARTS):
        return f"'{cell}"
    return cell


_FORMATS = {".html": _as_html, ".json": as_json, ".csv": _as_csv}


def check_report_path(path: Path, inputs: Iterable[Path]) -> None:
    if path.suffix.lower() not in _FORMATS:
        raise InputError(f"Cannot write {path}: a report's name ends in .html, .json or .csv.")
    check_output(path, inputs)


def export(result: Content, path: Path) -> None:
    check_report_path(path, result.inputs)
    _write(_FORMATS[path.suffix.lower()](result), path)


def check_table_path(path: Path, inputs: Iterable[Path]) -> None:
    if path.suffix.lower() != ".csv":
        raise InputError(f"Cannot write {path}: this list's name ends in .csv.")
    check_output(path, inputs)


def export_table(table: pd.DataFrame, path: Path, inputs: Iterable[Path]) -> None:
    check_table_path(path, inputs)
    _write(_table_as_csv(table), path)


def _write(text: str, path: Path) -> None:
    with atomic_path(path) as temporary:
        temporary.write_text(text, encoding="utf-8", newline="")
