"""What every format is given to write, and what reading any of them gives back."""

import importlib
import json
import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from rankkern.errors import DataError
from rankkern.support.arrays import Array, Floats, chunks
from rankkern.support.results import Result

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Header:
    """All of a matrix but its values, which follow as consecutive blocks of rows."""

    ids: Sequence[str]
    columns: Sequence[str]
    dtype: np.dtype[Any]
    about: dict[str, Any]  # the kind of matrix, the kernel, its options and the items
    labels: Floats | None = None  # for LIBSVM

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.ids), len(self.columns)

    @property
    def holds_features(self) -> bool:
        return self.about.get("kind") == "features"

    def to_json(self, **more: Any) -> bytes:
        record = {"format": FORMAT_VERSION, **self.about, "shape": self.shape, **more}
        return json.dumps(record).encode("ascii")

    def to_json_with_names(self, **more: Any) -> bytes:
        return self.to_json(ids=list(self.ids), columns=list(self.columns), **more)

    def cut(
        self, blocks: Iterator[Array], entries: int, start: int = 0
    ) -> Iterator[tuple[slice, Array]]:
        """Small groups of rows from row `start` on. None waits for the next block."""
        for block in blocks:
            for part in chunks(slice(0, len(block)), max(1, entries // max(1, self.shape[1]))):
                yield slice(start + part.start, start + part.stop), block[part]
            start += len(block)

    def regroup(self, blocks: Iterator[Array], rows: int) -> Iterator[tuple[slice, Array]]:
        """Groups of a fixed height, so that a file's bytes do not depend on how the blocks came."""
        height, width = self.shape
        group = np.empty((min(height, rows), width), self.dtype)
        start = filled = 0
        for block in blocks:
            while len(block):
                taken = min(len(block), len(group) - filled)
                group[filled : filled + taken], block = block[:taken], block[taken:]
                filled += taken
                if filled == len(group) or start + filled == height:
                    yield slice(start, start + filled), group[:filled]
                    start = start + filled
                    filled = 0


class Checksum:
    """A shard's CRC-32 of its record and names, then that of its values. Only shards have one."""

    def __init__(self, header: Header) -> None:
        self.wanted = "shard" in header.about
        self.of_record = f"{zlib.crc32(header.to_json_with_names()):08x}" if self.wanted else ""
        self._value = 0

    def add(self, block: Array) -> None:
        if self.wanted:
            self._value = zlib.crc32(np.ascontiguousarray(block).data, self._value)

    def over(self, blocks: Iterable[Array]) -> Iterator[Array]:
        for block in blocks:
            self.add(block)
            yield block

    def __str__(self) -> str:
        return f"{self.of_record}-{self._value:08x}"


@dataclass(frozen=True, eq=False, repr=False)
class StoredMatrix(Result):
    """A matrix that was read back. What its format does not keep is None, or absent from `about`.

    `ids` names the rows and `columns` the columns. `about` holds "kind", "kernel", "options",
    "scale", "n_items" and "items". `labels` are those of a LIBSVM file.
    """

    values: Array
    format: str
    ids: list[str] | None = None
    columns: list[str] | None = None
    about: dict[str, Any] = field(default_factory=dict)
    labels: Floats | None = None

    def __post_init__(self) -> None:
        if self.values.ndim != 2 or self.values.dtype.kind not in "fiu":
            raise DataError(f"it holds {self.values.dtype} in the shape {self.values.shape}")
        for names, size in zip((self.ids, self.columns), self.values.shape, strict=True):
            if names is not None and (not isinstance(names, list) or len(names) != size):
                raise DataError("its names do not match its rows and columns")

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self.values, dtype=dtype, copy=copy)

    def to_frame(self) -> Any:
        """A pandas `DataFrame`, with the rows' ids as its index."""
        return importlib.import_module("pandas").DataFrame(self.values, self.ids, self.columns)

    def __repr__(self) -> str:
        height, width = self.values.shape
        return f"<StoredMatrix: {height:,} x {width:,} {self.values.dtype}, from {self.format}>"


@dataclass(frozen=True)
class Written(Result):
    """What went to a file. `about` is as in `StoredMatrix`.

    `resumed_rows` were there from an earlier run. `cache_read` and `cache_built` count entries of
    the kernel cache. `classes` has the number that LIBSVM got for each text among the labels.
    """

    shape: tuple[int, int]
    format: str
    about: dict[str, Any] = field(repr=False)
    resumed_rows: int = 0
    cache_read: int = 0
    cache_built: int = 0
    classes: dict[str, int] = field(default_factory=dict, repr=False)


def parse_record(text: bytes) -> dict[str, Any]:
    """The inverse of `Header.to_json`."""
    record = json.loads(text)
    version = record.pop("format", None) if isinstance(record, dict) else None
    if version != FORMAT_VERSION:
        raise DataError(f"it has format {version!r}, and this release reads {FORMAT_VERSION}")
    return dict(record)
