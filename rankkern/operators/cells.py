"""An index of the sets of items, all of one size, that rankings name together.

A *visit* is one ranking's naming of one set. A *cell* gathers the visits to a set that have the
same site and order. A *piece* is a run of sets whose cells stay in the processor's cache.
"""

import math
from typing import NamedTuple

import numpy as np

from rankkern.operators.moebius import Sites
from rankkern.rankings.rows import Rows
from rankkern.support.arrays import Ints, offsets_of, ranges

_CELLS_IN_PIECE = 2**14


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
        piece_visits.astype(np.uint64),
        piece_sets.astype(np.uint64),
        rows[visits],
        renumbered[cells[visits]],
        starts.astype(np.uint32),
        site[kept],
        order[kept].astype(np.uint16),
        sites.quotients(),
        int(np.diff(starts[piece_sets]).max(initial=0)),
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
            own = [*ascending[chosen], sites.number(number, slots[chosen].T)]
            for line, values in zip(digits, own, strict=True):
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
