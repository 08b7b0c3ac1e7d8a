"""A hash of objects that also covers the user's code behind them."""

import dis
import logging
import sys
import sysconfig
from collections.abc import Iterator
from functools import cache, cached_property
from importlib.metadata import packages_distributions, version
from importlib.util import find_spec
from pathlib import Path
from pickle import PicklingError
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import pandas as pd
from joblib.hashing import NumpyHasher

_LIBRARY_FOLDERS = {"site-packages", "dist-packages"}
_BOOKKEEPING = {
    *("__builtins__", "__cached__", "__file__", "__loader__", "__path__", "__spec__"),
    *("__dict__", "__weakref__", "__slotnames__", "__doc__", "__firstlineno__", "_abc_impl"),
    *("__dataclass_fields__", "__dataclass_params__", "__annotations__", "__warningregistry__"),
}


def fingerprint(value: Any) -> str:
    """Pickle names a class or function and leaves its code out; this does not."""
    return _CodeHasher("sha1").hash(value)


class _CodeHasher(NumpyHasher):
    def __init__(self, hash_name: str) -> None:
        super().__init__(hash_name)
        self._opened: set[int] = set()

    def save(self, value: Any) -> None:
        try:
            super().save(self._content(value))
        except TypeError as error:  # joblib would swallow it, and leave the value out
            raise PicklingError(str(error)) from error

    def _content(self, value: Any) -> Any:
        if isinstance(value, ModuleType | FunctionType | type):
            return self._definition(value)
        if isinstance(value, CodeType):
            return value.co_code, value.co_consts, value.co_names
        if isinstance(value, MethodType):
            return value.__func__, value.__self__
        if isinstance(value, property):
            return value.fget, value.fset
        if hasattr(type(value), "cache_info") or isinstance(value, staticmethod | classmethod):
            return (value.__wrapped__,)
        if isinstance(value, pd.DataFrame):
            return [*map(str, value)], pd.util.hash_pandas_object(value).to_numpy()
        if isinstance(value, cached_property):
            return (value.func,)
        if type(value) is dict:  # joblib would sort it, and code can depend on its order
            return "dict", list(value.items())
        if isinstance(value, frozenset):
            return set(value)
        return "logger" if isinstance(value, logging.Logger) else value

    def _definition(self, value: Any) -> tuple[Any, ...]:
        home = value.__name__ if isinstance(value, ModuleType) else value.__module__ or ""
        name = (home, getattr(value, "__qualname__", ""))
        release = _release(home.partition(".")[0])
        if id(value) in self._opened:
            return *name, release
        self._opened.add(id(value))
        if isinstance(value, FunctionType):
            # A library's function can close over the user's, as a decorator does.
            closed = [cell.cell_contents for cell in value.__closure__ or ()]
            if release:
                return *name, release, [each for each in closed if isinstance(each, FunctionType)]
            defaults = value.__defaults__, value.__kwdefaults__, vars(value)
            return *name, value.__code__, defaults, closed, dict(_used_by(value.__code__, value))
        if release:
            return *name, release
        members = {key: each for key, each in vars(value).items() if key not in _BOOKKEEPING}
        return *name, getattr(value, "__bases__", ()), members


def _used_by(code: CodeType, function: FunctionType) -> Iterator[tuple[str, Any]]:
    """The globals that the code reads, and the modules that it imports as it runs."""
    for step in dis.get_instructions(code):
        if step.opname == "LOAD_GLOBAL" and step.argval in function.__globals__:
            yield step.argval, function.__globals__[step.argval]
        elif step.opname == "IMPORT_NAME":
            package = step.argval.partition(".")[0]
            if not (package and find_spec(package)):  # a relative import
                package = function.__module__.partition(".")[0]
            yield f"import {package}", _release(package) or _sources(package)
        elif isinstance(step.argval, CodeType):
            yield from _used_by(step.argval, function)


def _release(package: str) -> str | None:
    """What identifies a library's code; None for the user's own."""
    if package in sys.stdlib_module_names:
        return "python"
    if package.startswith("shilltest"):
        return _own_release(package)
    origin = _origin(package)
    if origin is None:
        return None
    if _LIBRARY_FOLDERS & {*origin.parts} or origin.is_relative_to(sysconfig.get_path("purelib")):
        module_version = getattr(sys.modules.get(package), "__version__", None)
        return str(module_version or _installed_version(package))
    return None


@cache
def _own_release(package: str) -> str:
    """Installs from git share a version number, so the source stands in for it."""
    return fingerprint(_sources(package))


@cache
def _installed_version(package: str) -> list[str]:
    return [version(name) for name in packages_distributions().get(package, [])] or ["unknown"]


def _origin(package: str) -> Path | None:
    if package in sys.modules:
        path = getattr(sys.modules[package], "__file__", None)
    else:
        path = getattr(find_spec(package), "origin", None) if package else None
    return Path(path) if path else None


def _sources(package: str) -> list[bytes]:
    if (origin := _origin(package)) is None:
        return []
    files = sorted(origin.parent.rglob("*.py")) if origin.stem == "__init__" else [origin]
    return [file.read_bytes() for file in files if file.is_file()]
