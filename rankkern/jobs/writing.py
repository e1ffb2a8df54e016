"""`write_gram`: the command `gram` as a Python function."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from rankkern import __version__
from rankkern.errors import ClusterError, OptionError, RowError
from rankkern.jobs.identity import identify
from rankkern.jobs.memory import MemoryLimit, naming_bytes, reserve_for
from rankkern.jobs.output import open_output
from rankkern.jobs.shards import Shard, check_format
from rankkern.kernels.base import Kernel
from rankkern.kernels.registry import DEFAULT_KERNEL, KernelOptions, make_kernel
from rankkern.matrices import prepare
from rankkern.matrices.blocks import Remote
from rankkern.matrices.landmarks import Landmarks
from rankkern.matrices.long_jobs import MatrixLoad
from rankkern.matrices.planning import check_scale
from rankkern.matrices.widths import resolve_widths
from rankkern.rankings.collection import Rankings, align
from rankkern.storage import BINARY_FORMATS, FORMATS
from rankkern.storage.contents import Header, Written
from rankkern.storage.destination import format_of, is_stream
from rankkern.storage.formats import load_writer, quicker_formats, writing_bytes, writing_seconds
from rankkern.storage.libsvm import number_labels
from rankkern.support.arrays import Floats, extent
from rankkern.support.checks import positive_whole
from rankkern.support.job_files import one_job
from rankkern.support.notices import announce
from rankkern.support.resources import Progress, make_resources
from rankkern.support.units import format_bytes


@one_job()
def write_gram(
    data: Rankings,
    output: str | os.PathLike[str],
    against: Rankings | None = None,
    *,
    kernel: str | Kernel = DEFAULT_KERNEL,
    scale: str = "cosine",
    distance: bool = False,
    features: bool = False,
    landmarks: int | None = None,
    seed: int = 0,
    dtype: DTypeLike = "float64",
    format: str | None = None,
    labels: ArrayLike | None = None,
    against_labels: ArrayLike | None = None,
    notes: Mapping[str, Any] | None = None,
    resume: bool = False,
    shard: str | tuple[int, int] | None = None,
    scheduler: str | None = None,
    n_jobs: int | None = None,
    max_memory: int | str | MemoryLimit = "2GB",
    cache: bool = True,
    cache_dir: str | os.PathLike[str] | None = None,
    progress: Progress | None = None,
    **options: Unpack[KernelOptions],
) -> Written:
    """Write what `gram`, or with `features` what `features`, would return, a block at a time.

    `output` is a path or "-", and its ending picks the format unless `format` does. `notes` are
    added to the file's record. `labels` are a number or a text for each row, for LIBSVM. Texts are
    numbered as classes, by `against_labels` if given, so that a test file agrees with its training
    file. `landmarks` and `seed` are as for `features`. `kernel` and its options, `scale`,
    `distance`, `dtype`, `n_jobs`, `cache`, `cache_dir` and `progress` are as for `gram`.

    `resume` goes on from the rows of an interrupted run, and keeps this run's if it is interrupted.
    `shard`, as `(3, 8)` or "3/8", writes the third of eight shares of the rows, for `merge`.
    `scheduler` is the address of a Dask cluster. None of these changes a byte of the result.

    `max_memory` bounds all the resident memory that the call adds to the process.
    """
    limit = max_memory if isinstance(max_memory, MemoryLimit) else MemoryLimit(max_memory)
    output = os.fspath(output)
    number = prepare.as_dtype(dtype)
    features = features or landmarks is not None
    form, share = check_request(output, format, distance, features, resume, shard)
    chosen = make_kernel(kernel, **options)
    check_scale(chosen, scale)
    data = align(data, against)
    reserve = reserve_for(data, against)
    resources = make_resources(n_jobs, limit.size, cache, cache_dir, progress, reserve=reserve)
    chosen = resolve_widths(chosen, data if against is None else against, scale, resources)

    about: dict[str, Any] = {
        "written_by": f"rankkern {__version__}",
        "kind": "features" if features else "distance" if distance else "gram",
        "kernel": chosen.name,
        "options": chosen.options(data.n_items),
        "scale": scale,
        "n_items": data.n_items,
    }
    if landmarks is not None:
        about |= {"landmarks": positive_whole(landmarks, "--landmarks"), "seed": int(seed)}
    try:
        numbers, classes = _as_labels(labels, against_labels, len(data))
    except RowError:
        if form == "libsvm":
            raise
        numbers, classes = None, {}  # only a merge to LIBSVM needs them, and it would say so
    notes = _as_notes(notes, about)
    job = identify(data, against, numbers, about | notes | {"dtype": number.name})
    about |= {"items": data.items, **notes}
    if (data.counts != 1).any():
        about["counts"] = data.counts.tolist()
    columns = data if against is None else against
    rows = slice(0, len(data)) if share is None else share.rows(len(data))

    with open_output(output, form, resume, share) as target, _connected(scheduler) as remote:
        shape = extent(rows), 0 if features else len(columns)
        target.expect(job, shape, number.itemsize)
        load_writer(form)
        limit.before_setup()
        if landmarks is not None:
            drawn = Landmarks.drawn(columns, landmarks, seed, chosen, scale, resources)
            matrix = drawn.features(data, number, resources)
            names = drawn.names
        elif features:
            matrix, names = prepare.prepare_features(
                data, chosen, scale, number, resources, reserve
            )
        else:
            load = MatrixLoad(
                shape[0] / max(1, len(data)), writing_seconds(shape, form), quicker_formats(form)
            )
            matrix = prepare.prepare_gram(
                data, against, chosen, scale, distance, number, resources, reserve, load
            )
            names = columns.ids.tolist()
        if features:  # only now is their number known
            seconds = writing_seconds((extent(rows), len(names)), form)
            announce(f"writing {len(names):,} features", seconds, quicker_formats(form))
        job |= {"plan": matrix.plan, "max_memory": format_bytes(limit.size)}
        header = Header(data.ids.tolist(), names, number, about, numbers)
        header = header if share is None else share.header(header, job)
        matrix.remote = remote
        limit.fit(matrix, naming_bytes(header.shape) + writing_bytes(header, form))
        start = target.write(
            job, header, lambda start: matrix.blocks(slice(rows.start + start, rows.stop))
        )
    limit.review()
    built = [entry.built for entry in resources.cache.used.values()]
    cached = built.count(False), built.count(True)
    return Written(header.shape, form, header.about, start, *cached, classes)


def check_request(
    output: str,
    format: str | None,
    distance: bool,
    features: bool,
    resume: bool,
    shard: str | tuple[int, int] | None,
) -> tuple[str, Shard | None]:
    """All that can be refused before the input is read. Returns the format and the shard."""
    form = format_of(output, format, FORMATS)
    if features and distance:
        raise OptionError(
            "choose either --features or --distance; --landmarks also writes features"
        )
    check_format("distance" if distance else "gram", form)
    if resume and is_stream(output):
        raise OptionError("--resume needs a file, since a pipe or a device keeps no rows")
    if shard is not None and form not in BINARY_FORMATS:
        raise OptionError(
            f"{form} has no place to say which shard it is; write the shards as .npy or .parquet, "
            f"and rankkern merge can join them as {form}"
        )
    return form, None if shard is None else Shard.parse(shard)


def _as_labels(labels: Any, training: Any, count: int) -> tuple[Floats | None, dict[str, int]]:
    if labels is None:
        return None, {}
    cells = np.asarray(labels)
    if cells.shape == (count,) and all(isinstance(cell, str) for cell in cells):
        return number_labels(cells.tolist(), None if training is None else list(map(str, training)))
    if cells.shape != (count,) or cells.dtype.kind not in "biuf" or not np.isfinite(cells).all():
        raise OptionError(f"labels must be {count:,} finite numbers or texts, one for each ranking")
    return cells.astype(np.float64), {}


def _as_notes(notes: Mapping[str, Any] | None, about: dict[str, Any]) -> dict[str, Any]:
    own = {*about, "format", "items", "counts", "shard", "shape", "ids", "columns"}
    if taken := sorted(own.intersection(notes or ())):
        raise OptionError(f"the record has its own {taken[0]!r}; rename that note")
    return dict(notes or {})


@contextmanager
def _connected(address: str | None) -> Iterator[Remote | None]:
    if address is None:
        yield None
        return
    try:
        from rankkern.jobs.dask_blocks import connected
    except ImportError as error:
        raise ClusterError(
            f"--scheduler needs rankkern[dask]: in a clone, pip install '.[dask]' ({error})"
        ) from None
    with connected(address) as remote:
        yield remote
