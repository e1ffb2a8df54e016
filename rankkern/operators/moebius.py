"""Split the kernel into a term for each set of items that two rankings share.

An entry depends only on the two shapes and their overlap pattern p, a set of matched slots. The
Möbius transform c(p) = Σ_{s ⊆ p} (-1)^{|p| - |s|} T(s) of the table T gives T(p) = Σ_{s ⊆ p} c(s).

Within a ranking, a set of l items has a *site*, which is the shape and the l slots, and an
*order*, which says where among those slots the smallest item is, the next, and so on.
"""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from rankkern.kernels.base import Job, Kernel
from rankkern.operators.entries import Entries
from rankkern.rankings.canonical import canonical
from rankkern.rankings.rows import Rows
from rankkern.rankings.shapes import Shape
from rankkern.support.arrays import Floats, Ints, offsets_of
from rankkern.support.resources import Resources


@dataclass(frozen=True)
class Sites:
    """The sites of `size` slots in shapes of these lengths, numbered shape by shape."""

    lengths: tuple[int, ...]
    size: int

    @cached_property
    def starts(self) -> Ints:
        return offsets_of([math.comb(k, self.size) for k in self.lengths])

    @property
    def count(self) -> int:
        """Of sites with an order."""
        return int(self.starts[-1]) * math.factorial(self.size)

    @cached_property
    def choices(self) -> Ints:
        """Ascending slots, listed so that those of a shorter shape come first."""
        found = itertools.combinations(range(max(self.lengths)), self.size)
        return np.array(sorted(found, key=lambda slots: slots[::-1]), dtype=np.int64)

    @cached_property
    def orders(self) -> Ints:
        return np.array(list(itertools.permutations(range(self.size))), dtype=np.int64)

    @cached_property
    def shapes(self) -> Ints:
        """Of each site."""
        return np.repeat(np.arange(len(self.lengths)), np.diff(self.starts))

    @cached_property
    def ranks(self) -> Ints:
        """Each site's place among the `choices`."""
        return np.arange(self.starts[-1]) - self.starts[self.shapes]

    @cached_property
    def _numbers(self) -> Ints:
        codes = (self.choices[:, self.orders] @ self._powers).ravel()
        numbers = np.zeros(max(self.lengths) ** self.size, dtype=np.int32)
        numbers[codes] = np.arange(len(codes))
        return numbers

    @property
    def _powers(self) -> Ints:
        return max(self.lengths) ** np.arange(self.size)

    def number(self, shapes: Ints | int, slots: Ints) -> Ints:
        """site · size! + order, for distinct slots along the last axis."""
        first = self.starts[shapes] * len(self.orders)
        return np.asarray(first + self._numbers[slots @ self._powers])

    def quotients(self) -> Ints:
        """[a, b]: the order that takes the slots of order a to those of b with the same items."""
        table = np.empty((len(self.orders),) * 2, dtype=np.uint16)
        for row, order in zip(table, self.orders, strict=True):
            row[:] = self._numbers[self.orders @ self._powers[order]]
        return table


def moebius_terms(
    kernel: Kernel, job: Job, levels: list[Sites], resources: Resources
) -> list[Floats]:
    """For each level, c by [site, other site, order]: slot i meets the other's slot order[i]."""
    terms = _tables(kernel, job, levels, resources)
    for done, (level, table) in enumerate(zip(levels, terms, strict=True)):
        slots = level.choices[level.ranks]
        for lower, known in zip(levels[:done], terms, strict=False):
            for kept in map(list, itertools.combinations(range(level.size), lower.size)):
                count = len(lower.orders)
                own = lower.number(level.shapes, slots[:, kept]) // count
                other = lower.number(level.shapes[:, None], slots[:, level.orders[:, kept]])
                table -= known.reshape(len(known), -1)[own[:, None, None], other]
    return terms


def _tables(kernel: Kernel, job: Job, levels: list[Sites], resources: Resources) -> list[Floats]:
    """Ask the kernel itself. A pattern that n items do not allow gets any value."""
    shapes = job.pool.shapes
    made, counts = _probes(shapes, levels, job.n)
    probes = replace(
        job,
        pool=canonical(made, job.n),
        rows=slice(0, len(shapes)),
        columns=slice(len(shapes), len(made)),
        place=lambda at: job.place_of(shapes[made.shape_ids[at]]),
    )
    values = Entries.of(kernel, probes, resources).block(probes.rows, probes.columns)
    tables = []
    done = 0
    for level, of_sites in zip(levels, counts, strict=True):
        orders = len(level.orders)
        tables.append(table := np.zeros((len(of_sites), len(of_sites), orders)))
        for site, count in enumerate(of_sites):
            found = values[:, done : (done := done + count * orders)]
            own = level.ranks < count
            table[own, site] = found.reshape(len(shapes), count, orders)[
                level.shapes[own], level.ranks[own]
            ]
    return tables


def _probes(shapes: Sequence[Shape], levels: list[Sites], n: int) -> tuple[Rows, list[list[int]]]:
    """Rankings that show every pattern, and how many of the first `choices` each site got.

    First comes each shape with the items 0, 1, ... Then each site holds each choice of those
    items in each order, and the shape's other slots hold items from the far end.
    """
    end = min(n, 2 * max(shape.k for shape in shapes))
    members = [np.arange(shape.k) for shape in shapes]
    shape_ids = list(range(len(shapes)))
    counts: list[list[int]] = []
    for level in levels:
        counts.append([])
        for shape, slots in zip(level.shapes, level.choices[level.ranks], strict=True):
            k = shapes[shape].k
            fresh = np.arange(end - (k - level.size), end)
            choices = level.choices[: math.comb(end - len(fresh), level.size)]
            filled = np.empty((len(choices), len(level.orders), k), dtype=np.int32)
            filled[:, :, np.delete(np.arange(k), slots)] = fresh
            filled[:, :, slots] = choices[:, level.orders.argsort(axis=1)]
            members.append(filled.ravel())
            shape_ids += [shape] * (len(choices) * len(level.orders))
            counts[-1].append(len(choices))
    return Rows.of(shapes, shape_ids, np.concatenate(members)), counts
