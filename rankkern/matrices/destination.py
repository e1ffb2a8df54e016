"""Where a result goes. An earlier file stays as it was unless the new one is complete."""

import errno
import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from rankkern.errors import OptionError, OutputError
from rankkern.matrices import FORMATS
from rankkern.support.files import replacing
from rankkern.support.units import format_bytes


def format_of(output: str, chosen: str | None) -> str:
    form = chosen or ("csv" if output == "-" else Path(output).suffix.lower()[1:])
    if form not in FORMATS:
        endings = ", ".join(f".{known}" for known in FORMATS)
        raise OptionError(
            f"cannot tell the format of {output}: end it in {endings}, or pass --format"
        )
    if output == "-" and form != "csv" and sys.stdout.isatty():
        raise OptionError(f"{form} is binary; send it to a file or a pipe, not to the terminal")
    return form


@contextmanager
def opened(output: str, least_bytes: int) -> Iterator[BinaryIO]:
    """Open this before the work starts, so that an unwritable place costs no time."""
    path = Path(output)
    try:
        if output == "-":
            yield sys.stdout.buffer
            sys.stdout.buffer.flush()  # a closed pipe must surface while click can handle it
        elif path.exists() and not path.is_file():  # a pipe or a device is written, not replaced
            with open(path, "wb") as stream:
                yield stream
        else:
            if path.exists() and not os.access(path, os.W_OK):
                raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
            with replacing(path) as stream:
                free = shutil.disk_usage(Path(os.path.realpath(path)).parent).free
                if free < least_bytes:
                    raise OutputError(
                        f"cannot write {output}: it needs {format_bytes(least_bytes)}, "
                        f"and the disk has {format_bytes(free)} free"
                    )
                yield stream
    except BrokenPipeError:
        raise
    except OSError as error:
        raise OutputError(f"cannot write {output}: {error.strerror or error}") from None
