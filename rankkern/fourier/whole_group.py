"""The diffusion by adjacent swaps at every permutation, with no transform and two arrays of n!.

A series in the mean of the swaps runs on the group itself. Every swap changes a permutation's
parity, so each term lives on half the group and overwrites the term before last. The first terms
are plain powers, in which nothing cancels. Once the mass has spread, Chebyshev polynomials take
over, and need only the square root of as many terms.

Permutations are in lexicographic order, in blocks that share all but their last few values. A swap
of two values moves a whole block to another, unless both are among those last ones.
"""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from rankkern.fourier.exponential import poisson_chances
from rankkern.fourier.patterns import Patterns
from rankkern.support import simd
from rankkern.support.arrays import Floats, Ints, chunks
from rankkern.support.compiled import compiled
from rankkern.support.parallel import in_order
from rankkern.support.prices import STEP

_NEGLIGIBLE = 2.0**-60
_TAIL = 6  # the values that vary within a block
_BLOCKS_IN_TASK = 2**12


def diffusion_seconds(times: Floats) -> float:
    steps = float(times.sum())
    terms = 10 + math.sqrt(84 * steps)
    return (terms * math.factorial(len(times) + 1) + steps * steps) * 4 * STEP


def diffusion(times: Floats, workers: int, progress: Callable[[int, int], None]) -> Floats:
    """n! · exp(Σ times[i] · (s_i - 1)), where s_i swaps the values i and i + 1."""
    n = len(times) + 1
    lanes, moves = _within_block(min(n, _TAIL))
    values = np.zeros((math.factorial(n) // lanes.size, lanes.size))
    terms = np.zeros((2, len(values), lanes.shape[1]))  # by parity
    powers = math.comb(n, 2) * 2 // 3
    chances = poisson_chances(float(times.sum()), powers)
    series = np.append(chances[:powers], np.polynomial.chebyshev.poly2cheb(chances[powers:]))
    series = np.polynomial.chebyshev.chebtrim(series, _NEGLIGIBLE) * math.factorial(n)
    terms[0, 0, 0] = 1.0
    values[0, 0] = series[0]
    shares = times / (times.sum() or 1.0)
    tasks = chunks(slice(0, len(values)), _BLOCKS_IN_TASK)

    def advance(degree: int, blocks: slice) -> None:
        rates, kept = (2 * shares, -1.0) if degree > powers + 1 else (shares, 0.0)
        span = blocks.start, blocks.stop
        _add_term(degree, series[degree], rates, kept, lanes, moves, span, terms, values)

    for degree in range(1, len(series)):
        progress(degree - 1, len(series) - 1)
        list(in_order(partial(advance, degree), tasks, workers))
    progress(len(series) - 1, len(series) - 1)
    return values.ravel()


def _within_block(tail: int) -> tuple[Ints, Ints]:
    """The block's even and its odd permutations, and where among the others each swap takes them.

    The permutations at 2i and 2i + 1 differ by one swap, so each is the i-th of its parity.
    """
    patterns = Patterns(tail, tail, tail)
    parities = np.indices(range(tail, 0, -1)).sum(axis=0).ravel() % 2
    lanes = np.argsort(parities, kind="stable").reshape(2, -1)
    listing = patterns.listing()
    swapped = (listing + (listing == low) - (listing == low + 1) for low in range(tail - 1))
    moves = np.array([patterns.index(each)[lanes] // 2 for each in swapped], dtype=np.uint16)
    return lanes.astype(np.uint16), moves


@compiled
def _add_term(
    degree: int,
    coefficient: float,
    rates: Floats,
    kept: float,
    lanes: Ints,
    moves: Ints,
    span: tuple[int, int],
    terms: Floats,
    values: Floats,
) -> None:
    """term ← Σ rates[i] · s_i · (the last term) + kept · term, and values += coefficient · term."""
    n = len(rates) + 1
    last = terms[1 - degree % 2]
    width = terms.shape[2]
    head = n - len(moves) - 1
    strides = np.empty(n, dtype=np.int64)
    for block in range(span[0], span[1]):
        # For each value, the step in `block` of the digit that chose it; 0 for those of the tail.
        strides[:] = 0
        stride = len(values)
        inversions = 0
        unused = (1 << n) - 1
        for slot in range(head):
            stride //= n - slot
            digit = block // stride % (n - slot)
            higher = unused
            for _ in range(digit):
                higher &= higher - 1
            strides[simd.popcount((higher & -higher) - 1)] = stride
            unused ^= higher & -higher
            inversions += digit
        if inversions > degree:  # no term has come so far yet
            continue
        term = terms[degree % 2, block]
        parity = (degree + inversions) % 2
        for at in range(width):
            term[at] *= kept
        for low in range(n - 1):
            rate = rates[low]
            up = strides[low]
            down = strides[low + 1]
            if up or down:  # only the digit of whichever value comes first changes
                source = last[block + up if up > down else block - down]
                for at in range(width):
                    term[at] += rate * source[at]
            else:
                source = last[block]
                move = moves[simd.popcount(unused & (1 << low) - 1), parity]
                for at in range(width):
                    term[at] += rate * source[move[at]]
        total, lane = values[block], lanes[parity]
        for at in range(width):
            total[lane[at]] += coefficient * term[at]
