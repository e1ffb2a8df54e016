"""Write a file completely or not at all."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

PARTIAL_SUFFIX = r"\.[0-9a-f]{8}\.partial"


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Open a temporary file that takes the place of `path` only if the block succeeds."""
    path = Path(os.path.realpath(path))  # write through a link, as a shell does
    stem = path.name if len(os.fsencode(path.name)) < 230 else path.name[:50]  # names end at 255
    partial = path.with_name(f"{stem}.{secrets.token_hex(4)}.partial")
    try:
        with open(partial, "xb") as stream:
            yield stream
        with suppress(OSError):
            shutil.copymode(path, partial)
        os.replace(partial, path)
    finally:
        with suppress(OSError):
            partial.unlink()
