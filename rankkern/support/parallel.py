"""Run tasks on threads without letting the number of threads change the result."""

import contextvars
import functools
import sys
import threading
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from numbers import Integral
from typing import Any, TypeVar

from rankkern.errors import OptionError
from rankkern.spelling import option
from rankkern.support.cores import usable_cores

Task = TypeVar("Task")
Result = TypeVar("Result")


def count_workers(n_jobs: int | None) -> int:
    """None means every usable core, and -1, -2, ... count back from that, as in joblib."""
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
        raise OptionError(f"{option('jobs')} must be a whole number other than 0, not {n_jobs!r}")
    if n_jobs is not None and n_jobs > 0:
        return int(n_jobs)
    return max(1, usable_cores() + 1 + (n_jobs or -1))


def in_order(
    work: Callable[[Task], Result],
    tasks: Sequence[Task],
    workers: int,
    ahead: int | None = None,
    group: int = 1,
) -> Generator[Result, None, None]:
    """Yield work(task) for each task. At most `ahead` results exist that have not been used.

    Results count as used `group` at a time, once the one after them has been asked for.
    """
    workers = min(workers, len(tasks))
    if workers <= 1:
        yield from map(work, tasks)
        return
    import joblib

    # joblib never waits for a slow consumer, so the tasks do. It also looks for results only every
    # 10 ms, which is longer than a block takes, so the tasks hand them over themselves.
    turn = threading.Condition()
    admitted = ahead or len(tasks)
    stopped = False
    context = contextvars.copy_context()
    outcomes: dict[int, Future[Result]] = {}

    def run(index: int) -> None:
        with turn:
            turn.wait_for(lambda: stopped or index < admitted)
        if not stopped:
            outcome = outcomes.setdefault(index, Future())
            try:
                outcome.set_result(context.copy().run(work, tasks[index]))
            except BaseException as error:  # raised in task order, so every run reports the same
                outcome.set_exception(error)

    pool = joblib.Parallel(workers, backend="threading", return_as="generator", batch_size=1)
    results = pool(joblib.delayed(run)(index) for index in range(len(tasks)))
    try:
        for index in range(len(tasks)):
            result = outcomes.setdefault(index, Future()).result()
            del outcomes[index]
            yield result
            if (index + 1) % group == 0:
                with turn:
                    admitted += group
                    turn.notify_all()
    finally:
        with turn:
            stopped = True
            turn.notify_all()
        for _ in results:
            pass


@functools.lru_cache(1)
def _blas_libraries(modules: int) -> Any:
    """A controller knows only the libraries loaded so far, so more `modules` call for a new one."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


_blas_lock = threading.Lock()
_blas_users = 0
_blas_limits: dict[Any, Any] = {}


@contextmanager
def serial_blas() -> Iterator[None]:
    """Keep BLAS on one thread: its rounding depends on how it splits a product.

    The setting is global, so only the last of several overlapping jobs restores it. SciPy brings
    a BLAS of its own, so import it before the block.
    """
    global _blas_users
    with _blas_lock:
        libraries = _blas_libraries(len(sys.modules))
        if libraries not in _blas_limits:
            _blas_limits[libraries] = libraries.limit(limits=1)
        _blas_users += 1
    try:
        yield
    finally:
        with _blas_lock:
            _blas_users -= 1
            while _blas_limits and not _blas_users:
                _blas_limits.popitem()[1].restore_original_limits()
