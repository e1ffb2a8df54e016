"""The evaluator for any kernel with explicit features: a matrix product."""

import numpy as np

from rankkern.kernels.base import Embedding, Evaluator, Job, Route
from rankkern.support.arrays import Floats, chunks
from rankkern.support.prices import STEP, VECTOR

_TILE = 512


def product_route(job: Job, embedding: Embedding, memory: int) -> Route:
    """Hold every ranking's features if they fit, and otherwise embed each block afresh."""
    seconds, working = job.features_cost(embedding)
    row_bytes = 8.0 * embedding.dimension
    entry_seconds = embedding.dimension * 0.55 * VECTOR + STEP
    tile = int(np.clip(memory / 8 / row_bytes, 1, _TILE))
    signed = 0.0 if embedding.signs is None else min(tile, len(job.pool)) * row_bytes
    held = len(job.pool) * row_bytes + working
    hold = held + signed <= memory
    if not hold:
        entry_seconds += 2 * seconds / len(job.pool) / tile
    return Route(
        "product",
        lambda _: _Product(job, embedding, tile, hold),
        memory=held if hold else 0.0,
        setup_seconds=seconds,
        entry_seconds=entry_seconds,
        scratch=signed if hold else 2 * tile * row_bytes + signed + working,
        tile=tile,
    )


class _Product(Evaluator):
    def __init__(self, job: Job, embedding: Embedding, tile: int, hold: bool) -> None:
        self._job = job
        self._embedding = embedding
        self._held = job.features(embedding, slice(0, len(job.pool))) if hold else None
        self.divisor = embedding.divisor
        self.negligible = embedding.negligible
        blocks = (self._features(span) for span in chunks(slice(0, len(job.pool)), tile))
        self.diagonal = np.concatenate([np.vecdot(self._signed(rows), rows) for rows in blocks])

    def _features(self, span: slice) -> Floats:
        if self._held is not None:
            return self._held[span]
        return self._job.features(self._embedding, span)

    def _signed(self, features: Floats) -> Floats:
        return features if self._embedding.signs is None else features * self._embedding.signs

    def fill(self, rows: slice, columns: slice, out: Floats) -> None:
        left = self._features(rows)
        right = left if rows == columns else self._features(columns)
        np.matmul(self._signed(left), right.T, out=out)
