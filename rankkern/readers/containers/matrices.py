"""Bare numbers: `.npy`, Matrix Market and SciPy's sparse arrays, which stay sparse."""

import io
import re
from dataclasses import replace
from typing import Any

import numpy as np

from rankkern.errors import DataError, RowError
from rankkern.rankings.collection import row_numbers
from rankkern.rankings.faults import Faults, shown
from rankkern.rankings.from_arrays import name_of, rows_from_lists
from rankkern.rankings.rows import Rows
from rankkern.rankings.shapes import Shape
from rankkern.readers.assembly import Parsed
from rankkern.readers.containers.frames import read_object
from rankkern.readers.errors import ReadError, check_limit, placed
from rankkern.readers.numbers import numeric_markers
from rankkern.readers.options import Options
from rankkern.readers.source import line_at
from rankkern.readers.tables import Table
from rankkern.spelling import option
from rankkern.support.arrays import Array, Ints

_VALUES = {
    "pattern": b"",
    "integer": rb"[+-]?[0-9]++(?:\.0*+)?",
    "real": rb"[+-]?(?i:(?:[0-9]++\.?[0-9]*+|\.[0-9]++)(?:e[+-]?[0-9]++)?|nan|inf(?:inity)?)",
}


def read_npy(content: bytes, options: Options) -> Table:
    try:
        array = np.load(io.BytesIO(content), allow_pickle=False)
    except Exception as error:  # a damaged header fails in whichever parser meets it
        raise DataError(f"it is not a readable .npy file: {error}") from None
    check_limit("cells", array.size)
    if array.ndim not in (1, 2):
        raise DataError(f"expected a row for each ranking, found the shape {array.shape}")
    return replace(read_object(array, options), container="NumPy file")


def read_matrix_market(content: bytes) -> Any:
    import scipy.io
    import scipy.sparse

    content = b"%%MatrixMarket" + content[14:]  # SciPy takes no other letter case
    try:
        *sides, entries, layout, field, _ = scipy.io.mminfo(io.BytesIO(content))
        check_limit("rows or columns of a sparse matrix", max(sides))
        if entries > 2 * len(content):
            raise ValueError(f"it announces {entries:,} entries, but is too short for them")
        _check_entries(content, layout, field)
        matrix = scipy.sparse.coo_array(scipy.io.mmread(io.BytesIO(content + b"\n")))
    except DataError:
        raise
    except (ValueError, OverflowError) as error:
        raise DataError(f"it is not readable as Matrix Market: {error}") from None
    cells = np.sort(matrix.row.astype(np.int64) * matrix.shape[1] + matrix.col)
    if len(repeated := cells[1:][cells[1:] == cells[:-1]]):
        row, column = divmod(int(repeated[0]), matrix.shape[1])
        raise DataError(f"it gives the entry in row {row + 1}, column {column + 1} twice")
    return matrix


def _check_entries(content: bytes, layout: str, field: str) -> None:
    """SciPy would drop the rest of a number that it cannot parse, and say nothing."""
    sizes = re.search(rb"(?m)^[ \t]*+[0-9].*+", content)
    if sizes is None or field not in _VALUES:
        return
    indices = rb"[0-9]++[ \t]++[0-9]++[ \t]*+" if layout == "coordinate" else b""
    entry = indices + _VALUES[field]
    wrong = re.compile(rb"\n(?![ \t]*+(?:%b)?[ \t\r]*+(?:\n|\Z))(.*+)" % entry)
    if line := wrong.search(content, sizes.end()):
        raise DataError(
            f"line {line_at(content, line.start(1))}: {shown(line[1].decode().strip())} is no "
            f"{field} entry of Matrix Market, whose numbers look like 15, or 1.5e2 if they are real"
        )


def parse_sparse(
    matrix: Any, first: int, options: Options, faults: Faults, notes: list[str]
) -> Parsed:
    """A row's zeros are one tie, which `*` stands for. Items are numbered from `first`."""
    if options.layout not in ("ranks", "scores"):
        raise ReadError(
            f"a sparse matrix holds scores (pass {option('layout', 'scores')}), or ranks with 0 "
            f"for 'not ranked' (pass {option('layout', 'ranks')} {option('missing', 0)})",
            {"layout": "scores"},
            {"layout": "ranks", "missing": "0"},
        )
    markers = numeric_markers(options)
    zeros_tie = 0 not in markers
    if zeros_tie and options.layout == "ranks":
        raise DataError(
            f"if the zeros of this sparse matrix mean 'not ranked', pass {option('missing', 0)}"
        )
    if matrix.ndim != 2 or matrix.dtype.kind not in "biuf":
        raise DataError("expected a sparse matrix of real numbers, with a row for each ranking")
    check_limit("rows or columns of a sparse matrix", max(matrix.shape))
    check_limit("cells", matrix.nnz)
    matrix = (matrix.T if options.transpose else matrix).tocsr(copy=True)
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    count, n = matrix.shape
    given = list(map(name_of, options.items)) if isinstance(options.items, list | tuple) else []
    if given and len(given) != n:
        cause = f"{option('items')} has {len(given):,} names for {n:,} columns"
        if len(given) == count:
            cause += f"; if the rows are the items, pass {option('transpose', True)}"
        raise DataError(cause)
    if zeros_tie and options.unranked and (options.n_items or 0) > n:
        raise DataError(
            "the items past the last column would tie with the zeros; drop "
            f"{option('unranked')} to accept that, or pass {option('missing', 0)} if a zero is no "
            "score"
        )
    names = given or [str(first + at) for at in range(n)]

    owners = np.repeat(np.arange(count), np.diff(matrix.indptr))
    absent = np.isnan(matrix.data) | np.isin(matrix.data, markers)
    # Best first within each row, and a tie in the order of its columns.
    levels = np.unique(matrix.data, return_inverse=True)[1]
    levels = levels if options.layout == "ranks" else -levels
    order = np.lexsort((levels, owners))
    order = order[~absent[order]]
    lengths = np.bincount(owners[order], minlength=count)

    def place(row: int) -> str:
        return f"{'column' if options.transpose else 'row'} {row + 1}"

    with placed(place):
        if not zeros_tie:
            members = matrix.indices[order].astype(np.int32)
            rows = rows_from_lists(members, lengths, levels[order], names, options.last, faults)
        elif absent.any():
            cause = "it has a missing value among zeros that are scores; pass a dense table"
            raise RowError(int(owners[np.argmax(absent)]), cause)
        else:
            rows = _around_zeros(matrix.indices[order], matrix.data[order], lengths)
            notes.append(
                f"A zero is a score, and * stands for a row's zeros; see {option('missing', 0)}."
            )
    ones = np.ones(count, dtype=np.int64)
    return Parsed(options.layout, rows, names, row_numbers(count), ones, place, not zeros_tie)


def _around_zeros(members: Ints, values: Array, lengths: Ints) -> Rows:
    """Rows of items by falling value, with the unnamed ones between positive and negative."""
    shapes: dict[Shape, int] = {}
    shape_ids = []
    for row in np.split(values, np.cumsum(lengths))[:-1]:
        distinct, sizes = np.unique(row, return_counts=True)
        above = int((distinct > 0).sum())
        shape = Shape(tuple(sizes[::-1].tolist()), above, len(sizes) - above)
        shape_ids.append(shapes.setdefault(shape, len(shapes)))
    return Rows.of(list(shapes), shape_ids, members)
