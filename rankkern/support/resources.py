"""What a job may use: memory, workers, the disk cache and a progress bar."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypedDict

from rankkern.errors import ReachError
from rankkern.spelling import option
from rankkern.support.cache import Cache, cache_directory
from rankkern.support.memory import limit_size, reserved
from rankkern.support.parallel import count_workers
from rankkern.support.units import format_bytes, parse_bytes

Progress = Callable[[str, int, int], None]  # the stage, how much of it is done, and its size

_USABLE = 0.8  # of the limit; the interpreter and the blocks on their way out take the rest
_LEAST_USABLE = 0.1


class RunOptions(TypedDict, total=False):
    """The keywords that say how a job runs. None of them changes its result."""

    n_jobs: int | None
    max_memory: int | str
    cache: bool
    cache_dir: str | os.PathLike[str] | None
    progress: Progress | None


def no_progress(stage: str, done: int, total: int) -> None:
    """A `Progress` that shows nothing."""


@dataclass(frozen=True)
class Resources:
    memory: int
    workers: int
    cache: Cache
    progress: Progress
    # A search that runs one kernel on the same shapes many times lends this, for large tables.
    kept: dict[Any, Any] | None = None

    def workers_within(self, shared: float, each: float) -> int:
        """As many workers as fit, when each needs `each` bytes beside what they share."""
        return max(1, min(self.workers, int((self.memory - shared) / max(each, 1))))

    def require(self, size: float, what: str, advice: str = "") -> None:
        """Refuse `what` if it needs more bytes than the job may use."""
        if size > self.memory:
            raise ReachError(f"{what} needs {memory_need(size, self.memory)}. {advice}".rstrip())


def make_resources(
    n_jobs: int | None = None,
    max_memory: int | str = "2GB",
    cache: bool = True,
    cache_dir: str | os.PathLike[str] | None = None,
    progress: Progress | None = None,
) -> Resources:
    """The resources of these `RunOptions`."""
    limit = parse_bytes(max_memory)
    reserve = reserved()
    return Resources(
        int(min(limit * _USABLE, max(limit - reserve, limit * _LEAST_USABLE))),
        count_workers(n_jobs),
        Cache(cache_directory(cache_dir) if cache else None),
        progress or no_progress,
    )


def split_run_options(options: Any) -> tuple[Resources, dict[str, Any]]:
    """The resources that the `RunOptions` among these keywords give, and the other keywords."""
    others = dict(options)
    running = {name: others.pop(name) for name in RunOptions.__annotations__ if name in others}
    return make_resources(**running), others


def memory_need(needed: float, memory: int) -> str:
    """Both sizes as the limit counts them."""
    reserve = reserved()
    wanted, given = (
        max(size / _USABLE, min(size + reserve, size / _LEAST_USABLE)) for size in (needed, memory)
    )
    if limit := limit_size():  # the caller may have set some of it aside
        wanted += limit - given
        given = limit
    return f"{format_bytes(wanted)}, and {option('max_memory')} is {format_bytes(given)}"
