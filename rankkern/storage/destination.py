"""Where a result goes. An earlier file stays as it was unless the new one is complete."""

import errno
import io
import os
import re
import shutil
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from rankkern.errors import OptionError, OutputError
from rankkern.spelling import option
from rankkern.storage import BINARY_FORMATS, FORMATS
from rankkern.support.files import replacing
from rankkern.support.job_files import note_input, note_output, one_job
from rankkern.support.units import format_bytes

_DESCRIPTOR = re.compile(r"/dev/(stdout|stderr|fd/\d+)|/proc/self/fd/\d+")
_TABLE_ENDINGS = frozenset(
    {*FORMATS, "tsv", "tab", "xls", "xlsx", "xlsm", "xlsb", "ods", "sav", "dta", "sas7bdat"}
    | {"feather", "arrow", "jsonl", "ndjson", "npz", "mtx", "gct"}
    | {"soc", "soi", "toc", "toi", "cat", "blt", "abif"}
)
_OWNER_ONLY = 0o600
_PACKED_ENDINGS = ("gz", "bz2", "xz", "zst", "zip")


def format_of(output: str, chosen: str | None, known: Sequence[str]) -> str:
    form = chosen or ("csv" if output == "-" else Path(output).suffix.lower()[1:])
    if chosen and chosen not in known:
        raise OptionError(f"{option('format')} must be one of {', '.join(known)}, not {chosen!r}")
    if form not in known:
        endings = ", ".join(f".{ending}" for ending in known)
        raise OptionError(
            f"cannot tell the format of {output}: end it in {endings}, or pass {option('format')}"
        )
    if output == "-" and form in BINARY_FORMATS and sys.stdout.isatty():
        raise OptionError(f"{form} is binary; send it to a file or a pipe, not to the terminal")
    return form


def refuse_table_ending(output: str, what: str, ending: str) -> None:
    """`what`, such as "a page", would replace a table by a slip, or later be taken for one."""
    for name in (output, os.path.realpath(output)):
        endings = [
            each for each in Path(name).name.lower().split(".")[1:] if each not in _PACKED_ENDINGS
        ]
        if endings and endings[-1] in _TABLE_ENDINGS:
            raise OptionError(
                f"{name} is the name of a table, and {what} is no table; end it in {ending}"
            )


@contextmanager
def sparing(*sources: str | os.PathLike[str] | None) -> Iterator[None]:
    """Within this block, no output may replace one of these files, under any of its names."""
    with one_job():
        for source in filter(None, sources):
            note_input(source)
        yield


def is_stream(output: str) -> bool:
    """Standard output, a pipe or a device is written, not replaced."""
    if output == "-" or _DESCRIPTOR.fullmatch(output):
        return True
    return os.path.exists(output) and not os.path.isfile(output) and not os.path.isdir(output)


def replaceable(output: str) -> Path:
    """The file that a path names, through any link, if we may write it."""
    note_output(output)
    if output.endswith(("/", os.sep)) or os.path.isdir(output):  # Path would drop the slash
        raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR))
    if os.path.exists(output) and not os.access(output, os.W_OK):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
    return Path(os.path.realpath(output))


def least_size(shape: tuple[int, int], entry_bytes: int, form: str) -> int:
    """As text, an entry is at least a digit and a separator."""
    return shape[0] * shape[1] * {"csv": 2, "libsvm": 4}.get(form, entry_bytes)


def check_room(output: str, least_bytes: int) -> None:
    disk = shutil.disk_usage(Path(os.path.realpath(output)).parent)
    if disk.total and disk.free < least_bytes:  # some mounts report no size at all
        raise OutputError(
            f"cannot write {output}: it needs {format_bytes(least_bytes)}, "
            f"and the disk has {format_bytes(disk.free)} free"
        )


@contextmanager
def opened(output: str, least_bytes: int = 0, private: bool = False) -> Iterator[BinaryIO]:
    """Open this before the work starts, so that an unwritable place costs no time.

    A `private` file is readable by its owner alone, whatever the file that it replaces allowed.
    """
    with writing_to(output):
        if output == "-":
            with _standard_output() as stream:
                yield stream
        elif is_stream(output):
            with open(output, "ab") as stream:
                yield stream
        else:
            with replacing(path := replaceable(output)) as stream:
                check_room(output, least_bytes)
                if private:
                    os.chmod(stream.name, _OWNER_ONLY)
                yield stream
                if private and path.exists():  # the new file takes its permissions
                    path.chmod(_OWNER_ONLY)


@contextmanager
def writing_to(output: str) -> Iterator[None]:
    """Name the output in the system's errors."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        name = "standard output" if output == "-" else output
        raise OutputError(f"cannot write {name}: {error.strerror or error}") from None


@contextmanager
def _standard_output() -> Iterator[BinaryIO]:
    if isinstance(sys.stdout.buffer, io.FileIO):  # under `python -u`, a write may stop short
        with open(sys.stdout.fileno(), "wb", closefd=False) as stream:
            yield stream
    else:
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()  # a closed pipe must surface here, and not at exit


def check_outputs(outputs: Sequence[str | None]) -> None:
    named = [output for output in outputs if output is not None]
    if len({output if output == "-" else Path(output).resolve() for output in named}) < len(named):
        raise OptionError("two of the results would go to the same place")
