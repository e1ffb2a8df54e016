"""Split the kernel into a term for each set of items that two rankings share.

An entry depends only on the two shapes and their overlap pattern p, a set of matched slots. The
Möbius transform c(p) = Σ_{s ⊆ p} (-1)^{|p| - |s|} T(s) of the table T gives T(p) = Σ_{s ⊆ p} c(s).

Within a ranking, a set of l items has a *site*, which is the shape and the l slots, and an
*order*, which says where among those slots the smallest item is, the next, and so on.

A *visit* is one ranking's naming of one set. A *cell* gathers the visits to a set that have the
same site and order. A *piece* is a run of sets whose cells stay in the processor's cache.
"""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from rankkern.kernels.base import Job, Kernel
from rankkern.matrices.planning import entries_of
from rankkern.rankings.canonical import canonical
from rankkern.rankings.rows import Rows
from rankkern.rankings.shapes import Shape
from rankkern.support.arrays import Floats, Ints, offsets_of, ranges
from rankkern.support.resources import Resources

_CELLS_IN_PIECE = 2**14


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
        choices = itertools.combinations(range(max(self.lengths)), self.size)
        return np.array(sorted(choices, key=lambda slots: slots[::-1]), dtype=np.int64)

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
                first = lower.number(level.shapes, slots[:, kept]) // count
                other = lower.number(level.shapes[:, None], slots[:, level.orders[:, kept]])
                table -= known.reshape(len(known), -1)[first[:, None, None], other]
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
    values = entries_of(kernel, probes, resources)
    tables = []
    done = 0
    for level, of_sites in zip(levels, counts, strict=True):
        orders = len(level.orders)
        tables.append(table := np.zeros((len(of_sites), len(of_sites), orders)))
        for site, count in enumerate(of_sites):
            probed = values[:, done : (done := done + count * orders)]
            shown = level.ranks < count
            table[shown, site] = probed.reshape(len(shapes), count, orders)[
                level.shapes[shown], level.ranks[shown]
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


class Cells(NamedTuple):
    piece_visits: Ints  # each piece's span of the visits, which are in order of their rankings
    piece_sets: Ints
    rows: Ints  # of each visit
    cells: Ints
    set_starts: Ints  # each set's span of the cells
    sites: Ints  # of each cell
    orders: Ints
    quotients: Ints
    widest: int  # the most cells in a piece


def index_cells(pool: Rows, sites: Sites) -> tuple[Cells, Ints, Ints]:
    """A set with one visit is left out: the two arrays give the ranking and the site of each."""
    counts = np.diff(sites.starts)[pool.shape_ids]
    keys, cells = _numbered(_keys(pool, sites, offsets_of(counts)))
    rows = np.repeat(np.arange(len(pool), dtype=np.uint32), counts)
    sets, places = np.divmod(keys, sites.count)
    site, order = (each.astype(np.uint32) for each in np.divmod(places, len(sites.orders)))
    firsts = np.flatnonzero(np.diff(sets, prepend=-1))
    del keys, sets, places
    sizes = np.diff(firsts, append=len(site))
    shared = np.flatnonzero(np.add.reduceat(np.bincount(cells), firsts) > 1)

    # Sets of one size come together, so that the processor foresees the ends of their loops.
    shared = shared[_stable_order(sizes[shared])]
    kept = ranges(firsts[shared], sizes[shared])
    starts = offsets_of(sizes[shared])
    piece_sets = np.flatnonzero(np.diff(starts[:-1] // _CELLS_IN_PIECE, prepend=-1, append=-2))
    piece_sets = piece_sets if len(shared) else piece_sets[:1]
    count = len(piece_sets) - 1
    renumbered = np.zeros(len(site), np.uint32)
    pieces = np.full(len(site), count, np.uint32)
    renumbered[kept] = np.arange(len(kept))
    pieces[kept] = np.repeat(np.arange(count), np.diff(starts[piece_sets]))
    pieces = pieces[cells]
    piece_visits = offsets_of(np.bincount(pieces, minlength=count)[:count])
    visits, alone = np.split(_stable_order(pieces), piece_visits[-1:])
    index = Cells(
        piece_visits=piece_visits.astype(np.uint64),
        piece_sets=piece_sets.astype(np.uint64),
        rows=rows[visits],
        cells=renumbered[cells[visits]],
        set_starts=starts.astype(np.uint32),
        sites=site[kept],
        orders=order[kept].astype(np.uint16),
        quotients=sites.quotients(),
        widest=int(np.diff(starts[piece_sets]).max(initial=0)),
    )
    return index, rows[alone], site[cells[alone]]


def _keys(pool: Rows, sites: Sites, offsets: Ints) -> Ints:
    """For each visit, a number that sorts by set, then site, then order."""
    digits = np.empty((sites.size + 1, offsets[-1]), dtype=np.int32)
    for shape, numbers, members in pool.by_shape():
        slots = members.argsort(axis=1).T.copy()
        ascending = np.sort(members, axis=1).T.copy()
        number = int(pool.shape_ids[numbers[0]])
        firsts = offsets[numbers]
        for at, chosen in enumerate(sites.choices[: math.comb(shape.k, sites.size)]):
            parts = [*ascending[chosen], sites.number(number, slots[chosen].T)]
            for line, values in zip(digits, parts, strict=True):
                line[at:][firsts] = values
    keys: Ints = np.zeros(offsets[-1], dtype=np.int64)
    for line, radix in zip(digits, [pool.item_bound] * sites.size + [sites.count], strict=True):
        if (int(keys.max()) + 1) * radix >= 2**63:
            keys = _numbered(keys)[1].astype(np.int64)
        keys *= radix
        keys += line
    return keys


def _numbered(keys: Ints) -> tuple[Ints, Ints]:
    """The distinct keys, ascending, and each key's place among them."""
    if (largest := int(keys.max())) > 4 * len(keys):
        distinct, numbers = np.unique(keys, return_inverse=True)
        return distinct, numbers.astype(np.uint32)
    seen = np.zeros(largest + 1, dtype=np.bool_)
    seen[keys] = True
    return np.flatnonzero(seen), np.cumsum(seen, dtype=np.uint32)[keys] - np.uint32(1)


def _stable_order(values: Ints) -> Ints:
    """NumPy sorts small integers by counting."""
    return values.astype(np.min_scalar_type(values.max(initial=0))).argsort(kind="stable")
