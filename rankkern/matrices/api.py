"""`gram`, `features` and `precompute`: the commands as Python functions."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, Unpack

import numpy as np
from numpy.typing import DTypeLike

from rankkern.errors import OptionError
from rankkern.kernels.base import AutoWidthKernel, Kernel
from rankkern.kernels.registry import KernelOptions, make_kernel
from rankkern.matrices.advice import offering_alternatives
from rankkern.matrices.defaults import DEFAULT_KERNELS, make_request
from rankkern.matrices.landmarks import prepare_landmarks
from rankkern.matrices.planning import Request, choose_route
from rankkern.matrices.prepare import as_dtype, prepare_features, prepare_gram
from rankkern.people.means import takes_means
from rankkern.rankings.collection import Rankings, align
from rankkern.rankings.notation import parse_shape, shape_length
from rankkern.rankings.rows import Rows
from rankkern.spelling import either, option
from rankkern.support.arrays import Array
from rankkern.support.cache import Cache, CacheEntry
from rankkern.support.notices import announce
from rankkern.support.parallel import serial_blas
from rankkern.support.resources import Resources, RunOptions, split_run_options
from rankkern.support.results import Tabular
from rankkern.support.units import counted

_SLOT_BYTES = 400.0  # of a shape while it is parsed and priced


class ComputeOptions(KernelOptions, RunOptions, total=False):
    """The keywords that go with a kernel's name, and those that say how a job runs."""


def gram(
    data: Rankings,
    against: Rankings | None = None,
    *,
    kernel: str | Kernel | None = None,
    scale: str = "cosine",
    combine: str = "all",
    distance: bool = False,
    dtype: DTypeLike = "float64",
    **options: Unpack[ComputeOptions],
) -> Array:
    """The exact kernel between each row of `data` and each of `against`, or of `data` itself.

    `kernel` is a kernel object, or a name followed by its options: `beta`, `swap_weights`, `steps`,
    `dispersion`, `max_order`, `weights`, `outer`, `gamma` or `degree`. With neither, it is
    "adjacent" if that is in reach and tells the training rows apart, and otherwise
    "adjacent-independent"; `estimate` says which. A width of "auto" is chosen from those rows too.
    They are `against`, which also fixes the items and n, or else `data`.

    `scale` is "cosine", "relative" or "raw". With `distance`, an entry is √(K_ii + K_jj - 2K_ij)
    on that scale. `dtype` is float64 or float32. Where a person gave several answers, `combine`
    is "all" for the multiranking in which they all hold, or "mean" for the mean over them.

    `n_jobs` defaults to every usable core, and never changes the result. `max_memory` leaves out
    the matrix itself. `progress(stage, done, total)` is called as the work goes on. Tables are
    kept in `cache_dir`, by default the user's cache folder, unless `cache` is False.
    """
    resources, kernel_options = split_run_options(options)
    number_type = as_dtype(dtype)
    request = make_request(data, against, kernel, kernel_options, scale, combine, resources)
    return prepare_gram(request, resources, number_type, distance).to_array()


@dataclass(frozen=True, eq=False, repr=False)
class Features(Tabular):
    """A row of `values` for each ranking, and a name for each column. It unpacks as that pair."""

    values: Array
    names: list[str]

    def __iter__(self) -> Iterator[Any]:
        return iter((self.values, self.names))

    def to_columns(self) -> dict[str, Any]:
        return dict(zip(self.names, self.values.T, strict=True))

    def __repr__(self) -> str:
        sizes = counted(len(self.values), "ranking"), counted(len(self.names), "feature")
        return f"<Features: {' x '.join(sizes)}>"


