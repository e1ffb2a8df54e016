"""Have a Dask cluster compute the blocks. Only this file knows Dask."""

import functools
import io
import logging
import pickle
import pkgutil
import platform
import secrets
import threading
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from dataclasses import replace
from itertools import islice
from typing import Any

import cloudpickle
import distributed
import numpy as np

import rankkern
from rankkern.errors import ClusterError, OptionError
from rankkern.matrices.blocks import Blocks, Matrix, Piece, Remote
from rankkern.spelling import option
from rankkern.support.arrays import Array, extent
from rankkern.support.parallel import serial_blas
from rankkern.support.resources import no_progress

_SECONDS_TO_CONNECT = 10
_SECONDS_FOR_A_WORKER = 60
_COPIES = 3  # of a result, on its way from the socket to the array
_TASKS_PER_THREAD = 4
_RELEASE = "rankkern:__version__"
_LOCK = type(threading.Lock())
_MEMO = type(functools.cache(print))
# Early releases of distributed raise a plain Exception in its place.
_CLOSED = getattr(distributed.client, "ClosedClientError", CancelledError)


@contextmanager
def _without_logs() -> Iterator[None]:
    """Dask logs a traceback for each lost connection. What matters of that is raised."""
    loggers = [logging.getLogger(name) for name in ("distributed", "distributed.client")]
    levels = [logger.level for logger in loggers]
    for logger in loggers:
        logger.setLevel(logging.CRITICAL)
    try:
        yield
    finally:
        for logger, level in zip(loggers, levels, strict=True):
            logger.setLevel(level)


@contextmanager
def connected(address: str) -> Iterator[Remote]:
    if not isinstance(address, str) or not address.strip() or address.startswith("inproc"):
        raise OptionError(
            f"{option('scheduler')} must be an address, as in tcp://HOST:8786, not {address!r}"
        )
    with _without_logs(), _client_of(address) as client:
        _check_workers(client, address)
        yield functools.partial(_blocks, client, address)


