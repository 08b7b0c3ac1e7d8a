"""What every attack shares: its options, and the way from a request to a profile frame."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, fields
from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd

from shilltest.attacks.builder import Intent, ProfileBuilder
from shilltest.attacks.sizes import Size, count_accounts, parse_size, require_room
from shilltest.errors import InputError, require_count, unknown
from shilltest.models import Adapter
from shilltest.ratings import IndexedRatings, load
from shilltest.ratings.ids import new_ids, require_ids
from shilltest.ratings.injection import borrow_times

_LAST_SECOND = 1e11  # larger numbers are milliseconds


@dataclass(frozen=True, kw_only=True, repr=False)
class Attack(ABC):
    """A recipe for fake profiles. A subclass implements `build`.

    `filler_size` is a share of the catalog (float) or a count (int); by default each profile
    is as long as a random genuine one. `steps_in` rates the targets that many steps short of
    the end of the scale. `window` is a (start, end) pair of dates or Unix seconds that holds
    all fake timestamps; by default they are like the genuine ones.
    """

    filler_size: Size | None = None
    steps_in: int = 0
    window: tuple[Any, Any] | None = None

    def __post_init__(self) -> None:
        if self.filler_size is not None:
            object.__setattr__(self, "filler_size", parse_size(self.filler_size, "filler size"))
        require_count("steps_in", self.steps_in, 0)
        if self.window is not None:
            _window_in_seconds(self.window)

    @property
    def name(self) -> str:
        return type(self).__name__.lower()

    def changed_options(self) -> dict[str, Any]:
        """The options that differ from their defaults."""
        given = ((field, getattr(self, field.name)) for field in fields(self) if field.repr)
        return {field.name: value for field, value in given if repr(value) != repr(field.default)}

    def __repr__(self) -> str:
        options = ", ".join(f"{name}={value!r}" for name, value in self.changed_options().items())
        return f"{type(self).__name__}({options})"

    def against(self, model: Adapter, data: IndexedRatings) -> Self:
        """This attack, set up for a model. Most attacks are the same for every model."""
        return self

    @abstractmethod
    def build(self, profiles: ProfileBuilder) -> None:
        """Add the selected and filler items. The targets are already there."""

    def rate_targets(self, profiles: ProfileBuilder) -> None:
        # Never past the middle: on a two-value scale, one step in would be the opposite attack.
        step = profiles.data.scale.unit_step
        inset = step * min(self.steps_in, int(0.5 / step + 1e-9))
        profiles.add_shared("target", profiles.targets, abs(profiles.aim - inset))

    def generate(
        self,
        ratings: Any,
        targets: Any,
        size: Size | str,
        *,
        intent: str = "push",
        users: Any = None,
        seed: int = 0,
    ) -> pd.DataFrame:
        """Fake profiles: `user`, `item`, `rating`, `role`, and `timestamp` if the data has it.

        A float `size` is a share of the genuine users, and an int a number of accounts.
        `users` are the genuine users whose recommendations the attack aims at.
        """
        data = load(ratings)
        profiles = ProfileBuilder(
            data,
            require_ids(data.items, targets, "target"),
            count_accounts(size, data.n_users),
            check_intent(intent, data),
            None if users is None else require_ids(data.users, users, "target user"),
            self.filler_size,
            require_count("seed", seed, 0),
        )
        length = (profiles.filler_count or len(data) // data.n_users) + len(profiles.targets)
        require_room(profiles.n_accounts, min(length, data.n_items))
        self.rate_targets(profiles)
        self.build(profiles)
        ids = new_ids(data.users, profiles.n_accounts, profiles.rng("ids"))
        return profiles.frame(ids, self._times(profiles))

    def _times(self, profiles: ProfileBuilder) -> np.ndarray | None:
        rng = profiles.rng("times")
        if self.window is None:
            return borrow_times(profiles.data, profiles.accounts, rng)
        if profiles.data.timestamps is None:
            raise InputError("A window needs ratings with timestamps. Leave the window out.")
        start, end = _window_in_seconds(self.window)
        return rng.integers(start, end, len(profiles.accounts), endpoint=True)


def check_intent(intent: str, data: IndexedRatings) -> Intent:
    folded = str(intent).lower()
    if folded == "push":
        return "push"
    if folded != "nuke":
        raise unknown("intent", intent, ["push", "nuke"])
    if data.scale.counts:
        raise InputError(
            "A nuke needs explicit ratings: with clicks or play counts, every row shows "
            "interest and there is no low rating to give. Use a push, or give the rating scale."
        )
    return "nuke"


def _window_in_seconds(window: Any) -> tuple[int, int]:
    try:
        start, end = (
            int(float(edge) if isinstance(edge, Real) else pd.Timestamp(edge).timestamp())
            for edge in window
        )
        if start <= end < _LAST_SECOND:
            return start, end
    except (TypeError, ValueError, OverflowError):
        pass
    raise InputError(f"The window must be (start, end), as dates or Unix seconds, not {window!r}.")
