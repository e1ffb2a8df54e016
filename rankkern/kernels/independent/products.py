"""The product over all items of one factor for each two marginals, as a sum of logarithms.

Short rankings visit only the items that they share. Rankings that name most items visit them all.
"""

from collections.abc import Callable

import numpy as np

from rankkern.kernels.base import Job, Route, tile_for
from rankkern.kernels.exponentials import EXP_SECONDS, LogCosines, exp
from rankkern.kernels.independent.marginals import Marginals
from rankkern.kernels.overlaps import Holders, first_holder, mean_shared
from rankkern.support import simd
from rankkern.support.arrays import Floats, Ints, aligned_zeros
from rankkern.support.compiled import compiled, compiled_no_refcount
from rankkern.support.prices import CALL, FETCH, STEP, VECTOR

NAME = "adjacent-independent"

_VANISHED = -1500.0  # a log-cosine that gives 0 on every scale
_LEAST_PRODUCT = 1e-300  # it stands for 0, since arithmetic on smaller numbers is slow
_GRID = 2.0**16
_LANES = 32  # columns of a panel
_PANEL_SIZE = 2**15  # numbers; they stay in the second-level cache
_MODES_PANEL_SIZE = 2**12  # these stay in the first-level cache
_PANEL_TILE = 512  # rows that share the work of laying out a panel
_MOST_FOR_PANELS = 200  # marginals; with more, that work exceeds the gathers that it saves
_GATHERED = 4  # items that are added to an entry at once


def table_routes(
    name: str,
    job: Job,
    marginals: Marginals,
    logs: Callable[[], Floats],
    seconds: float,
    size: float,
) -> list[Route]:
    """The routes by `logs()`, each factor's logarithm, which takes `seconds` and `size` bytes."""
    count = marginals.count
    mixing, held = marginals.price()
    cells = count**2 + len(job.pool.shapes) * len(set(marginals.rests.tolist()))
    look_up = STEP * (2.5 if count < 400 else 4 if count < 2000 else 12)
    shapes = STEP * 3 * (1 - 1 / len(job.pool.shapes))
    entry_seconds = EXP_SECONDS + STEP + shapes + mean_shared(job.pool) * look_up
    entry_seconds += job.mean_length * STEP / 10
    shared = Route(
        name,
        lambda _: _SharedItems(job, marginals, logs()),
        memory=held + size + 48.0 * cells,
        setup_seconds=mixing + seconds + 3 * FETCH * cells,
        entry_seconds=entry_seconds,
        tile=2 * tile_for(entry_seconds),
    )
    if count > np.iinfo(np.uint16).max:
        return [shared]
    by_panels = count <= _MOST_FOR_PANELS
    # A gather waits for a farther cache unless all rankings read the same rows of the table.
    item_seconds = VECTOR * (1 + count / 80) if by_panels else look_up / (8 if job.total else 4)
    entry_seconds = EXP_SECONDS + job.n * item_seconds
    codes = float(len(job.pool) * job.n)
    dense = Route(
        f"{name}, all items",
        lambda _: _AllItems(job, marginals, logs(), by_panels),
        memory=held + size + 24.0 * count**2 + 2 * codes,
        setup_seconds=mixing + seconds + STEP * (5 * count**2 + codes),
        entry_seconds=entry_seconds,
        scratch=12.0 * job.n * min(len(job.pool), _PANEL_TILE) + 8 * _PANEL_SIZE,
        tile=_PANEL_TILE if by_panels else _PANEL_TILE // 2,
        steady=by_panels,
    )
    return [shared, dense]


class _Product(LogCosines):
    def __init__(self, job: Job, marginals: Marginals, logs: Floats) -> None:
        """`logs` has each marginal against itself."""
        named = np.array([logs[slots].sum() for slots in marginals.slots])
        unnamed = job.n - np.array([len(slots) for slots in marginals.slots])
        log_lengths = named + unnamed * logs[marginals.rests]
        super().__init__(job, NAME, log_lengths * (job.scale != "cosine"))
        self._n = job.n


def _to_log_cosines(logs: Floats) -> Floats:
    """Divide each factor by the lengths of its two marginals, in place."""
    halves = logs.diagonal() / 2
    logs -= halves
    logs -= halves[:, None]
    return np.maximum(logs, _VANISHED, out=logs)