@contextmanager
def _client_of(address: str) -> Iterator[Any]:
    try:
        client = distributed.Client(address, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
    except OSError:
        raise ClusterError(f"no Dask scheduler answers at {address}") from None
    except ValueError as error:
        raise OptionError(f"{option('scheduler', address)} is no address: {error}") from None
    try:
        yield client
    finally:
        with suppress(Exception):  # a scheduler that is gone must not hide the first error
            client.close(timeout=2)


def _check_workers(client: Any, address: str) -> None:
    """The standard library answers, since what we would send needs the same Python."""
    with _scheduler_errors(address):
        try:
            client.wait_for_workers(1, timeout=_SECONDS_FOR_A_WORKER)
        except TimeoutError:
            raise ClusterError(f"the scheduler at {address} has no workers") from None
        pythons = client.run(platform.python_version, on_error="ignore")
        releases = client.run(pkgutil.resolve_name, _RELEASE, on_error="return")
    for worker, theirs in pythons.items():
        if theirs.split(".")[:2] != (ours := platform.python_version()).split(".")[:2]:
            raise ClusterError(f"the worker {worker} has Python {theirs}, and this is {ours}")
    for worker, release in releases.items():
        if isinstance(release, ImportError):
            raise ClusterError(f"the worker {worker} cannot import rankkern: {release}")
        if isinstance(release, str):  # a worker that has just died has no release
            _check_release(worker, release, rankkern.__version__)


def _blocks(client: Any, address: str, matrix: Matrix, pieces: Sequence[Piece]) -> Blocks:
    """Each piece's values in order. A window of futures keeps the workers from running ahead."""
    if not pieces:
        return
    entries = max(extent(rows) * extent(columns) for rows, columns in pieces)
    fitting = matrix.spare_memory / (_COPIES * entries * matrix.dtype.itemsize)
    with _scheduler_errors(address):
        # The scheduler sends a plugin once to each worker, and to any that joins later. Scattered
        # data would be lost with its workers, and sent again whenever Dask thins it out.
        name = f"rankkern-{secrets.token_hex(8)}"
        client.register_plugin(_cleanup_plugin(client.id, name), name=name)
        client.register_plugin(_Tables(pack(matrix)), name=name)
        size = max(2, int(min(fitting, _TASKS_PER_THREAD * sum(client.nthreads().values()))))
    futures = (client.submit(_compute, name, *piece, pure=False) for piece in pieces)
    window: deque[Any] = deque()
    for _ in pieces:
        with _scheduler_errors(address):
            window.extend(islice(futures, size - len(window)))
            values = window.popleft().result()
        if isinstance(values, Exception):
            raise values
        yield values


@contextmanager
def _scheduler_errors(address: str) -> Iterator[None]:
    try:
        yield
    except distributed.KilledWorker as error:
        raise ClusterError(f"the cluster gave up on a block: {error}") from None
    except (OSError, CancelledError, _CLOSED) as error:
        raise ClusterError(f"lost the scheduler at {address}: {error}") from None


class _Tables(distributed.WorkerPlugin):  # type: ignore[misc]
    """A prepared matrix on a worker. The first task unpacks it, outside the worker's event loop."""

    def __init__(self, packed: bytes) -> None:
        self._packed = packed
        self._release = rankkern.__version__
        self._matrix: Matrix | None = None

    def setup(self, worker: Any) -> None:
        self._lock = threading.Lock()
        self._worker = worker.address

    def matrix(self) -> Matrix:
        _check_release(self._worker, rankkern.__version__, self._release)
        with self._lock:
            if self._matrix is None:
                self._matrix = pickle.loads(self._packed)
                self._packed = b""
        return self._matrix


def _compute(name: str, rows: slice, columns: slice) -> Array | Exception:
    """An error is returned, so that it is raised in task order as it is with threads."""
    try:
        matrix = distributed.get_worker().plugins[name].matrix()
        out = np.empty((extent(rows), extent(columns)), matrix.dtype)
        with serial_blas():
            matrix.fill(rows, columns, out)
    except Exception as error:
        return error
    return out


def _cleanup_plugin(owner: str, name: str) -> Any:
    """Frees the tables once their client has left, even by a kill.

    The class is local, so it travels by value and the scheduler needs no rankkern.
    """

    class Cleanup(distributed.SchedulerPlugin):  # type: ignore[misc]
        def remove_client(self, scheduler: Any, client: str) -> None:
            if client == owner:
                scheduler.remove_plugin(name)
                if name in scheduler.worker_plugins:
                    scheduler.loop.add_callback(scheduler.unregister_worker_plugin, None, name)

    return Cleanup()


def _check_release(worker: str, theirs: str, ours: str) -> None:
    if theirs != ours:
        raise ClusterError(f"the worker {worker} has rankkern {theirs}, and this is {ours}")


def pack(matrix: Matrix) -> bytes:
    """Bytes for the user's own workers, which are never stored. No thread may be using it."""
    stream = io.BytesIO()
    _Pickler(stream, protocol=5).dump(replace(matrix, progress=no_progress, remote=None))
    return stream.getvalue()


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """cloudpickle sends closures. This adds what else an evaluator holds."""

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, _LOCK) and not value.locked():
            return _new_lock, ()
        if isinstance(value, _MEMO) and not _has_name(value):
            return _new_memo, (value.__wrapped__, value.cache_parameters())
        if type(value) is np.ndarray and _is_view(value):
            # A copy would lose the strides that rounding may depend on, the padding that vector
            # loads run into, and the sharing that keeps it small.
            offset = value.ctypes.data - value.base.ctypes.data  # type: ignore[union-attr]
            return _view, (value.base, value.shape, value.dtype, offset, value.strides)
        return super().reducer_override(value)


def _has_name(function: Any) -> bool:
    try:
        return pkgutil.resolve_name(f"{function.__module__}:{function.__qualname__}") is function
    except (AttributeError, ImportError, ValueError):
        return False


def _new_memo(function: Any, parameters: dict[str, Any]) -> Any:
    return functools.lru_cache(**parameters)(function)


def _is_view(array: Array) -> bool:
    base = array.base
    whole = type(base) is np.ndarray and base.flags.c_contiguous and not base.dtype.hasobject
    return whole and array.size > 0


def _view(
    base: Array, shape: tuple[int, ...], dtype: Any, offset: int, strides: tuple[int, ...]
) -> Array:
    return np.ndarray(shape, dtype, base, offset, strides)


def _new_lock() -> Any:
    return threading.Lock()
