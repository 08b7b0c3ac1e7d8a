"""Options that several commands share, as the fields of a dataclass."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import is_dataclass
from typing import Any


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Replace each parameter whose type is a dataclass by that class's fields, for typer.

    The first group's options come last in the help, since they concern the file and not the job.
    """
    declared = inspect.signature(command).parameters.values()
    types = {p.name: p.annotation for p in declared}
    groups: dict[str, Any] = {name: kind for name, kind in types.items() if is_dataclass(kind)}
    fields = {name: inspect.signature(kind).parameters for name, kind in groups.items()}
    own = [p for p in declared if p.name not in groups]
    shared = [p for group in reversed(fields.values()) for p in group.values()]
    parameters = [p.replace(kind=p.KEYWORD_ONLY) for p in (*own, *shared)]

    @functools.wraps(command)
    def run(**arguments: Any) -> None:
        for name, kind in groups.items():
            arguments[name] = kind(**{field: arguments.pop(field) for field in fields[name]})
        command(**arguments)

    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run
