"""The kinds of coordination that an audit looks for, one to a file."""

from shilltest.auditing.signals.base import Evidence, Signal
from shilltest.auditing.signals.brevity import Brevity
from shilltest.auditing.signals.bursts import Bursts
from shilltest.auditing.signals.choice import ItemChoice
from shilltest.auditing.signals.collusion import Collusion
from shilltest.auditing.signals.lockstep import Lockstep
from shilltest.auditing.signals.spikes import Spikes
from shilltest.auditing.signals.style import Style
from shilltest.auditing.signals.twins import Twins

SIGNALS: tuple[Signal, ...] = (
    ItemChoice(),
    Twins(),
    Style(),
    Brevity(),
    Lockstep(),
    Spikes(),
    Bursts(),
    Collusion(),
)

__all__ = ["SIGNALS", "Evidence", "Signal"]
