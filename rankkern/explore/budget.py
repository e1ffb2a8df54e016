"""Keep an analysis to --max-memory, and say when its draws will take long."""

import time
from collections.abc import Iterator

from rankkern.errors import ReachError
from rankkern.support.notices import announce
from rankkern.support.resources import Resources, memory_need

_BATCH_VALUES = 2**22


def check_room(needed: float, resources: Resources, what: str) -> None:
    if needed > resources.memory:
        raise ReachError(f"{what} would need {memory_need(needed, resources.memory)}")


def batch_width(size: int, resources: Resources) -> int:
    """How many vectors of this size to take at a time. A few cost little more than one."""
    return max(1, min(max(_BATCH_VALUES // size, 32), resources.memory // (64 * size)))


class Draws:
    """The null draws of several tests. The first batch's time tells what all will take."""

    def __init__(self, each: int, columns: int, resources: Resources) -> None:
        """`columns` counts the contrasts of all the tests."""
        check_room(64 * each, resources, f"--permutations {each}")
        self.each = each
        self._resources = resources
        self._done = 0
        self._total = each * columns

    def batches(self, columns: int, size: int) -> Iterator[int]:
        """How many draws to make at a time for one test, whose contrasts are `size` long."""
        step = max(1, batch_width(size, self._resources) // columns)
        for start in range(0, self.each, step):
            count = min(step, self.each - start)
            began = time.perf_counter()
            yield count
            if not self._done:
                seconds = (time.perf_counter() - began) * self._total / (count * columns)
                announce(f"{self.each:,} permutations", seconds, ["fewer --permutations"])
            self._done += count * columns
            self._resources.progress("Permutations", min(self._done, self._total), self._total)
