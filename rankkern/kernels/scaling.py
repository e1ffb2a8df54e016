"""Turn an evaluator's values into the scale or the distance that was asked for."""

import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from rankkern.errors import DataError, ReachError, ZeroLengthWarning
from rankkern.kernels.base import Evaluator, Job
from rankkern.spelling import option
from rankkern.support.arrays import Array, Flags, Floats
from rankkern.support.compiled import compiled
from rankkern.support.units import counted


class Norms(NamedTuple):
    """Each ranking against itself. A length of zero is held as infinite, so its cosines are 0."""

    lengths: Floats
    roots: Floats

    @classmethod
    def of(cls, lengths: Floats, negligible: float, place: Callable[[int], str]) -> "Norms":
        if lengths.min() < -max(negligible, 1e-12 * lengths.max()):
            culprit = place(int(lengths.argmin()))
            raise DataError(f"κ is not positive semi-definite: {culprit} has a negative length")
        lengths = np.where(lengths > negligible, lengths, np.inf)
        return cls(lengths, np.sqrt(lengths))


def to_cosines(values: Floats, norms: Norms, a: int, b: int, most: float) -> None:
    """Scale the values between rankings a and b in place, to at most `most` in size."""
    lengths, roots = norms
    # Dividing by the length itself keeps a reversed order at exactly -1.
    values /= lengths[a] if lengths[a] == lengths[b] else roots[a] * roots[b]
    values.clip(-most, most, out=values)
    if max(lengths[a], lengths[b]) == np.inf:
        values[:] = 0.0  # and never -0.0


class Scaling:
    """Equal rankings get exactly their own length, and so a cosine of 1 and a distance of 0."""

    def __init__(self, evaluator: Evaluator, job: Job, distance: bool) -> None:
        lengths = evaluator.diagonal
        self._distance = distance
        self._loop = _apply_by_numpy if job.small else _apply
        self._divisor = float(evaluator.divisor)
        self._cosine = job.scale == "cosine" and not evaluator.scaled
        self.needed = distance or not evaluator.scaled
        self.empty = (lengths <= evaluator.negligible) & (job.scale == "cosine")
        self.diagonal = np.where(self.empty, 0.0, 1.0) if self._cosine else lengths / self._divisor
        if evaluator.empty is not None:
            self.empty = evaluator.empty
        checked = lengths if self._cosine or distance else np.ones(len(lengths))
        norms = Norms.of(checked, evaluator.negligible, job.place)
        self._arrays: tuple[Array, ...] = (
            (job.identities, self.diagonal, *norms) if self.needed else ()
        )

    def check_range(self, dtype: np.dtype[Any]) -> None:
        sizes = np.abs(self.diagonal)
        check_range(np.sqrt(sizes) if self._distance else sizes, dtype)

    def apply(self, rows: slice, columns: slice, out: Floats) -> None:
        left, right = (tuple(array[span] for array in self._arrays) for span in (rows, columns))
        self._loop(left, right, self._cosine, self._divisor, self._distance, out)


def check_range(sizes: Floats, dtype: np.dtype[Any]) -> None:
    """Refuse a number format in which the largest values would be lost."""
    limits = np.finfo(dtype)
    largest = float(sizes.max(initial=0.0))
    if largest and not float(limits.tiny) / float(limits.eps) <= largest <= float(limits.max) / 4:
        wider = f"{option('dtype', 'float64')} or " if dtype == np.float32 else ""
        raise ReachError(
            f"values near {largest:.0e} would {'under' if largest < 1 else 'over'}flow {dtype}; "
            f"use {wider}{option('scale', 'cosine')}"
        )


def warn_empty(empty: Flags, job: Job) -> None:
    if empty.any():
        rows = np.flatnonzero(empty)
        places = ", ".join(job.place(int(index)) for index in rows[:5])
        warnings.warn(
            f"{counted(len(rows), 'ranking')} of zero length under this kernel, given zeros on "
            f"the cosine scale: {places}{', ...' if len(rows) > 5 else ''}",
            ZeroLengthWarning,
            stacklevel=2,
        )


def _apply_by_numpy(
    rows: Any, columns: Any, divide: bool, divisor: float, distance: bool, out: Floats
) -> None:
    """The same bits as `_apply` gives, in several passes."""
    identity, row_diagonal, length, root = (array[:, None] for array in rows)
    numbers, diagonal, lengths, roots = columns
    if divide:
        out /= np.where(length == lengths, length, root * roots)
        np.add(out.clip(-1.0, 1.0), 0.0, out=out)
    else:
        out /= divisor
    np.copyto(out, row_diagonal, where=identity == numbers)
    if distance:
        np.sqrt(np.maximum(0.0, row_diagonal + diagonal - 2 * out), out=out)


@compiled
def _apply(
    rows: Any, columns: Any, divide: bool, divisor: float, distance: bool, out: Floats
) -> None:
    numbers, diagonal, lengths, roots = columns
    for row in range(len(out)):
        identity = rows[0][row]
        row_diagonal = rows[1][row]
        length = rows[2][row]
        root = rows[3][row]
        line = out[row]
        if divide:
            for at in range(len(line)):
                cosine = line[at] / (length if length == lengths[at] else root * roots[at])
                line[at] = min(1.0, max(-1.0, cosine)) + 0.0
        else:
            for at in range(len(line)):
                line[at] /= divisor
        for at in range(len(line)):
            line[at] = row_diagonal if identity == numbers[at] else line[at]
        if distance:
            for at in range(len(line)):
                line[at] = np.sqrt(max(0.0, row_diagonal + diagonal[at] - 2 * line[at]))
