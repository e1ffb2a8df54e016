"""A file that grows under another name, with a record of how far it is good.

The record never claims more than the file holds: rows are flushed first, and the record is replaced
in one step. So a kill at any moment leaves a state from which the next run can go on.
"""

import errno
import json
import os
import platform
import time
import warnings
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, BinaryIO

import psutil

from rankkern.errors import CostWarning, OutputError
from rankkern.spelling import option
from rankkern.storage.destination import check_room, replaceable, writing_to
from rankkern.support.arrays import Array
from rankkern.support.files import beside, put_in_place

RECORD_VERSION = 1

_SECONDS_BETWEEN_RECORDS = 0.5


@dataclass(frozen=True)
class Checkpoint:
    """The first `size` bytes hold the first `rows` rows of this job."""

    job: dict[str, Any]
    rows: int
    size: int
    boot: str | None  # if the bytes were not forced to the disk, they last only as long as this


class CannotLock(Exception):
    """The system or the file system has no locks."""


class Unfinished:
    """Use `claimed` to get one."""

    def __init__(self, output: str, resume: bool) -> None:
        self._output = output
        self._resume = resume
        self._path = replaceable(output)
        self._partial, self._record, self._draft, self._converted = (
            beside(self._path, f".rankkern.{ending}")
            for ending in ("partial", "progress", "progress.new", "converted")
        )
        self.stream = _open_locked(self._partial, output)
        self._keep = self._size() > 0  # until `begin`, what is there is an earlier run's
        self._renamed = False

    def earlier(self) -> Checkpoint | None:
        """How far an earlier run came, if we are to go on from there."""
        if not self._resume or not self._size():
            return None
        try:
            fields = json.loads(self._record.read_bytes())
            version = fields.pop("version")
            if version != RECORD_VERSION:
                cause = f"version {version!r}, and this release reads {RECORD_VERSION}"
                raise self.refusal(cause)
            checkpoint = Checkpoint(**fields)
            if not (
                0 <= checkpoint.rows <= checkpoint.size
                and {"data", "settings", "plan"} <= {*checkpoint.job}
            ):
                raise ValueError
        except FileNotFoundError:
            cause = "no rows on record"
        except OutputError:
            raise
        except (ValueError, TypeError, LookupError, AttributeError):
            raise self.refusal("a damaged record") from None
        else:
            if checkpoint.size > self._size():
                cause = "fewer bytes than its record says"
            elif checkpoint.boot not in (None, _boot()):
                cause = "rows that were not forced to the disk, and this is another boot or machine"
            else:
                return checkpoint
        _warn(f"starting {self._output} afresh, since the unfinished run has {cause}")
        return None

    def refusal(self, cause: str) -> OutputError:
        return OutputError(
            f"cannot resume {self._output}: the unfinished run has {cause}. "
            f"Repeat that run's command, or leave out {option('resume')} to start afresh"
        )

    def check_room(self, least_bytes: int) -> None:
        check_room(self._output, least_bytes - self._size())

    def begin(self, job: dict[str, Any], earlier: Checkpoint | None) -> None:
        self._job, self._rows, size = (job, earlier.rows, earlier.size) if earlier else (job, 0, 0)
        if not earlier:
            if self._size() and not self._resume:
                _warn(
                    f"starting {self._output} afresh; {option('resume')} would have kept its rows"
                )
            self._record.unlink(missing_ok=True)  # before any byte that it would misdescribe
        self._keep = earlier is not None
        if self._size() != size:
            self.stream.truncate(size)
        self.stream.seek(size)

    def recording(self, blocks: Generator[Array, None, None]) -> Generator[Array, None, None]:
        """For a writer that has written each block by the time it asks for the next."""
        due = 0.0
        with closing(blocks):
            for block in blocks:
                yield block
                self._rows += len(block)
                if time.monotonic() >= due:
                    self._save()
                    due = time.monotonic() + _SECONDS_BETWEEN_RECORDS
        if self._resume and self._rows:
            self._save()

    def finish(self, convert: Callable[[BinaryIO, BinaryIO], None] | None = None) -> None:
        """Give the file its name, or give it to what `convert(source, target)` makes of it."""
        self._flush(self.stream)
        if convert is None:
            put_in_place(self._partial, self._path)
            self._renamed = True
        else:
            self._converted.unlink(missing_ok=True)
            with open(self._converted, "xb") as target:
                convert(self.stream, target)
                self._flush(target)
            put_in_place(self._converted, self._path)
        self._keep = False

    def close(self) -> None:
        litter = [self._draft, self._converted]
        if not self._keep:  # once it is renamed, the partial file's name may be another run's
            litter += [self._record] if self._renamed else [self._record, self._partial]
        for path in litter:
            with suppress(OSError):
                path.unlink()
        with suppress(OSError):  # what is still buffered lies beyond the record
            self.stream.close()

    def _size(self) -> int:
        return os.fstat(self.stream.fileno()).st_size

    def _flush(self, stream: BinaryIO) -> None:
        stream.flush()
        if self._resume:
            os.fsync(stream.fileno())
        else:
            os.close(os.dup(stream.fileno()))  # a network file system reports errors on closing

    def _save(self) -> None:
        self._flush(self.stream)
        boot = None if self._resume else _boot()
        progress = Checkpoint(self._job, self._rows, self.stream.tell(), boot)
        self._draft.unlink(missing_ok=True)
        with open(self._draft, "xb") as draft:
            draft.write(json.dumps({"version": RECORD_VERSION, **asdict(progress)}).encode())
            self._flush(draft)
        self._keep = self._resume
        os.replace(self._draft, self._record)


@contextmanager
def claimed(output: str, resume: bool) -> Iterator[Unfinished]:
    """Be the one run that writes this output. Only with `resume` does a failure keep its rows."""
    with writing_to(output), closing(Unfinished(output, resume)) as file:
        yield file


def _open_locked(path: Path, output: str) -> BinaryIO:
    """The lock is on the file itself, so it needs no other, and it ends with the process."""
    try:
        import fcntl
    except ImportError:
        raise CannotLock from None
    while True:
        descriptor = os.open(path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o666)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError as error:
            empty = not os.fstat(descriptor).st_size
            os.close(descriptor)
            if error.errno in (errno.EAGAIN, errno.EACCES):
                raise OutputError(f"cannot write {output}: another run is writing it") from None
            if empty:
                path.unlink(missing_ok=True)
            raise CannotLock from None
        with suppress(FileNotFoundError):  # its last holder may have renamed or removed it
            if os.path.samestat(os.fstat(descriptor), os.stat(path)):
                return open(descriptor, "r+b")
        os.close(descriptor)


def _boot() -> str:
    try:
        return Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    except OSError:
        return f"{platform.node()} {psutil.boot_time():.0f}"


def _warn(message: str) -> None:
    warnings.warn(message, CostWarning, stacklevel=2)
