"""A hash of objects that also covers the user's code behind them, as far as it is in sight."""

import logging
import sys
import sysconfig
from functools import cache, cached_property
from pathlib import Path
from pickle import PicklingError
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import pandas as pd
from joblib.hashing import NumpyHasher

_LIBRARY_FOLDERS = {"site-packages", "dist-packages"}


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
        name = home, getattr(value, "__qualname__", "")
        if id(value) in self._opened:
            return name
        self._opened.add(id(value))
        if home.startswith("shilltest"):
            return *name, _own_source(home.partition(".")[0])
        if not isinstance(value, FunctionType):
            members = () if _is_library(home) else vars(value).items()
            own = {key: each for key, each in members if _is_code_or_setting(key, each)}
            return *name, getattr(value, "__bases__", ()), own
        closed = [cell.cell_contents for cell in value.__closure__ or ()]
        if _is_library(home):  # it can close over the user's function, as a decorator does
            return *name, [each for each in closed if isinstance(each, FunctionType)]
        code, scope = value.__code__, value.__globals__
        read = {key: scope[key] for key in code.co_names if key in scope}
        return *name, code, value.__defaults__, value.__kwdefaults__, vars(value), closed, read


def _is_code_or_setting(key: str, value: Any) -> bool:
    return isinstance(value, FunctionType) or not key.startswith(("__", "_abc_"))


def _is_library(module: str) -> bool:
    if module.partition(".")[0] in sys.stdlib_module_names:
        return True
    file = Path(getattr(sys.modules.get(module), "__file__", None) or "")
    return bool(_LIBRARY_FOLDERS & {*file.parts}) or file.is_relative_to(
        sysconfig.get_path("purelib")
    )


@cache
def _own_source(package: str) -> str:
    """Installs from git share a version number, so the source stands in for it."""
    file = Path(str(sys.modules[package].__file__))
    files = sorted(file.parent.rglob("*.py")) if file.stem == "__init__" else [file]
    return fingerprint([each.read_bytes() for each in files])
