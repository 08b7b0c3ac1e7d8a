"""Finding the adapter for a model, and a model for a name."""

from collections.abc import Mapping, Sequence
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from itertools import count
from typing import Any

from shilltest.errors import InputError, ModelError, unknown
from shilltest.models.adapter import Adapter, is_factory, require_known
from shilltest.models.custom import CustomAdapter
from shilltest.models.isolation import isolated
from shilltest.models.protocol import Recommender


@cache
def installed_adapters() -> dict[str, EntryPoint]:
    """Entry points, each named after the package whose models it adapts."""
    return {point.name: point for point in entry_points(group="shilltest.adapters")}


def adapt(model: Any, **options: Any) -> Recommender:
    """A `Recommender` for a library's model (fitted or not), or for a factory that makes one.

    `options` go to the adapter, such as `confidence` for implicit. The model is never changed.
    """
    example = model
    if is_factory(model):
        try:
            with isolated(0):
                example = model()
        except Exception as error:
            raise ModelError(
                f"The model factory failed: {error}. It must work without arguments."
            ) from error
    for parent in type(example).__mro__:
        if point := installed_adapters().get(parent.__module__.partition(".")[0]):
            adapter = point.load()
            require_known(options, adapter.options(), f"{point.name} adapter option")
            return adapter(model, **options)
    if not isinstance(example, Recommender):
        raise ModelError(
            f"{type(example).__name__} is not a model that shilltest knows. Give a model from "
            f"{', '.join(installed_adapters())}, an object whose fit(ratings) returns a scorer, "
            "or a function that makes one."
        )
    require_known(options, [], f"{type(example).__name__} option")
    return model if example is model else CustomAdapter(model)


def as_adapter(model: Any) -> Adapter:
    recommender = adapt(model)
    return recommender if isinstance(recommender, Adapter) else CustomAdapter(recommender)


def named_adapters(model: Any) -> dict[str, Adapter]:
    """One model, a list of models or a dict of them, by the names that reports use."""
    if isinstance(model, Mapping):
        adapters = [as_adapter(each) for each in model.values()]
        names = [adapter.label(str(key)) for key, adapter in zip(model, adapters, strict=True)]
    else:
        several = isinstance(model, list | tuple) and not hasattr(model, "fit")
        adapters = [as_adapter(each) for each in (model if several else [model])]
        names = [adapter.name for adapter in adapters]
    if not adapters:
        raise InputError("Give at least one model.")
    return dict(zip(distinct(names), adapters, strict=True))


def distinct(names: Sequence[str]) -> list[str]:
    """The second of two equal names gets a 2, and so on."""
    found: list[str] = []
    for name in names:
        numbered = (f"{name} {n}" for n in count(2))
        free = (each for each in numbered if each not in found and each not in names)
        found.append(next(free) if name in found else name)
    return found


def library_model(spec: str, params: Mapping[str, Any]) -> Any:
    """The model named `library:name`. A bare name is Surprise's, or else implicit's."""
    library, _, name = spec.lower().rpartition(":")
    offered: list[str] = []
    for candidate in [library] if library else ["surprise", "implicit"]:
        try:
            adapter = installed_adapters()[candidate].load()
        except ImportError as error:
            raise InputError(
                f"{spec} needs {error.name}, which is not installed. "
                f"Install shilltest with its [{candidate}] extra."
            ) from error
        for known in adapter.models():
            if known.lower() == name:
                return adapter.make(known, params)
            offered.append(known if candidate == "surprise" else f"{candidate}:{known}")
    raise unknown("model", spec, offered)
