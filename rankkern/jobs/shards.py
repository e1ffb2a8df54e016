"""Shares of a matrix's rows: cut them for a job array, and join those of one job again."""

import hashlib
import json
import os
import re
import warnings
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from copy import copy
from dataclasses import dataclass, replace
from numbers import Integral
from types import ModuleType
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from rankkern.errors import DataError, InputWarning, OptionError
from rankkern.matrices.blocks import Blocks
from rankkern.matrices.planning import Request
from rankkern.people.means import takes_means
from rankkern.spelling import option
from rankkern.storage import FORMATS, formats, npy, parquet_writer
from rankkern.storage.contents import Checksum, Header, Written
from rankkern.storage.destination import format_of, is_stream, least_size, opened, sparing
from rankkern.support.arrays import Floats
from rankkern.support.job_files import note_output
from rankkern.support.memory import bounded
from rankkern.support.notices import announce
from rankkern.support.resources import Progress
from rankkern.support.units import counted

SHARD_VERSION = 1

_CHANGED = "its checksum is wrong, so it has changed; write it again"

# "data" is a digest, "settings" are the options, and "plan" is known once the job is set up.
Identity = dict[str, Any]


def identify(request: Request, labels: Floats | None, settings: dict[str, Any]) -> Identity:
    """What two runs must share before their rows may stand in one matrix."""
    digest = hashlib.sha256(b"" if labels is None else labels.astype("<f8").tobytes())
    for each in (request.data,) if request.against is None else (request.data, request.against):
        if takes_means(request.combine, each):
            rows = each.given.rows
            digest.update(np.array([each.given.person, each.given.counts], "<i8").tobytes())
        else:
            rows = each.rows
        shapes = [repr(shape) for shape in rows.shapes]
        digest.update(json.dumps([each.items, each.ids.tolist(), shapes]).encode())
        for numbers, kind in ((rows.shape_ids, "<i4"), (rows.members, "<i4"), (each.counts, "<i8")):
            digest.update(np.ascontiguousarray(numbers, kind).data)
    return {"data": digest.hexdigest(), "settings": json.loads(json.dumps(settings))}


def difference(theirs: Identity, ours: Identity) -> str | None:
    """How another run differs from ours, to follow the words "it has"."""
    if theirs["data"] != ours["data"]:
        return "other rankings, ids, counts or labels"
    there, here = (each["settings"] | each["settings"]["options"] for each in (theirs, ours))
    for name in here | there:
        if name != "options" and there.get(name) != here.get(name):
            return (
                f"{name.replace('_', ' ')} {_brief(there.get(name))}, not {_brief(here.get(name))}"
            )
    if "plan" in ours and theirs["plan"] != ours["plan"]:
        return (
            f"a plan that may round differently, made for {option('max_memory')} "
            f"{theirs['max_memory']}, not {ours['max_memory']}"
        )
    return None


def _brief(value: Any) -> str:
    text = "unset" if value is None else str(value)
    return text if len(text) <= 40 else text[:37] + "..."


