"""The kernels for scikit-learn: a transformer, and a kernel for its Gaussian processes."""

import inspect
import os
import warnings
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.gaussian_process import kernels
from sklearn.utils.validation import check_is_fitted, validate_data

from rankkern.errors import ContrastWarning, OptionError
from rankkern.kernels.base import Kernel
from rankkern.kernels.registry import KERNELS, OPTIONS, WIDTHS, make_kernel
from rankkern.matrices.api import gram
from rankkern.matrices.defaults import DEFAULT_KERNELS, make_request
from rankkern.rankings.collection import Rankings
from rankkern.support.arrays import Array, chunks
from rankkern.support.resources import make_resources

Init = TypeVar("Init", bound=Callable[..., None])
_LAYOUTS = ("text", "order", "ranks", "scores")
_STEP = 1e-4  # in the logarithm of a width; a central difference is then right to about 1e-8
_ROWS_AT_ONCE = 256
_MOST_ADJACENT = 10  # items; among more, it may be out of reach for some rows


def _with_kernel_options(init: Init) -> Init:
    """Shows each of the registry's options in place of `**options`."""
    *named, _ = inspect.signature(init).parameters.values()
    options = (inspect.Parameter(n, inspect.Parameter.KEYWORD_ONLY, default=None) for n in OPTIONS)
    vars(init)["__signature__"] = inspect.Signature([*named, *options])
    return init


def _keep_options(owner: object, options: dict[str, Any]) -> None:
    if unknown := options.keys() - OPTIONS.keys():
        raise TypeError(f"{type(owner).__name__} has no parameter {min(unknown)!r}")
    vars(owner).update(dict.fromkeys(OPTIONS) | options)


def _options_of(owner: object) -> dict[str, Any]:
    return {name: value for name in OPTIONS if (value := getattr(owner, name, None)) is not None}


class RankingKernel(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Turns rankings into their kernel values with the rankings that it was fitted on.

    X is `Rankings`, a sequence of texts in the notation, or a table whose `layout` is "order",
    "ranks" or "scores". Every kernel option (`beta`, `weights`, ...) is a parameter, so a grid
    search can set it. Give `items` or `n_items` if a training fold might not name every item.
    With no kernel or option, `fit` chooses as `gram` does. `kernel_` is the kernel in force.
    """

    @_with_kernel_options
    def __init__(
        self,
        kernel: str | Kernel | None = None,
        *,
        scale: str = "cosine",
        combine: str = "all",
        layout: str | None = None,
        unranked: str | None = None,
        items: Any = None,
        n_items: int | None = None,
        n_jobs: int | None = None,
        max_memory: int | str = "2GB",
        cache_dir: str | os.PathLike[str] | None = None,
        **options: Any,
    ) -> None:
        self.kernel = kernel
        self.scale = scale
        self.combine = combine
        self.layout = layout
        self.unranked = unranked
        self.items = items
        self.n_items = n_items
        self.n_jobs = n_jobs
        self.max_memory = max_memory
        self.cache_dir = cache_dir
        _keep_options(self, options)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self.unranked is not None
        tags.input_tags.string = self.layout in (None, "text", "order")
        return tags

    def fit(self, X: Any, y: Any = None) -> "RankingKernel":
        data = self._rankings(X, reset=True)
        if self.items is not None or self.n_items is not None:
            data = data.over(self.items, self.n_items)
        resources = make_resources(self.n_jobs, self.max_memory, True, self.cache_dir, None)
        options = _options_of(self)
        request = make_request(
            data, None, self.kernel, options, self.scale, self.combine, resources
        )
        self.kernel_ = request.kernel
        self.rankings_ = data
        return self

    def transform(self, X: Any) -> Array:
        check_is_fitted(self)
        return self._gram(self._rankings(X, reset=False), self.rankings_)

    def fit_transform(self, X: Any, y: Any = None) -> Array:
        """Half the work of `fit` and then `transform`, since the matrix is symmetric."""
        return self.fit(X)._gram(self.rankings_, None)

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        check_is_fitted(self)
        return np.array([f"rankingkernel{at}" for at in range(len(self.rankings_))], dtype=object)

    def _gram(self, data: Rankings, against: Rankings | None) -> Array:
        return gram(
            data,
            against,
            kernel=self.kernel_,
            scale=self.scale,
            combine=self.combine,
            n_jobs=self.n_jobs,
            max_memory=self.max_memory,
            cache_dir=self.cache_dir,
        )

    def _rankings(self, X: Any, reset: bool) -> Rankings:
        if self.layout not in (None, *_LAYOUTS):
            raise OptionError(f"layout must be one of {', '.join(_LAYOUTS)}, not {self.layout!r}")
        if isinstance(X, Rankings):
            return X
        if isinstance(X, list) and X and all(isinstance(each, Rankings) for each in X):
            return Rankings.concatenate(X)  # as cross-validation cuts up what is not an array
        if self.layout == "order":
            if hasattr(X, "columns") or reset:  # a frame's columns must be those of `fit`, in order
                validate_data(self, X, reset=reset, skip_check_array=True)
            rows = X.to_numpy() if hasattr(X, "to_numpy") else X
            return Rankings.from_orders(rows, unranked=self.unranked)
        if self.layout in ("ranks", "scores"):
            finite = True if self.unranked is None else "allow-nan"
            table = validate_data(
                self, X, reset=reset, ensure_all_finite=finite, ensure_min_features=1 + reset
            )
            names = getattr(self, "feature_names_in_", None)
            if names is None and self.items is not None:
                names = self.items[: table.shape[1]]
            build = Rankings.from_ranks if self.layout == "ranks" else Rankings.from_scores
            return build(table, items=names, unranked=self.unranked)
        texts = np.asarray(X, dtype=object)
        if texts.shape[1:] not in ((), (1,)) or not isinstance(texts.flat[0], str):
            raise OptionError("a table needs layout='order', 'ranks' or 'scores'")
        return Rankings.parse(texts.ravel().tolist(), unranked=self.unranked)


class GaussianProcessKernel(kernels.Kernel):  # type: ignore[misc]
    """A kernel on arrays of ranks: a column for each item, 1 for the best, and equal ranks tie.

    It takes every kernel option. Marginal likelihood learns each `beta`, `dispersion` or `gamma`
    that you give, starting there. If you give none, it learns `stretch`, which multiplies the
    default for n items. `width_bounds` limits what is learned, or is "fixed". No table is cached.

    It never sees which rows are for training, so with no kernel or option it goes by n alone:
    "adjacent" for up to 10 items, and "adjacent-independent" for more.
    """

    @_with_kernel_options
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
        _keep_options(self, options)

    def __repr__(self) -> str:
        shown = _options_of(self) | ({"stretch": self.stretch} if self.stretch != 1 else {})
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
            *(["gamma"] if "outer" in _options_of(self) else []),
        ]
        return [name for name in WIDTHS if name in taken]

    @property
    def hyperparameters(self) -> list[Any]:
        given = [name for name in self._widths if name in _options_of(self)]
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
        options = _options_of(self)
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
