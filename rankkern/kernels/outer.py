"""Outer functions: a Gaussian or a polynomial of any kernel, taken on that kernel's scale."""

from dataclasses import replace
from typing import Any

import numpy as np

from rankkern.errors import OptionError, ReachError
from rankkern.kernels.base import Evaluator, Job, Kernel, Route, non_negative
from rankkern.kernels.exponentials import EXP_SECONDS, exponentiate
from rankkern.kernels.scaling import Scaling
from rankkern.spelling import option
from rankkern.support.arrays import Floats, chunks
from rankkern.support.checks import positive_whole
from rankkern.support.compiled import compiled_no_refcount
from rankkern.support.resources import Resources

_CACHED_ENTRIES = 2**15  # a block that is passed over again should stay in the processor's cache
_LARGEST = 1e290


class Outer(Kernel):
    """exp(-γ (K(x,x) + K(y,y) - 2K(x,y))) for "gaussian", or (1 + γK)^degree for "polynomial".

    The job's scale is that of K, and the result is not scaled again. `gamma` defaults to 1 and
    `degree` to 2.
    """

    averages = False

    def __init__(
        self,
        kernel: Kernel,
        outer: str = "gaussian",
        gamma: float | None = None,
        degree: int | None = None,
    ) -> None:
        if outer not in ("gaussian", "polynomial"):
            raise OptionError(f"{option('outer')} must be gaussian or polynomial, not {outer!r}")
        if isinstance(kernel, Outer):
            raise OptionError("this kernel has an outer function already")
        if outer == "gaussian" and degree is not None:
            raise OptionError(f"{option('degree')} is for {option('outer', 'polynomial')}")
        self.kernel = kernel
        self.outer = outer
        self.name = kernel.name
        self.scales = kernel.scales
        self.gamma = 1.0 if gamma is None else non_negative(gamma, option("gamma"))
        self.degree = positive_whole(2 if degree is None else degree, option("degree"))

    def options(self, n: int) -> dict[str, Any]:
        degree = {"degree": self.degree} if self.outer == "polynomial" else {}
        return self.kernel.options(n) | {"outer": self.outer, "gamma": self.gamma} | degree

    def routes(self, job: Job, memory: int) -> list[Route]:
        degree = self.degree if self.outer == "polynomial" else None
        inner = self.kernel.routes(job, memory)
        return [outer_route(route, job, self.gamma, degree) for route in inner]

    def advice(self, job: Job, memory: int) -> str:
        return self.kernel.advice(job, memory)


def outer_route(inner: Route, job: Job, gamma: float, degree: int | None = None) -> Route:
    """The route to a polynomial of another route's values, or without `degree` to a Gaussian."""

    def build(resources: Resources) -> Evaluator:
        return _Outer(job, inner.build(resources), gamma, degree, by_rows=not inner.tile)

    return replace(inner, build=build, entry_seconds=inner.entry_seconds + EXP_SECONDS)


class _Outer(Evaluator):
    scaled = True

    def __init__(
        self, job: Job, inner: Evaluator, gamma: float, degree: int | None, by_rows: bool
    ) -> None:
        self._inner = inner
        self._gamma = gamma
        self._degree = degree
        self._by_rows = by_rows
        self._scaling = Scaling(inner, job, distance=False)
        self.empty = self._scaling.empty
        self.diagonal = np.ones(len(job.pool))
        if degree:
            self.diagonal[:] = self._scaling.diagonal
            _polynomial(gamma, degree, self.diagonal[None], np.empty(len(job.pool)))
            if not self.diagonal.max() < _LARGEST:
                raise ReachError(
                    f"{option('outer', 'polynomial')} on the {job.scale} scale would overflow a "
                    f"float; lower {option('gamma')} or {option('degree')}"
                )

    def fill(self, rows: slice, columns: slice, out: Floats) -> None:
        lengths = self._scaling.diagonal
        height = max(4, _CACHED_ENTRIES // out.shape[1]) if self._by_rows else len(out)
        for part in chunks(rows, height):
            block = out[part.start - rows.start : part.stop - rows.start]
            self._inner.fill(part, columns, block)
            if self._scaling.needed:
                self._scaling.apply(part, columns, block)
            if self._degree:
                _polynomial(self._gamma, self._degree, block, np.empty(out.shape[1]))
            else:
                _gaussian(self._gamma, lengths[part], lengths[columns], block)


@compiled_no_refcount
def _gaussian(gamma: float, rows: Floats, columns: Floats, out: Floats) -> None:
    for row in range(len(out)):
        line, length = out[row], rows[row]
        for at in range(len(line)):
            square = length + columns[at] - 2 * line[at]
            line[at] = -gamma * (square if square > 0.0 else 0.0)
        exponentiate(line)


@compiled_no_refcount
def _polynomial(gamma: float, degree: int, out: Floats, powers: Floats) -> None:
    """By repeated squaring of a whole row, so that each step is a vector loop."""
    for line in out:
        for at in range(len(line)):
            powers[at] = 1.0 + gamma * line[at]
            line[at] = powers[at] if degree & 1 else 1.0
        left = degree >> 1
        while left:
            for at in range(len(line)):
                powers[at] *= powers[at]
                line[at] *= powers[at] if left & 1 else 1.0
            left >>= 1