def features(
    data: Rankings,
    against: Rankings | None = None,
    *,
    kernel: str | Kernel = DEFAULT_KERNELS["features"][0],
    scale: str = "cosine",
    combine: str = "all",
    landmarks: int | None = None,
    seed: int = 0,
    dtype: DTypeLike = "float64",
    **options: Unpack[ComputeOptions],
) -> Features:
    """The explicit embedding of a kernel of the Kendall family: `values @ values.T` is `gram`.

    With `against`, the columns are those that `features(against)` has. With `landmarks`, any kernel
    has features: the Nyström approximation from so many distinct rankings, drawn with `seed` from
    `against` or else from `data`. The rest is as in `gram`.
    """
    resources, kernel_options = split_run_options(options)
    number_type = as_dtype(dtype)
    request = make_request(data, against, kernel, kernel_options, scale, combine, resources)
    if landmarks is None:
        matrix, names = prepare_features(request, resources, number_type)
    else:
        matrix, names = prepare_landmarks(request, landmarks, seed, resources, number_type)
    return Features(matrix.to_array(), names)


def precompute(
    data: Rankings | None = None,
    *,
    shapes: Iterable[str] = (),
    n_items: int | None = None,
    kernel: str | Kernel | None = None,
    combine: str = "all",
    **options: Unpack[ComputeOptions],
) -> list[CacheEntry]:
    """The cache's entries, old and new, for any two of these shapes and of those in `data`.

    `shapes` are names such as "top-3", among `n_items` items. The rest is as in `gram`. A kernel
    that needs no set-up has no entries.
    """
    shapes = [shapes] if isinstance(shapes, str) else list(shapes)
    return fill_cache(data, shapes, n_items, kernel, combine, dict(options))[1]


def fill_cache(
    data: Rankings | None,
    shapes: list[str],
    n_items: int | None,
    kernel: str | Kernel | None,
    combine: str,
    options: dict[str, Any],
) -> tuple[Request, list[CacheEntry]]:
    """What `precompute` was asked for, with its kernel settled, and the entries."""
    resources, kernel_options = split_run_options(options)
    resources = replace(resources, cache=Cache(resources.cache.directory, must_write=True))
    named = make_kernel(kernel or DEFAULT_KERNELS["matrix"][0], **kernel_options)
    source = either("DATA", "data")
    if data is None and (n_items is None or not shapes):
        shape = either("at least one --shape", "shapes")
        raise OptionError(f"precompute needs {source}, or {option('n_items')} with {shape}")
    if data is None and isinstance(named, AutoWidthKernel):
        raise OptionError(f"{option(named.open[0], 'auto')} needs {source} to choose from")
    data = align(Rankings.parse([]) if data is None else data, None)
    data = data.over(None, data.n_items if n_items is None else n_items)
    request = make_request(data, None, kernel, kernel_options, "cosine", combine, resources)
    if shapes:
        request = replace(request, data=_with_examples(request, shapes, resources))
    if len(request.data):
        with offering_alternatives(request, resources.memory):
            route = choose_route(request.kernel, request.job, resources.memory)
        if route.precompute and resources.cache.directory:
            work = f"the tables of {request.kernel.name}, unless they are cached,"
            announce(work, route.setup_seconds)
            with serial_blas():
                route.precompute(resources)
    return request, list(resources.cache.used.values())


def _with_examples(request: Request, shapes: list[str], resources: Resources) -> Rankings:
    """The rankings or answers, and then one ranking of each shape."""
    data = request.data
    rows = data.given.rows if takes_means(request.combine, data) else data.rows
    ids = data.ids[data.given.person] if len(rows) != len(data) else data.ids
    names = [either(option("shape", text), f"the shape {text}") for text in shapes]
    for text, name in zip(shapes, names, strict=True):
        resources.require(
            _SLOT_BYTES * shape_length(text, data.n_items),
            f"{name} among {data.n_items:,} items is out of reach: one such ranking",
            "No kernel has tables for so long a ranking.",
        )
        shape = parse_shape(text, data.n_items)
        rows = rows.followed_by(Rows.of([shape], [0], np.arange(shape.k)))
    return replace(data.with_rows(rows), ids=np.concatenate([ids, names]))
