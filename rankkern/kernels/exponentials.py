"""The last step of kernels that work in logarithms: an exponential that compiles to vectors."""

import math
from typing import Any

import numpy as np

from rankkern.errors import ReachError
from rankkern.kernels.base import Evaluator, Job
from rankkern.spelling import option
from rankkern.support import simd
from rankkern.support.arrays import Floats, Ints
from rankkern.support.compiled import compiled_no_refcount, inlined
from rankkern.support.prices import STEP

EXP_SECONDS = 1.2 * STEP

_LEAST_LOG = -709.2  # its exponential is 0
_LOG_LARGEST = 290 * math.log(10)  # leaves 18 digits before a float underflows
_LANES = 16  # four vectors at once, since each step waits for the last
_LN2_HIGH = 0.6931471803691238
_LN2_LOW = 1.9082149292705877e-10
_ROUNDER = 1.5 * 2.0**52 + 1023  # adding it leaves a power's exponent in the lowest bits
_SERIES = tuple(1 / math.factorial(power) for power in range(13, -1, -1))


def exp_divisor(logarithm: float, scale: str, name: str, n: int) -> float:
    """The ratio of the relative scale to the raw one, if a float can hold values on both."""
    if logarithm <= _LOG_LARGEST:
        return math.exp(logarithm)
    raw = scale == "raw"
    power = logarithm / math.log(10) * (-1 if raw else 1)
    others = [option("scale", other) for other in (("cosine", "relative") if raw else ("cosine",))]
    raise ReachError(
        f"{name} on the {scale} scale has values near 10^{power:.0f} at n = {n}, which "
        f"{'under' if raw else 'over'}flow a float; use {' or '.join(others)}"
    )


@inlined
def exp(x: Any) -> Any:
    """Of lanes up to 709, within two roundings. Where a float would lose digits, it gives 0."""
    x = simd.maximum(x, simd.splat(_LEAST_LOG, x))
    shifted = simd.multiply_add(x, simd.splat(1 / math.log(2), x), simd.splat(_ROUNDER, x))
    power = shifted - simd.splat(_ROUNDER, x)
    rest = simd.multiply_add(power, simd.splat(-_LN2_HIGH, x), x)
    rest = simd.multiply_add(power, simd.splat(-_LN2_LOW, x), rest)
    total = simd.splat(_SERIES[0], x)
    for at in range(1, len(_SERIES)):
        total = simd.multiply_add(total, rest, simd.splat(_SERIES[at], x))
    return total * simd.power_of_two(shifted)


@compiled_no_refcount
def exponentiate(values: Floats) -> None:
    """Apply `exp` to a contiguous array, in place.

    NumPy's takes six times as long with AVX2, and a third longer with AVX-512.
    """
    whole = values.size // _LANES * _LANES
    for at in range(0, whole, _LANES):
        simd.store(values, at, exp(simd.load(values, at, _LANES)))
    for at in range(whole, values.size):
        simd.store(values, at, exp(simd.load(values, at, 1)))


class LogCosines(Evaluator):
    """An evaluator that finds the logarithm of each cosine, which cannot overflow."""

    scaled = True

    def __init__(self, job: Job, name: str, log_lengths: Floats) -> None:
        """`log_lengths` has each shape against itself, on the job's scale."""
        exp_divisor(float(np.abs(log_lengths).max()), job.scale, name, job.n)
        self._halves = log_lengths[job.pool.shape_ids] / 2
        self._identities = job.identities
        self.diagonal = 2 * self._halves
        exponentiate(self.diagonal)

    def to_values(self, rows: slice, columns: slice, out: Floats) -> None:
        identities, halves = self._identities, self._halves
        _to_values(identities[rows], halves[rows], identities[columns], halves[columns], out)


@compiled_no_refcount
def _to_values(rows: Ints, row_halves: Floats, columns: Ints, halves: Floats, out: Floats) -> None:
    for row in range(len(out)):
        line = out[row]
        identity = rows[row]
        half = row_halves[row]
        for at in range(len(line)):
            log_cosine = line[at] if (line[at] < 0.0) & (identity != columns[at]) else 0.0
            line[at] = log_cosine + (half + halves[at])
        exponentiate(line)
