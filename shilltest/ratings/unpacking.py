"""From a file or stream to its unpacked bytes, and from those to UTF-8."""

import io
import re
import zipfile
import zlib
from importlib import import_module
from lzma import LZMAError
from mmap import ACCESS_READ, mmap
from pathlib import Path, PurePosixPath
from typing import IO, Any

import numpy as np

from shilltest.errors import InputError
from shilltest.ratings import limits
from shilltest.ratings.table import listed, option

Content = bytes | mmap  # a file on disk is mapped, which saves copying it

_CHUNK_BYTES = 2**22
_COMPRESSIONS = {rb"\x1f\x8b": "gzip", rb"BZh\d1AY": "bz2", rb"\xfd7zXZ": "lzma"}
_DAMAGE = (OSError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error, LZMAError)


def read_file(name: str, path: Path) -> Content:
    try:
        with path.open("rb") as file:
            if not (size := path.stat().st_size) or not path.is_file():
                return read_stream(name, file)
            limits.check_bytes(name, size)
            return mmap(file.fileno(), 0, access=ACCESS_READ)
    except IsADirectoryError:
        raise InputError(f"{name} is a folder. Give the file in it that holds the table.") from None
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or error
        advice = "Download it first." if "://" in name else "Check the path."
        raise InputError(f"Cannot read {name}: {reason}. {advice}") from error


def read_stream(name: str, stream: IO[Any], packed: IO[bytes] | None = None) -> bytes:
    """All of a stream. `packed` is the one that it unpacks, to stop a bomb early."""
    content = io.BytesIO()
    while chunk := stream.read(_CHUNK_BYTES):
        content.write(chunk.encode() if isinstance(chunk, str) else chunk)
        limits.check_unpacked(name, content.tell(), (packed or content).tell())
    return content.getvalue()


def unpack(name: str, content: Content) -> tuple[Content, tuple[str, ...]]:
    """The content without its compression, and notes. A workbook stays the zip that it is."""
    try:
        for magic, module in _COMPRESSIONS.items():
            if re.match(magic, content):
                packed = io.BytesIO(content)
                with import_module(module).open(packed) as stream:
                    return read_stream(name, stream, packed), ()
        if (members := zip_members(name, content)) and not is_document(members):
            member = _table_member(name, members)
            with zipfile.ZipFile(io.BytesIO(content)) as archive, archive.open(member) as stream:
                notes = (f"Read {member!r} from the archive.",) if len(members) > 1 else ()
                return read_stream(name, stream), notes
    except _DAMAGE as error:
        raise InputError(f"Cannot unpack {name}: {error}. Get a whole, unlocked copy.") from error
    return content, ()


def zip_members(name: str, content: Content) -> list[str]:
    """The files in a zip archive that is within the limits. Other content has none."""
    if content[:4] != b"PK\x03\x04":
        return []
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        files = [member for member in archive.infolist() if not member.is_dir()]
    # zipfile puts no bound on what one read of the other methods unpacks to.
    if {member.compress_type for member in files} - {zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED}:
        raise InputError(f"{name} is a zip with an unusual compression. Unpack it yourself.")
    limits.check_unpacked(name, sum(member.file_size for member in files), len(content))
    return [member.filename for member in files]


def is_document(members: list[str]) -> bool:
    """Whether a zip is one thing, such as a workbook or a matrix that SciPy saved."""
    return bool({"[Content_Types].xml", "format.npy", "mimetype"} & {*members})


def to_utf8(name: str, content: Content, encoding: str | None) -> tuple[Content, tuple[str, ...]]:
    """Text in the given encoding, or else by its byte-order mark, as UTF-8 or as Windows-1252."""
    way_out = f"Give its encoding, as in {option('encoding', 'cp1251')}."
    if encoding:
        try:
            return str(content, encoding).removeprefix("\ufeff").encode(), ()
        except (LookupError, UnicodeError, TypeError) as error:
            raise InputError(f"Cannot read {name} as {encoding}: {error}. {way_out}") from error
    if np.frombuffer(content, np.uint8).max(initial=0) < 128:  # ASCII needs no decoding
        return content, ()
    from bs4.dammit import UnicodeDammit

    decoded = UnicodeDammit(bytes(content), user_encodings=["utf-8", "cp1252", "latin-1"])
    text, used = decoded.unicode_markup or "", decoded.original_encoding or ""
    notes = () if used.startswith("utf") else (f"Not UTF-8, so read as {used} (see --encoding).",)
    return text.encode(), notes


def _table_member(name: str, members: list[str]) -> str:
    tables = [
        member
        for member in members
        if not re.match(r"(?i)\.|readme|licen[cs]e", PurePosixPath(member).name)
    ]
    usual = [
        member
        for member in tables
        if re.fullmatch(r"(?i)ratings?\.\w+|u\.data", PurePosixPath(member).name)
    ]
    for choice in (tables, usual):
        if len(choice) == 1:
            return choice[0]
    raise InputError(f"{name} holds {listed(members)}. Unpack it and give the one file to read.")
