"""n μᵀPμ' from the laws place by place. Every term is positive, so tiny values keep their digits.

Where all the named items lie near the ends, the middle of the list is left out.
"""

import math
from collections.abc import Iterator

import numpy as np

from rankkern.kernels.independent.laws import Laws
from rankkern.support.arrays import Floats, chunks
from rankkern.support.prices import CALL, FETCH, STEP, VECTOR

_STRIP = 256
_TINY = 1e-150  # a product of two smaller numbers is slow, and changes no entry


def _reach(beta: float) -> int:
    """No walk gets farther, with a chance above `_TINY`."""
    return int(38 * math.sqrt(beta) + 150)


def _kept(laws: Laws, beta: float, rates: Floats | None) -> tuple[int, int]:
    """How many places to keep, and after which of them the others are left out."""
    n = laws.n
    bounds = np.unique(laws.intervals)
    if laws.loose or rates is not None:
        return n, n
    widest = int(np.diff(bounds).argmax())
    cut = int(bounds[widest]) + _reach(beta)
    return min(n, cut + _reach(beta) + n - int(bounds[widest + 1])), cut


def place_price(laws: Laws, beta: float, rates: Floats | None) -> tuple[float, float]:
    size = float(_kept(laws, beta, rates)[0])
    count = laws.count
    band = size if rates is not None else min(size, 2 * _reach(beta) + _STRIP)
    seconds = count * size * ((band + count) * 0.6 * VECTOR + FETCH) + size * band * 6 * STEP
    seconds += sum(shape.k**2 * size * VECTOR for shape in laws.loose if not shape.layered)
    working = 32.0 * (count * size + band * _STRIP)
    if rates is None:
        return seconds + _reach(beta) * CALL / 30, working + 64.0 * _reach(beta)
    squarings = _squarings(beta, rates)
    return seconds + size**2 * (
        squarings * size * 0.6 * VECTOR + FETCH * 100
    ), working + 40 * size**2


def place_logs(laws: Laws, beta: float, rates: Floats | None) -> Floats:
    """log(n μᵀPμ') for each two laws."""
    n = laws.n
    (size, cut) = _kept(laws, beta, rates)
    widths = np.diff(laws.intervals)
    chances = laws.chances(size, cut)
    chances[chances < _TINY] = 0.0
    walked = np.empty_like(chances)
    for near, span, block in _transitions(size, beta, rates):
        walked[:, span] = chances[:, near] @ block
    meetings = walked @ chances.T
    if size < n:
        meetings += (n - size) * np.outer(chances[:, cut], chances[:, cut])
    with np.errstate(divide="ignore"):
        logs = np.log(n * meetings)
    # Two wide laws are nearly unrelated, and their logarithm counts once for each unnamed item.
    wide = np.flatnonzero(4 * widths.ravel() > 3 * n)
    if len(wide):
        lacking = (n - widths[wide]).astype(np.float64)
        outside = (chances[wide] == 0).astype(np.float64)
        meeting = sum(
            (outside[:, near] @ block) @ outside[:, span].T
            for near, span, block in _transitions(size, beta, rates)
        )
        excess = (n * meeting - lacking * lacking.T) / (widths[wide] * widths[wide].T)
        logs[np.ix_(wide, wide)] = np.log1p(excess)
    return np.asarray(logs)


def _transitions(
    n: int, beta: float, rates: Floats | None
) -> Iterator[tuple[slice, slice, Floats]]:
    """P in blocks of rows and columns, outside which it is 0."""
    if rates is not None:
        yield slice(0, n), slice(0, n), _by_squaring(beta, rates)
        return
    reach = _reach(beta)
    ratios = np.ones(reach + 1)
    ratio = 0.0
    for distance in range(reach, 0, -1):  # the ends reflect a free walk, of law exp(-2β) I_d(2β)
        ratios[distance] = ratio = beta / (distance + beta * ratio)
    distances = np.arange(-reach, reach + 1)
    folded = np.bincount(distances % (2 * n), np.cumprod(ratios)[np.abs(distances)], 2 * n)
    folded = np.where(folded > _TINY, folded / folded.sum(), 0.0)
    for span in chunks(slice(0, n), _STRIP):
        near = slice(max(0, span.start - reach), min(n, span.stop + reach))
        a, b = np.ogrid[near, span]
        yield near, span, folded[np.abs(a - b)] + folded[a + b + 1]


def _squarings(beta: float, rates: Floats) -> int:
    return max(0, math.frexp(beta)[1] + math.frexp(4 * float(rates.max()))[1])


def _by_squaring(beta: float, rates: Floats) -> Floats:
    """A short time by the series of a matrix without negative entries, then doubled."""
    n = len(rates) + 1
    squarings = _squarings(beta, rates)
    moves = rates * math.ldexp(beta, -squarings)
    stays = 0.5 - np.append(moves, 0) - np.append(0, moves)
    term, total = np.eye(n), np.eye(n)
    for power in range(1, min(n, 80) + 16):
        last = term / power
        term = term * (stays / power)
        term[:, 1:] += last[:, :-1] * moves
        term[:, :-1] += last[:, 1:] * moves
        total += term
    for done in range(squarings + 1):
        total = total @ total if done else total
        total = np.where(total > _TINY, total / total.sum(axis=1, keepdims=True), 0.0)
    return total
