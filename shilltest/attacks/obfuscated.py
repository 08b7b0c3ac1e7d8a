"""The Obfuscated attack: another attack, blurred."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import pandas as pd

from shilltest.attacks.base import Attack
from shilltest.attacks.builder import ProfileBuilder
from shilltest.attacks.copycat import Copycat
from shilltest.attacks.imitator import Imitator
from shilltest.attacks.lookup import by_name, find_attack
from shilltest.attacks.obscure import Obscure
from shilltest.attacks.optimized import Optimized
from shilltest.attacks.standard import Average, Bandwagon, LoveHate, Popular, Random, Segment
from shilltest.errors import InputError, require_between
from shilltest.models import Adapter
from shilltest.ratings import IndexedRatings

_STAR = 0.25  # one star of five, as a share of the scale
_BASES = by_name(
    *(Random, Average, Bandwagon, Segment, Obscure),
    *(LoveHate, Popular, Copycat, Imitator, Optimized),
)
_INHERITED = ("filler_size", "window", "max_length", "aged", "columns")


@dataclass(frozen=True, repr=False)
class Obfuscated(Attack):
    """The `base` attack with noisy filler and with targets one step in from the end.

    `noise` (per rating) and `shift` (per profile) are standard deviations, in stars of five.
    """

    base: Attack | str = "average"
    noise: float = 0.5
    shift: float = 0.5
    steps_in: int = field(default=1, kw_only=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        require_between("noise", self.noise, 0, 4)
        require_between("shift", self.shift, 0, 4)
        self._wrapped()

    def against(self, model: Adapter, data: IndexedRatings) -> Self:
        suited = self._wrapped().against(model, data)
        return self if suited == self._wrapped() else replace(self, base=suited)

    def generate(self, *args: Any, **kwargs: Any) -> pd.DataFrame:
        wrapped = self._wrapped()
        options = {name: getattr(self, name) or getattr(wrapped, name) for name in _INHERITED}
        return Attack.generate(replace(self, **options), *args, **kwargs)

    def build(self, profiles: ProfileBuilder) -> None:
        self._wrapped().build(profiles)
        filler = profiles.rows("filler")
        shifts = profiles.rng("shift").normal(0, self.shift * _STAR, profiles.n_accounts)
        noise = profiles.rng("noise").normal(0, self.noise * _STAR, filler.sum())
        profiles.positions[filler] += shifts[profiles.accounts[filler]] + noise

    def _kind_in_words(self) -> str:
        return f"obfuscated {self._wrapped()._kind_in_words()}"

    def _wrapped(self) -> Attack:
        wrapped = find_attack(self.base, _BASES)
        if not isinstance(wrapped, Attack):
            raise InputError(f"Obfuscated needs an attack that builds profiles, not {wrapped!r}.")
        return wrapped
