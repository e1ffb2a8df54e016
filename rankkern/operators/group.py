"""K·v on the group, for few items: sum v on the n! orders, convolve with κ, and read it back."""

import math
from dataclasses import replace

import numpy as np

from rankkern.errors import ReachError
from rankkern.fourier.convolution import Convolution, convolution_price
from rankkern.fourier.patterns import Patterns
from rankkern.kernels.base import Job, Kernel
from rankkern.kernels.cosines import Norms
from rankkern.kernels.spectral.coefficients import LARGEST_N
from rankkern.kernels.spectral.kernel import SpectralKernel
from rankkern.kernels.spectral.tables import TableMaker, table_price
from rankkern.operators.base import Method, Product
from rankkern.operators.entries import own_values
from rankkern.positions.spreading import Spreading, spreading_seconds
from rankkern.rankings.shapes import Shape
from rankkern.support.arrays import Floats, chunks
from rankkern.support.parallel import in_order
from rankkern.support.prices import CALL, FETCH, STEP
from rankkern.support.resources import Resources

_BATCH_VALUES = 2**17


def group_method(kernel: Kernel, job: Job, memory: int) -> Method:
    if job.n > LARGEST_N or not isinstance(kernel, SpectralKernel):
        raise ReachError("the group needs a kernel with Fourier matrices, and few items")
    size = math.factorial(job.n)
    total = Shape.top(job.n - 1)
    held, setup, seconds = convolution_price(job.n)
    matrices = table_price(kernel.spectrum(job.n), [(total, total)])
    return Method(
        "group",
        lambda resources: _OnGroup(kernel, job, resources),
        memory=held + 16.0 * size + 2.0 * job.n * len(job.pool),
        scratch=max(matrices.before, matrices.delivering, 64.0 * max(size, _BATCH_VALUES)),
        setup_seconds=setup + (size + len(job.pool)) * job.n * FETCH,
        pass_seconds=job.n**2 * CALL,
        vector_seconds=seconds + size * 15 * STEP + 2 * spreading_seconds(job.pool, job.n),
    )


class _OnGroup(Product):
    def __init__(self, kernel: SpectralKernel, job: Job, resources: Resources) -> None:
        n = job.n
        spectrum = kernel.spectrum(job.n)
        if job.scale == "cosine":
            lengths = own_values(kernel, replace(job, scale="raw"), resources)[0]
            roots = Norms.of(
                lengths * spectrum.divisor("raw"), spectrum.negligible, job.place
            ).roots
        else:
            roots = np.full(len(job.pool), math.sqrt(spectrum.divisor(job.scale)))
        self._roots = roots[job.rows, None], roots[job.columns, None]
        self._columns = Spreading(job.pool.take(np.r_[job.columns]), n)
        self._rows = (
            self._columns if job.symmetric else Spreading(job.pool.take(np.r_[job.rows]), n)
        )
        self._convolve = Convolution(TableMaker(spectrum, resources).whole_matrices(), n)
        self._inverses = Patterns(n, n, n).seen_from_other()  # items by place, or places by item

    def times(self, vectors: Floats, workers: int) -> Floats:
        def work(span: slice) -> Floats:
            masses = self._columns.spread(vectors[:, span] / self._roots[1])
            smoothed = self._convolve(masses.take(self._inverses, axis=1))
            return self._rows.means(smoothed.take(self._inverses, axis=1)) / self._roots[0]

        spans = chunks(slice(0, vectors.shape[1]), max(1, _BATCH_VALUES // len(self._inverses)))
        return np.hstack(list(in_order(work, spans, workers)))