class _AllItems(_Product):
    """One look-up for each item. No logarithm is positive, so nothing cancels."""

    def __init__(self, job: Job, marginals: Marginals, logs: Floats, by_panels: bool) -> None:
        super().__init__(job, marginals, logs.diagonal())
        self._by_panels = by_panels
        self._table = _to_log_cosines(logs)
        if by_panels:  # so that an entry has the same bits in either order
            self._table = np.minimum((self._table + self._table.T) / 2, 0.0)
        # The first marginal against itself adds nothing, so it pads the items to whole steps.
        self._codes = np.zeros((len(job.pool), job.n + -job.n % _GATHERED), np.uint16)
        for number, (_, rows, members) in enumerate(job.pool.by_shape()):
            self._codes[rows, : job.n] = marginals.rests[number]
            self._codes[rows[:, None], members] = marginals.slots[number]

    def fill(self, rows: slice, columns: slice, out: Floats) -> None:
        codes = self._codes[rows]
        by_item = self._codes[columns].T.copy()
        if out.size == 1:  # as when pairs are sampled; in the order in which a panel would add
            out[:] = self._table[codes[0], by_item[:, 0]].cumsum()[-1]
            self.to_values(rows, columns, out)
        elif self._by_panels:
            halves = self._halves[rows], np.append(self._halves[columns], np.zeros(_LANES))
            scratch = aligned_zeros((_PANEL_SIZE + len(out) * _LANES,))
            sides = codes, by_item[: self._n], halves
            _fill_by_panels(*sides, self._table, scratch, rows == columns, out)
        else:
            out[:] = 0.0
            items = codes.argsort(axis=1, kind="stable")
            _add_by_gathers(items, codes, by_item, self._table, rows == columns, out)
            self.to_values(rows, columns, out)


@compiled_no_refcount
def _fill_by_panels(
    codes: Ints,
    by_item: Ints,
    halves: tuple[Floats, Floats],
    table: Floats,
    scratch: Floats,
    upper: bool,
    out: Floats,
) -> None:
    """For each item and marginal, lay out its logarithms against a few columns.

    A row is then a sum of whole vectors, one for each item.
    """
    height, width = out.shape
    n = len(by_item)
    count = len(table)
    panel = scratch[:_PANEL_SIZE]
    sums = scratch[_PANEL_SIZE:]  # from the items of earlier panels
    step = _PANEL_SIZE // (count * _LANES)
    for first in range(0, width, _LANES):
        lengths = simd.load(halves[1], first, _LANES)
        for start in range(0, n, step):
            items = min(step, n - start)
            for item in range(items):
                theirs = by_item[start + item, first : first + _LANES]
                for marginal in range(count):
                    logs = table[marginal]
                    at = np.uint64((item * count + marginal) * _LANES)
                    for lane in range(np.uint64(len(theirs))):
                        panel[at + lane] = logs[theirs[lane]]
            for row in range(min(height, first + _LANES) if upper else height):
                ours = codes[row, start:]
                total = simd.load(sums, row * _LANES, _LANES) if start else lengths - lengths
                for item in range(items):
                    total = total + simd.load(panel, (item * count + ours[item]) * _LANES, _LANES)
                if start + items < n:
                    simd.store(sums, row * _LANES, total)
                else:
                    values = exp(total + (lengths + simd.splat(halves[0][row], total)))
                    simd.store_first(out, row * width + first, values, width - first)


@compiled_no_refcount
def _add_by_gathers(
    items: Ints, codes: Ints, by_item: Ints, table: Floats, upper: bool, out: Floats
) -> None:
    """Each row takes its `items` by marginal, so all rows read the same part of the table."""
    for at in range(0, items.shape[1], _GATHERED):
        for row in range(len(out)):
            a, b, c, d = items[row, at], items[row, at + 1], items[row, at + 2], items[row, at + 3]
            ours = codes[row]
            logs = table[ours[a]], table[ours[b]], table[ours[c]], table[ours[d]]
            theirs = by_item[a], by_item[b], by_item[c], by_item[d]
            line = out[row]
            for column in range(np.uint64(row if upper else 0), np.uint64(len(line))):
                early = logs[0][theirs[0][column]] + logs[1][theirs[1][column]]
                late = logs[2][theirs[2][column]] + logs[3][theirs[3][column]]
                line[column] += early + late


