"""K·v = Φ (Φᵀ v), for a kernel with explicit features."""

import numpy as np

from rankkern.kernels.base import Embedding, Job, Kernel
from rankkern.kernels.cosines import Norms
from rankkern.matrices.blocks import STRIP_ENTRIES, counted_from
from rankkern.operators.base import Method, Product
from rankkern.operators.entries import one_of_each_shape
from rankkern.support.arrays import Floats, chunks, extent
from rankkern.support.parallel import in_order
from rankkern.support.prices import VECTOR


def feature_method(kernel: Kernel, job: Job, memory: int) -> Method:
    """Hold the features if they fit, and otherwise make them afresh, a strip at a time."""
    embedding = kernel.embedding(job.n)
    seconds = embedding.cost(job)[0]
    values = float(len(job.pool) * embedding.dimension)
    strip = 24.0 * max(STRIP_ENTRIES, embedding.dimension)
    scratch = embedding.cost(one_of_each_shape(job))[1] + strip
    hold = 8 * values + scratch <= memory / 2
    passes = 1 + job.symmetric
    return Method(
        "features",
        lambda _: _Features(job, embedding, hold),
        memory=8 * values * hold,
        scratch=scratch,
        setup_seconds=seconds * hold,
        pass_seconds=passes * (values * 5 * VECTOR if hold else seconds),
        vector_seconds=passes * values * VECTOR,
    )


class _Features(Product):
    def __init__(self, job: Job, embedding: Embedding, hold: bool) -> None:
        self._job = job
        self._embedding = embedding
        height = max(1, STRIP_ENTRIES // embedding.dimension)
        self._rows = chunks(job.rows, height)
        self._columns = chunks(job.columns, height)
        self._held: dict[int, Floats] = {}
        for span in self._rows + self._columns if hold else ():
            self._held[span.start] = self._strip(span)

    def _strip(self, span: slice) -> Floats:
        if span.start in self._held:
            return self._held[span.start]
        job, embedding = self._job, self._embedding
        values = embedding.embed(job.pool.take(np.r_[span]))
        if job.scale != "cosine":
            return np.asarray(values / np.sqrt(embedding.divisor))
        norms = Norms.of(np.vecdot(values, values), embedding.negligible, job.place)
        return values / norms.roots[:, None]

    def times(self, vectors: Floats, workers: int) -> Floats:
        def gathered(span: slice) -> Floats:
            return self._strip(span).T @ vectors[counted_from(span, self._job.columns.start)]

        slopes = sum(in_order(gathered, self._columns, workers, ahead=2 * workers))
        out = np.empty((extent(self._job.rows), vectors.shape[1]))
        parts = in_order(lambda span: self._strip(span) @ slopes, self._rows, workers)
        for span, part in zip(self._rows, parts, strict=True):
            out[span] = part
        return out
