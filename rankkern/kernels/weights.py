"""Read and check the weights that users give to a kernel: of swaps, places and tuples of places."""

import hashlib
import io
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from rankkern.errors import DataError, OptionError, ReachError
from rankkern.kernels.base import non_negative
from rankkern.spelling import option
from rankkern.support.arrays import Floats
from rankkern.support.job_files import read_once
from rankkern.support.units import counted, format_bytes

LARGEST = 1e60  # the fourth power, summed over all pairs, must still be a float
_NAMED = {
    "hyperbolic": lambda position: 1 / (position + 1),
    "logarithmic": lambda position: 1 / np.log2(position + 1),
}
_BYTES_PER_PLACE = 32.0  # no route that weighs the places needs less
_MOST_FOR_FEATURES = 10**7  # their names alone would fill the default memory


def survey_weights_hint() -> str:
    """The end of a message to someone who may have taken `weights` for the people's."""
    return f". Survey weights are {option('weight_column')}"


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
    hint = "" if Path(path).suffix else survey_weights_hint()
    raise DataError(f"cannot read weights from {os.fspath(path)}: {cause}{hint}")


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
            count = counted(len(cells), "number")
            raise ValueError(f"line {number} has {count}, but the first has {len(rows[0])}")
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


class Discount:
    """From a name, the path of a file, or a vector."""

    def __init__(self, source: Any) -> None:
        self._vector: Floats | None = None
        if isinstance(source, str) and source in _NAMED:
            self.label = source
            return
        if isinstance(source, str) and not any(sign in source for sign in "./\\"):
            raise OptionError(
                f"there is no discount {source!r}: write hyperbolic, logarithmic, "
                "or the path of a file such as discounts.txt"
            )
        self._vector = load_weights(source)
        self.label = fingerprint(self._vector)

    def values(self, n: int, largest: float = LARGEST) -> Floats:
        if self._vector is None:
            return np.asarray(_NAMED[self.label](np.arange(1.0, n + 1)))
        return check_weights(self._vector, (n,), "one discount per position", largest)


def split_spec(weights: Any) -> tuple[str | None, Any]:
    """("additive", "hyperbolic") from text or a pair, and (None, weights) for a file or array."""
    if isinstance(weights, tuple) and len(weights) == 2 and isinstance(weights[0], str):
        return weights[0], weights[1]
    if isinstance(weights, str):
        name, _, argument = weights.partition(":")
        if name.isalpha() and len(name) > 1:  # one letter is a drive
            return name, argument or None
    return None, weights


def parse_swap_weights(given: str | Sequence[float] | None) -> list[float] | None:
    if given is None:
        return None
    name = option("swap_weights")
    try:
        rates = [float(rate) for rate in (given.split(",") if isinstance(given, str) else given)]
    except (TypeError, ValueError):
        raise OptionError(f"{name} must be a list of numbers, not {given!r}") from None
    if max(rates, default=0.0) > 1e60:
        raise OptionError(f"each of {name} must be finite, up to 1e60, not {max(rates)}")
    return [non_negative(rate, f"each of {name}") for rate in rates]


def check_swap_weights(rates: list[float] | None, n: int) -> list[float] | None:
    if rates is not None and len(rates) != n - 1:
        raise OptionError(
            f"{option('swap_weights')} needs {n - 1} numbers for {n} items, one for each two "
            f"neighbouring places, but has {len(rates)}"
        )
    return rates


def check_places(name: str, n: int, memory: int) -> None:
    if _BYTES_PER_PLACE * n > memory:
        size = format_bytes(_BYTES_PER_PLACE * n)
        raise ReachError(
            f"{name} weighs each of the {n:,} places, which takes at least {size}, "
            f"more than {option('max_memory')} leaves for it"
        )


def check_features(name: str, n: int) -> None:
    if n > _MOST_FOR_FEATURES:
        raise ReachError(
            f"{name} has at least one feature for each of the {n:,} items, and features stop "
            f"at n = {_MOST_FOR_FEATURES:,}. The Gram matrix needs no features."
        )
