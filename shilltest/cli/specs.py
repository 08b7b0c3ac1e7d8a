"""Models, attacks and defenses from their spelling on the command line."""

import pickle
import re
import sys
from ast import literal_eval
from collections.abc import Iterable, Sequence
from functools import partial, reduce
from importlib import import_module
from operator import add
from pathlib import Path
from typing import Any

from shilltest.attacks import Replay
from shilltest.attacks.registry import attack_class
from shilltest.defenses.base import Defense
from shilltest.defenses.lookup import as_defense, named_defense
from shilltest.errors import InputError
from shilltest.models import adapt
from shilltest.models.adapter import call_checked, is_factory
from shilltest.models.discovery import as_adapter, installed_adapters, library_model
from shilltest.models.isolation import isolated

_WORDS = {"true": True, "false": False, "none": None, "null": None}


def models(
    specs: Sequence[str] | None,
    params: Sequence[str] | None,
    files: Sequence[Path] | None = None,
    confidence: str | None = None,
) -> dict[str, Any]:
    """Models by label. With several, a `--param` goes to each model that has it."""
    specs, params = specs or [], params or []
    if not specs and (params or not files):
        raise InputError("Name a model, such as --model KNNWithMeans or --model implicit:als.")
    takers = {param: _takers(param, specs) for param in params}
    found = {}
    for spec in specs:
        name, *own = _split(spec)
        model = _model(name, [*(param for param in params if spec in takers[param]), *own])
        label = spec if own or _is_import(name) else as_adapter(model).name
        found[spec if label in found else label] = model
    found.update((str(path), _unpickle(path)) for path in files or [])
    if confidence is None:
        return found
    takes_it = [
        label for label, model in found.items() if "confidence" in as_adapter(model).options()
    ]
    return found | {
        label: adapt(found[label], confidence=confidence) for label in takes_it or found
    }


def attacks(specs: Iterable[str], filler_size: str | None, profiles: Path | None) -> list[Any]:
    found = [Replay(profiles)] if profiles else []
    for spec in specs:
        name, *own = _split(spec)
        options = parse_keywords([f"filler_size={filler_size}", *own] if filler_size else own)
        if _is_import(name):
            attack = imported(name)
            found.append(call_checked(attack, options, own=True) if options else attack)
        elif not (profiles and name.lower() == "replay"):
            found.append(call_checked(attack_class(name), options))
    if filler_size and all(isinstance(attack, Replay) for attack in found):
        raise InputError("--filler-size does not apply to --profiles, which are used as they are.")
    return found


def one_attack(
    specs: Sequence[str] | None,
    filler_size: str | None,
    profiles: Path | None,
    default: str = "average",
) -> Any:
    first, *more = attacks(specs or ["replay" if profiles else default], filler_size, profiles)
    if more:
        raise InputError("This command takes one --attack, or else --profiles.")
    return first


def defenses(specs: Sequence[str] | None) -> list[Defense] | None:
    """Within a spec, a + before a name combines defenses."""
    chains = (re.split(r"\+(?!\d)", spec) for spec in specs or [])
    return [reduce(add, map(_defense, parts)) for parts in chains] or None


def _defense(spec: str) -> Defense:
    name, *own = _split(spec)
    if ":" not in name:
        return named_defense(name, **parse_keywords(own))
    return as_defense(
        call_checked(imported(name), parse_keywords(own), own=True) if own else imported(name)
    )


def imported(spec: str) -> Any:
    """The object that `package.module:name` or `folder/file.py:name` names."""
    module, _, name = spec.rpartition(":")
    folder = Path.cwd()
    if module.endswith(".py"):
        folder, module = Path(module).resolve().parent, Path(module).stem
    if str(folder) not in sys.path:
        sys.path.insert(0, str(folder))
    try:
        with isolated(0):
            return reduce(getattr, name.split("."), import_module(module))
    except (Exception, SystemExit) as error:
        raise InputError(
            f"Cannot load {spec}: {type(error).__name__}: {error}. Write package.module:name, "
            "for a module that is installed or in the current folder."
        ) from error


def _is_import(name: str) -> bool:
    return ":" in name and name.rpartition(":")[0].lower() not in installed_adapters()


def _model(name: str, params: Sequence[str]) -> Any:
    keywords = parse_keywords(params)
    if not _is_import(name):
        return library_model(name, keywords)
    model = imported(name)
    if not keywords:
        return model
    if not is_factory(model):
        raise InputError(f"{name} is already built, so it takes no parameters. Name a factory.")
    call_checked(model, keywords, own=True)
    return partial(model, **keywords)


def _takers(param: str, specs: Sequence[str]) -> Sequence[str]:
    """The models that have this parameter; if none has, all, so that it is refused."""

    def takes(spec: str) -> bool:
        name, *own = _split(spec)
        try:
            _model(name, [param, *own])
        except InputError:
            return False
        return True

    return specs if len(specs) == 1 else [spec for spec in specs if takes(spec)] or specs


def _split(spec: str) -> list[str]:
    """At each comma that a KEY= follows, so that a value may hold commas."""
    return [part.strip() for part in re.split(r",(?=\s*[\w.]+\s*=)", spec)]


def parse_keywords(params: Iterable[str]) -> dict[str, Any]:
    keywords: dict[str, Any] = {}
    for param in params:
        key, equals, text = (part.strip() for part in param.partition("="))
        *groups, last = key.split(".")
        level: Any = keywords
        for group in groups:
            level = level.setdefault(group, {}) if isinstance(level, dict) else None
        if not (equals and last and isinstance(level, dict)):
            raise InputError(f"Write a parameter as KEY=VALUE, such as k=20, not {param!r}.")
        level[last] = _value(text)
    return keywords


def _value(text: str) -> Any:
    try:
        return _WORDS[text.lower()] if text.lower() in _WORDS else literal_eval(text)
    except (ValueError, SyntaxError, TypeError):
        return text


def _unpickle(path: Path) -> Any:
    try:
        with path.open("rb") as file, isolated(0):
            dumped = pickle.load(file)
    except (Exception, SystemExit) as error:
        raise InputError(
            f"Cannot load the model file {path}: {error}. Give a file that surprise.dump wrote."
        ) from error
    model = dumped.get("algo") if isinstance(dumped, dict) else dumped
    if model is None:
        raise InputError(f"{path} holds no model. Save it with surprise.dump.dump(path, algo=...).")
    return model
