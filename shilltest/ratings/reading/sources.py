"""From a file or stream to its bytes, unpacked and in UTF-8."""

import io
import os
import re
import sys
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from mmap import ACCESS_READ, mmap
from pathlib import Path, PurePosixPath
from typing import IO, Any, Self

import numpy as np
from ftfy import guess_bytes
from xopen import xopen

from shilltest.errors import InputError, ShilltestError
from shilltest.ratings.reading import limits
from shilltest.ratings.reading.table import listed, option

Content = bytes | mmap  # a file on disk is mapped, which saves copying it


@dataclass(frozen=True, eq=False)
class Source:
    """A file on disk is read anew each time. What came through a pipe is held as bytes."""

    name: str
    path: Path | None
    encoding: str | None
    held: bytes | None = None
    version: tuple[int, int] | None = None

    @classmethod
    def of(cls, source: Any, encoding: str | None) -> Self:
        if source == "-":
            if sys.stdin is None or sys.stdin.isatty():
                raise InputError("Nothing is piped to standard input. Pipe a file, or name it.")
            name, source = "Standard input", getattr(sys.stdin, "buffer", sys.stdin)
        else:
            name = str(getattr(source, "name", "The stream") if hasattr(source, "read") else source)
        advice = "Download it first." if "://" in name else "Check the path."
        with failure_reported(f"Cannot read {name}", advice):
            if hasattr(source, "read"):
                encoding = "utf-8" if isinstance(source, io.TextIOBase) else encoding
                return cls(name, _file_behind(source), encoding, _read_all(name, source))
            path = Path(os.path.expanduser(source)).absolute()
            if path.is_dir():
                raise InputError(f"{name} is a folder. Give the file in it that holds the table.")
            with path.open("rb") as file:
                if path.is_file() and path.stat().st_size:
                    return cls(name, path, encoding, version=_version(path))
                return cls(name, None, encoding, _read_all(name, file))

    def unpacked(self) -> tuple[Content, tuple[str, ...]]:
        """The content without its compression, and notes. A workbook stays the zip that it is."""
        with failure_reported(f"Cannot unpack {self.name}", "Get a whole, unlocked copy."):
            with self._open() as packed:
                stream = xopen(packed, "rb", threads=0)
                content = self._raw() if stream is packed else _read_all(self.name, stream, packed)
            limits.check_bytes(self.name, len(content), len(content))
            if not (members := zip_members(self.name, content)) or is_document(members):
                return content, ()
            member = _table_member(self.name, members)
            with zipfile.ZipFile(io.BytesIO(content)) as archive:
                notes = (f"Read {member!r} from the archive.",) if len(members) > 1 else ()
                return archive.read(member), notes

    def as_utf8(self, content: Content) -> tuple[Content, tuple[str, ...]]:
        """Text in the given encoding, or else by its byte-order mark, as UTF-8 or Windows-1252."""
        encoding = self.encoding or guess_bytes(_telling_line(content))[1]
        if encoding.startswith("utf-8") and not self.encoding:
            return content, ()
        way_out = f"Give its encoding, as in {option('encoding', 'cp1251')}."
        with failure_reported(f"Cannot read {self.name} as {encoding}", way_out):
            text = str(content, encoding).encode()
        is_sure = self.encoding or encoding == "utf-16"
        return text, () if is_sure else ("Not UTF-8, so read as cp1252 (see --encoding).",)

    def _open(self) -> IO[bytes]:
        if self.path is None or self.held is not None:
            return io.BytesIO(self.held or b"")
        if _version(self.path) != self.version:
            raise InputError(f"{self.name} changed while it was in use. Run again.")
        return open(os.open(self.path, os.O_RDONLY), "rb")  # nameless, so the content decides

    def _raw(self) -> Content:
        with self._open() as file:
            return mmap(file.fileno(), 0, access=ACCESS_READ) if self.held is None else self.held


@contextmanager
def failure_reported(what: str, way_out: str) -> Iterator[None]:
    """The libraries raise all kinds of errors on a damaged file."""
    try:
        yield
    except (ShilltestError, MemoryError):
        raise
    except Exception as error:
        reason = getattr(error, "strerror", None) or str(error).strip().rstrip(".")
        raise InputError(f"{what}: {reason}. {way_out}") from error


def zip_members(name: str, content: Content) -> list[str]:
    """The files in a zip archive that is within the limits. Other content has none."""
    if content[:4] != b"PK\x03\x04":
        return []
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        files = [member for member in archive.infolist() if not member.is_dir()]
    # zipfile puts no bound on what one read of the other methods unpacks to.
    if {member.compress_type for member in files} - {zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED}:
        raise InputError(f"{name} is a zip with an unusual compression. Unpack it yourself.")
    limits.check_bytes(name, sum(member.file_size for member in files), len(content))
    return [member.filename for member in files]


def is_document(members: list[str]) -> bool:
    """Whether a zip is one thing, such as a workbook or a matrix that SciPy saved."""
    return bool({"[Content_Types].xml", "format.npy", "mimetype"} & {*members})


def _table_member(name: str, members: list[str]) -> str:
    for pattern in (r"(?!\.|readme|licen[cs]e).*", r"ratings?\.\w+|u\.data"):
        fitting = [m for m in members if re.fullmatch(pattern, PurePosixPath(m).name.lower())]
        if len(fitting) == 1:
            return fitting[0]
    raise InputError(f"{name} holds {listed(members)}. Unpack it and give the one file to read.")


def _read_all(name: str, stream: IO[Any], packed: IO[bytes] | None = None) -> bytes:
    """All of a stream. `packed` is the one that it unpacks, to stop a bomb early."""
    content = io.BytesIO()
    while chunk := stream.read(2**22):
        content.write(chunk.encode() if isinstance(chunk, str) else chunk)
        limits.check_bytes(name, content.tell(), (packed or content).tell())
    return content.getvalue()


def _telling_line(content: Content) -> bytes:
    """The line from the highest byte on. ftfy takes longer over a file than parsing it does."""
    start = content.find(bytes([np.frombuffer(content, np.uint8).max(initial=0)]))
    line = next(re.compile(rb"[^\r\n]*").finditer(content, start if start > 1 else 0))[0]
    return line + b" " * (len(line) % 2)  # whole units of UTF-16


def _file_behind(stream: Any) -> Path | None:
    """The file that is open or redirected to a stream, so that no output replaces it."""
    names = [getattr(stream, "name", "")]
    with suppress(AttributeError, OSError, ValueError):
        names.append(f"/dev/fd/{stream.fileno()}")
    files = [name for name in names if isinstance(name, str) and os.path.isfile(name)]
    return Path(os.path.realpath(files[0])) if files else None


def _version(path: Path) -> tuple[int, int]:
    return path.stat().st_size, path.stat().st_mtime_ns
