"""`GaussianProcessKernel`, a kernel for scikit-learn's Gaussian processes."""

import warnings
from typing import Any

import numpy as np
from sklearn.gaussian_process import kernels

from rankkern.errors import ContrastWarning, OptionError
from rankkern.kernels.base import Kernel
from rankkern.kernels.registry import KERNELS, WIDTHS, make_kernel
from rankkern.matrices.api import gram
from rankkern.matrices.defaults import DEFAULT_KERNELS
from rankkern.rankings.collection import Rankings
from rankkern.sklearn.parameters import keep_options, options_of, with_kernel_options
from rankkern.support.arrays import Array, chunks

_STEP = 1e-4  # in the logarithm of a width; a central difference is then right to about 1e-8
_ROWS_AT_ONCE = 256
_MOST_ADJACENT = 10  # items; among more, it may be out of reach for some rows


class GaussianProcessKernel(kernels.Kernel):  # type: ignore[misc]
    """A kernel on arrays of ranks: a column for each item, 1 for the best, and equal ranks tie.

    It takes every kernel option. Marginal likelihood learns each `beta`, `dispersion` or `gamma`
    that you give, starting there. If you give none, it learns `stretch`, which multiplies the
    default for n items. `width_bounds` limits what is learned, or is "fixed". No table is cached.

    It never sees which rows are for training, so with no kernel or option it goes by n alone:
    "adjacent" for up to 10 items, and "adjacent-independent" for more.
    """

    @with_kernel_options
    def __init__(
        self,
        kernel: str | Kernel | None = None,
        *,
        scale: str = "cosine",
        stretch: float = 1.0,
        width_bounds: tuple[float, float] | str = (1e-3, 1e3),
        n_jobs: int | None = None,
        max_memory: int | str = "2GB",
        **options: Any,
    ) -> None:
        self.kernel = kernel
        self.scale = scale
        self.stretch = stretch
        self.width_bounds = width_bounds
        self.n_jobs = n_jobs
        self.max_memory = max_memory
        keep_options(self, options)

    def __repr__(self) -> str:
        shown = options_of(self) | ({"stretch": self.stretch} if self.stretch != 1 else {})
        options = (
            f", {k}={v:.3g}" if isinstance(v, float) else f", {k}={v!r}" for k, v in shown.items()
        )
        return f"{type(self).__name__}({self.kernel!r}{''.join(options)})"

    @property
    def _widths(self) -> list[str]:
        """Those that this kernel has."""
        kernel = self.kernel or DEFAULT_KERNELS["matrix"][0]
        entry = KERNELS.get(kernel) if isinstance(kernel, str) else None
        taken = [
            *(entry.own_options if entry else ()),
            *(["gamma"] if "outer" in options_of(self) else []),
        ]
        return [name for name in WIDTHS if name in taken]

    @property
    def hyperparameters(self) -> list[Any]:
        given = [name for name in self._widths if name in options_of(self)]
        if any(isinstance(getattr(self, name), str) for name in given):
            return []  # `_gram` explains
        learned = given or (["stretch"] if self._widths else [])
        return [kernels.Hyperparameter(name, "numeric", self.width_bounds) for name in learned]

    def is_stationary(self) -> bool:
        return False

    def __call__(self, X: Any, Y: Any = None, eval_gradient: bool = False) -> Any:
        data = Rankings.from_ranks(np.asarray(X))
        if not eval_gradient:
            return self._gram(data, None if Y is None else Rankings.from_ranks(np.asarray(Y)))
        if Y is not None:
            raise OptionError("the gradient is that of X against itself, so it takes no Y")
        gradient = np.empty((len(data), len(data), self.n_dims))
        for at, step in enumerate(_STEP * np.eye(self.n_dims)):
            up, down = (self.clone_with_theta(self.theta + x)._gram(data) for x in (step, -step))
            gradient[:, :, at] = (up - down) / (2 * _STEP)
        return self._gram(data), gradient

    def diag(self, X: Any) -> Array:
        data = Rankings.from_ranks(np.asarray(X))
        spans = chunks(slice(0, len(data)), _ROWS_AT_ONCE)
        return np.concatenate([self._gram(data[span]).diagonal() for span in spans])

    def _gram(self, data: Rankings, against: Rankings | None = None) -> Array:
        options = options_of(self)
        if any(isinstance(options.get(name), str) for name in WIDTHS):
            raise OptionError("a Gaussian process learns its width; give a number to start from")
        first, fallback = DEFAULT_KERNELS["matrix"]
        falls_back = data.n_items > _MOST_ADJACENT and not options and self.scale != "raw"
        kernel = self.kernel or (fallback if falls_back else first)
        for name in self._widths[:1]:
            usual = make_kernel(kernel, **options).options(data.n_items)[name]
            options[name] = usual * self.stretch
        with warnings.catch_warnings():  # the search is meant to try widths that are too much
            warnings.simplefilter("ignore", ContrastWarning)
            options |= {"n_jobs": self.n_jobs, "max_memory": self.max_memory, "cache": False}
            return gram(data, against, kernel=kernel, scale=self.scale, **options)
