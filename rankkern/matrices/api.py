"""`gram`, `features` and `precompute`: the commands as Python functions."""

import os
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, NamedTuple, Unpack

import numpy as np
from numpy.typing import DTypeLike

from rankkern.errors import OptionError, ReachError
from rankkern.kernels.auto_width import AutoWidthKernel
from rankkern.kernels.base import Kernel
from rankkern.kernels.registry import DEFAULT_KERNEL, KernelOptions, make_kernel
from rankkern.matrices.alternatives import offering_alternatives
from rankkern.matrices.landmarks import Landmarks
from rankkern.matrices.planning import choose_route, make_job
from rankkern.matrices.prepare import as_dtype, prepare_features, prepare_gram
from rankkern.matrices.widths import resolve_widths
from rankkern.rankings.collection import Rankings, align
from rankkern.rankings.notation import parse_shape, shape_length
from rankkern.rankings.rows import Rows
from rankkern.support.arrays import Array
from rankkern.support.cache import CacheEntry
from rankkern.support.notices import announce
from rankkern.support.parallel import serial_blas
from rankkern.support.resources import Progress, make_resources, memory_need
from rankkern.support.results import Tabular
from rankkern.support.units import counted

_SLOT_BYTES = 400.0  # of a shape while it is parsed and priced


def gram(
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
) -> Array:
    """The exact kernel between each row of `data` and each of `against`, or of `data` itself.

    `kernel` is a kernel object, or a name followed by its options: `beta`, `swap_weights`, `steps`,
    `dispersion`, `max_order`, `weights`, `outer`, `gamma` or `degree`. A width of "auto" is chosen
    from the rows of `against`, or else of `data`. `dtype` is float64 or float32.
    `scale` is "cosine", "relative" or "raw". With `distance`, an entry is √(K_ii + K_jj - 2K_ij)
    on that scale. `against` fixes the items and n, and items are matched by name.

    `n_jobs` defaults to every usable core, and never changes the result. `max_memory` leaves out
    the matrix itself. `progress(stage, done, total)` is called as the work goes on. Tables are
    kept in `cache_dir`, by default the user's cache folder, unless `cache` is False.
    """
    chosen = make_kernel(kernel, **options)
    resources = make_resources(n_jobs, max_memory, cache, cache_dir, progress)
    data = align(data, against)
    chosen = resolve_widths(chosen, data if against is None else against, scale, resources)
    matrix = prepare_gram(data, against, chosen, scale, distance, as_dtype(dtype), resources)
    return matrix.to_array()


class _Features(NamedTuple):
    values: Array
    names: list[str]


class Features(_Features, Tabular):
    """A row of `values` for each ranking, and a name for each column. It unpacks as that pair."""

    def to_columns(self) -> dict[str, Any]:
        return dict(zip(self.names, self.values.T, strict=True))

    def __repr__(self) -> str:
        sizes = counted(len(self.values), "ranking"), counted(len(self.names), "feature")
        return f"<Features: {' x '.join(sizes)}>"


def features(
    data: Rankings,
    against: Rankings | None = None,
    *,
    kernel: str | Kernel = "kendall",
    scale: str = "cosine",
    landmarks: int | None = None,
    seed: int = 0,
    dtype: DTypeLike = "float64",
    n_jobs: int | None = None,
    max_memory: int | str = "2GB",
    cache: bool = True,
    cache_dir: str | os.PathLike[str] | None = None,
    progress: Progress | None = None,
    **options: Unpack[KernelOptions],
) -> Features:
    """The explicit embedding of a kernel of the Kendall family: `values @ values.T` is `gram`.

    With `against`, the columns are those that `features(against)` has.

    With `landmarks`, any kernel has features: the Nyström approximation from so many distinct
    rankings, drawn with `seed` from `against` or else from `data`.

    `kernel` and its options, `scale`, `dtype`, `n_jobs`, `max_memory`, `cache`, `cache_dir` and
    `progress` are as in `gram`.
    """
    chosen = make_kernel(kernel, **options)
    resources = make_resources(n_jobs, max_memory, cache, cache_dir, progress)
    data = align(data, against)
    chosen = resolve_widths(chosen, data if against is None else against, scale, resources)
    if landmarks is not None:
        source = data if against is None else against
        drawn = Landmarks.drawn(source, landmarks, seed, chosen, scale, resources)
        return Features(drawn.features(data, as_dtype(dtype), resources).to_array(), drawn.names)
    matrix, names = prepare_features(data, chosen, scale, as_dtype(dtype), resources)
    return Features(matrix.to_array(), names)


def precompute(
    data: Rankings | None = None,
    *,
    shapes: Iterable[str] = (),
    n_items: int | None = None,
    kernel: str | Kernel = DEFAULT_KERNEL,
    n_jobs: int | None = None,
    max_memory: int | str = "2GB",
    cache: bool = True,
    cache_dir: str | os.PathLike[str] | None = None,
    progress: Progress | None = None,
    **options: Unpack[KernelOptions],
) -> list[CacheEntry]:
    """Cache what `gram` needs for any two of these shapes and of those in `data`.

    `shapes` are names such as "top-3", among `n_items` items. `kernel` and its options, `n_jobs`,
    `max_memory`, `cache`, `cache_dir` and `progress` are as in `gram`.

    Returns the entries, old and new. There are none for a kernel that needs no set-up.
    """
    chosen = make_kernel(kernel, **options)
    resources = make_resources(n_jobs, max_memory, cache, cache_dir, progress, must_cache=True)
    shapes = [shapes] if isinstance(shapes, str) else list(shapes)
    if data is None and (n_items is None or not shapes):
        raise OptionError("precompute needs DATA, or --n-items with at least one --shape")
    data = align(Rankings.parse([]) if data is None else data, None)
    data = data.over(None, data.n_items if n_items is None else n_items)
    if isinstance(chosen, AutoWidthKernel) and not len(data):
        raise OptionError(f"--{chosen.open[0]} auto needs DATA to choose from")
    chosen = resolve_widths(chosen, data, "cosine", resources)
    if shapes:
        data = _with_examples(data, shapes, resources.memory)
    if not len(data):
        return []
    job = make_job(data, None, chosen, "cosine")
    with offering_alternatives(data, None, chosen, job, resources.memory):
        route = choose_route(chosen, job, resources.memory)
    if route.precompute and cache:
        announce(f"the tables of {chosen.name}, unless they are cached,", route.setup_seconds)
        with serial_blas():
            route.precompute(resources)
    return list(resources.cache.used.values())


def _with_examples(data: Rankings, shapes: list[str], memory: int) -> Rankings:
    """Add one ranking of each shape."""
    rows = data.rows
    for text in shapes:
        if (size := _SLOT_BYTES * shape_length(text, data.n_items)) > memory:
            raise ReachError(
                f"--shape {text} among {data.n_items:,} items is out of reach: one such ranking "
                f"needs {memory_need(size, memory)}. No kernel has tables for so long a ranking."
            )
        shape = parse_shape(text, data.n_items)
        rows = rows.followed_by(Rows.of([shape], [0], np.arange(shape.k)))
    ids = np.concatenate([data.ids, [f"--shape {text}" for text in shapes]])
    return replace(data, written=rows, ids=ids, counts=np.ones(len(rows), dtype=np.int64))
