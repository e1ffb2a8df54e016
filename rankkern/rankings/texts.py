"""Columns of text held as bytes and offsets, so that work is done once for each distinct value."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby, islice, pairwise
from typing import Any

import numpy as np

from rankkern.support.arrays import Array, Flags, Ints, offsets_of

Runs = tuple[Array, Ints]  # bytes, and the int32 offsets from 0 that cut them into runs

_ARROW_FROM = 200_000  # fewer runs are numbered before Arrow's kernels would have loaded
_CHUNK = 2**14
_TINY = 200
# Bytes that a white space character can start with, and end with, in UTF-8.
_OPENS_SPACE = np.isin(np.arange(256), [*range(33), 0xC2, 0xE1, 0xE2, 0xE3])
_CLOSES_SPACE = (np.arange(256) <= 32) | (np.arange(256) >= 128)


def number_runs(chunks: Sequence[Runs]) -> tuple[Ints, list[bytes]]:
    """A number for each run, and the distinct runs in the order of their first appearance."""
    if sum(len(offsets) - 1 for _, offsets in chunks) < _ARROW_FROM:
        numbers: dict[bytes, int] = {}
        codes: list[int] = []
        for data, offsets in chunks:
            raw = data.tobytes()
            spans = pairwise(offsets.tolist())
            codes += [numbers.setdefault(raw[a:b], len(numbers)) for a, b in spans]
        return np.array(codes, dtype=np.int32), list(numbers)
    encoded = as_arrow(chunks, "binary").dictionary_encode().chunks
    indices = [view(chunk.indices, np.int32) for chunk in encoded]
    return np.concatenate(indices), encoded[-1].dictionary.to_pylist()


def as_arrow(chunks: Sequence[Runs], kind: str) -> Any:
    import pyarrow as pa

    arrow_type = pa.type_for_alias(kind)
    buffers = ((len(ends) - 1, pa.py_buffer(ends), pa.py_buffer(data)) for data, ends in chunks)
    arrays = [
        pa.Array.from_buffers(arrow_type, size, [None, ends, data]) for size, ends, data in buffers
    ]
    return pa.chunked_array(arrays, arrow_type)


def view(array: Any, dtype: Any, extra: int = 0) -> Array:
    """An Arrow array's values or offsets. Arrow's own conversions would import pandas."""
    if len(array) == 0:
        return np.zeros(extra, dtype)
    start = array.offset * np.dtype(dtype).itemsize
    return np.frombuffer(array.buffers()[1], dtype, len(array) + extra, start)


def runs_of(data: Array, lengths: Ints) -> Runs:
    return data.view(np.uint8), offsets_of(lengths).astype(np.int32)


def decoded(raw: bytes) -> str:
    return raw.decode("utf-8", "surrogatepass")


@dataclass(frozen=True)
class Texts:
    """Cells in UTF-8. What comes out is stripped of the white space around it."""

    chunks: tuple[Runs, ...]

    @classmethod
    def of(cls, cells: Sequence[str]) -> "Texts":
        chunks = []
        for start in range(0, len(cells), _CHUNK):
            some = cells[start : start + _CHUNK]
            joined = "".join(some)
            sized = some if joined.isascii() else [c.encode("utf-8", "surrogatepass") for c in some]
            data = np.frombuffer(joined.encode("utf-8", "surrogatepass"), np.uint8)
            chunks.append(runs_of(data, np.fromiter(map(len, sized), np.int64, len(some))))
        return cls(tuple(chunks))

    @classmethod
    def from_arrow(cls, arrays: Iterable[Any]) -> "Texts":
        """From Arrow arrays of type string, without nulls and without a copy."""
        chunks = []
        for array in filter(len, arrays):
            offsets = view(array, np.int32, extra=1)
            data = np.frombuffer(array.buffers()[2] or b"", np.uint8)[offsets[0] : offsets[-1]]
            chunks.append((data, offsets - offsets[0] if offsets[0] else offsets))
        return cls(tuple(chunks))

    @classmethod
    def joined(cls, parts: Iterable["Texts"]) -> "Texts":
        """Tiny chunks, as a very wide table has, are merged, since each has a fixed cost."""
        chunks: list[Runs] = []
        every = (chunk for part in parts for chunk in part.chunks)
        for tiny, group in groupby(every, key=lambda chunk: len(chunk[1]) < _TINY):
            while batch := list(islice(group, 1000 if tiny else 1)):
                if len(batch) > 1:
                    lengths = np.concatenate([ends[1:] - ends[:-1] for _, ends in batch])
                    batch = [runs_of(np.concatenate([data for data, _ in batch]), lengths)]
                chunks += batch
        return cls(tuple(chunks))

    def __len__(self) -> int:
        return sum(len(offsets) - 1 for _, offsets in self.chunks)

    def tolist(self) -> list[str]:
        cells: list[str] = []
        for data, offsets in self.chunks:
            if len(offsets) > 100 and data.all():  # one split beats a slice for each cell
                cells += decoded(np.insert(data, offsets[1:-1], 0).tobytes()).split("\0")
            else:
                raw = data.tobytes()
                cells += [decoded(raw[a:b]) for a, b in pairwise(offsets.tolist())]
        return list(map(str.strip, cells))

    def head(self, count: int) -> "Texts":
        chunks = []
        for data, offsets in self.chunks:
            if count <= 0:
                break
            kept = offsets[: count + 1]
            chunks.append((data[: kept[-1]], kept))
            count -= len(kept) - 1
        return Texts(tuple(chunks))

    def select(self, wanted: Flags) -> "Texts":
        chunks = []
        start = 0
        for data, offsets in self.chunks:
            lengths = np.diff(offsets)
            chosen = wanted[start : start + len(lengths)]
            start = start + len(lengths)
            if chosen.all():
                chunks.append((data, offsets))
            elif chosen.any():
                chunks.append(runs_of(data[np.repeat(chosen, lengths)], lengths[chosen]))
        return Texts(tuple(chunks))

    def blank(self) -> Flags:
        blanks = [np.zeros(0, np.bool_)]
        for data, offsets in self.chunks:
            blank = offsets[1:] == offsets[:-1]
            if len(data):
                opens = _OPENS_SPACE[data.take(offsets[:-1], mode="clip")]
                doubtful = ~blank & opens & _CLOSES_SPACE[data[offsets[1:] - 1]]
                if doubtful.any():
                    cells = Texts(((data, offsets),)).select(doubtful).tolist()
                    blank[doubtful] = [not cell for cell in cells]
            blanks.append(blank)
        return np.concatenate(blanks)

    def cut_after(self, signs: bytes) -> tuple[list[Runs], Ints]:
        """Pieces that end with their sign or with their cell, and how many each cell has."""
        pieces: list[Runs] = []
        counts = [np.zeros(0, np.int64)]
        for data, offsets in self.chunks:
            cuts = np.zeros(len(data) + 1, dtype=np.bool_)
            for sign in signs:
                cuts[1:] |= data == sign
            cuts[offsets] = True
            ends = np.flatnonzero(cuts).astype(np.int32)
            pieces.append((data, ends))
            counts.append(np.diff(np.searchsorted(ends, offsets)))
        return pieces, np.concatenate(counts)

    def coded(self) -> tuple[Ints, list[str]]:
        """For each cell an index into a short list of values, which may still repeat."""
        codes, values = number_runs(self.chunks)
        return codes, [decoded(value).strip() for value in values]
