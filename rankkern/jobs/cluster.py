"""Have a Dask cluster compute the blocks, through joblib's back end. Only this file knows Dask."""

import logging
import pickle
import pkgutil
import platform
import secrets
import threading
from collections import deque
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from typing import Any

import distributed
import joblib
import numpy as np

import rankkern
from rankkern.errors import ClusterError, OptionError
from rankkern.jobs.shipping import pack
from rankkern.matrices.blocks import Blocks, Matrix, Piece
from rankkern.support.arrays import Array, chunks, extent
from rankkern.support.parallel import serial_blas

_PATIENCE = 10  # seconds to reach the scheduler
_WORKER_PATIENCE = 60  # seconds for a first worker to join it
_WAVES = 2  # one is computed while the other is written
_COPIES = 3  # of a result, on its way from the socket to the array
_TASKS_PER_THREAD = 2
_RELEASE = "rankkern:__version__"


@contextmanager
def _hushed() -> Iterator[None]:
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
def connected(address: str) -> Iterator["Cluster"]:
    if not isinstance(address, str) or not address.strip() or address.startswith("inproc"):
        raise OptionError(f"--scheduler must be an address, as in tcp://HOST:8786, not {address!r}")
    with _hushed(), _client_of(address) as client:
        cluster = Cluster(client, address)
        cluster.check_workers()
        yield cluster


@contextmanager
def _client_of(address: str) -> Iterator[Any]:
    try:
        client = distributed.Client(address, timeout=_PATIENCE, set_as_default=False)
    except OSError:
        raise ClusterError(f"no Dask scheduler answers at {address}") from None
    except ValueError as error:
        raise OptionError(f"--scheduler {address} is no address: {error}") from None
    try:
        yield client
    finally:
        with suppress(Exception):  # a scheduler that is gone must not hide the first error
            client.close(timeout=2)


