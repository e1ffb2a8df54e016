"""The last step of kernels that work in logarithms: an exponential that compiles to vectors."""

import math

import numpy as np

from rankkern.kernels.base import Evaluator, Job
from rankkern.kernels.spectral.spectrum import exp_divisor
from rankkern.support.arrays import Floats, Ints
from rankkern.support.compiled import borrowing, inlined
from rankkern.support.prices import STEP

EXP_SECONDS = 1.2 * STEP

_LN2_HIGH, _LN2_LOW = 0.6931471803691238, 1.9082149292705877e-10
_ROUNDER = 1.5 * 2.0**52 + 1023  # adding it leaves a power's exponent in the lowest bits
_C = tuple(1 / math.factorial(power) for power in range(14))


@inlined
def exp(x: float) -> float:
    """Within two roundings up to 709, and 0 where a float would lose digits.

    The library's is a call for each number, and takes five times as long.
    """
    shifted = x * (1 / math.log(2)) + _ROUNDER
    power = shifted - _ROUNDER
    r = (x - power * _LN2_HIGH) - power * _LN2_LOW
    r2 = r * r
    r4 = r2 * r2
    low = (_C[2] + _C[3] * r) + (_C[4] + _C[5] * r) * r2
    middle = (_C[6] + _C[7] * r) + (_C[8] + _C[9] * r) * r2
    high = (_C[10] + _C[11] * r) + (_C[12] + _C[13] * r) * r2
    series = 1.0 + (r + r2 * (low + r4 * (middle + r4 * high)))
    scale = np.int64(np.float64(shifted).view(np.int64) << 52).view(np.float64)
    return series * scale if x > -708.0 else 0.0


class LogCosines(Evaluator):
    """An evaluator that finds the logarithm of each cosine, which cannot overflow."""

    scaled = True

    def __init__(self, job: Job, name: str, log_lengths: Floats) -> None:
        """`log_lengths` has each shape against itself, on the job's scale."""
        exp_divisor(float(np.abs(log_lengths).max()), job.scale, name, job.n)
        self._halves = log_lengths[job.pool.shape_ids] / 2
        self._identities = job.identities
        self.diagonal = np.empty(len(job.pool))
        _lengths(self._halves, self.diagonal)

    def to_values(self, rows: slice, columns: slice, out: Floats) -> None:
        identities, halves = self._identities, self._halves
        _to_values(identities[rows], halves[rows], identities[columns], halves[columns], out)


@borrowing
def _lengths(halves: Floats, out: Floats) -> None:
    for at in range(len(out)):
        out[at] = exp(halves[at] + halves[at])


@borrowing
def _to_values(rows: Ints, row_halves: Floats, columns: Ints, halves: Floats, out: Floats) -> None:
    for row in range(len(out)):
        line, identity, half = out[row], rows[row], row_halves[row]
        for at in range(len(line)):
            log_cosine = line[at] if (line[at] < 0.0) & (identity != columns[at]) else 0.0
            line[at] = exp(log_cosine + (half + halves[at]))
