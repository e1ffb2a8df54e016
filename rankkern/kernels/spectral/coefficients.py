"""A ranking's whole Fourier transform as its features. Only small groups allow it."""

import math

import numpy as np

from rankkern.fourier.transform import Blocks, forward, permutations
from rankkern.kernels.base import Embedding, Job
from rankkern.kernels.spectral.spectrum import Spectrum
from rankkern.rankings.rows import Rows, with_unnamed
from rankkern.support.arrays import Floats, chunks, offsets_of, ranges
from rankkern.support.prices import CALL, FETCH

LARGEST_N = 10
_BATCH_VALUES = 2**17


class Coefficients(Embedding):
    """n! K = Σ d_λ tr(f̂'ᵀ κ̂ f̂), where f is the uniform distribution on a ranking's orders."""

    def __init__(self, spectrum: Spectrum, scale: str) -> None:
        self._n = spectrum.n
        self.dimension = math.factorial(spectrum.n)
        self.divisor = spectrum.divisor(scale)
        self.negligible = spectrum.negligible
        self.own_bytes = self.dimension * (16 + spectrum.n)  # the roots, the signs and the group
        self.signs = np.ones(0)  # known once the matrices are

    def cost(self, job: Job) -> tuple[float, float]:
        seconds = len(job.pool) * (self.dimension * self._n * 1.5 * FETCH + 5 * CALL) + 1000 * CALL
        return seconds, 80.0 * max(self.dimension, _BATCH_VALUES)

    def prepare(self, matrices: Blocks) -> None:
        """Split each d_λ κ̂(λ) into a square root and signs."""
        self._roots = {}
        signs = []
        for partition, matrix in matrices.items():
            values, vectors = np.linalg.eigh(matrix)
            self._roots[partition] = (vectors * np.sqrt(len(matrix) * np.abs(values))).T.copy()
            signs.append(np.repeat(np.sign(values), len(matrix)))
        self.signs = np.concatenate(signs)
        self._positions = permutations(self._n).T.copy()

    def embed(self, rows: Rows) -> Floats:
        features = np.empty((len(rows), self.dimension))
        for batch in chunks(slice(0, len(rows)), max(1, _BATCH_VALUES // self.dimension)):
            uniform = self._uniform(rows.take(np.arange(batch.start, batch.stop)))
            done = 0
            for partition, block in forward(uniform.T, self._n).items():
                weighted = self._roots[partition] @ block.reshape(len(block), -1)
                size = len(block) ** 2
                features[batch, done : done + size] = weighted.reshape(size, -1).T
                done += size
        return features

    def _uniform(self, rows: Rows) -> Floats:
        agrees = np.ones((len(rows), self.dimension), dtype=np.bool_)
        for shape, numbers, members in rows.by_shape():
            poset = shape.poset(self._n - shape.k)
            sizes = np.array(poset.sizes)
            items = with_unnamed(members, self._n)
            slots = [ranges(offsets_of(sizes)[[g]], sizes[[g]]) for g in range(len(sizes))]
            for higher, lower in poset.covers():
                worst = self._positions[items[:, slots[higher]]].max(axis=1)
                agrees[numbers] &= worst < self._positions[items[:, slots[lower]]].min(axis=1)
        return np.asarray(agrees / agrees.sum(axis=1, keepdims=True))
