"""Keep a whole process under its memory limit.

What decides a result, such as the route, follows from the limit and the input alone. What is
measured can only refuse a job, or size what changes no bit, such as buffers and threads.
"""

import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import psutil

from rankkern.errors import CostWarning, ReachError
from rankkern.spelling import option
from rankkern.support.units import format_bytes, parse_bytes

COMPILER_BYTES = 60e6  # what numba takes at its first call, and again to be imported
LATE_BYTES = 40e6  # code that is loaded or compiled later on, and the allocator's slack

_INTERPRETER_BYTES = 30e6
_LIBRARY_BYTES = 350e6  # with the buffers of the output


class MemoryLimit:
    """Counts from now on: of what the process holds already, only a bare interpreter is ours."""

    def __init__(self, size: int | str) -> None:
        self.size = parse_bytes(size)
        self.reserve = int(_LIBRARY_BYTES)  # what a job's arrays may not count on
        self._others = max(0.0, _resident() - _INTERPRETER_BYTES)
        self._earlier_peak = _peak()

    @property
    def used(self) -> float:
        return _resident() - self._others

    @property
    def used_with_numba(self) -> float:
        return self.used + (0.0 if "numba" in sys.modules else COMPILER_BYTES)

    @property
    def peak(self) -> float:
        highest = _peak()
        return highest - self._others if highest > self._earlier_peak else self.used

    def reserve_for(self, *inputs: Any) -> None:
        """Set aside room for these `Rankings`. It is the same for every format, machine and run."""
        given = (data.given.rows for data in inputs if data is not None)
        size = sum(300 * len(rows) + 16 * len(rows.members) for rows in given)
        self.reserve = max(self.reserve, int(_LIBRARY_BYTES + size))

    def require(self, needed: float) -> None:
        if (needed := max(needed, self.peak)) > self.size:
            raise ReachError(
                f"{option('max_memory')} is {format_bytes(self.size)}, and this job needs at least "
                f"{format_bytes(needed)}, since the limit also counts Python, its libraries, "
                "the input and the output's buffers"
            )

    @contextmanager
    def in_force(self) -> Iterator[None]:
        """Within this block, `make_resources` leaves the reserve alone."""
        token = _limit.set(self)
        try:
            yield
        finally:
            _limit.reset(token)


_limit: ContextVar[MemoryLimit | None] = ContextVar("limit", default=None)


@contextmanager
def bounded(size: int | str) -> Iterator[MemoryLimit]:
    """The limit of the job that runs in this block. A job within a job is a part of it."""
    if outer := _limit.get():
        yield outer
        return
    limit = MemoryLimit(size)
    with limit.in_force():
        yield limit
    if limit.peak > limit.size:
        warnings.warn(
            f"the job took {format_bytes(limit.peak)} of memory at its peak, although "
            f"{option('max_memory')} is {format_bytes(limit.size)}; its output is complete",
            CostWarning,
            stacklevel=3,
        )


def admit(*inputs: Any) -> None:
    """Count these `Rankings` against the limit in force, and refuse one that is hopeless."""
    if limit := _limit.get():
        limit.reserve_for(*inputs)
        limit.require(limit.used_with_numba + COMPILER_BYTES + LATE_BYTES)


def reserved() -> int:
    """The bytes of the limit in force that are not for arrays. Without a limit there are none."""
    limit = _limit.get()
    return limit.reserve if limit else 0


def limit_size() -> int | None:
    """The limit in force, if there is one."""
    limit = _limit.get()
    return limit.size if limit else None


def _resident() -> int:
    return int(psutil.Process().memory_info().rss)


def _peak() -> int:
    if sys.platform == "win32":
        return int(psutil.Process().memory_info().peak_wset)
    import resource

    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit
