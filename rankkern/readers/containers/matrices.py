"""Bare numbers: `.npy`, Matrix Market and SciPy's sparse arrays, which stay sparse."""

import io
from dataclasses import replace
from typing import Any

import numpy as np

from rankkern.errors import DataError, RowError
from rankkern.rankings.collection import row_numbers
from rankkern.rankings.faults import Faults
from rankkern.rankings.from_arrays import name_of, rows_from_lists
from rankkern.rankings.rows import Rows
from rankkern.rankings.shapes import Shape
from rankkern.readers import limits
from rankkern.readers.containers.frames import read_object
from rankkern.readers.errors import ReadError, placed
from rankkern.readers.numbers import numeric_markers
from rankkern.readers.options import Options
from rankkern.readers.parsed import Parsed
from rankkern.readers.tables import Table
from rankkern.support.arrays import Array, Ints


def read_npy(content: bytes, options: Options) -> Table:
    try:
        array = np.load(io.BytesIO(content), allow_pickle=False)
    except Exception as error:  # a damaged header fails in whichever parser meets it
        raise DataError(f"it is not a readable .npy file: {error}") from None
    limits.check("cells", array.size)
    if array.ndim not in (1, 2):
        raise DataError(f"expected a row for each ranking, found the shape {array.shape}")
    return replace(read_object(array, options), container="NumPy file")


def read_matrix_market(content: bytes) -> Any:
    import scipy.io
    import scipy.sparse

    try:
        *sides, entries = scipy.io.mminfo(io.BytesIO(content))[:3]
        limits.check("rows or columns of a sparse matrix", max(sides))
        if entries > 2 * len(content):
            raise ValueError(f"it announces {entries:,} entries, but is too short for them")
        return scipy.sparse.coo_array(scipy.io.mmread(io.BytesIO(content + b"\n")))
    except DataError:
        raise
    except (ValueError, OverflowError) as error:
        raise DataError(f"it is not readable as Matrix Market: {error}") from None


def parse_sparse(
    matrix: Any, first: int, options: Options, faults: Faults, notes: list[str]
) -> Parsed:
    """A row's zeros are one tie, which `*` stands for. Items are numbered from `first`."""
    if options.layout not in ("ranks", "scores"):
        raise ReadError(
            "a sparse matrix holds scores (pass --layout scores), or ranks with 0 for 'not ranked' "
            "(pass --layout ranks --missing 0)",
            [{"layout": "scores"}, {"layout": "ranks", "missing": "0"}],
        )
    markers = numeric_markers(options)
    zeros_tie = 0 not in markers
    if zeros_tie and options.layout == "ranks":
        raise DataError("if the zeros of this sparse matrix mean 'not ranked', pass --missing 0")
    if matrix.ndim != 2 or matrix.dtype.kind not in "biuf":
        raise DataError("expected a sparse matrix of real numbers, with a row for each ranking")
    limits.check("rows or columns of a sparse matrix", max(matrix.shape))
    limits.check("cells", matrix.nnz)
    matrix = (matrix.T if options.transpose else matrix).tocsr(copy=True)
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    count, n = matrix.shape
    given = list(map(name_of, options.items)) if isinstance(options.items, list | tuple) else []
    if given and len(given) != n:
        advice = "; if the rows are the items, pass --transpose" if len(given) == count else ""
        raise DataError(f"--items has {len(given):,} names for {n:,} columns{advice}")
    if zeros_tie and options.unranked and (options.n_items or 0) > n:
        raise DataError(
            "the items past the last column would tie with the zeros, whatever --unranked says; "
            "drop --unranked to accept that, or pass --missing 0 if a zero is no score"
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
            notes.append("A zero is a score, and * stands for a row's zeros; see --missing 0.")
    ones = np.ones(count, dtype=np.int64)
    return Parsed(options.layout, rows, names, row_numbers(count), ones, place, not zeros_tie)


def _around_zeros(members: Ints, values: Array, lengths: Ints) -> Rows:
    """Rows of items by falling value, with the unnamed ones between positive and negative."""
    shapes: dict[Shape, int] = {}
    shape_ids = []
    for own in np.split(values, np.cumsum(lengths))[:-1]:
        distinct, sizes = np.unique(own, return_counts=True)
        above = int((distinct > 0).sum())
        shape = Shape(tuple(sizes[::-1].tolist()), above, len(sizes) - above)
        shape_ids.append(shapes.setdefault(shape, len(shapes)))
    return Rows.of(list(shapes), shape_ids, members)
