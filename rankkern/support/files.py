"""Write a file completely or not at all."""

import hashlib
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

PARTIAL_SUFFIX = r"\.[0-9a-f]{8}\.partial"


def beside(path: Path, suffix: str) -> Path:
    """A name of its own for each path, although names end at 255 bytes."""
    name = os.fsencode(path.name)
    if len(name) < 220:
        return path.with_name(path.name + suffix)
    return path.with_name(f"{path.name[:50]}-{hashlib.sha256(name).hexdigest()[:16]}{suffix}")


def put_in_place(finished: Path, path: Path) -> None:
    """Rename it, and keep the permissions of the file that it replaces."""
    with suppress(OSError):
        shutil.copymode(path, finished)
    os.replace(finished, path)


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Open a temporary file that takes the place of `path` only if the block succeeds."""
    path = Path(os.path.realpath(path))  # write through a link, as a shell does
    partial = beside(path, f".{secrets.token_hex(4)}.partial")
    try:
        with open(partial, "xb") as stream:
            yield stream
        put_in_place(partial, path)
    finally:
        with suppress(OSError):
            partial.unlink()
