"""Keep a whole job's resident memory under a limit.

What decides the rounding, such as the route, follows from the limit and the data alone. What
cannot change a bit, such as the buffers and the number of threads, is fitted to what is measured.
"""

import sys
import warnings
from typing import TYPE_CHECKING

import psutil

from rankkern.errors import CostWarning, ReachError
from rankkern.support.units import format_bytes, parse_bytes

if TYPE_CHECKING:
    from rankkern.matrices.blocks import Matrix
    from rankkern.rankings.collection import Rankings

_INTERPRETER = 30e6
_LIBRARIES_AND_BUFFERS = 350e6
_COMPILER = 60e6  # what numba takes at its first call, and again to be imported
_LATE = 40e6  # code that is loaded or compiled with the first block, and the allocator's slack
_THREAD = 2e6
_FEWEST_RESULTS = 50e6  # that a cluster has under way
_NAME = 150  # a row's or column's name, as text and as JSON


class MemoryLimit:
    """Counts from now on: of what the process holds already, only a bare interpreter is ours."""

    def __init__(self, size: int | str) -> None:
        self.size = parse_bytes(size)
        self._others = max(0.0, _resident() - _INTERPRETER)
        self._earlier_peak = _peak()
        self._before_setup = 0.0

    @property
    def used(self) -> float:
        return _resident() - self._others

    @property
    def peak(self) -> float:
        highest = _peak()
        return highest - self._others if highest > self._earlier_peak else self.used

    def before_setup(self) -> None:
        """Refuse a hopeless limit at once."""
        self._before_setup = self.used + _COMPILER * ("numba" not in sys.modules)
        self.require(self._before_setup + _COMPILER + _LATE)

    def fit(self, matrix: "Matrix", outside: float) -> None:
        """Share what is left between the matrix's threads and its blocks.

        `outside` is what the writer needs.
        """
        # Some of the shared arrays are only touched as the blocks are computed.
        held = max(self.used, self._before_setup + _COMPILER + matrix.shared_bytes)
        if matrix.remote:  # the tables are packed, and then copied into a message
            tables = min(matrix.shared_bytes, max(0.0, self.used - self._before_setup))
            outside += 2 * tables + _FEWEST_RESULTS
        fixed = held + _LATE + outside
        each = matrix.worker_bytes + _THREAD
        self.require(fixed + each + matrix.least_spare)
        room = self.size - fixed
        for_threads = min(room / 2, room - matrix.least_spare)
        matrix.workers = max(1, min(matrix.workers, int(for_threads / each)))
        matrix.spare_memory = room - matrix.workers * each
        if matrix.remote:  # as much again goes to the results under way
            matrix.spare_memory /= 2

    def review(self) -> None:
        if self.peak > self.size:
            warnings.warn(
                f"the job took {format_bytes(self.peak)} of memory at its peak, although "
                f"--max-memory is {format_bytes(self.size)}; its output is complete",
                CostWarning,
                stacklevel=3,
            )

    def require(self, needed: float) -> None:
        if (needed := max(needed, self.peak)) > self.size:
            raise ReachError(
                f"--max-memory is {format_bytes(self.size)}, and this job needs at least "
                f"{format_bytes(needed)}, since the limit also counts Python, its libraries, "
                "the input and the output's buffers"
            )


def reserve_for(*inputs: "Rankings | None") -> int:
    """What a route may not count on. It is the same for every format, machine and run."""
    sizes = (300 * len(data) + 16 * len(data.rows.members) for data in inputs if data is not None)
    return int(_LIBRARIES_AND_BUFFERS + sum(sizes))


def naming_bytes(shape: tuple[int, int]) -> int:
    return _NAME * sum(shape)


def _resident() -> int:
    return int(psutil.Process().memory_info().rss)


def _peak() -> int:
    if sys.platform == "win32":
        return int(psutil.Process().memory_info().peak_wset)
    import resource

    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit
