"""One bit for each pair of items: discordant pairs are the set bits of an exclusive or.

Bits are stored as [word, ranking], so that one vector holds the same word of several rankings.
"""

import numpy as np

from rankkern.support import simd
from rankkern.support.arrays import Floats, Ints, aligned_zeros
from rankkern.support.compiled import borrowing, inlined

_LANES = 8
_AHEAD = 512  # entries between the one asked for and the one written
_NARROW = 4096  # up to this width, the next four rows fit in the second-level cache


def pack(levels: Ints) -> Ints:
    """Set the bit of items i < j where `levels[i, ranking] < levels[j, ranking]`."""
    n, count = levels.shape
    # Room for loads past the end, and an odd number of cache lines so that words do not collide.
    stride = (count + _LANES + 7) // 8 * 8 | 8
    packed = aligned_zeros(((n * (n - 1) // 2 + 63) // 64, stride), np.uint64)
    _pack(levels, packed)
    return packed


@borrowing
def _pack(levels: Ints, packed: Ints) -> None:
    n, count = levels.shape
    pair = 0
    for i in range(n):
        for j in range(i + 1, n):
            word, bit = packed[pair >> 6], np.uint64(1) << np.uint64(pair & 63)
            first, second = levels[i], levels[j]
            for ranking in range(count):
                word[ranking] |= bit if first[ranking] < second[ranking] else np.uint64(0)
            pair += 1


def fill_strict(packed: Ints, pairs: int | None, row: int, column: int, out: Floats) -> None:
    """Kendall's τ between total orders, or without `pairs` the number of discordant ones."""
    if pairs is None:
        _fill_strict(packed, (0.0, 1.0, 1.0, 0.0), row, column, out)
        return
    # Division is too slow. A product with the short `high` is exact, and `low` adds 53 bits more.
    high = float(np.float32(1 / pairs))
    _fill_strict(packed, (float(pairs), -2.0, high, (1 - high * pairs) / pairs), row, column, out)


_Line = tuple[float, float, float, float]  # (start + slope · count) · (high + low)


@borrowing
def _fill_strict(packed: Ints, line: _Line, first_row: int, first_column: int, out: Floats) -> None:
    (words, stride), (height, width) = packed.shape, out.shape
    # Four rows share each load of the columns. Those past the last row read the padding.
    for row in range(0, height, 4):
        for at in range(0, width, _LANES):
            a = b = c = d = simd.splat(0, simd.load(packed, 0, _LANES))
            for word in range(words):
                other = simd.load(packed, word * stride + first_column + at, _LANES)
                own = packed[word][np.uint64(first_row + row) :]
                a = a + simd.popcount(other ^ simd.splat(own[0], other))
                b = b + simd.popcount(other ^ simd.splat(own[1], other))
                c = c + simd.popcount(other ^ simd.splat(own[2], other))
                d = d + simd.popcount(other ^ simd.splat(own[3], other))
            _write(a, line, row, at, out)
            _write(b, line, row + 1, at, out)
            _write(c, line, row + 2, at, out)
            _write(d, line, row + 3, at, out)


@inlined
def _write(counts: Ints, line: _Line, row: int, column: int, out: Floats) -> None:
    height, width = out.shape
    if row < height:
        start, slope, high, low = line
        x = simd.as_floats(counts)
        x = simd.multiply_add(x, simd.splat(slope, x), simd.splat(start, x))
        x = simd.multiply_add(x, simd.splat(high, x), x * simd.splat(low, x))
        simd.prefetch(out, row * width + column + (4 * width if width <= _NARROW else _AHEAD))
        simd.store_first(out, row * width + column, x, width - column)


@borrowing
def fill_tied(packed: Ints, untied: Ints, first_row: int, first_column: int, out: Floats) -> None:
    """Concordant minus discordant pairs. `untied` marks the pairs that a ranking orders."""
    (words, stride), width = packed.shape, out.shape[1]
    for row in range(len(out)):
        own = np.uint64(first_row + row)
        for at in range(0, width, _LANES):
            ordered = discordant = simd.splat(0, simd.load(packed, 0, _LANES))
            for word in range(words):
                index = word * stride + first_column + at
                both = simd.load(untied, index, _LANES) & simd.splat(untied[word, own], ordered)
                differ = simd.load(packed, index, _LANES) ^ simd.splat(packed[word, own], ordered)
                ordered = ordered + simd.popcount(both)
                discordant = discordant + simd.popcount(both & differ)
            balance = simd.as_floats(ordered) - simd.as_floats(discordant + discordant)
            simd.prefetch(out, row * width + at + _AHEAD)
            simd.store_first(out, row * width + at, balance, width - at)


@borrowing
def look_up(values: Floats, counts: Floats) -> None:
    """Replace each count by its value."""
    for line in counts:
        for at in range(len(line)):
            line[at] = values[np.uint32(line[at])]
