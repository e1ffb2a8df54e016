"""Kernel values between inputs. Learning asks for them here and nowhere else."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from rankkern.errors import DataError
from rankkern.kernels.base import Kernel, Resources
from rankkern.kernels.registry import make_kernel
from rankkern.learn.columns import column_kernel
from rankkern.learn.inputs import Inputs
from rankkern.matrices.prepare import prepare_gram
from rankkern.rankings.collection import Rankings
from rankkern.support.arrays import Array, Floats, chunks


@dataclass(frozen=True)
class Similarity:
    """One kernel with all its options set, or a stored matrix, joined with the other inputs."""

    kernel: str | Kernel | Array
    options: dict[str, Any] = field(default_factory=dict)
    scale: str = "cosine"
    combine: str = "sum"

    def between(self, left: Inputs, right: Inputs | None, resources: Resources) -> Floats:
        """`left` against `right`, or against itself. Their rankings must share their items."""
        join = np.add if self.combine == "sum" else np.multiply
        values: Floats
        other = left if right is None else right
        if isinstance(self.kernel, np.ndarray):
            assert left.stored is not None
            assert other.stored is not None
            values = self.kernel[np.ix_(left.stored, other.stored)].astype(np.float64, copy=False)
        else:
            assert left.rankings is not None
            values = self.of_rankings(left.rankings, right.rankings if right else None, resources)
            if left.second is not None:
                second = self.of_rankings(left.second, right.second if right else None, resources)
                join(values, second, out=values)
        if other.columns:
            join(values, column_kernel(left.columns, other.columns), out=values)
        return values

    def of_rankings(self, left: Rankings, right: Rankings | None, resources: Resources) -> Floats:
        assert not isinstance(self.kernel, np.ndarray)
        kernel, dtype = make_kernel(self.kernel, **self.options), np.dtype(np.float64)
        return prepare_gram(left, right, kernel, self.scale, False, dtype, resources).to_array()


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
