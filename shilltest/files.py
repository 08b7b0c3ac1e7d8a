"""Writing files safely: all or nothing, and never over an input."""

import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from shilltest.errors import InputError

PathLike = str | os.PathLike[str]


def check_output(path: PathLike, inputs: Iterable[PathLike | None] = ()) -> None:
    """Refuse, before any work is done, a path that cannot or must not be written."""
    target = Path(path).expanduser()
    if os.path.isdir(target) or os.fspath(path).endswith(("/", os.sep)):
        raise InputError(f"Cannot write {path}: it is a folder. Give a file name.")
    if not os.path.isdir(target.parent):
        raise InputError(f"Cannot write {path}: there is no folder {target.parent}. Create it.")
    if os.path.exists(target) and not os.path.isfile(target):
        raise InputError(f"Cannot write {path}: it is not a regular file. Give a file name.")
    for source in inputs:
        if source is not None and same_file(target, source):
            raise InputError(
                f"Cannot write {path}: it would replace the input {source}. Choose another name."
            )


@contextmanager
def atomic_path(path: PathLike) -> Iterator[Path]:
    """A temporary path, with the same suffixes, that replaces `path` if the block succeeds."""
    check_output(path)
    target = Path(os.path.realpath(Path(path).expanduser()))  # write through a symbolic link
    suffixes = "".join(Path(path).suffixes[-2:])
    temporary = target.with_name(f".shilltest-{secrets.token_hex(6)}{suffixes}")
    try:
        temporary.touch(exist_ok=False)
        if target.exists():
            shutil.copymode(target, temporary)
        yield temporary
        temporary.replace(target)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from error
    finally:
        with suppress(OSError):
            temporary.unlink()


def same_file(one: PathLike, other: PathLike) -> bool:
    one, other = Path(one).expanduser(), Path(other).expanduser()
    try:
        return one.samefile(other)
    except OSError:
        return os.path.realpath(one) == os.path.realpath(other)
