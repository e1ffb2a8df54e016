"""Measure orders by running the user's command."""

import math
import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import IO, NamedTuple

from rankkern.errors import OptionError
from rankkern.optimize.search import LARGEST_VALUE
from rankkern.spelling import option

_TAIL_BYTES = 4096

# It leads a trial's process group, and ends that group once its pipe closes: even if we are killed.
_GUARD = "import os, signal; os.read(0, 1); os.killpg(0, signal.SIGKILL)"


class Outcome(NamedTuple):
    value: float  # NaN if the trial failed
    failure: str  # how it did
    errors: str  # the end of its standard error


def measure(command: Sequence[str], timeout: float | None) -> Outcome:
    """Run the command without a shell. The last line of its output is the value."""
    if sys.platform == "win32":
        raise OptionError("optimize needs process groups, which Windows lacks; use suggest")
    # Files, unlike pipes, need no reading meanwhile, and a stray child cannot hold them open.
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
        with _process_group() as group:
            try:
                process = subprocess.Popen(
                    command,
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=errors,
                    process_group=group,
                )
            except OSError as error:
                raise OptionError(f"cannot run {command[0]!r}: {error.strerror}") from None
            try:
                status = process.wait(timeout)
                failure = f"exited with status {status}" if status else ""
                if status < 0:
                    failure = f"was ended by signal {-status}"
            except subprocess.TimeoutExpired:
                failure = f"ran past {option('timeout', f'{timeout:g}')}"
            finally:
                _end(process)
        last = _tail(output).rpartition("\n")[2].strip()
        try:
            value = float(last)
        except ValueError:
            value = math.nan
        if not failure and not abs(value) <= LARGEST_VALUE:
            failure = f"printed no number on its last line, but {last[:80]!r}"
        return Outcome(math.nan if failure else value, failure, _tail(errors))


@contextmanager
def _process_group() -> Iterator[int]:
    """A new group, of which no process outlives the block."""
    call = [sys.executable, "-I", "-S", "-c", _GUARD]
    with subprocess.Popen(call, stdin=subprocess.PIPE, process_group=0) as guard:
        try:
            yield guard.pid
        finally:
            os.killpg(guard.pid, signal.SIGKILL)


def _end(process: "subprocess.Popen[bytes]") -> None:
    """End the command, and the group that it may have made for itself, as `timeout` does."""
    if process.poll() is None and os.getpgid(process.pid) == process.pid:
        os.killpg(process.pid, signal.SIGKILL)
    process.kill()
    process.wait()


def _tail(stream: IO[bytes]) -> str:
    stream.seek(max(0, stream.seek(0, os.SEEK_END) - _TAIL_BYTES))
    return stream.read().decode(errors="replace").replace("\r", "\n").strip()