class _SharedItems(_Product):
    """A constant of the two shapes, plus four look-ups for each shared item.

    Large logarithms cancel in that sum, so each is held as a part that adds exactly and the rest.
    """

    def __init__(self, job: Job, marginals: Marginals, logs: Floats) -> None:
        super().__init__(job, marginals, logs.diagonal())
        pool = job.pool
        self._rankings = marginals.of_pool()
        logs = _to_log_cosines((logs + logs.T) / 2)
        self._table = np.empty((*logs.shape, 2))
        self._table[..., 0] = np.rint(logs * _GRID) / _GRID
        self._table[..., 1] = logs - self._table[..., 0]
        rests, kinds = np.unique(marginals.rests, return_inverse=True)
        with_rests = self._table[:, rests]
        alone = np.array([with_rests[slots].sum(axis=0) for slots in marginals.slots])
        self._shapes = pool.shape_ids, kinds[pool.shape_ids], alone
        starts, holders, slots = Holders.of(pool, slice(0, len(pool)))
        self._index = starts, holders, self._rankings[2][pool.offsets[holders] + slots]

    def fill(self, rows: slice, columns: slice, out: Floats) -> None:
        corner = rows.start, columns.start
        _by_table(self._n, self._rankings, self._shapes, self._index, self._table, corner, out)
        self.to_values(rows, columns, out)


@compiled
def _by_table(
    n: int,
    rankings: tuple[Ints, Ints, Ints, Ints],
    shapes: tuple[Ints, Ints, Floats],
    index: tuple[Ints, Ints, Ints],
    table: Floats,
    corner: tuple[int, int],
    out: Floats,
) -> None:
    offsets, members, marginals, rests = rankings
    shape_ids, kinds, alone = shapes
    starts, holders, held_as = index
    first_row, first = corner
    width = out.shape[1]
    stride = 2 * len(table)
    shape = -1
    constants = np.empty(2 * width)
    sums = np.empty(2 * width)
    theirs = 2 * rests[first:][:width]
    for row in range(first_row, first_row + len(out)):
        rest = rests[row]
        if shape_ids[row] != shape:
            shape = shape_ids[row]
            left = n - (offsets[row + 1] - offsets[row])
            for at in range(width):
                column = first + at
                both = simd.load(table, rest * stride + theirs[at], 2)
                both = both * simd.splat(left - (offsets[column + 1] - offsets[column]), both)
                ours = simd.load(alone, 2 * (shape * alone.shape[1] + kinds[column]), 2)
                other = simd.load(alone, 2 * (shape_ids[column] * alone.shape[1] + kinds[row]), 2)
                simd.store(constants, 2 * at, both + ours + other)
        for at in range(2 * width):
            sums[at] = constants[at]
        for member in range(offsets[row], offsets[row + 1]):
            item = members[member]
            named = marginals[member] * stride
            unnamed = rest * stride
            for at in range(first_holder(starts, holders, item, first), starts[item + 1]):
                column = holders[np.uint64(at)] - first
                if column >= width:
                    break
                marginal = 2 * held_as[np.uint64(at)]
                other = theirs[np.uint64(column)]
                gained = simd.load(table, named + marginal, 2) + simd.load(
                    table, unnamed + other, 2
                )
                lost = simd.load(table, named + other, 2) + simd.load(table, unnamed + marginal, 2)
                simd.store(sums, 2 * column, simd.load(sums, 2 * column, 2) + (gained - lost))
        line = out[row - first_row]
        for at in range(width):
            line[at] = sums[2 * at] + sums[2 * at + 1]


def modes_route(
    job: Job,
    marginals: Marginals,
    features: Callable[[], Floats],
    modes: int,
    seconds: float,
    size: float,
) -> Route:
    """The route with no table. A factor is 1 plus the inner product of two rows of `features()`.

    Those have a number for each of the `modes`, and take `seconds` and `size` bytes.
    """
    pool = job.pool
    item_seconds = (modes + 1) * 0.5 * VECTOR
    # An entry visits every item that its tile names, so short rankings need small tiles.
    is_short = 2 * _LANES * job.mean_length < pool.item_bound
    tile = _LANES if is_short else max(_LANES, tile_for(pool.item_bound * item_seconds))
    rows = min(len(pool), tile)
    items = min(pool.item_bound, 2 * rows * job.mean_length)
    most_items = min(pool.item_bound, 2 * rows * max(shape.k for shape in pool.shapes))
    mixing, held = marginals.price()
    return Route(
        "items",
        lambda _: _ByModes(job, marginals, features()),
        memory=held + size,
        setup_seconds=mixing + seconds,
        entry_seconds=items * item_seconds * (1 + _LANES / rows) + 2 * FETCH + 5 * CALL / tile**2,
        scratch=4.0 * (pool.item_bound + 2 * rows * most_items)
        + 8 * (_MODES_PANEL_SIZE + modes * _LANES),
        tile=tile,
    )


