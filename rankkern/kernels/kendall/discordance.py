"""Count concordant and discordant pairs between complete rankings, in whole numbers.

Small n goes by packed bits. Large n takes O(n log n), by a bit set under two levels of counts.

Walk one ranking from best to worst, and mark each item's position in the other. The marks before
a position are a popcount within its word of 64, plus a count for the earlier words of its block of
32 words, plus one for the earlier blocks of its stretch of 32 blocks. Adding a mark is one vector
add per level, and nothing branches on the data. Past 65,536 items, stretches are counted plainly.
"""

import math
from collections.abc import Callable

import numpy as np

from rankkern.kernels.base import Evaluator, Job, Route, tile_for
from rankkern.kernels.kendall import bits
from rankkern.kernels.total_orders import by_item
from rankkern.rankings.rows import Rows, with_unnamed
from rankkern.support import simd
from rankkern.support.arrays import Floats, Ints, aligned_zeros, chunks, offsets_of
from rankkern.support.compiled import compiled_no_refcount, inlined
from rankkern.support.prices import CALL, FETCH, STEP, VECTOR

# The kernel's value on the job's scale, from the number of discordant pairs of two total orders.
OfDiscordant = Callable[[Floats], Floats]

_CACHED_ENTRIES = 2**15
_FAN = 32
_WORD, _BLOCK, _STRETCH = np.uint64(6), np.uint64(11), np.uint64(16)  # as powers of two
_ONE = np.uint64(1)

_Marks = tuple[Ints, Ints, Ints, Ints]


_LATER = aligned_zeros((_FAN, _FAN), np.uint16)
_LATER[:] = np.triu(np.ones((_FAN, _FAN)), 1)


