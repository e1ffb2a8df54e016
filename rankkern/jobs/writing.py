"""`write_gram`: the command `gram` as a Python function."""

import os
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from rankkern import __version__
from rankkern.errors import ClusterError, OptionError, RowError
from rankkern.jobs.output import open_output
from rankkern.jobs.shards import Shard, check_format, identify
from rankkern.kernels.base import Kernel
from rankkern.matrices.advice import MatrixLoad
from rankkern.matrices.api import ComputeOptions
from rankkern.matrices.blocks import Matrix, Remote
from rankkern.matrices.defaults import DEFAULT_KERNELS, make_request
from rankkern.matrices.landmarks import prepare_landmarks
from rankkern.matrices.planning import Request
from rankkern.matrices.prepare import as_dtype, prepare_features, prepare_gram
from rankkern.rankings.collection import Rankings, align
from rankkern.spelling import option
from rankkern.storage import BINARY_FORMATS, FORMATS
from rankkern.storage.contents import Header, Written
from rankkern.storage.destination import format_of, is_stream, sparing
from rankkern.storage.formats import load_writer, quicker_formats, writing_bytes, writing_seconds
from rankkern.storage.text import number_labels
from rankkern.support.arrays import Floats, extent
from rankkern.support.checks import positive_whole
from rankkern.support.memory import COMPILER_BYTES, LATE_BYTES, MemoryLimit, admit, bounded
from rankkern.support.notices import announce
from rankkern.support.resources import split_run_options
from rankkern.support.units import format_bytes

_THREAD_BYTES = 2e6
_RESULT_BYTES = 50e6  # the least that a cluster has under way
# What a file's record may gain besides the keys that it starts with.
_LATER_KEYS = ("combine", "chosen", "format", "items", "counts", "shard", "shape", "ids", "columns")


def write_gram(
    data: Rankings,
    output: str | os.PathLike[str],
    against: Rankings | None = None,
    *,
    kernel: str | Kernel | None = None,
    scale: str = "cosine",
    combine: str = "all",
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
    **options: Unpack[ComputeOptions],
) -> Written:
    """Write what `gram`, or with `features` what `features`, would return, a block at a time.

    `output` is a path or "-", and its ending picks the format unless `format` does. `notes` are
    added to the file's record. `labels` are a number or a text for each row, for LIBSVM. Texts are
    numbered as classes, by `against_labels` if given, so that a test file agrees with its training
    file. `landmarks` and `seed` are as for `features`. The rest is as for `gram`.

    `resume` goes on from the rows of an interrupted run, and keeps this run's if it is interrupted.
    `shard`, as `(3, 8)` or "3/8", writes the third of eight shares of the rows, for `merge`.
    `scheduler` is the address of a Dask cluster. None of these changes a byte of the result.

    `max_memory` bounds all the resident memory that the call adds to the process.
    """
    output = os.fspath(output)
    number_type = as_dtype(dtype)
    if features and kernel is None and landmarks is None:
        kernel = DEFAULT_KERNELS["features"][0]
    features = features or landmarks is not None
    form, share = check_request(output, format, distance, features, resume, shard)
    data = align(data, against)
    with ExitStack() as stack:
        stack.enter_context(sparing(data.source, None if against is None else against.source))
        limit = stack.enter_context(bounded(options.get("max_memory", "2GB")))
        target = stack.enter_context(open_output(output, form, resume, share))
        load_writer(form)
        admit(data, against)
        before_setup = limit.used_with_numba
        resources, kernel_options = split_run_options(options)
        request = make_request(data, against, kernel, kernel_options, scale, combine, resources)

        about = _about(request, "features" if features else "distance" if distance else "gram")
        if landmarks is not None:
            landmarks = positive_whole(landmarks, option("landmarks"))
            about |= {"landmarks": landmarks, "seed": int(seed)}
        numbers, classes = _as_labels(labels, against_labels, len(data), form)
        notes = _as_notes(notes, about)
        job = identify(request, numbers, about | notes | {"dtype": number_type.name})
        about |= {"items": data.items, **notes}
        if (data.counts != 1).any():
            about["counts"] = data.counts.tolist()

        remote = stack.enter_context(_connected(scheduler))
        rows = slice(0, len(data)) if share is None else share.rows(len(data))
        shape = extent(rows), 0 if features else len(request.training)
        target.expect(job, shape, number_type.itemsize)
        if landmarks is not None:
            matrix, names = prepare_landmarks(request, landmarks, seed, resources, number_type)
        elif features:
            matrix, names = prepare_features(request, resources, number_type)
        else:
            part = shape[0] / max(1, len(data))
            load = MatrixLoad(part, writing_seconds(shape, form), quicker_formats(form))
            matrix = prepare_gram(request, resources, number_type, distance, load)
            names = request.training.ids.tolist()
        if features:  # only now is their number known
            seconds = writing_seconds((extent(rows), len(names)), form)
            announce(f"writing {len(names):,} features", seconds, quicker_formats(form))

        job |= {"plan": matrix.plan, "max_memory": format_bytes(limit.size)}
        header = Header(data.ids.tolist(), names, number_type, about, numbers)
        header = header if share is None else share.header(header, job)
        matrix.remote = remote
        _fit_memory(matrix, limit, before_setup, writing_bytes(header, form))
        resumed = target.write(
            job, header, lambda start: matrix.blocks(slice(rows.start + start, rows.stop))
        )
    built = [entry.built for entry in resources.cache.used.values()]
    return Written(
        shape=header.shape,
        format=form,
        about=header.about,
        resumed_rows=resumed,
        cache_read=built.count(False),
        cache_built=built.count(True),
        classes=classes,
    )


