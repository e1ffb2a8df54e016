"""Remember arrays within a budget of bytes."""

import threading
from collections.abc import Callable, Hashable
from typing import Any

import numpy as np


class Memo:
    """Keeps the dense or sparse arrays that come first, until it is full."""

    def __init__(self, room: float) -> None:
        self._room = room
        self._lock = threading.Lock()
        self._kept: dict[Hashable, Any] = {}

    def get(self, key: Hashable, make: Callable[[], Any]) -> Any:
        if (value := self._kept.get(key)) is None:
            value = make()
            size = value.nbytes if isinstance(value, np.ndarray) else 16 * value.nnz
            with self._lock:
                if size <= self._room and key not in self._kept:
                    self._kept[key] = value
                    self._room = self._room - size
        return value
