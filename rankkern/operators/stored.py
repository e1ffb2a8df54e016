"""Checks on a Gram matrix that was computed elsewhere."""

import numpy as np

from rankkern.errors import DataError
from rankkern.support.arrays import Array, chunks


def check_gram(values: Array, count: int | None = None) -> None:
    """Refuse what cannot be a Gram matrix, by the tests that take no factorisation."""
    if values.ndim != 2 or values.shape[0] != values.shape[1]:
        size = " x ".join(f"{length:,}" for length in values.shape)
        raise DataError(f"a Gram matrix is square, but this one is {size}")
    if count not in (None, len(values)):
        raise DataError(f"the Gram matrix has {len(values):,} rows, but there are {count:,} labels")
    if not np.isfinite(values).all():
        row, column = np.argwhere(~np.isfinite(values))[0] + 1
        raise DataError(f"the Gram matrix has no finite value at row {row}, column {column}")
    lengths = np.sqrt(np.maximum(np.diagonal(values), 0))
    slack = 1e-5 * float(lengths.max(initial=0.0)) ** 2
    for rows in chunks(slice(0, len(values)), 512):
        if (np.abs(values[rows] - values[:, rows].T) > slack).any():
            raise DataError("the Gram matrix is not symmetric; write it without --against")
        if (np.abs(values[rows]) > lengths[rows, None] * lengths + slack).any():
            raise DataError(
                "the matrix is not positive semi-definite, so it is no Gram matrix; "
                "does it hold distances?"
            )
