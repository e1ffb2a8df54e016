"""Read and check the numbers that users give to a kernel."""

import hashlib
import os
from pathlib import Path
from typing import Any

import numpy as np

from rankkern.errors import DataError
from rankkern.support.arrays import Floats

_LARGEST = 1e60  # the fourth power, summed over all pairs, must still be a float


def _read_numbers(path: str | os.PathLike[str]) -> Any:
    """A .npy array, or a text file of numbers with commas or spaces between them."""
    try:
        if Path(path).suffix.lower() == ".npy":
            return np.load(path, allow_pickle=False)
        lines = Path(path).read_text("utf-8-sig").replace(",", " ").splitlines()
        if not any(line.strip() for line in lines):
            raise ValueError("it is empty")
        return np.loadtxt(lines, ndmin=1)
    except (OSError, ValueError, EOFError) as error:
        cause = getattr(error, "strerror", None) or error
        raise DataError(f"cannot read weights from {os.fspath(path)}: {cause}") from None


def load_weights(source: Any) -> Floats:
    """The numbers of a file, or a private copy of an array."""
    values = _read_numbers(source) if isinstance(source, str | os.PathLike) else source
    try:
        if np.iscomplexobj(values):
            raise TypeError("they are complex")
        return np.array(values, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise DataError(f"weights must be an array of real numbers: {error}") from None


def check_weights(values: Floats, shape: tuple[int, ...], what: str) -> Floats:
    expected = f"expected {what}: finite numbers of shape {shape}"
    if values.shape != shape:
        raise DataError(f"{expected}, found shape {values.shape}")
    wild = ~(np.abs(values) <= _LARGEST)
    if wild.any():
        at = np.argwhere(wild)[0]
        position = ", ".join(str(index + 1) for index in at)
        raise DataError(
            f"{expected} up to {_LARGEST:g}, found {values[tuple(at)]} at position ({position})"
        )
    return values


def fingerprint(*arrays: Any) -> str:
    """Identify arrays that are too large to spell out in a cache key or in metadata."""
    digest = hashlib.sha256()
    for array in arrays:
        digest.update(repr(np.shape(array)).encode())
        digest.update(np.ascontiguousarray(array, dtype="<f8").data)
    return "sha256:" + digest.hexdigest()[:32]
