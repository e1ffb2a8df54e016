"""Moved to `support/memory.py`."""

from rankkern.rankings.collection import Rankings
from rankkern.support.memory import MemoryLimit


def reserve_for(data: Rankings) -> int:
    limit = MemoryLimit("2GB")
    limit.reserve_for(data)
    return limit.reserve
