"""Say that a job will be long, before it starts."""

import warnings
from collections.abc import Callable, Iterable
from contextvars import ContextVar

from rankkern.errors import CostWarning
from rankkern.support.units import format_seconds

LONG_SECONDS = 60.0

# Called before each loop is compiled. The command line tells a terminal of it.
on_compiling: ContextVar[Callable[[], object]] = ContextVar("on_compiling", default=lambda: None)


def announce(work: str, seconds: float, quicker: Iterable[str] = ()) -> None:
    """Warn if `work`, such as "9,999 permutations", will keep the user waiting for over a minute.

    It is a warning, so that it reaches a log, a quiet run and Python alike. `quicker` holds flags
    that would help. It is read only for a long job, so a generator may take time to find them.
    """
    if seconds > LONG_SECONDS:
        ways = "; ".join(quicker)
        message = f"{work} will take about {format_seconds(seconds)}"
        warnings.warn(message + (f". Quicker: {ways}" if ways else ""), CostWarning, stacklevel=2)
