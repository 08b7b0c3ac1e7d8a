"""Where a table comes from, kept so that its other columns can be fetched again."""

import io
import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import pandas as pd

from shilltest.errors import InputError, ResourceError
from shilltest.ratings.formats import parse_file
from shilltest.ratings.objects import BUILT_IN, built_in_table, object_table
from shilltest.ratings.table import Table
from shilltest.ratings.unpacking import Content, read_file, read_stream


@dataclass(frozen=True, eq=False)
class Source:
    """A file on disk is read anew each time. What came through a pipe is held as bytes."""

    name: str
    held: Any = None
    path: Path | None = None
    version: tuple[int, int] | None = None
    encoding: str | None = None

    @classmethod
    def of(cls, source: Any, encoding: str | None = None) -> Self:
        if isinstance(source, pd.DataFrame):
            return cls("The DataFrame", source.copy(deep=False))
        if isinstance(source, str) and source == "-":
            if sys.stdin is None or sys.stdin.isatty():
                raise InputError("Nothing is piped to standard input. Pipe a file, or name it.")
            return cls._of_stream(
                "Standard input", getattr(sys.stdin, "buffer", sys.stdin), encoding
            )
        if isinstance(source, str) and source == BUILT_IN and not os.path.isfile(source):
            return cls(BUILT_IN, built_in_table())
        if isinstance(source, str | os.PathLike):
            name, path = os.fsdecode(source), Path(os.path.expanduser(source)).absolute()
            if os.path.isfile(path):
                return cls(name, None, path, _version(path), encoding)
            return cls(name, read_file(name, path), encoding=encoding)
        if hasattr(source, "read"):
            return cls._of_stream(str(getattr(source, "name", "The stream")), source, encoding)
        return cls("The ratings", object_table(source))

    @classmethod
    def _of_stream(cls, name: str, stream: Any, encoding: str | None) -> Self:
        try:
            content = read_stream(name, stream)
        except (OSError, ValueError) as error:
            raise InputError(f"Cannot read {name}: {error}. Give the file's path.") from error
        path = _file_behind(stream)
        return cls(
            name, content, path, None, None if isinstance(stream, io.TextIOBase) else encoding
        )

    def table(self, given_names: Sequence[str] = ()) -> Table:
        """The cells. `given_names` are headers that the user named, which help to find the rest."""
        if isinstance(self.held, Table):
            return self.held
        if isinstance(self.held, pd.DataFrame):
            return object_table(self.held)
        try:
            return parse_file(self.name, self._content(), self.encoding, given_names)
        except MemoryError:
            raise ResourceError(f"{self.name} does not fit in memory. Use fewer users.") from None

    def _content(self) -> Content:
        if self.path is None or self.held is not None:
            return self.held
        content = read_file(self.name, self.path)
        if _version(self.path) != self.version:
            raise InputError(f"{self.name} changed while it was in use. Run again.")
        return content


def _file_behind(stream: Any) -> Path | None:
    """The file that is open or redirected to a stream, so that no output replaces it."""
    names = [getattr(stream, "name", "")]
    with suppress(AttributeError, OSError, ValueError):
        names.append(f"/dev/fd/{stream.fileno()}")
    files = [name for name in names if isinstance(name, str) and os.path.isfile(name)]
    return Path(os.path.realpath(files[0])) if files else None


def _version(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns
