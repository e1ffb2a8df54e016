"""The projected kernel as one matrix on tuples of positions.

The group acts on the N ordered tuples of D positions through exactly the representations with at
most D boxes below the first row. So there is an N x N matrix A with

    K(σ', σ) = Σ A[σ'(I), σ(I)], over the sets I of D items, each in any one order.
"""

import math

import numpy as np

from rankkern.fourier.diagrams import Partition, count_tableaux, partitions
from rankkern.fourier.representation import Swaps
from rankkern.fourier.riffles import top_columns
from rankkern.kernels.spectral.spectrum import Spectrum
from rankkern.support.arrays import Floats
from rankkern.support.cache import Key
from rankkern.support.prices import CALL, VECTOR
from rankkern.support.resources import Resources


def coupling_price(spectrum: Spectrum, order: int) -> tuple[float, float]:
    """Seconds, and the peak bytes besides the matrix itself."""
    size = float(math.perm(spectrum.n, order))
    seconds = 0.8 * VECTOR * size**3
    peak = 0.0
    for partition in partitions(spectrum.n, order):
        rows = count_tableaux(partition, 0)
        columns = count_tableaux(partition, spectrum.n - order)
        seconds += spectrum.seconds(partition, rows) + 100 * CALL
        peak = max(peak, 8 * size * (3 * rows * columns + size) + 48 * rows**2)
    return seconds, peak


def coupling(spectrum: Spectrum, order: int, resources: Resources) -> Floats:
    """A, with the tuples in lexicographic order and position 0 the best."""
    n = spectrum.n
    size = math.perm(spectrum.n, order)
    label = f"n={n} {spectrum.label}: tuples of {order} positions"
    key = Key("table", spectrum.identity | {"tuples": order}, label)
    if (stored := resources.cache.load(key, size * size)) is not None:
        return stored.reshape(size, size)
    matrix = np.zeros((size, size))
    work = partitions(n, order)
    for done, partition in enumerate(work, start=1):
        dimension = count_tableaux(partition, 0)
        left, right = spectrum.factorise(partition)(np.eye(dimension))
        basis = _basis(partition, order)
        # Schur's lemma: the sum over all tuples is N · copies / d times the trace.
        share = math.factorial(order) * dimension**3 / (size * basis[0].size)
        applied = basis.reshape(-1, dimension) @ (share * left.T @ right)
        matrix += applied.reshape(size, -1) @ basis.reshape(size, -1).T
        resources.progress("Fourier blocks", done, len(work))
    resources.cache.save(key, [matrix])
    return matrix


def _basis(partition: Partition, order: int) -> Floats:
    """For each tuple, the columns of ρ(g) that S_(n-D) fixes, g taking the top D places there."""
    n = sum(partition)
    swaps = Swaps.of(partition)
    columns = top_columns(partition, order)[:, None]
    letters = np.arange(n - 1, n - 1 - order, -1)[None]
    for top in range(n - order, n):  # sink each letter in turn through all the places below it
        sunk, places = [columns], [letters]
        for swap in range(top - 1, -1, -1):
            sunk.append(sunk[-1].copy())
            swaps.apply([swap], sunk[-1])
            places.append(places[-1] + (places[-1] == swap) - (places[-1] == swap + 1))
        columns = np.concatenate(sunk, axis=1)
        letters = np.concatenate(places)
        del sunk
    return np.ascontiguousarray(columns.transpose(1, 2, 0)[np.lexsort(-letters.T[::-1])])
