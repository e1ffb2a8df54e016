"""Convolve many functions on S_n with one κ, by dense matrix products alone.

This is the transform of `transform.forward`, with each level's swaps multiplied out beforehand.
That takes more arithmetic and n · n! numbers, but BLAS does it several times as fast. The way back
is the transpose, and the last level, κ̂ and the first level back are one matrix.
"""

import math
from collections.abc import Iterator

import numpy as np

from rankkern.fourier.diagrams import Partition, branches, count_tableaux, partitions
from rankkern.fourier.representation import last_swaps
from rankkern.fourier.transform import Blocks
from rankkern.support.arrays import Floats
from rankkern.support.prices import STEP, VECTOR

# A partition, one with a box less, that one's span of the tableaux, and the matrix between them.
Step = tuple[Partition, Partition, slice, Floats]


def convolution_price(n: int) -> tuple[float, float, float]:
    """Bytes, seconds to prepare, and seconds for each function."""
    cubes = [sum(count_tableaux(each, 0) ** 3 for each in partitions(m)) for m in range(1, n)]
    products = [math.perm(n, n - m) * m * m * each for m, each in enumerate(cubes, start=2)]
    size = float(math.factorial(n))
    arithmetic = (2 * sum(products) - products[-1]) * 0.6 * VECTOR
    setup = n**3 * cubes[-1] * VECTOR + n * n * size * STEP
    return 8.0 * (n + 6) * size, setup, arithmetic + 3 * n * size * STEP


class Convolution:
    """f ↦ Σ_λ d_λ tr(ρ_λ(·)ᵀ κ̂(λ) f̂(λ)), with functions and matrices as `forward` has them."""

    def __init__(self, matrices: Blocks, n: int) -> None:
        self._levels = [list(_steps(m)) for m in range(2, n)]
        self._middle: Blocks = {}
        for partition, smaller, _, step in _steps(n):
            weighted = step @ (len(matrices[partition]) * matrices[partition]) @ step.T
            weighted += self._middle.get(smaller, 0.0)
            self._middle[smaller] = weighted

    def __call__(self, functions: Floats) -> Floats:
        """Each row is a function. A level's blocks are held as [column, coset and row]."""
        level: Blocks = {(1,): functions.reshape(1, -1)}
        for m, steps in enumerate(self._levels, start=2):
            below = level
            level = {}
            cosets = functions.size // math.factorial(m)
            for partition, smaller, span, step in steps:
                size = step.shape[1]
                if partition not in level:
                    level[partition] = np.empty((size, cosets * size))
                target = level[partition][span].reshape(-1, size)
                np.matmul(below[smaller].reshape(-1, len(step)), step, out=target)
        for partition, matrix in self._middle.items():
            block = level[partition]
            level[partition] = (block.reshape(-1, len(matrix)) @ matrix).reshape(block.shape)
        for steps in reversed(self._levels):
            above = level
            level = {}
            for partition, smaller, span, step in steps:
                block = above[partition][span]
                term = (block.reshape(-1, step.shape[1]) @ step.T).reshape(len(block), -1)
                if smaller in level:
                    term += level[smaller]
                level[smaller] = term
        return level[1,].reshape(functions.shape)


def _steps(m: int) -> Iterator[Step]:
    """Each matrix takes [coset of S_(m-1), row of the smaller block] to a row of the larger."""
    for partition in partitions(m):
        size = count_tableaux(partition, 0)
        cosets = [np.eye(size) for _ in range(m)]
        for digit in range(1, m):
            last_swaps(partition, 0).apply(np.arange(m - 2, m - 2 - digit, -1), cosets[digit])
        for smaller, _, _, span in branches(partition, 0):
            yield partition, smaller, span, np.vstack([each[:, span].T for each in cosets])
