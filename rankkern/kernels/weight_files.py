"""Read and check the numbers that users give to a kernel."""

import hashlib
import io
import os
import re
from pathlib import Path
from typing import Any

import numpy as np

from rankkern.errors import DataError
from rankkern.support.arrays import Floats
from rankkern.support.job_files import read_once
from rankkern.support.units import counted

LARGEST = 1e60  # the fourth power, summed over all pairs, must still be a float


def _read_numbers(path: str | os.PathLike[str]) -> Any:
    try:
        content: bytes = read_once(path)
        if content.startswith(np.lib.format.MAGIC_PREFIX):
            return _parse_array(content)
        if Path(path).suffix.lower() == ".npy":
            raise ValueError("it is not an array that NumPy saved")
        return _parse_lines(content.decode("utf-8-sig").splitlines())
    except UnicodeDecodeError:
        cause: object = "it is neither UTF-8 text nor an array that NumPy saved"
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or error
    raise DataError(f"cannot read weights from {os.fspath(path)}: {cause}")


def _parse_array(content: bytes) -> Any:
    try:
        array = np.load(io.BytesIO(content), allow_pickle=False)
    except Exception:  # the header goes through Python's own parser, and all that it raises
        raise ValueError("it is damaged, cut short, or not an array of numbers") from None
    if array.dtype.kind not in "biuf":
        raise ValueError(f"it holds {array.dtype}, and weights must be an array of real numbers")
    return array


def _parse_lines(lines: list[str]) -> Floats:
    """Numbers with commas or spaces between them. One row or one column is a vector."""
    rows: list[list[float]] = []
    for number, line in enumerate(lines, start=1):
        if not (text := line.partition("#")[0].strip()):
            continue
        cells = re.split(r"\s*,\s*|\s+", text)
        if "" in cells:
            raise ValueError(f"line {number} has a blank cell")
        try:
            rows.append([float(cell) for cell in cells])
        except ValueError as error:
            raise ValueError(f"line {number}: {error}") from None
        if len(cells) != len(rows[0]):
            found = counted(len(cells), "number")
            raise ValueError(f"line {number} has {found}, but the first has {len(rows[0])}")
    if not rows:
        raise ValueError("it holds no numbers")
    table = np.array(rows)
    return table.ravel() if 1 in table.shape else table


def load_weights(source: Any) -> Floats:
    """The numbers of a file, or a private copy of an array."""
    values = _read_numbers(source) if isinstance(source, str | os.PathLike) else source
    try:
        if np.iscomplexobj(values):
            raise TypeError("they are complex")
        return np.array(values, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise DataError(f"weights must be an array of real numbers: {error}") from None


def check_weights(
    values: Floats, shape: tuple[int, ...], what: str, largest: float = LARGEST
) -> Floats:
    expected = f"expected {what}: finite numbers of shape {shape}"
    if values.shape != shape:
        raise DataError(f"{expected}, found shape {values.shape}")
    wild = ~(np.abs(values) <= largest)
    if wild.any():
        at = np.argwhere(wild)[0]
        position = ", ".join(str(index + 1) for index in at)
        raise DataError(
            f"{expected} up to {largest:g}, found {values[tuple(at)]} at position ({position})"
        )
    return values


def fingerprint(*arrays: Any) -> str:
    """Identify arrays that are too large to spell out in a cache key or in metadata."""
    digest = hashlib.sha256()
    for array in arrays:
        digest.update(repr(np.shape(array)).encode())
        digest.update(np.ascontiguousarray(array, dtype="<f8").data)
    return "sha256:" + digest.hexdigest()[:32]