def _about(request: Request, kind: str) -> dict[str, Any]:
    """The start of the file's record."""
    about = {
        "written_by": f"rankkern {__version__}",
        "kind": kind,
        "kernel": request.kernel.name,
        "options": request.kernel.options(request.data.n_items),
        "scale": request.scale,
        "n_items": request.data.n_items,
    }
    if request.combine != "all":
        about["combine"] = request.combine
    if request.chosen:
        about["chosen"] = request.chosen
    return about


def _fit_memory(matrix: Matrix, limit: MemoryLimit, before_setup: float, writing: float) -> None:
    """Share what the limit leaves between the matrix's threads and its blocks."""
    # Some of the shared arrays are only touched as the blocks are computed.
    fixed = max(limit.used, before_setup + COMPILER_BYTES + matrix.shared_bytes)
    fixed += LATE_BYTES + writing
    if matrix.remote:  # the tables are packed, and then copied into a message
        fixed += 2 * min(matrix.shared_bytes, max(0.0, limit.used - before_setup)) + _RESULT_BYTES
    each = matrix.worker_bytes + _THREAD_BYTES
    limit.require(fixed + each + matrix.least_spare)
    room = limit.size - fixed
    for_threads = min(room / 2, room - matrix.least_spare)
    matrix.workers = max(1, min(matrix.workers, int(for_threads / each)))
    matrix.spare_memory = room - matrix.workers * each
    if matrix.remote:  # as much again goes to the results under way
        matrix.spare_memory /= 2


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
            f"choose either {option('features')} or {option('distance')}; "
            f"{option('landmarks')} also writes features"
        )
    check_format("distance" if distance else "gram", form)
    if resume and is_stream(output):
        raise OptionError(
            f"{option('resume')} needs a file, since a pipe or a device keeps no rows"
        )
    if shard is not None and form not in BINARY_FORMATS:
        raise OptionError(
            f"{form} has no place to say which shard it is; write the shards as .npy or .parquet, "
            f"and rankkern merge can join them as {form}"
        )
    return form, None if shard is None else Shard.parse(shard)


def _as_labels(
    labels: Any, training: Any, count: int, form: str
) -> tuple[Floats | None, dict[str, int]]:
    if labels is None:
        return None, {}
    cells = np.asarray(labels)
    if cells.shape == (count,) and all(isinstance(cell, str) for cell in cells):
        known = None if training is None else list(map(str, training))
        try:
            return number_labels(cells.tolist(), known)
        except RowError:
            if form == "libsvm":
                raise
            return None, {}  # only a merge to LIBSVM needs them, and it would say so
    if cells.shape != (count,) or cells.dtype.kind not in "biuf" or not np.isfinite(cells).all():
        raise OptionError(f"labels must be {count:,} finite numbers or texts, one for each ranking")
    return cells.astype(np.float64), {}


def _as_notes(notes: Mapping[str, Any] | None, about: dict[str, Any]) -> dict[str, Any]:
    keys = {*about, *_LATER_KEYS}
    if taken := sorted(keys.intersection(notes or ())):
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
            f"{option('scheduler')} needs rankkern[dask]: in a clone, "
            f"pip install '.[dask]' ({error})"
        ) from None
    with connected(address) as remote:
        yield remote