class _ByModes(_Product):
    """The items that a tile names are multiplied in. The others all have the same factor."""

    def __init__(self, job: Job, marginals: Marginals, features: Floats) -> None:
        self._features = features
        self._logs = np.log1p(np.vecdot(features, features))
        self._unit_vectors = np.insert(features, 0, 1.0, axis=1) * np.exp(-self._logs / 2)[:, None]
        self._item_bound = job.pool.item_bound
        self._rankings = marginals.of_pool()
        super().__init__(job, marginals, self._logs)

    def fill(self, rows: slice, columns: slice, out: Floats) -> None:
        height, width = out.shape
        both = np.r_[rows] if rows == columns else np.r_[rows, columns]
        codes = _marginals_by_item(self._rankings, both, self._item_bound)
        products = np.ones((height, width + _LANES))
        panel = aligned_zeros((max(_MODES_PANEL_SIZE, self._unit_vectors.shape[1] * _LANES),))
        sides = codes[:height], codes[-width:]
        _multiply_factors(*sides, self._unit_vectors, panel, rows == columns, products)
        out[:] = np.where(products > 2 * _LEAST_PRODUCT, np.log(products), _VANISHED)[:, :width]

        ours, theirs = self._rankings[3][rows], self._rankings[3][columns]
        excess = np.maximum(self._features[ours] @ self._features[theirs].T, -1 + 1e-16)
        unnamed = np.log1p(excess) - (self._logs[ours, None] + self._logs[theirs]) / 2
        out += (self._n - codes.shape[1]) * unnamed
        self.to_values(rows, columns, out)


@compiled
def _marginals_by_item(rankings: tuple[Ints, Ints, Ints, Ints], rows: Ints, bound: int) -> Ints:
    """Each of these rows' marginal of each item that any of them names."""
    offsets, members, marginals, rests = rankings
    number_of = np.full(bound, -1, np.int32)
    count = 0
    for row in rows:
        for item in members[offsets[row] : offsets[row + 1]]:
            if number_of[item] < 0:
                number_of[item] = count
                count += 1
    codes = np.empty((len(rows), count), np.uint32)
    for at, row in enumerate(rows):
        codes[at] = rests[row]
        for member in range(offsets[row], offsets[row + 1]):
            codes[at, number_of[members[member]]] = marginals[member]
    return codes


@compiled_no_refcount
def _multiply_factors(
    rows: Ints, columns: Ints, vectors: Floats, panel: Floats, upper: bool, products: Floats
) -> None:
    """Lay out a few columns' vectors for a few items, and take each row's products with them."""
    modes = vectors.shape[1]
    step = len(panel) // (modes * _LANES)
    least = simd.splat(_LEAST_PRODUCT, simd.load(panel, 0, _LANES))
    for first in range(0, len(columns), _LANES):
        for start in range(0, rows.shape[1], step):
            for lane, theirs in enumerate(columns[first : first + _LANES]):
                for item, marginal in enumerate(theirs[start : start + step]):
                    for mode in range(modes):
                        at = np.uint64((item * modes + mode) * _LANES + lane)
                        panel[at] = vectors[marginal, mode]
            for row in range(min(len(rows), first + _LANES) if upper else len(rows)):
                place = row * products.shape[1] + first
                product = simd.load(products, place, _LANES)
                for item, marginal in enumerate(rows[row, start : start + step]):
                    factor = simd.splat(0.0, product)
                    for mode in range(modes):
                        ours = simd.splat(vectors[marginal, mode], product)
                        others = simd.load(panel, (item * modes + mode) * _LANES, _LANES)
                        factor = simd.multiply_add(ours, others, factor)
                    product = simd.maximum(product * factor, least)
                simd.store(products, place, product)
