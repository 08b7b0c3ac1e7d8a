"""Everything about an audit that can be set."""

from dataclasses import dataclass

from shilltest.errors import require_between, require_count

DEFAULT_SENSITIVITY = 0.5


@dataclass(frozen=True, kw_only=True)
class AuditSettings:
    """`sensitivity` sets `false_alarms`, and `seed` picks the samples that the signals work on.

    `margin` is the least gap between a group's mean rating of a target and everyone else's, as
    a share of the scale: by default a quarter of a star of five. `fewest_members` is the
    smallest group, since two or three accounts may be one household.
    """

    sensitivity: float = DEFAULT_SENSITIVITY
    seed: int = 0
    margin: float = 1 / 16
    fewest_members: int = 4

    def __post_init__(self) -> None:
        checked = {
            "sensitivity": float(require_between("sensitivity", self.sensitivity, 0, 1)),
            "seed": require_count("seed", self.seed, 0),
            "margin": float(require_between("margin", self.margin, 0, 1)),
            "fewest_members": require_count("fewest_members", self.fewest_members, 3),
        }
        for name, value in checked.items():
            object.__setattr__(self, name, value)

    @property
    def least_strength(self) -> float:
        """The strength that a group needs: 4 at sensitivity 0, 2 at the default, 0 at 1."""
        return 4 * (1 - self.sensitivity)

    @property
    def false_alarms(self) -> float:
        """The number of groups that chance is allowed to flag in a file without fakes."""
        return 10**-self.least_strength
