"""Array types and the few idioms that every layer uses."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

Array = NDArray[Any]
Floats = NDArray[np.float64]
Ints = NDArray[np.integer[Any]]
Flags = NDArray[np.bool_]


def aligned_zeros(shape: tuple[int, ...], dtype: DTypeLike = np.float64) -> Array:
    """Zeros that start on a cache line, so that no vector load straddles two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    padded = np.zeros(size + 64, dtype=np.uint8)
    skip = -padded.ctypes.data % 64
    return padded[skip : skip + size].view(dtype).reshape(shape)


def offsets_of(lengths: ArrayLike) -> Ints:
    """Where each run starts when runs of these lengths lie end to end, then the total."""
    lengths = np.asarray(lengths, dtype=np.int64)
    offsets = np.zeros(len(lengths) + 1, dtype=np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def ranges(starts: Ints, lengths: Ints) -> Ints:
    """The ranges start, ..., start + length - 1, joined."""
    offsets = offsets_of(lengths)
    return np.repeat(starts - offsets[:-1], lengths) + np.arange(offsets[-1])


def groups_of(labels: Ints) -> Iterator[tuple[int, Ints]]:
    """Each distinct label with the indices that carry it, both ascending."""
    if len(labels):
        order = np.argsort(labels, kind="stable")
        for indices in np.split(order, np.flatnonzero(np.diff(labels[order])) + 1):
            yield int(labels[indices[0]]), indices


def chunks(span: slice, size: int) -> list[slice]:
    """Cut a span into consecutive pieces of at most `size`."""
    return [slice(at, min(at + size, span.stop)) for at in range(span.start, span.stop, size)]


def extent(span: slice) -> int:
    """The number of indices in a span with explicit ends."""
    return int(span.stop - span.start)
