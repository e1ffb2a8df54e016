"""One bit for each pair of items: discordant pairs are the set bits of an exclusive or.

Bits are stored as [word, ranking], so that one vector holds the same word of several rankings.
"""

import numpy as np

from rankkern.support import simd
from rankkern.support.arrays import Floats, Ints
from rankkern.support.compiled import compiled

_LANES = 16
_CHUNK = 1024


@compiled
def pack(levels: Ints) -> Ints:
    """Set the bit of items i < j where `levels[i, ranking] < levels[j, ranking]`."""
    n, count = levels.shape
    # Room for loads past the end, and an odd number of cache lines so that words do not collide.
    stride = (count + _LANES + 7) // 8 * 8 | 8
    packed = np.zeros(((n * (n - 1) // 2 + 63) // 64, stride), dtype=np.uint64)
    pair = 0
    for i in range(n):
        for j in range(i + 1, n):
            word, bit = packed[pair >> 6], np.uint64(1) << np.uint64(pair & 63)
            first, second = levels[i], levels[j]
            for ranking in range(count):
                word[ranking] |= bit if first[ranking] < second[ranking] else np.uint64(0)
            pair += 1
    return packed


@compiled
def fill_strict(
    packed: Ints, values: Floats, row_start: int, column_start: int, out: Floats
) -> None:
    """`values[discordant pairs]`, between total orders."""
    words, stride = packed.shape
    own = np.empty(words, dtype=np.uint64)
    counts = np.empty(_CHUNK, dtype=np.uint64)
    for row in range(len(out)):
        for word in range(words):
            own[word] = packed[word, row_start + row]
        for start in range(0, out.shape[1], _CHUNK):
            target = out[row, start : start + _CHUNK]
            for at in range(0, len(target), _LANES):
                total = simd.splat(0, simd.load(counts, 0, _LANES))
                for word in range(words):
                    other = simd.load(packed, word * stride + column_start + start + at, _LANES)
                    total = total + simd.popcount(other ^ simd.splat(own[word], other))
                simd.store(counts, at, total)
            for column in range(len(target)):
                target[column] = values[counts[column]]


@compiled
def fill_tied(packed: Ints, untied: Ints, row_start: int, column_start: int, out: Floats) -> None:
    """Concordant minus discordant pairs. `untied` marks the pairs that a ranking orders."""
    words, stride = packed.shape
    counts = np.empty(_CHUNK, dtype=np.uint64)
    signed = counts.view(np.int64)
    for row in range(len(out)):
        own, own_untied = packed[:, row_start + row].copy(), untied[:, row_start + row].copy()
        for start in range(0, out.shape[1], _CHUNK):
            target = out[row, start : start + _CHUNK]
            for at in range(0, len(target), _LANES):
                total = simd.splat(0, simd.load(counts, 0, _LANES))
                for word in range(words):
                    index = word * stride + column_start + start + at
                    both = simd.load(untied, index, _LANES) & simd.splat(own_untied[word], total)
                    differ = simd.load(packed, index, _LANES) ^ simd.splat(own[word], total)
                    discordant = simd.popcount(both & differ)
                    total = total + simd.popcount(both) - discordant - discordant
                simd.store(counts, at, total)
            for column in range(len(target)):
                target[column] = signed[column]