def discordance_routes(job: Job, value: OfDiscordant | None = None) -> list[Route]:
    """Without `value`, ties are allowed and the kernel is Kendall's."""
    n = job.n
    count = len(job.pool)
    pairs = math.comb(job.n, 2)
    planes = 1 if job.total else 2
    words = -(-pairs // 64) * planes
    ordering_seconds = count * n * FETCH + len(job.pool.shapes) * 10 * CALL
    counting_seconds = 5 * FETCH + n * planes * 4 * STEP
    by_counting = Route(
        "counting",
        lambda _: _Counting(job, value),
        memory=32.0 * n * count,
        setup_seconds=ordering_seconds,
        entry_seconds=counting_seconds,
        tile=tile_for(counting_seconds),
    )
    if n > bits.MOST_ITEMS:
        return [by_counting]
    padded = count + 32
    tabled = pairs if value else 0
    packed_seconds = 4 * VECTOR + words * planes * 2 * VECTOR
    by_bits = Route(
        "bits",
        lambda _: _Bits(job, value),
        memory=8.0 * (words * padded + 3 * tabled) + 24.0 * n * padded,
        setup_seconds=ordering_seconds + padded * pairs * planes * VECTOR + tabled * FETCH,
        entry_seconds=packed_seconds,
        tile=0 if words < 8 else tile_for(packed_seconds),
        steady=True,
    )
    return [by_bits, by_counting]


def _orders(rows: Rows, n: int) -> Ints:
    """Each ranking's items, best first."""
    orders = np.empty((len(rows), n), dtype=np.uint32)
    for shape, numbers, members in rows.by_shape():
        top = shape.zones.top
        k = shape.k
        if shape.is_total(n):  # the one item left is the sum of all, less those named
            orders[numbers, :k] = members
            orders[numbers, k] = math.comb(n, 2) - np.einsum("ij->i", members, dtype=np.int64)
        else:
            orders[numbers] = with_unnamed(members, n, top)
    return orders


class _Pairs(Evaluator):
    def __init__(self, job: Job, value: OfDiscordant | None) -> None:
        self._value = value
        self._strict = job.total
        self._pairs = math.comb(job.n, 2)
        self._orders = _orders(job.pool, job.n)
        self._shape_ids = job.pool.shape_ids
        if job.total:
            self.scaled = True
            self.diagonal = np.repeat(value(np.zeros(1)) if value else 1.0, len(job.pool))
        else:
            self.divisor = self._pairs
            self._sizes = [shape.layers(job.n) for shape in job.pool.shapes]
            untied = [self._pairs - int(sizes @ (sizes - 1)) // 2 for sizes in self._sizes]
            self.diagonal = np.array(untied, dtype=np.float64)[self._shape_ids]

    def _group_bounds(self, end: bool) -> Ints:
        """For each ranking and position, where its tie group starts or ends."""
        bounds = [np.repeat(offsets_of(s)[:-1] + end * s, s) for s in self._sizes]
        return np.array(bounds, dtype=np.uint32)[self._shape_ids]

    def _positions(self) -> Ints:
        return by_item(self._orders, np.arange(self._orders.shape[1], dtype=np.uint32)[None])


class _Bits(_Pairs):
    def __init__(self, job: Job, value: OfDiscordant | None) -> None:
        super().__init__(job, value)
        if self._strict:
            levels = self._positions()
        else:
            levels = by_item(self._orders, self._group_bounds(False))
        self._blank = -job.columns.start % bits.LANES  # so that the columns start a panel
        self._better = bits.pack(levels, self._blank)
        self._values = value(np.arange(self._pairs + 1.0)) if value else None
        if not self._strict:
            self._untied = bits.pack(job.n - 1 - levels, self._blank)
            self._untied |= self._better

    def fill(self, rows: slice, columns: slice, out: Floats) -> None:
        row, column = self._blank + rows.start, self._blank + columns.start
        skipped = column % bits.LANES
        block = np.empty((len(out), skipped + out.shape[1])) if skipped else out
        column -= skipped
        if not self._strict:
            bits.fill_tied(self._better, self._untied, row, column, block)
        elif self._values is None:
            bits.fill_strict(self._better, self._pairs, row, column, rows == columns, block)
        else:
            for part in chunks(slice(0, len(out)), max(8, _CACHED_ENTRIES // out.shape[1])):
                bits.fill_strict(self._better, None, row + part.start, column, False, block[part])
                bits.look_up(self._values, block[part])
        if skipped:
            out[:] = block[:, skipped:]


class _Counting(_Pairs):
    def __init__(self, job: Job, value: OfDiscordant | None) -> None:
        super().__init__(job, value)
        self._places = self._positions()
        if not self._strict:
            self._ends = self._group_bounds(True)
            self._lows = by_item(self._orders, self._group_bounds(False))
            self._highs = by_item(self._orders, self._ends)

    def fill(self, rows: slice, columns: slice, out: Floats) -> None:
        orders = self._orders[rows]
        places = self._places[columns]
        upper = rows == columns
        marks = _new_marks(orders.shape[1])
        if self._strict:
            out[:] = 0.0
            _fill_strict(orders, places, upper, (marks, _new_marks(orders.shape[1])), _LATER, out)
            out[:] = self._value(out) if self._value else (self._pairs - 2 * out) / self._pairs
        else:
            lows, highs = self._lows[columns], self._highs[columns]
            _fill_tied(orders, self._ends[rows], places, lows, highs, upper, marks, _LATER, out)


def _new_marks(n: int) -> _Marks:
    blocks, stretches = (n >> 11) + 1, (n >> 16) + 1
    return (
        np.empty((n >> 6) + 1, dtype=np.uint64),
        aligned_zeros((blocks * _FAN,), np.uint16),
        aligned_zeros((stretches * _FAN,), np.uint16),
        np.empty(stretches, dtype=np.uint64),
    )


@inlined
def _clear(marks: _Marks) -> None:
    for at in range(len(marks[0])):
        marks[0][at] = 0
    for at in range(len(marks[1])):
        marks[1][at] = 0
    for at in range(len(marks[2])):
        marks[2][at] = 0
    for at in range(len(marks[3])):
        marks[3][at] = 0


@inlined
def _before(marks: _Marks, place: np.uint64, levels: int) -> np.int64:
    words, by_word, by_block, by_stretch = marks
    lower = (_ONE << (place & np.uint64(63))) - _ONE
    count = simd.popcount(words[place >> _WORD] & lower) + by_word[place >> _WORD]
    if levels > 1:
        count += by_block[place >> _BLOCK]
    if levels > 2:
        count += by_stretch[place >> _STRETCH]
    return np.int64(count)


@inlined
def _count_in(counts: Ints, later: Ints, index: np.uint64) -> None:
    within = index & np.uint64(_FAN - 1)
    increments = simd.load(later, within * np.uint64(_FAN), _FAN)
    simd.store(counts, index - within, simd.load(counts, index - within, _FAN) + increments)


@inlined
def _mark(marks: _Marks, later: Ints, place: np.uint64, levels: int) -> None:
    words, by_word, by_block, by_stretch = marks
    words[place >> _WORD] |= _ONE << (place & np.uint64(63))
    _count_in(by_word, later, place >> _WORD)
    if levels > 1:
        _count_in(by_block, later, place >> _BLOCK)
    if levels > 2:
        for stretch in range(np.int64(place >> _STRETCH) + 1, len(by_stretch)):
            by_stretch[stretch] += _ONE


@inlined
def _levels(n: int) -> int:
    return 1 if n < 1 << 11 else 2 if n < 1 << 16 else 3


@compiled_no_refcount
def _fill_strict(
    orders: Ints, places: Ints, upper: bool, marks: tuple[_Marks, _Marks], later: Ints, out: Floats
) -> None:
    """Discordant pairs between total orders: rows as `orders`, columns as each item's place.

    Each mark waits for the one before, so two columns go side by side.
    """
    n = orders.shape[1]
    levels = _levels(n)
    left_marks, right_marks = marks
    for row in range(len(orders)):
        order = orders[row]
        for left in range(row + 1 if upper else 0, len(places), 2):
            right = min(left + 1, len(places) - 1)
            _clear(left_marks)
            _clear(right_marks)
            of_left = of_right = n * (n - 1) // 2
            for item in order:
                place = np.uint64(places[left, item])
                of_left -= _before(left_marks, place, levels)
                _mark(left_marks, later, place, levels)
                place = np.uint64(places[right, item])
                of_right -= _before(right_marks, place, levels)
                _mark(right_marks, later, place, levels)
            out[row, left] = of_left
            out[row, right] = of_right


@compiled_no_refcount
def _fill_tied(
    orders: Ints,
    ends: Ints,
    places: Ints,
    lows: Ints,
    highs: Ints,
    upper: bool,
    marks: _Marks,
    later: Ints,
    out: Floats,
) -> None:
    """Concordant minus discordant pairs.

    A row's tie group ends at `ends[position]`, and is marked only once all of it is counted. A
    column gives each item a place of its own within its group's span from `lows` to `highs`.
    """
    n = orders.shape[1]
    levels = _levels(n)
    for row in range(len(orders)):
        order, end_of = orders[row], ends[row]
        for column in range(row if upper else 0, len(places)):
            place_of = places[column]
            low_of = lows[column]
            high_of = highs[column]
            _clear(marks)
            balance = np.int64(0)
            marked = 0
            for position in range(n):
                item = order[position]
                balance += _before(marks, np.uint64(low_of[item]), levels)
                balance += _before(marks, np.uint64(high_of[item]), levels) - marked
                if end_of[position] == position + 1:
                    while marked <= position:
                        place = np.uint64(place_of[order[np.uint64(marked)]])
                        _mark(marks, later, place, levels)
                        marked += 1
            out[row, column] = balance
