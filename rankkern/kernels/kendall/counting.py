"""Count inversions with a bit set under two levels of running counts.

Walk one ranking from best to worst, and mark each item's position in the other. The marks before
a position are a popcount within its word of 64, plus a count for the earlier words of its block of
32 words, plus one for the earlier blocks of its stretch of 32 blocks. Adding a mark is one vector
add per level, and nothing branches on the data. Past 65,536 items, stretches are counted plainly.
"""

import numpy as np

from rankkern.support import simd
from rankkern.support.arrays import Floats, Ints, aligned_zeros
from rankkern.support.compiled import compiled_no_refcount, inlined

_FAN = 32
_WORD, _BLOCK, _STRETCH = np.uint64(6), np.uint64(11), np.uint64(16)  # as powers of two
_ONE = np.uint64(1)

_Marks = tuple[Ints, Ints, Ints, Ints]


_LATER = aligned_zeros((_FAN, _FAN), np.uint16)
_LATER[:] = np.triu(np.ones((_FAN, _FAN)), 1)


def _new_marks(n: int) -> _Marks:
    blocks, stretches = (n >> 11) + 1, (n >> 16) + 1
    return (
        np.empty((n >> 6) + 1, dtype=np.uint64),
        aligned_zeros((blocks * _FAN,), np.uint16),
        aligned_zeros((stretches * _FAN,), np.uint16),
        np.empty(stretches, dtype=np.uint64),
    )


def fill_strict(orders: Ints, places: Ints, upper: bool, out: Floats) -> None:
    """Discordant pairs between total orders: rows as `orders`, columns as each item's place."""
    out[:] = 0.0
    _fill_strict(orders, places, upper, _new_marks(orders.shape[1]), _LATER, out)


def fill_tied(
    orders: Ints, ends: Ints, places: Ints, lows: Ints, highs: Ints, upper: bool, out: Floats
) -> None:
    """Concordant minus discordant pairs.

    A row's tie group ends at `ends[position]`, and is marked only once all of it is counted. A
    column gives each item a place of its own within its group's span from `lows` to `highs`.
    """
    marks = _new_marks(orders.shape[1])
    _fill_tied(orders, ends, places, lows, highs, upper, marks, _LATER, out)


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
    orders: Ints, places: Ints, upper: bool, marks: _Marks, later: Ints, out: Floats
) -> None:
    n = orders.shape[1]
    levels = _levels(n)
    for row in range(len(orders)):
        order = orders[row]
        for column in range(row + 1 if upper else 0, len(places)):
            place_of = places[column]
            _clear(marks)
            concordant = np.int64(0)
            for position in range(n):
                place = np.uint64(place_of[order[position]])
                concordant += _before(marks, place, levels)
                _mark(marks, later, place, levels)
            out[row, column] = n * (n - 1) // 2 - concordant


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
