"""One bit for each pair of items: discordant pairs are the set bits of an exclusive or.

Bits are stored as [panel, word, lane]. A panel holds eight rankings, so one vector is the same word
of them all, and a panel's words lie end to end. A block's first column must start a panel.
"""

from typing import Any

import numpy as np

from rankkern.support import simd
from rankkern.support.arrays import Floats, Ints, aligned_zeros
from rankkern.support.compiled import compiled_no_refcount, has_vector_popcount, inlined

LANES = 8
MOST_ITEMS = 2**16  # places are compared as 16-bit numbers
_PACKED_AT_ONCE = 4 * LANES
_ADDED = 8  # words that go through the adders together
_ROWS = 4  # that share the loads of a panel
_STRETCH = 128  # words; so many of two panels stay in the first-level cache
_AHEAD = 512  # entries between the one asked for and the one written


def pack(levels: Ints, blank: int) -> Ints:
    """Set the bit of items i < j where `levels[ranking, i] < levels[ranking, j]`.

    The rankings come after so many `blank` ones.
    """
    count, n = levels.shape
    groups = -(-(blank + count) // _PACKED_AT_ONCE)
    padded = np.zeros((groups, _PACKED_AT_ONCE, n), np.uint16)
    padded.reshape(-1, n)[blank : blank + count] = levels
    panels = groups * _PACKED_AT_ONCE // LANES
    words = (n * (n - 1) // 2 + 63) // 64
    packed = aligned_zeros((panels, words, LANES), np.uint64)
    _pack(padded.swapaxes(1, 2).copy(), np.zeros(_PACKED_AT_ONCE, np.uint64), packed)
    return packed


@compiled_no_refcount
def _pack(levels: Ints, spilled: Ints, packed: Ints) -> None:
    """Gather 16 bits in narrow lanes, where comparing is cheapest, and four of those in a word."""
    n, words = levels.shape[1], packed.shape[1]
    pairs = n * (n - 1) // 2
    for group in range(len(levels)):
        items = levels[group]
        pair = 0
        one = simd.splat(1, simd.load(items, 0, _PACKED_AT_ONCE))
        recent = one - one
        word = simd.widen(recent, np.uint64)
        for i in range(n):
            first = simd.load(items, i * _PACKED_AT_ONCE, _PACKED_AT_ONCE)
            for j in range(i + 1, n):
                second = simd.load(items, j * _PACKED_AT_ONCE, _PACKED_AT_ONCE)
                recent = recent + recent + simd.minimum(second - simd.minimum(first, second), one)
                pair += 1
                if pair & 15 and pair < pairs:
                    continue
                word = word * simd.splat(1 << 16, word) + simd.widen(recent, np.uint64)
                recent = one - one
                if pair & 63 == 0 or pair == pairs:
                    simd.store(spilled, 0, word)
                    word = word - word
                    for at in range(0, _PACKED_AT_ONCE, LANES):
                        target = (group * _PACKED_AT_ONCE + at) * words + (pair - 1 >> 6) * LANES
                        simd.store(packed, target, simd.load(spilled, at, LANES))


_Line = tuple[float, float, float, float]  # (start + slope · count) · (high + low)


def fill_strict(
    packed: Ints, pairs: int | None, row: int, column: int, upper: bool, out: Floats
) -> None:
    """Kendall's τ between total orders, or without `pairs` the number of discordant ones."""
    line = 0.0, 1.0, 1.0, 0.0
    if pairs is not None:
        # Division is too slow. A product with the short `high` is exact, and `low` adds 53 bits.
        high = float(np.float32(1 / pairs))
        line = float(pairs), -2.0, high, (1 - high * pairs) / pairs
    if packed.shape[1] < _ADDED:
        _fill_short(packed, line, row, column, out)
        return
    carried = len(out) if packed.shape[1] > _STRETCH else 0
    sums = np.empty((carried, out.shape[1] + LANES), np.uint64)
    _fill_long(packed, line, (row, column), upper, has_vector_popcount(), sums, out)


@compiled_no_refcount
def _fill_short(packed: Ints, line: _Line, first_row: int, first_column: int, out: Floats) -> None:
    """Row by row, since writing is most of the work."""
    words = packed.shape[1]
    height, width = out.shape
    for row in range(height):
        ours = _start_of(first_row + row, words)
        for at in range(0, width, LANES):
            others = (first_column + at) * words
            counts = simd.popcount(_unlike(packed, ours, others, 0))
            for word in range(1, words):
                counts = counts + simd.popcount(_unlike(packed, ours, others, word))
            simd.prefetch(out, row * width + at + _AHEAD)
            simd.store_first(out, row * width + at, _on_line(counts, line), width - at)


@compiled_no_refcount
def _fill_long(
    packed: Ints,
    line: _Line,
    corner: tuple[int, int],
    upper: bool,
    native: bool,
    sums: Ints,
    out: Floats,
) -> None:
    """Four rows against one panel at a time. `sums` carries counts from stretch to stretch."""
    first_row, first_column = corner
    words = packed.shape[1]
    height, width = out.shape
    for done in range(0, words, _STRETCH):
        length = min(_STRETCH, words - done)
        for top in range(0, height, _ROWS):
            rows = min(_ROWS, height - top)
            for at in range(top & -LANES if upper else 0, width, LANES):
                others = (first_column + at) * words + done * LANES
                if native:
                    four = _four_rows(packed, first_row + top, rows, done, others, length)
                for row in range(top, top + rows):
                    if native:
                        counts = four[row - top]
                    else:
                        ours = _start_of(first_row + row, words) + done * LANES
                        counts = _by_adders(packed, ours, others, length)
                    if done:
                        counts = counts + simd.load(sums, row * sums.shape[1] + at, LANES)
                    if done + length < words:
                        simd.store(sums, row * sums.shape[1] + at, counts)
                    else:
                        simd.prefetch(out, row * width + at + 4 * LANES)
                        simd.store_first(out, row * width + at, _on_line(counts, line), width - at)


@inlined
def _start_of(ranking: int, words: int) -> int:
    return (ranking & -LANES) * words + (ranking & LANES - 1)


@inlined
def _unlike(packed: Ints, ours: int, others: int, word: int) -> Any:
    """The bits of one word in which a ranking differs from each of a panel."""
    panel = simd.load(packed, others + word * LANES, LANES)
    return panel ^ simd.splat(packed.flat[ours + word * LANES], panel)


@inlined
def _four_rows(packed: Ints, first: int, rows: int, done: int, others: int, length: int) -> Any:
    """Where a popcount is one instruction, loads are the limit. The last row stands in for more."""
    words = packed.shape[1]
    a = _start_of(first, words) + done * LANES
    b = _start_of(first + min(1, rows - 1), words) + done * LANES
    c = _start_of(first + min(2, rows - 1), words) + done * LANES
    d = _start_of(first + rows - 1, words) + done * LANES
    of_a = of_b = of_c = of_d = simd.splat(0, simd.load(packed, others, LANES))
    for word in range(length):
        of_a = of_a + simd.popcount(_unlike(packed, a, others, word))
        of_b = of_b + simd.popcount(_unlike(packed, b, others, word))
        of_c = of_c + simd.popcount(_unlike(packed, c, others, word))
        of_d = of_d + simd.popcount(_unlike(packed, d, others, word))
    return of_a, of_b, of_c, of_d


@inlined
def _by_adders(packed: Ints, ours: int, others: int, words: int) -> Any:
    """Where a popcount is dear, full adders first reduce eight words to one (Harley and Seal)."""
    total = ones = twos = fours = simd.splat(0, simd.load(packed, others, LANES))
    added = words & -_ADDED
    for word in range(0, added, _ADDED):
        ones, twos, early = _add_four(packed, ours, others, word, ones, twos)
        ones, twos, late = _add_four(packed, ours, others, word + 4, ones, twos)
        fours, eights = simd.full_add(fours, early, late)
        total = total + simd.popcount(eights)
    total = total + total + simd.popcount(fours)
    total = total + total + simd.popcount(twos)
    total = total + total + simd.popcount(ones)
    for word in range(added, words):
        total = total + simd.popcount(_unlike(packed, ours, others, word))
    return total


@inlined
def _add_four(
    packed: Ints, ours: int, others: int, word: int, ones: Ints, twos: Ints
) -> tuple[Ints, Ints, Ints]:
    """The new ones and twos, and the fours that they carry."""
    a = _unlike(packed, ours, others, word)
    b = _unlike(packed, ours, others, word + 1)
    ones, early = simd.full_add(ones, a, b)
    a, b = _unlike(packed, ours, others, word + 2), _unlike(packed, ours, others, word + 3)
    ones, late = simd.full_add(ones, a, b)
    twos, fours = simd.full_add(twos, early, late)
    return ones, twos, fours


@inlined
def _on_line(counts: Ints, line: _Line) -> Any:
    start, slope, high, low = line
    x = simd.as_floats(counts)
    x = simd.multiply_add(x, simd.splat(slope, x), simd.splat(start, x))
    return simd.multiply_add(x, simd.splat(high, x), x * simd.splat(low, x))


@compiled_no_refcount
def fill_tied(packed: Ints, untied: Ints, first_row: int, first_column: int, out: Floats) -> None:
    """Concordant minus discordant pairs. `untied` marks the pairs that a ranking orders."""
    words = packed.shape[1]
    height, width = out.shape
    for top in range(0, height, LANES):
        for at in range(0, width, LANES):
            others = (first_column + at) * words
            for row in range(top, min(top + LANES, height)):
                ours = _start_of(first_row + row, words)
                ordered = discordant = simd.splat(0, simd.load(packed, 0, LANES))
                for word in range(words):
                    both = simd.load(untied, others + word * LANES, LANES)
                    both = both & simd.splat(untied.flat[ours + word * LANES], both)
                    ordered = ordered + simd.popcount(both)
                    both = both & _unlike(packed, ours, others, word)
                    discordant = discordant + simd.popcount(both)
                balance = simd.as_floats(ordered) - simd.as_floats(discordant + discordant)
                simd.prefetch(out, row * width + at + 4 * LANES)
                simd.store_first(out, row * width + at, balance, width - at)


@compiled_no_refcount
def look_up(values: Floats, counts: Floats) -> None:
    """Replace each count by its value."""
    for line in counts:
        for at in range(len(line)):
            line[at] = values[np.uint32(line[at])]
