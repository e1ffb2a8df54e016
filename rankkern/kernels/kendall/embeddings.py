"""Features that are a table look-up by the slots of one, two or more items."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rankkern.kernels.base import Job, NamedEmbedding
from rankkern.positions.walks import distinct_mask
from rankkern.rankings.rows import Rows
from rankkern.rankings.shapes import Shape
from rankkern.support.arrays import Floats, Ints, chunks
from rankkern.support.prices import FETCH

_BATCH_VALUES = 2**20


@dataclass(frozen=True)
class TupleFeatures:
    """One feature for each tuple of `order` distinct items and each channel."""

    order: int
    table: Callable[[Shape], Floats]  # [slot, ..., slot, channel]; slot k is any unnamed item
    price: Callable[[Job], tuple[float, float]]  # seconds for all tables, and bytes for one
    template: str  # the name, from the items and then the channel
    channels: Sequence[object] = ("",)
    ascending: bool = False  # each pair once, for a table that is antisymmetric

    def count(self, n: int) -> int:
        tuples = int(np.prod(np.arange(n, n - self.order, -1), dtype=object))
        return tuples // (2 if self.ascending else 1) * len(self.channels)


class TupleEmbedding(NamedEmbedding):
    def __init__(
        self, n: int, parts: Sequence[TupleFeatures], divisor: float = 1.0, largest: float = 0.0
    ) -> None:
        """`largest` is the largest weight, if weights of both signs could cancel to zero."""
        self._n = n
        self._parts = parts
        self.dimension = sum(part.count(n) for part in parts)
        self.divisor = divisor
        self.negligible = self.dimension * (1e-14 * largest) ** 2

    def cost(self, job: Job) -> tuple[float, float]:
        prices = [part.price(job) for part in self._parts]
        seconds = sum(time for time, _ in prices) + len(job.pool) * self.dimension * FETCH
        gathering = 40.0 * self.dimension + 24 * _BATCH_VALUES + 4.0 * len(job.pool) * self._n
        return seconds, max(size for _, size in prices) + gathering

    @cached_property
    def _kept(self) -> list[Ints]:
        masks = [distinct_mask(self._n, part.order) for part in self._parts]
        return [
            np.flatnonzero(np.triu(mask) if part.ascending else mask)
            for part, mask in zip(self._parts, masks, strict=True)
        ]

    def embed(self, rows: Rows) -> Floats:
        features = np.empty((len(rows), self.dimension))
        slots = rows.slots(self._n)
        for shape, numbers, _ in sorted(rows.by_shape(), key=lambda group: group[0].zones):
            done = 0
            for part, kept in zip(self._parts, self._kept, strict=True):
                table = part.table(shape).reshape(-1, len(part.channels))
                span = slice(done, done + part.count(self._n))
                done = span.stop
                step = max(1, _BATCH_VALUES // (self._n**part.order * len(part.channels)))
                for batch in chunks(slice(0, len(numbers)), step):
                    cells = item_slots = slots[numbers[batch]].astype(np.intp)
                    for _ in range(part.order - 1):
                        cells = cells[:, :, None] * (shape.k + 1) + item_slots[:, None]
                        cells = cells.reshape(len(item_slots), -1)
                    values = table.take(cells[:, kept], axis=0)
                    features[numbers[batch], span] = values.reshape(len(item_slots), -1)
        return features

    def tables(self, shape: Shape) -> list[tuple[Ints, Floats]]:
        """For each part, its tuples of items as numbers in base n, and its table for this shape."""
        return [
            (kept, part.table(shape).reshape(*[shape.k + 1] * part.order, len(part.channels)))
            for part, kept in zip(self._parts, self._kept, strict=True)
        ]

    def names(self, items: Sequence[str]) -> list[str]:
        names = []
        for part, kept in zip(self._parts, self._kept, strict=True):
            axes = np.unravel_index(kept, (self._n,) * part.order)
            for indices in zip(*(axis.tolist() for axis in axes), strict=True):
                named = [items[index] for index in indices]
                names += [part.template.format(*named, channel) for channel in part.channels]
        return names
