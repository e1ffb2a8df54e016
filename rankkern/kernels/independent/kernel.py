"""K(R, R') = Π n μᵀPμ' over all n items. μ is the marginal of an item's place, and P = exp(βL).

There are two ways to a factor. By modes, n μᵀPμ' = 1 + Σ_j 2 exp(-βλ_j) m_j m'_j, where m_j is the
mean of the path's j-th cosine. A wide β needs few modes, and nothing then has length n.

Place by place, every term is positive, so tiny values keep their digits. Where all the named items
lie near the ends, the middle of the list is left out.
"""

import functools
import math
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from rankkern.kernels.base import Job, Kernel, Route, non_negative
from rankkern.kernels.independent.marginals import Marginals, group_means
from rankkern.kernels.independent.products import NAME, modes_route, table_routes
from rankkern.kernels.weights import check_swap_weights, parse_swap_weights
from rankkern.spelling import option
from rankkern.support.arrays import Floats, Ints, chunks
from rankkern.support.prices import CALL, FETCH, STEP, VECTOR

_WIDE = 1 / 25  # from this β/n² on, P has no entry so small that a cosine series loses it
_MIXED = 10.0  # and from this one on, P is uniform to a float
_PATIENCE = 10  # seconds of set-up that are spent on the digits of tiny entries
_FADED = 45.0  # a mode whose weight is below exp(-45) adds nothing to a float
_STRIP = 256
_TINY = 1e-150  # a product of two smaller numbers is slow, and changes no entry


class AdjacentIndependent(Kernel):
    """`adjacent` as if each item walked by itself. It takes every shape, at any n.

    `beta` defaults to n² ln(n)/15, a compromise between short lists and total orders.
    """

    name = NAME
    scales = ("cosine", "relative")
    averages = False

    def __init__(
        self, beta: float | None = None, swap_weights: str | Sequence[float] | None = None
    ) -> None:
        self.beta = None if beta is None else non_negative(beta, option("beta"))
        self.swap_weights = parse_swap_weights(swap_weights)

    def options(self, n: int) -> dict[str, Any]:
        beta = float(f"{n * n * math.log(n) / 15:.3g}") if self.beta is None else self.beta
        return {"beta": beta, "swap_weights": check_swap_weights(self.swap_weights, n)}

    def routes(self, job: Job, memory: int) -> list[Route]:
        beta = self.options(job.n)["beta"]
        marginals = Marginals(job)
        rates = None if self.swap_weights is None else np.array(self.swap_weights)
        if rates is None:
            beta = min(beta, _MIXED * job.n**2)
        logs = partial(_place_logs, marginals, beta, rates)
        places = table_routes("places", job, marginals, logs, *_place_price(marginals, beta, rates))
        narrow = beta < _WIDE * job.n**2
        quick = any(route.fits(memory) and route.setup_seconds < _PATIENCE for route in places)
        if rates is not None or (narrow and quick):
            return places

        features = partial(_mode_features, marginals, beta)
        modes = _count_modes(job.n, beta)
        seconds, size = _mode_price(marginals, beta)
        by_items = modes_route(job, marginals, features, modes, seconds, size)
        logs = partial(_mode_logs, marginals, beta)
        seconds += marginals.count**2 * modes * VECTOR
        return [*places, *table_routes("modes", job, marginals, logs, seconds, size), by_items]

    def advice(self, job: Job, memory: int) -> str:
        if self.swap_weights is not None:
            return (
                f"{option('swap_weights')} takes n x n numbers; without it, nothing grows with n."
            )
        return f"A larger {option('beta')} needs less."


def _count_modes(n: int, beta: float) -> int:
    """How many modes beside the constant one have not faded."""
    share = math.sqrt(_FADED / (4 * beta)) if beta else 1.0
    return n - 1 if share >= 1 else min(n - 1, int(2 * n / math.pi * math.asin(share)) + 1)


def _mode_price(marginals: Marginals, beta: float) -> tuple[float, float]:
    modes = _count_modes(marginals.n, beta)
    seconds = 4 * FETCH * modes * marginals.count
    working = 0.0
    for top, free, bottom in {chain for _, chain in marginals.chains()}:
        nodes = float(_count_nodes(modes, marginals.n - top - bottom - free))
        seconds += free * (nodes**2 * (60 + nodes / 4) * STEP + nodes * modes * FETCH) + 10 * CALL
        working = max(working, 48 * nodes * max(nodes, modes) + 2**25)
    return seconds, working + 48.0 * modes * marginals.count


def _mode_features(marginals: Marginals, beta: float) -> Floats:
    """A row for each marginal, whose inner products are n μᵀPμ' - 1."""
    n = marginals.n
    modes = np.arange(1, _count_modes(marginals.n, beta) + 1)
    parts = [_interval_means(marginals.intervals[:, :1], marginals.intervals[:, 1:], modes, n)]

    @functools.lru_cache(maxsize=4)
    def by_place(top: int, free: int, bottom: int) -> Floats:
        fixed = np.r_[:top, n - bottom : n][:, None]
        ends = _interval_means(fixed, fixed + 1, modes, n)
        return np.vstack([ends[:top], _chain_means(top, free, n - bottom, modes, n), ends[top:]])

    parts += [group_means(shape, n, by_place(*chain)) for shape, chain in marginals.chains()]
    decays = np.exp(-4 * beta * np.sin(math.pi * modes / (2 * n)) ** 2)
    return np.asarray(np.vstack(parts) * np.sqrt(2 * decays))


