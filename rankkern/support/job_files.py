"""The files that one job reads and writes: no input is overwritten, and no pipe is read twice.

Files are told apart by device and inode, so links, `-` and `/dev/fd/3` count as what they lead to.
"""

import os
import stat
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any, TypeVar

from rankkern.errors import OptionError

Content = TypeVar("Content")
FilePath = str | os.PathLike[str]


@dataclass
class _Files:
    inputs: dict[tuple[int, int], str] = field(default_factory=dict)
    outputs: set[tuple[int, int]] = field(default_factory=set)
    piped: dict[str, Any] = field(default_factory=dict)


_files: ContextVar[_Files] = ContextVar("files")


@contextmanager
def one_job() -> Iterator[None]:
    """Outside of this block nothing is remembered. A job within a job is a part of it."""
    token = _files.set(_current())
    try:
        yield
    finally:
        _files.reset(token)


def note_input(path: FilePath) -> None:
    if file := _regular_file(path, sys.stdin):
        name = "that is on standard input" if path == "-" else os.fspath(path)
        _current().inputs.setdefault(file, name)
        _check(file)


def note_output(path: FilePath) -> None:
    if file := _regular_file(path, sys.stdout):
        _current().outputs.add(file)
        _check(file)


def _bytes_of(path: FilePath) -> Any:
    return Path(path).read_bytes()


def read_once(path: FilePath, read: Callable[[FilePath], Content] = _bytes_of) -> Content:
    """A side file's bytes, or what `read` makes of it. A pipe's are kept until the job ends."""
    note_input(path)
    if os.path.isfile(path):
        return read(path)
    piped = _current().piped
    name = os.fspath(path)
    content: Content = piped[name] if name in piped else piped.setdefault(name, read(path))
    return content


def _current() -> _Files:
    return _files.get(_Files())


def _check(file: tuple[int, int]) -> None:
    files = _current()
    if file in files.inputs and file in files.outputs:
        raise OptionError(f"the output would overwrite the input {files.inputs[file]}")


def _regular_file(path: FilePath, standard: IO[str]) -> tuple[int, int] | None:
    try:
        status = os.stat(standard.fileno() if path == "-" else path)
    except (OSError, ValueError, AttributeError):  # it is absent, or a stream with no descriptor
        return None
    return (status.st_dev, status.st_ino) if stat.S_ISREG(status.st_mode) else None
