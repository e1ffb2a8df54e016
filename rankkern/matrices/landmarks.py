"""Nyström features: each ranking projected onto the span of a few others, the landmarks.

Their inner products are the kernel wherever one of the two rankings is a landmark, and an
approximation of it elsewhere.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from rankkern.errors import DataError
from rankkern.matrices.blocks import Blocks, Matrix, counted_from
from rankkern.matrices.planning import Request
from rankkern.matrices.prepare import prepare_gram
from rankkern.people.means import row_identities
from rankkern.spelling import option
from rankkern.support.arrays import Array, Floats, Ints
from rankkern.support.checks import generator, positive_whole
from rankkern.support.parallel import serial_blas
from rankkern.support.resources import Resources, no_progress

_STRIP_ENTRIES = 2**21
_NEGLIGIBLE = 1e-10  # of the largest eigenvalue; dividing by less would magnify the rounding


class Landmarks(NamedTuple):
    chosen: Ints  # ascending
    gram: Floats  # the kernel among them
    projection: Floats  # from kernel values with them to features, the strongest first

    @classmethod
    def drawn(
        cls, weights: Floats, count: int, seed: int, among: Callable[[Ints], Floats]
    ) -> "Landmarks":
        """Up to `count` rows, drawn in proportion to `weights`. `among` gives their kernel."""
        (present,) = np.nonzero(weights)
        waits = generator(seed).exponential(size=len(present)) / weights[present]
        chosen = np.sort(present[np.argsort(waits, kind="stable")[:count]])
        gram = among(chosen)
        with serial_blas():
            values, vectors = np.linalg.eigh(gram)
        kept = np.flatnonzero(values > _NEGLIGIBLE * max(values[-1], 0.0))[::-1]
        if not len(kept):
            return cls(chosen, gram, np.zeros((len(gram), 1)))
        vectors = vectors[:, kept]
        signs = np.sign(vectors[np.abs(vectors).argmax(axis=0), np.arange(len(kept))])
        return cls(chosen, gram, vectors * signs / np.sqrt(values[kept]))


def landmark_bytes(count: int) -> float:
    """The memory that drawing so many landmarks takes."""
    return 40.0 * count**2


def prepare_landmarks(
    request: Request, count: int, seed: int, resources: Resources, dtype: np.dtype[Any]
) -> tuple[Matrix, list[str]]:
    """The rows' features and their names, from distinct training rows drawn by their counts."""
    training = request.training
    count = positive_whole(count, option("landmarks"))
    if not training.counts.any():
        raise DataError("there are no rankings to draw landmarks from")
    _, firsts, kinds = np.unique(row_identities(training, request.combine), True, True)
    resources.require(landmark_bytes(min(count, len(firsts))), option("landmarks", count))

    def among(chosen: Ints) -> Floats:
        square = replace(request, data=training[firsts[chosen]], against=None)
        return prepare_gram(square, resources).to_array()

    weights = np.bincount(kinds, training.counts).astype(np.float64)
    chosen, _, projection = Landmarks.drawn(weights, count, seed, among)
    drawn = training[firsts[chosen]]
    spare = replace(resources, memory=resources.memory - projection.nbytes)
    values = prepare_gram(replace(request, against=drawn), spare)
    matrix = _Projected(
        shape=(len(request.data), projection.shape[1]),
        dtype=dtype,
        workers=1,
        progress=resources.progress,
        values=replace(values, progress=no_progress),
        projection=projection,
        plan=values.plan | {"landmarks": drawn.ids.tolist()},
        shared_bytes=values.shared_bytes + values.workers * values.worker_bytes + projection.nbytes,
        worker_bytes=32.0 * _STRIP_ENTRIES,
    )
    return matrix, [f"landmark axis {axis + 1}" for axis in range(projection.shape[1])]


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
        out[:] = (values @ self.projection)[counted_from(rows, strip.start)]