class Cluster:
    def __init__(self, client: Any, address: str) -> None:
        self._client, self._address = client, address

    def check_workers(self) -> None:
        """The standard library answers, since what we would send needs the same Python."""
        with self._asking():
            try:
                self._client.wait_for_workers(1, timeout=_WORKER_PATIENCE)
            except TimeoutError:
                raise ClusterError(f"the scheduler at {self._address} has no workers") from None
            pythons = self._client.run(platform.python_version, on_error="ignore")
            releases = self._client.run(pkgutil.resolve_name, _RELEASE, on_error="return")
        for worker, theirs in pythons.items():
            if theirs.split(".")[:2] != (ours := platform.python_version()).split(".")[:2]:
                raise ClusterError(f"the worker {worker} has Python {theirs}, and this is {ours}")
        for worker, release in releases.items():
            if isinstance(release, ImportError):
                raise ClusterError(f"the worker {worker} cannot import rankkern: {release}")
            if isinstance(release, str):  # a worker that has just died has no release
                _check_release(worker, release, rankkern.__version__)

    def compute(self, matrix: Matrix, pieces: Sequence[Piece]) -> Blocks:
        """Each piece's values in order. joblib never waits for a slow consumer, so waves do."""
        if not pieces:
            return
        entries = max(extent(rows) * extent(columns) for rows, columns in pieces)
        fitting = matrix.spare_memory / (_WAVES * _COPIES * entries * matrix.dtype.itemsize)
        with self._asking(), closing(_Waves(self._client)) as waves:
            name = self._send(matrix)
            threads = sum(self._client.nthreads().values())
            size = max(1, int(min(fitting, _TASKS_PER_THREAD * threads)))
            for wave in chunks(slice(0, len(pieces)), size):
                waves.start(joblib.delayed(_compute)(name, *piece) for piece in pieces[wave])
                if len(waves) == _WAVES:
                    yield from waves.oldest()
            while len(waves):
                yield from waves.oldest()

    def _send(self, matrix: Matrix) -> str:
        """The scheduler sends a plugin once to each worker, and to any that joins later.

        Scattered data would be lost with its workers, and sent again whenever Dask thins it out.
        """
        name = f"rankkern-{secrets.token_hex(8)}"
        self._client.register_plugin(_sweeper(self._client.id, name), name=name)
        self._client.register_plugin(_Tables(pack(matrix)), name=name)
        return name

    @contextmanager
    def _asking(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise ClusterError(f"lost the scheduler at {self._address}: {error}") from None


class _Waves:
    """Calls to joblib that overlap, and the client that its back end sees.

    joblib waits for ever for a task that Dask has given up, so this watches each one.
    """

    def __init__(self, client: Any) -> None:
        self._client, self.loop = client, client.loop
        self._running: deque[tuple[Any, Generator[Array, None, None]]] = deque()
        self._failure: str | None = None

    def __len__(self) -> int:
        return len(self._running)

    def start(self, tasks: Any) -> None:
        with joblib.parallel_config("dask", client=self):
            pool = joblib.Parallel(-1, return_as="generator", batch_size=1, pre_dispatch="all")
        self._running.append((pool, pool(tasks)))

    def oldest(self) -> Blocks:
        pool, results = self._running[0]
        if self._failure:
            pool.timeout = 0
        while True:
            try:
                result = next(results, None)
            except Exception as error:  # Dask's or joblib's, since a task returns its own
                cause = self._failure or error
                raise ClusterError(f"the cluster gave up on a block: {cause}") from None
            if result is None:
                break
            if isinstance(result, Exception):
                raise result
            yield result
        self._running.popleft()

    def close(self) -> None:
        """A wave that is dropped would warn, so let each run into its time limit."""
        self._fail("the job has ended")
        for _, results in self._running:
            with suppress(Exception):
                deque(results, maxlen=0)

    def ncores(self) -> dict[str, int]:
        return {"cluster": 2}  # if it were told of one thread, joblib would do the work here

    def submit(self, *arguments: Any, **options: Any) -> Any:
        try:
            future = self._client.submit(*arguments, **options)
        except Exception:
            self._fail("the connection to its scheduler has closed")
            raise
        future.add_done_callback(self._watch)
        return future

    def _watch(self, future: Any) -> None:
        if future.status == "error":
            self._fail(str(future.exception()))
        elif future.status == "cancelled":
            self._fail("the scheduler cancelled it, or is gone")

    def _fail(self, cause: str) -> None:
        self._failure = self._failure or cause
        for pool, _ in list(self._running):
            pool.timeout = 0


class _Tables(distributed.WorkerPlugin):  # type: ignore[misc]
    """A prepared matrix on a worker. The first task unpacks it, outside the worker's event loop."""

    def __init__(self, packed: bytes) -> None:
        self._packed, self._release = packed, rankkern.__version__
        self._matrix: Matrix | None = None

    def setup(self, worker: Any) -> None:
        self._lock, self._worker = threading.Lock(), worker.address

    def matrix(self) -> Matrix:
        _check_release(self._worker, rankkern.__version__, self._release)
        with self._lock:
            if self._matrix is None:
                self._matrix, self._packed = pickle.loads(self._packed), b""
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


def _sweeper(owner: str, name: str) -> Any:
    """Frees the tables once their client has left, even by a kill.

    The class is local, so it travels by value and the scheduler needs no rankkern.
    """

    class Sweeper(distributed.SchedulerPlugin):  # type: ignore[misc]
        def remove_client(self, scheduler: Any, client: str) -> None:
            if client == owner:
                scheduler.remove_plugin(name)
                if name in scheduler.worker_plugins:
                    scheduler.loop.add_callback(scheduler.unregister_worker_plugin, None, name)

    return Sweeper()


def _check_release(worker: str, theirs: str, ours: str) -> None:
    if theirs != ours:
        raise ClusterError(f"the worker {worker} has rankkern {theirs}, and this is {ours}")
