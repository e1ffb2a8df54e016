"""Cut short the work that only advises, so that a refusal is quick."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from rankkern.errors import ReachError

_end: ContextVar[float] = ContextVar("end", default=math.inf)


@contextmanager
def within(seconds: float) -> Iterator[None]:
    """Of this thread's processor time, which a busy machine does not use up."""
    token = _end.set(time.thread_time() + seconds)
    try:
        yield
    finally:
        _end.reset(token)


def expired() -> bool:
    return time.thread_time() > _end.get()


def check_deadline() -> None:
    if expired():
        raise ReachError("pricing it would take too long")
