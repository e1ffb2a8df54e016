"""`operator`: the Gram matrix as a SciPy `LinearOperator`."""

import os
from collections.abc import Callable
from functools import cached_property
from typing import Any, Unpack

import numpy as np
from numpy.typing import DTypeLike
from scipy.sparse.linalg import LinearOperator

from rankkern.errors import DataError
from rankkern.kernels.base import Kernel
from rankkern.kernels.registry import DEFAULT_KERNEL, KernelOptions, make_kernel
from rankkern.kernels.scaling import check_range
from rankkern.matrices.planning import make_job
from rankkern.matrices.prepare import as_dtype
from rankkern.matrices.widths import resolve_widths
from rankkern.operators.base import USUAL_WORKLOAD, Method, Workload
from rankkern.operators.planning import Multiplier, ProductPlan, reviewed_diagonal
from rankkern.rankings.collection import Rankings, align
from rankkern.support.arrays import Array
from rankkern.support.prices import CALL
from rankkern.support.resources import Progress, make_resources
from rankkern.support.units import format_seconds


class KernelOperator(LinearOperator):  # type: ignore[misc]
    """A Gram matrix that can be multiplied, and is never held.

    `method` is "features", "subsets" or "group", which are linear in the rows, or "streaming".
    `seconds` estimates one product with one vector on one core.
    """

    def __init__(
        self,
        shape: tuple[int, int],
        dtype: np.dtype[Any],
        method: Method,
        multiplier: Multiplier,
        transpose: Callable[[], Multiplier] | None,
    ) -> None:
        super().__init__(dtype, shape)
        self._multiplier = multiplier
        self._make_transpose = transpose
        self.method: str = method.name
        self.seconds: float = method.seconds(Workload(1, 1)) + 10 * CALL

    def __repr__(self) -> str:
        size = f"{self.shape[0]:,} x {self.shape[1]:,}"
        cost = format_seconds(self.seconds)
        return f"<KernelOperator: {size} by {self.method}, about {cost} a product>"

    @cached_property
    def _transposed(self) -> Multiplier:
        return self._make_transpose() if self._make_transpose else self._multiplier

    def _apply(self, multiplier: Multiplier, vectors: Array) -> Array:
        if np.iscomplexobj(vectors):
            real, imaginary = (
                self._apply(multiplier, each) for each in (vectors.real, vectors.imag)
            )
            return real + 1j * imaginary
        product = multiplier.times(np.asarray(vectors, dtype=np.float64))
        return product.astype(np.result_type(self.dtype, vectors.dtype), copy=False)

    def _matmat(self, vectors: Array) -> Array:
        return self._apply(self._multiplier, vectors)

    def _rmatmat(self, vectors: Array) -> Array:
        return self._apply(self._transposed, vectors)

    _matvec, _rmatvec = _matmat, _rmatmat


def operator(
    data: Rankings,
    against: Rankings | None = None,
    *,
    kernel: str | Kernel = DEFAULT_KERNEL,
    scale: str = "cosine",
    distance: bool = False,
    dtype: DTypeLike = "float64",
    n_jobs: int | None = None,
    max_memory: int | str = "2GB",
    cache: bool = True,
    cache_dir: str | os.PathLike[str] | None = None,
    progress: Progress | None = None,
    **options: Unpack[KernelOptions],
) -> KernelOperator:
    """The matrix of `gram`, as a SciPy `LinearOperator` that never holds it.

    A product is exact. Its time is linear in the rows under a kernel with features, for short
    rankings, and among at most 10 items. Otherwise the matrix is streamed, and so is one of
    `distance`. The result's `method` and `seconds` tell which it is.

    `against`, `kernel` and its options, `scale`, `dtype`, `n_jobs`, `max_memory`, `cache`,
    `cache_dir` and `progress` are as in `gram`. The arithmetic is always in float64.
    """
    chosen = make_kernel(kernel, **options)
    number_type = as_dtype(dtype)
    resources = make_resources(n_jobs, max_memory, cache, cache_dir, progress)
    data = align(data, against)
    chosen = resolve_widths(chosen, data if against is None else against, scale, resources)
    shape = len(data), len(data if against is None else against)
    if 0 in shape:
        raise DataError("there are no rankings, so there is nothing to multiply")

    def planned(rows: Rankings, columns: Rankings | None) -> ProductPlan:
        memory = resources.memory
        return ProductPlan.of(rows, columns, chosen, scale, memory, USUAL_WORKLOAD, distance, True)

    plan = planned(data, against)
    sizes = np.abs(reviewed_diagonal(chosen, make_job(data, against, chosen, scale), resources))
    check_range(np.sqrt(sizes) if distance else sizes, number_type)
    transpose = None if against is None else lambda: planned(against, data).build(resources)
    return KernelOperator(shape, number_type, plan.method, plan.build(resources), transpose)
