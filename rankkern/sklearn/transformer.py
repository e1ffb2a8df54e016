"""`RankingKernel`, which feeds any scikit-learn estimator that has `kernel="precomputed"`."""

import os
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from rankkern.errors import OptionError
from rankkern.kernels.base import Kernel
from rankkern.matrices.api import gram
from rankkern.matrices.defaults import make_request
from rankkern.rankings.collection import Rankings
from rankkern.sklearn.parameters import keep_options, options_of, with_kernel_options
from rankkern.support.arrays import Array
from rankkern.support.resources import make_resources

_LAYOUTS = ("text", "order", "ranks", "scores")


class RankingKernel(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Turns rankings into their kernel values with the rankings that it was fitted on.

    X is `Rankings`, a sequence of texts in the notation, or a table whose `layout` is "order",
    "ranks" or "scores". Every kernel option (`beta`, `weights`, ...) is a parameter, so a grid
    search can set it. Give `items` or `n_items` if a training fold might not name every item.
    With no kernel or option, `fit` chooses as `gram` does. `kernel_` is the kernel in force.
    """

    @with_kernel_options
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
        keep_options(self, options)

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
        options = options_of(self)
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