class Shard(NamedTuple):
    """Share `number` of `total`, counted from 1."""

    number: int
    total: int

    @classmethod
    def parse(cls, given: str | tuple[int, int]) -> "Shard":
        match = re.fullmatch(r"(\d{1,9})/(\d{1,9})", given) if isinstance(given, str) else None
        pair = (int(match[1]), int(match[2])) if match else given
        whole = isinstance(pair, tuple) and all(isinstance(each, Integral) for each in pair)
        if not (whole and len(pair) == 2 and 1 <= int(pair[0]) <= int(pair[1])):
            raise OptionError(
                f"{option('shard')} must be I/N with I from 1 to N, such as 3/8, not {given!r}"
            )
        return cls(int(pair[0]), int(pair[1]))

    def __str__(self) -> str:
        return f"{self.number}/{self.total}"

    def rows(self, height: int) -> slice:
        return slice(height * (self.number - 1) // self.total, height * self.number // self.total)

    def header(self, whole: Header, job: Identity) -> Header:
        rows = self.rows(len(whole.ids))
        labels = None if whole.labels is None else whole.labels[rows].tolist()
        record = {"version": SHARD_VERSION, **self._asdict(), "height": len(whole.ids)}
        about = whole.about | {"shard": record | {"job": job, "labels": labels}}
        if "counts" in about:
            about["counts"] = whole.about["counts"][rows]
        return Header(whole.ids[rows], whole.columns, whole.dtype, about)


@dataclass(frozen=True)
class _StoredShard:
    path: str
    shard: Shard
    job: Identity
    header: Header
    stored: str | None  # its checksum; the first release wrote none
    checksum: Checksum

    def blocks(self) -> Blocks:
        checksum = copy(self.checksum)
        with _reading(self.path) as (reader, stream):
            yield from checksum.over(reader.read_blocks(stream))
            if self.stored not in (None, str(checksum)):
                raise DataError(_CHANGED)


def merge(
    shards: Iterable[str | os.PathLike[str]],
    output: str | os.PathLike[str],
    *,
    format: str | None = None,
    max_memory: int | str = "2GB",
    progress: Progress | None = None,
) -> Written:
    """Join the shards of one matrix, given in any order, into the file that one run would write.

    A missing, repeated, foreign or damaged shard raises `DataError`, and nothing is written.
    `output`, `format`, `max_memory` and `progress` are as for `write_gram`.
    """
    given = [shards] if isinstance(shards, str | os.PathLike) else shards
    paths = [os.fspath(path) for path in given]
    output = os.fspath(output)
    form = format_of(output, format, FORMATS)
    if not paths:
        raise OptionError("merge needs at least one shard")
    with sparing(*paths), bounded(max_memory) as limit:
        note_output(output)
        parts = _all_of_one_matrix(paths)
        header = _joined([part.header for part in parts])
        check_format(header.about["kind"], form)
        if form == "libsvm" and header.labels is None:
            message = "the shards hold no labels, so every label is 0"
            warnings.warn(message, InputWarning, stacklevel=2)
        limit.require(limit.used + formats.writing_bytes(header, form))
        seconds = formats.writing_seconds(header.shape, form)
        announce(f"merging {counted(len(parts), 'shard')}", seconds, formats.quicker_formats(form))

        def blocks() -> Blocks:
            for done, part in enumerate(parts, start=1):
                yield from part.blocks()
                if progress:
                    progress("Shards", done, len(parts))

        for part in parts if is_stream(output) else ():  # a pipe cannot give back what it took
            deque(part.blocks(), maxlen=0)
        with opened(output, least_size(header.shape, header.dtype.itemsize, form)) as stream:
            formats.write(header, blocks(), form, stream)
    return Written(header.shape, form, header.about)


def check_format(kind: str, form: str) -> None:
    if kind == "distance" and form == "libsvm":
        raise OptionError("LIBSVM would take the distances for a kernel; choose another format")


def _all_of_one_matrix(paths: list[str]) -> list[_StoredShard]:
    first = _describe(paths[0])
    by_number = {first.shard.number: first}
    for other in map(_describe, paths[1:]):
        cause = difference(other.job, first.job)
        if not cause and other.shard.total != first.shard.total:
            cause = f"{counted(other.shard.total, 'shard')} in all, not {first.shard.total:,}"
        if not cause and other.header.columns != first.header.columns:
            cause = "other columns"
        if cause:
            raise DataError(f"{other.path} does not belong with {first.path}: it has {cause}")
        if twin := by_number.get(other.shard.number):
            raise DataError(f"shard {other.shard} comes twice, as {twin.path} and {other.path}")
        # One copy of the columns' names serves them all.
        header = replace(other.header, columns=first.header.columns)
        by_number[other.shard.number] = replace(other, header=header)
    if lacking := first.shard.total - len(by_number):
        candidates = range(1, min(first.shard.total, len(by_number) + 20) + 1)
        numbers = [str(number) for number in candidates if number not in by_number][:20]
        raise DataError(
            f"{lacking:,} of the {first.shard.total:,} shards {'is' if lacking == 1 else 'are'} "
            f"missing: {', '.join(numbers)}{', ...' if lacking > len(numbers) else ''}"
        )
    return [by_number[number] for number in sorted(by_number)]


def _describe(path: str) -> _StoredShard:
    with _reading(path) as (reader, stream):
        about, dtype = reader.describe(stream)
        if (record := about.pop("shard", None)) is None:
            raise DataError(f"it was written without {option('shard')}")
        if (version := record["version"]) != SHARD_VERSION:
            raise DataError(f"it has version {version!r}, and this release reads {SHARD_VERSION}")
        shard = Shard(record["number"], record["total"])
        job = record["job"]
        labels = None if record["labels"] is None else np.array(record["labels"], np.float64)
        shape = about.pop("shape")
        rows = shard.rows(record["height"])
        header = Header(about.pop("ids"), about.pop("columns"), dtype, about, labels)
        if list(header.shape) != shape or shape[0] != rows.stop - rows.start:
            raise DataError(f"it does not have the rows of shard {shard}")
        stored = record.pop("checksum", None)
        checksum = Checksum(replace(header, about=about | {"shard": record}))
        if stored and not stored.startswith(checksum.of_record):
            raise DataError(_CHANGED)
        return _StoredShard(path, shard, job, header, stored, checksum)


@contextmanager
def _reading(path: str) -> Iterator[tuple[ModuleType, BinaryIO]]:
    with formats.blaming(path, "a shard"), open(path, "rb") as stream:
        start = stream.read(len(npy.MAGIC))
        if start == npy.MAGIC:
            yield npy, stream
        elif start.startswith(parquet_writer.MAGIC):
            from rankkern.storage import parquet

            yield parquet, stream
        else:
            raise DataError("it is neither .npy nor Parquet")


def _joined(headers: list[Header]) -> Header:
    first = headers[0]
    about: dict[str, Any] = dict(first.about)
    if "counts" in about:
        about["counts"] = [count for header in headers for count in header.about["counts"]]
    labels = [header.labels for header in headers if header.labels is not None]
    ids = [name for header in headers for name in header.ids]
    return Header(ids, first.columns, first.dtype, about, np.hstack(labels) if labels else None)
