"""Nyström features: each ranking projected onto the span of a few others, the landmarks.

Their inner products are the kernel wherever one of the two rankings is a landmark, and an
approximation of it elsewhere.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rankkern.errors import DataError, ReachError
from rankkern.kernels.base import Kernel
from rankkern.matrices.blocks import Blocks, Matrix
from rankkern.matrices.prepare import prepare_gram
from rankkern.rankings.canonical import canonical, identities
from rankkern.rankings.collection import Rankings
from rankkern.support.arrays import Array, Floats, Ints
from rankkern.support.checks import generator, positive_whole
from rankkern.support.parallel import serial_blas
from rankkern.support.resources import Resources, memory_need, no_progress

_FLOAT = np.dtype(np.float64)
_STRIP_ENTRIES = 2**21
_NEGLIGIBLE = 1e-10  # of the largest eigenvalue; dividing by less would magnify the rounding


def draw_landmarks(weights: Floats, count: int, rng: "np.random.Generator") -> Ints:
    """Up to `count` different indices, ascending, drawn in proportion to their weights."""
    (present,) = np.nonzero(weights)
    waits = rng.exponential(size=len(present)) / weights[present]
    return np.sort(present[np.argsort(waits, kind="stable")[:count]])


def whitening_bytes(count: int) -> float:
    return 40.0 * count**2


def whitening(gram: Floats) -> Floats:
    """Takes kernel values with the landmarks to features, the strongest first."""
    values, vectors = np.linalg.eigh(gram)
    kept = np.flatnonzero(values > _NEGLIGIBLE * max(values[-1], 0.0))[::-1]
    if not len(kept):
        return np.zeros((len(gram), 1))
    vectors = vectors[:, kept]
    signs = np.sign(vectors[np.abs(vectors).argmax(axis=0), np.arange(len(kept))])
    return np.asarray(vectors * signs / np.sqrt(values[kept]))


@dataclass(frozen=True)
class Landmarks:
    rankings: Rankings
    projection: Floats
    kernel: Kernel
    scale: str

    @classmethod
    def drawn(
        cls, data: Rankings, count: int, seed: int, kernel: Kernel, scale: str, resources: Resources
    ) -> "Landmarks":
        """From the distinct rankings, each as likely as the number of people who gave it."""
        count = positive_whole(count, "--landmarks")
        if not data.counts.any():
            raise DataError("there are no rankings to draw landmarks from")
        _, firsts, kinds = np.unique(identities(canonical(data.rows, data.n_items)), True, True)
        weights = np.bincount(kinds, data.counts).astype(np.float64)
        chosen = data[firsts[draw_landmarks(weights, count, generator(seed))]]
        if (needed := whitening_bytes(len(chosen))) > resources.memory:
            raise ReachError(f"--landmarks {count} needs {memory_need(needed, resources.memory)}")
        gram = prepare_gram(chosen, None, kernel, scale, False, _FLOAT, resources).to_array()
        with serial_blas():
            return cls(chosen, whitening(gram), kernel, scale)

    @property
    def names(self) -> list[str]:
        return [f"landmark axis {axis + 1}" for axis in range(self.projection.shape[1])]

    def features(self, data: Rankings, dtype: np.dtype[Any], resources: Resources) -> Matrix:
        """`data` must be aligned with the landmarks."""
        spare = replace(resources, memory=resources.memory - self.projection.nbytes)
        values = prepare_gram(data, self.rankings, self.kernel, self.scale, False, _FLOAT, spare)
        return _Projected(
            (len(data), self.projection.shape[1]),
            dtype,
            1,
            resources.progress,
            replace(values, progress=no_progress),
            self.projection,
            plan=values.plan | {"landmarks": self.rankings.ids.tolist()},
            shared_bytes=values.shared_bytes
            + values.workers * values.worker_bytes
            + self.projection.nbytes,
            worker_bytes=32.0 * _STRIP_ENTRIES,
        )


@dataclass
class _Projected(Matrix):
    """One strip at a time; the kernel values within it are what the workers share."""

    values: Matrix
    projection: Floats

    @property
    def strip_height(self) -> int:
        return max(1, _STRIP_ENTRIES // len(self.projection))

    def blocks(self, span: slice | None = None) -> Blocks:
        self.values.remote = self.remote or self.values.remote
        self.remote = None
        self.workers = 1
        return super().blocks(span)

    def fill(self, rows: slice, columns: slice, out: Array) -> None:
        strip = self._covering(rows)  # a product's rounding may depend on its height
        values = np.vstack([block.copy() for block in self.values.blocks(strip)])
        out[:] = (values @ self.projection)[rows.start - strip.start : rows.stop - strip.start]