def _mode_logs(marginals: Marginals, beta: float) -> Floats:
    """log(n μᵀPμ') for each two marginals."""
    features = _mode_features(marginals, beta)
    excess = features @ features.T.copy()  # the symmetric routine is slower on few modes
    with np.errstate(divide="ignore"):
        return np.log1p(np.maximum(excess, -1.0, out=excess), out=excess)


def _interval_means(start: Ints, end: Ints, modes: Ints, n: int) -> Floats:
    def sine(places: Ints) -> Floats:
        """sin(π · modes · places / 2n), reduced in whole numbers to keep its digits near 0."""
        half_turns, part = np.divmod(modes * places + n, 2 * n)
        return np.asarray(np.sin(math.pi * (part - n) / (2 * n)) * (1 - 2 * (half_turns & 1)))

    centre = np.cos(math.pi * (modes * (start + end) % (4 * n)) / (2 * n))
    return np.asarray(centre * sine(end - start) / ((end - start) * sine(np.ones(1, int))))


def _count_nodes(modes: int, gaps: int) -> int:
    return min(gaps + 1, int(0.8 * modes + 4 * modes ** (1 / 3)) + 8)


def _chain_means(start: int, k: int, end: int, modes: Ints, n: int) -> Floats:
    """The number of other items above a slot is beta-binomial, so use Hahn's Gauss quadrature."""
    gaps = end - start - k
    count = _count_nodes(len(modes), gaps)
    i = np.arange(count, dtype=np.float64)
    means = np.empty((k, len(modes)))
    for part in chunks(slice(0, k), max(1, 2**19 // (count * max(count, len(modes))))):
        slots = np.r_[part][:, None]
        up = (i + k) * (i + slots + 1) * (gaps - i) / ((2 * i + k) * (2 * i + k + 1))
        down = (
            i * (i + k + gaps) * (i + k - 1 - slots) / (np.maximum(2 * i + k - 1, 1) * (2 * i + k))
        )
        jacobi = np.zeros((len(slots), count, count))
        at = np.arange(count)
        jacobi[:, at, at] = up + down
        jacobi[:, at[1:], at[:-1]] = np.sqrt(up[:, :-1] * down[:, 1:])
        nodes, vectors = np.linalg.eigh(jacobi)
        angles = (start + slots + nodes + 0.5)[..., None] * (math.pi / n * modes)
        means[part] = np.einsum("sq,sqj->sj", vectors[:, 0] ** 2, np.cos(angles))
    return means


def _reach(beta: float) -> int:
    """No walk gets farther, with a chance above `_TINY`."""
    return int(38 * math.sqrt(beta) + 150)


def _kept(marginals: Marginals, beta: float, rates: Floats | None) -> tuple[int, int]:
    """How many places to keep, and after which of them the others are left out."""
    n = marginals.n
    bounds = np.unique(marginals.intervals)
    if marginals.loose or rates is not None:
        return n, n
    widest = int(np.diff(bounds).argmax())
    cut = int(bounds[widest]) + _reach(beta)
    return min(n, cut + _reach(beta) + n - int(bounds[widest + 1])), cut


def _place_price(marginals: Marginals, beta: float, rates: Floats | None) -> tuple[float, float]:
    size = float(_kept(marginals, beta, rates)[0])
    count = marginals.count
    band = size if rates is not None else min(size, 2 * _reach(beta) + _STRIP)
    seconds = count * size * ((band + count) * 0.6 * VECTOR + FETCH) + size * band * 6 * STEP
    seconds += sum(shape.k**2 * size * VECTOR for shape in marginals.loose if not shape.layered)
    working = 32.0 * (count * size + band * _STRIP)
    if rates is None:
        return seconds + _reach(beta) * CALL / 30, working + 64.0 * _reach(beta)
    seconds += size**2 * (_squarings(beta, rates) * size * 0.6 * VECTOR + FETCH * 100)
    return seconds, working + 40 * size**2


def _place_logs(marginals: Marginals, beta: float, rates: Floats | None) -> Floats:
    """log(n μᵀPμ') for each two marginals."""
    n = marginals.n
    size, cut = _kept(marginals, beta, rates)
    widths = np.diff(marginals.intervals)
    chances = marginals.chances(size, cut)
    chances[chances < _TINY] = 0.0
    walked = np.empty_like(chances)
    for near, span, block in _transitions(size, beta, rates):
        walked[:, span] = chances[:, near] @ block
    meetings = walked @ chances.T
    if size < n:
        meetings += (n - size) * np.outer(chances[:, cut], chances[:, cut])
    with np.errstate(divide="ignore"):
        logs = np.log(n * meetings)
    # Two wide marginals are nearly unrelated, and their logarithm counts for each unnamed item.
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
    # The ends reflect a free walk, whose chance of a distance d is exp(-2β) I_d(2β).
    for distance in range(reach, 0, -1):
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
