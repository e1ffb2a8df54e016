"""Trials from a file, and the CSV file to which `rankkern optimize` adds them."""

import codecs
import csv
import io
import math
import os
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from rankkern.errors import DataError, OutputError
from rankkern.optimize.search import LARGEST_VALUE, Search, check_trials
from rankkern.rankings.canonical import canonical
from rankkern.rankings.collection import Rankings
from rankkern.rankings.from_arrays import is_blank
from rankkern.rankings.rows import with_unnamed
from rankkern.readers.containers import open_container
from rankkern.readers.options import Options
from rankkern.readers.source import Source, numbered_lines
from rankkern.readers.spelling import simplified
from rankkern.readers.tables import Table
from rankkern.spelling import option
from rankkern.storage.tables import write_table
from rankkern.support.files import beside, replacing
from rankkern.support.numbers import numbers_in

_MOST_EMPTY_BYTES = 2**20  # a larger file holds trials, and is not opened twice


def holds_no_trials(path: str, column: str, options: Options) -> bool:
    """Whether the file is missing, blank, a table without rows, or a header with the column."""
    if not os.path.isfile(path):
        return path != "-" and not os.path.exists(path)
    if os.path.getsize(path) > _MOST_EMPTY_BYTES:
        return False
    with suppress(DataError), warnings.catch_warnings(action="ignore"):
        table, _ = open_container(path, options, [])
        return isinstance(table, Table) and not len(table)
    with suppress(DataError):  # any other fault is for the reader to name
        text, _ = Source.open(path).text(options.encoding, [])
        lines = [simplified(line) for _, line in numbered_lines(text)]
        if len(lines) != 1:
            return not lines
        return lines[0][:1] not in "[{" and simplified(column) in lines[0]
    return False


def tell_all(search: Search, data: Rankings, cells: Iterable[object]) -> None:
    """Tell each row with its value. A blank is a trial under way, and nan one that failed."""
    check_trials(len(data))
    for order, value in zip(_orders(data), _values(data, cells), strict=True):
        search.tell(order, value)


def _orders(data: Rankings) -> Iterator[list[str]]:
    n = data.n_items
    rows = canonical(data.rows, n)
    for row in range(len(data)):
        if not rows.shapes[rows.shape_ids[row]].is_total(n):
            raise _not_total(data, row)
        order = with_unnamed(rows.members_of(slice(row, row + 1))[None], n)[0]
        yield [data.items[item] for item in order]


def _not_total(data: Rankings, row: int) -> DataError:
    named = [set(data.rows.members_of(slice(at, at + 1)).tolist()) for at in range(len(data))]
    fault = "leaves some of them unordered"
    if lacking := set(range(data.n_items)) - named[row]:
        holders = {
            item: [at for at, items in enumerate(named) if item in items] for item in lacking
        }
        item = min(lacking, key=lambda item: (len(holders[item]), item))
        fault = f"leaves out {data.items[item]!r}"
        if len(holders[item]) == 1:  # a misspelt name makes every other row look partial
            fault += f", which only {data.place(holders[item][0])} names"
    return DataError(
        f"{data.place(row)}: a trial is a total order of all {data.n_items} items, but this "
        f"partial ranking {fault}"
    )


def _values(data: Rankings, cells: Iterable[object]) -> Iterator[float | None]:
    # In a column of numbers the readers give NaN for a blank, so a failure is always the text.
    texts = ["" if is_blank(cell) else str(cell).strip() for cell in cells]
    numbers, unclear = numbers_in(texts, None)
    if unclear is not None:
        raise DataError(
            f"{data.place(unclear)}: {texts[unclear]!r} could hold decimals or thousands; "
            f"pass {option('decimal', '.')} or {option('decimal', ',')}"
        )
    for row, (text, number) in enumerate(zip(texts, numbers, strict=True)):
        if not text:
            yield None
        elif text.lower() in ("nan", "-nan"):  # C prints either
            yield math.nan
        elif number and abs(float(number)) <= LARGEST_VALUE:
            yield float(number)
        else:
            cause = f"is beyond ±{LARGEST_VALUE:g}" if number else "is not a number"
            raise DataError(
                f"{data.place(row)}: the value {text!r} {cause}; leave it blank for a "
                "trial under way, or write nan for one that failed"
            )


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
        return held if held.removeprefix(codecs.BOM_UTF8).strip() else header

    def record(ranking: str, value: float) -> None:
        row = csv_bytes({"ranking": [ranking], column: [value]}).removeprefix(header)
        held = content()
        end = b"\r\n" if held.partition(b"\n")[0].endswith(b"\r") else b"\n"  # as its header's
        with replacing(real) as stream:
            stream.write(held.rstrip(b"\r\n") + end + row.removesuffix(b"\n") + end)
            stream.flush()
            os.fsync(stream.fileno())

    if not real.parent.is_dir() or (
        real.exists() and not (real.is_file() and os.access(real, os.W_OK))
    ):
        raise OutputError(f"cannot write the trials to {path}")
    first = content().decode("utf-8-sig", "replace").splitlines()[0]
    if next(csv.reader([first])) != ["ranking", column]:
        raise DataError(
            f"{path} must be a UTF-8 CSV file with just the columns ranking and {column}, in "
            f"that order, but its first line is {first[:80]!r}"
        )
    lock = beside(real, ".lock")
    try:
        with FileLock(lock, timeout=0):  # a kill releases it too
            try:
                yield record
            finally:
                # While it is held: filelock gives up a lock whose file was removed meanwhile.
                with suppress(OSError):
                    lock.unlink()
    except Timeout:
        raise OutputError(f"another run is using {path}; two runs cannot share it") from None
