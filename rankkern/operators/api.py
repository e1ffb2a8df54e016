"""`operator`: the Gram matrix as a SciPy `LinearOperator`."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import Any, Unpack

import numpy as np
from numpy.typing import DTypeLike
from scipy.sparse.linalg import LinearOperator

from rankkern.errors import DataError
from rankkern.kernels.base import Kernel
from rankkern.kernels.scaling import check_range
from rankkern.matrices.api import ComputeOptions
from rankkern.matrices.defaults import make_request
from rankkern.matrices.planning import Request
from rankkern.matrices.prepare import as_dtype
from rankkern.operators.base import USUAL_WORKLOAD, Workload
from rankkern.operators.gram import GramOperator
from rankkern.operators.planning import multiplier
from rankkern.operators.products import reviewed_diagonal
from rankkern.rankings.collection import Rankings
from rankkern.support.arrays import Array
from rankkern.support.prices import CALL
from rankkern.support.resources import Resources, split_run_options
from rankkern.support.units import format_seconds


class KernelOperator(LinearOperator):  # type: ignore[misc]
    """A Gram matrix that can be multiplied, and is never held.

    `method` is "features", "subsets" or "group", which are linear in the rows, or "streaming".
    `seconds` estimates one product with one vector on one core. `kernel` is the kernel in force.
    """

    def __init__(
        self, request: Request, resources: Resources, dtype: np.dtype[Any], distance: bool
    ) -> None:
        super().__init__(dtype, request.shape)
        plan, self._operator = multiplier(request, resources, USUAL_WORKLOAD, distance)
        sizes = np.abs(reviewed_diagonal(request.kernel, request.job, resources))
        check_range(np.sqrt(sizes) if distance else sizes, dtype)
        self.kernel: Kernel = request.kernel
        self.method: str = plan.method
        self.seconds: float = plan.product_seconds(Workload(1, 1)) + 10 * CALL

        def transposed() -> GramOperator:
            if request.against is None:
                return self._operator
            swapped = replace(request, data=request.against, against=request.data)
            return multiplier(swapped, resources, USUAL_WORKLOAD, distance)[1]

        self._transposed: Callable[[], GramOperator] = cache(transposed)

    def __repr__(self) -> str:
        size = f"{self.shape[0]:,} x {self.shape[1]:,}"
        cost = f"about {format_seconds(self.seconds)} a product"
        return f"<KernelOperator: {self.kernel.name}, {size} by {self.method}, {cost}>"

    def _apply(self, operator: GramOperator, vectors: Array) -> Array:
        if np.iscomplexobj(vectors):
            return self._apply(operator, vectors.real) + 1j * self._apply(operator, vectors.imag)
        product = operator.times(np.asarray(vectors, dtype=np.float64))
        return product.astype(np.result_type(self.dtype, vectors.dtype), copy=False)

    def _matmat(self, vectors: Array) -> Array:
        return self._apply(self._operator, vectors)

    def _rmatmat(self, vectors: Array) -> Array:
        return self._apply(self._transposed(), vectors)

    _matvec, _rmatvec = _matmat, _rmatmat


def operator(
    data: Rankings,
    against: Rankings | None = None,
    *,
    kernel: str | Kernel | None = None,
    scale: str = "cosine",
    combine: str = "all",
    distance: bool = False,
    dtype: DTypeLike = "float64",
    **options: Unpack[ComputeOptions],
) -> KernelOperator:
    """The matrix of `gram`, as a SciPy `LinearOperator` that never holds it.

    A product is exact. Its time is linear in the rows under a kernel with features, for short
    rankings, and among at most 10 items. Otherwise the matrix is streamed, and so is one of
    `distance`. The result's `method` and `seconds` tell which it is.

    The arguments are those of `gram`. The arithmetic is always in float64.
    """
    resources, kernel_options = split_run_options(options)
    number_type = as_dtype(dtype)
    request = make_request(data, against, kernel, kernel_options, scale, combine, resources)
    if 0 in request.shape:
        raise DataError("there are no rankings, so there is nothing to multiply")
    return KernelOperator(request, resources, number_type, distance)
