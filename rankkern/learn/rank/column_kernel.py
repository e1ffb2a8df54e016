"""A person's columns as numbers, and the Gaussian and Laplacian kernels on them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from rankkern.people.column_kernel import ScaledColumn
from rankkern.support.arrays import Floats, Ints, chunks

FAMILIES = {"gaussian": "sqeuclidean", "laplacian": "cityblock"}

_BLOCK = 1 << 20


class Coded(NamedTuple):
    numbers: Floats  # [row, column], in SDs; then a flag for each of these that is missing
    codes: Floats  # [row, column of categories]

    def take(self, rows: Ints | slice) -> "Coded":
        return Coded(self.numbers[rows], self.codes[rows])

    def distances(self, other: "Coded", family: str) -> Floats:
        used = self.numbers.any(axis=0) | other.numbers.any(axis=0)
        distances = cdist(self.numbers[:, used], other.numbers[:, used], FAMILIES[family])
        for own, others in zip(self.codes.T, other.codes.T, strict=True):
            distances += 2.0 * (own[:, None] != others)
        return np.asarray(distances)


@dataclass(frozen=True)
class Coding:
    """How training measured each column. A column of categories holds each of them once."""

    columns: Mapping[str, ScaledColumn]

    @classmethod
    def of(cls, columns: Mapping[str, ScaledColumn]) -> "Coding":
        return cls(
            {
                name: replace(c, values=np.unique(c.values) if c.centre is None else np.empty(0))
                for name, c in columns.items()
            }
        )

    def coded(self, columns: Mapping[str, ScaledColumn]) -> Coded:
        """A category that training did not see is unlike all that it did."""
        numbers, codes = [], []
        for name, known in self.columns.items():
            values = columns[name].values
            if known.centre is None:
                code = {level: at for at, level in enumerate(known.values.tolist())}
                codes.append([code.get(text, -1) for text in values.tolist()])
            else:
                numbers.append(values)
        table, coded = (np.reshape(x, (len(x), len(values))).T * 1.0 for x in (numbers, codes))
        return Coded(np.hstack([np.nan_to_num(table), np.isnan(table)]), coded)


class ColumnKernel(NamedTuple):
    """exp(−rate × distance), where the Gaussian's distance is squared."""

    family: str
    rate: float

    def between(self, left: Coded, right: Coded) -> Floats:
        return self.at(left.distances(right, self.family))

    def at(self, distances: Floats) -> Floats:
        exponents = np.maximum(-self.rate * distances, -100)  # denormal numbers are slow
        return np.exp(exponents, out=exponents)

    def blocks(self, left: Coded, right: Coded) -> Iterator[tuple[slice, Floats]]:
        for span in chunks(slice(0, len(left.numbers)), max(1, _BLOCK // len(right.numbers))):
            yield span, self.between(left.take(span), right)
