"""Trials from a file, and the CSV file to which `rankkern optimize` adds them."""

import csv
import io
import math
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from filelock import FileLock, Timeout

from rankkern.errors import DataError, OutputError
from rankkern.optimize.search import Search, check_trials
from rankkern.rankings.canonical import canonical
from rankkern.rankings.collection import Rankings
from rankkern.rankings.rows import with_unnamed
from rankkern.spelling import option
from rankkern.storage.tables import write_table
from rankkern.support.files import beside, replacing
from rankkern.support.numbers import numbers_in

_LONGEST_HEADER = 2**16


def holds_no_trials(path: str, column: str) -> bool:
    """Whether the file is missing, blank, or no more than a header that names the column."""
    if not os.path.isfile(path):
        return path != "-" and not os.path.exists(path)
    with open(path, "rb") as stream:
        start = stream.read(_LONGEST_HEADER)
    lines = start.decode("utf-8-sig", "replace").strip().splitlines()
    if len(lines) != 1:
        return not lines
    return len(start) < _LONGEST_HEADER and column in lines[0] and lines[0][0] not in "[{"


def tell_all(search: Search, data: Rankings, cells: Iterable[object]) -> None:
    """Tell each row with its value. A blank is a trial under way, and nan one that failed."""
    check_trials(len(data))
    n = data.n_items
    rows = canonical(data.rows, n)
    texts = ["" if cell is None else str(cell).strip() for cell in cells]
    numbers, unclear = numbers_in(texts, None)
    if unclear is not None:
        raise DataError(
            f"{data.place(unclear)}: {texts[unclear]!r} could hold decimals or thousands; "
            f"pass {option('decimal', '.')} or {option('decimal', ',')}"
        )
    for row, (text, number) in enumerate(zip(texts, numbers, strict=True)):
        if not rows.shapes[rows.shape_ids[row]].is_total(n):
            named = data.rows.members_of(slice(row, row + 1)).tolist()
            lacking = [name for item, name in enumerate(data.items) if item not in named]
            fault = f"leaves out {lacking[0]!r}" if lacking else "leaves some of them unordered"
            raise DataError(
                f"{data.place(row)}: a trial is a total order of all {n} items, but this partial "
                f"ranking {fault}"
            )
        if text and text.lower() != "nan" and not (number and math.isfinite(float(number))):
            raise DataError(
                f"{data.place(row)}: the value {text!r} is not a number; leave it blank for a "
                "trial under way, or write nan for one that failed"
            )
        order = with_unnamed(rows.take(np.array([row])).members[None], n)[0]
        search.tell([data.items[item] for item in order], float(number or "nan") if text else None)


def csv_bytes(columns: dict[str, list[object]]) -> bytes:
    """A table with a column `ranking`, in which no name can act as a formula."""
    stream = io.BytesIO()
    write_table(columns, "csv", stream, kind="rankings")
    return stream.getvalue()


@contextmanager
def recording(path: str, column: str) -> Iterator[Callable[[str, float], None]]:
    """A function that adds a ranking and its value to the file, which no other run may then use.

    Each trial replaces the file with a longer one, so that no kill can leave half a row.
    """
    real = Path(os.path.realpath(path))
    header = csv_bytes({"ranking": [], column: []})

    def content() -> bytes:
        held = real.read_bytes() if real.exists() else b""
        return held.rstrip(b"\r\n") + b"\n" if held.strip() else header

    def record(ranking: str, value: float) -> None:
        row = csv_bytes({"ranking": [ranking], column: [value]}).removeprefix(header)
        with replacing(real) as stream:
            stream.write(content() + row)
            stream.flush()
            os.fsync(stream.fileno())

    if not real.parent.is_dir() or (
        real.exists() and not (real.is_file() and os.access(real, os.W_OK))
    ):
        raise OutputError(f"cannot write the trials to {path}")
    first = content().decode("utf-8-sig", "replace").splitlines()[0]
    if next(csv.reader([first])) != ["ranking", column]:
        raise DataError(
            f"{path} must be a CSV file with just the columns ranking and {column}, in that "
            f"order, but its first line is {first[:80]!r}"
        )
    try:
        with FileLock(beside(real, ".lock"), timeout=0):  # a kill releases it too
            yield record
    except Timeout:
        raise OutputError(f"another run is using {path}; two runs cannot share it") from None
