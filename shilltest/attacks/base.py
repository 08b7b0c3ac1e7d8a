"""What every attack shares: its options, and the way from a request to a profile frame."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from numbers import Real
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from shilltest.attacks.builder import Intent, ProfileBuilder
from shilltest.attacks.columns import check_columns, with_columns
from shilltest.attacks.sizes import Size, count_accounts, parse_size, require_room
from shilltest.attacks.timing import fake_times, window_in_seconds
from shilltest.errors import InputError, require_between, require_count, unknown
from shilltest.models import Adapter
from shilltest.ratings import IndexedRatings, load
from shilltest.ratings.ids import new_ids, require_ids
from shilltest.text import counted


@dataclass(frozen=True, kw_only=True, repr=False)
class Attack(ABC):
    """A recipe for fake profiles. A subclass implements `build`.

    `filler_size` is a share of the catalog (float) or a count (int); by default each profile
    is as long as a random genuine one. No profile has more than `max_length` ratings.

    `steps_in` rates the targets that many steps short of the end of the scale, and a share
    `softened` of the accounts goes one step further in. On clicks or plays, `target_count`
    is the count to give them.

    `window` is a (start, end) pair of dates or Unix seconds that holds all fake timestamps; by
    default they are like the genuine ones. `aged` accounts start early and vote much later.
    `columns` gives the fakes' values in other columns of the ratings.
    """

    filler_size: Size | None = None
    steps_in: int = 0
    window: tuple[Any, Any] | None = None
    max_length: int | None = None
    softened: float = 0.0
    target_count: float | None = None
    aged: bool = False
    columns: Mapping[str, Any] | None = field(default=None, hash=False)
    words: ClassVar[str] = ""

    def __post_init__(self) -> None:
        if self.filler_size is not None:
            object.__setattr__(self, "filler_size", parse_size(self.filler_size, "filler size"))
        require_count("steps_in", self.steps_in, 0)
        require_between("softened", self.softened, 0, 1)
        if self.window is not None:
            window_in_seconds(self.window)
            object.__setattr__(self, "window", tuple(self.window))
        if self.max_length is not None:
            require_count("max_length", self.max_length)
        count = self.target_count
        if count is not None and not (isinstance(count, Real) and 0 < count < np.inf):
            raise InputError(f"target_count must be a number above 0, not {count!r}.")
        if self.columns is not None:
            object.__setattr__(self, "columns", check_columns(self.columns))

    @property
    def name(self) -> str:
        return type(self).__name__.lower()

    def changed_options(self) -> dict[str, Any]:
        """The options that differ from their defaults."""
        given = ((each, getattr(self, each.name)) for each in fields(self) if each.repr)
        return {each.name: value for each, value in given if repr(value) != repr(each.default)}

    def in_words(self) -> str:
        """A phrase for verdicts, such as "imitations of genuine users with 20 ratings each"."""
        words = self._kind_in_words()
        if isinstance(self.filler_size, float):
            words += f" that each rate {self.filler_size * 100:g}% of the items"
        elif self.filler_size:
            length = min(self.filler_size, (self.max_length or np.inf) - 1)
            words += f" with {counted(int(length), 'filler rating')} each"
        details = {
            f"voting {counted(self.steps_in, 'step')} short of the extreme": self.steps_in,
            f"{self.softened:.0%} of them with a milder vote": self.softened,
            f"with a count of {self.target_count or 0:,.10g} on the target": self.target_count,
            "from aged accounts": self.aged,
        }
        return ", ".join([words, *(detail for detail, applies in details.items() if applies)])

    def _kind_in_words(self) -> str:
        # Not inherited: a user's subclass of a built-in attack is another attack.
        return vars(type(self)).get("words") or f"{type(self).__name__} profiles"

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
        scale, shape = profiles.data.scale, (profiles.n_accounts, 1)
        steps = self.steps_in + (profiles.rng("softened").random(shape) < self.softened)
        # Never past the middle: on a two-value scale, one step in would be the opposite attack.
        inset = scale.unit_step * np.minimum(steps, int(0.5 / scale.unit_step + 1e-9))
        profiles.add_shared("target", profiles.targets, abs(profiles.aim - inset))
        if self.target_count is not None:
            if not scale.counts:
                raise InputError("target_count is for clicks or plays. For ratings, use steps_in.")
            profiles.exact[profiles.rows("target")] = self.target_count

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
            self.max_length,
        )
        length = (profiles.filler_count or len(data) // data.n_users) + len(profiles.targets)
        require_room(profiles.n_accounts, min(length, data.n_items))
        self.rate_targets(profiles)
        self.build(profiles)
        profiles.shorten()
        ids = new_ids(data.users, profiles.n_accounts, profiles.rng("ids"))
        frame = profiles.frame(ids, fake_times(profiles, self.window, self.aged))
        return with_columns(frame, self.columns, data)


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
