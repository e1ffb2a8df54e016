"""n μᵀPμ' = 1 + Σ_j 2 exp(-βλ_j) m_j m'_j, where m_j is the mean of the path's j-th cosine.

A wide β needs few modes, and nothing here has length n.
"""

import functools
import math

import numpy as np

from rankkern.kernels.independent.laws import Laws, group_means
from rankkern.support.arrays import Floats, Ints, chunks
from rankkern.support.prices import CALL, FETCH, STEP

_FADED = 45.0  # a mode whose weight is below exp(-45) adds nothing to a float


def count_modes(n: int, beta: float) -> int:
    """How many modes beside the constant one have not faded."""
    share = math.sqrt(_FADED / (4 * beta)) if beta else 1.0
    return n - 1 if share >= 1 else min(n - 1, int(2 * n / math.pi * math.asin(share)) + 1)


def mode_price(laws: Laws, beta: float) -> tuple[float, float]:
    modes = count_modes(laws.n, beta)
    seconds = 4 * FETCH * modes * laws.count
    working = 0.0
    for top, free, bottom in {chain for _, chain in laws.chains()}:
        nodes = float(_count_nodes(modes, laws.n - top - bottom - free))
        seconds += free * (nodes**2 * (60 + nodes / 4) * STEP + nodes * modes * FETCH) + 10 * CALL
        working = max(working, 48 * nodes * max(nodes, modes) + 2**25)
    return seconds, working + 48.0 * modes * laws.count


def mode_features(laws: Laws, beta: float) -> Floats:
    """A row for each law, whose inner products are n μᵀPμ' - 1."""
    n = laws.n
    modes = np.arange(1, count_modes(laws.n, beta) + 1)
    parts = [_interval_means(laws.intervals[:, :1], laws.intervals[:, 1:], modes, n)]

    @functools.lru_cache(maxsize=4)
    def by_place(top: int, free: int, bottom: int) -> Floats:
        fixed = np.r_[:top, n - bottom : n][:, None]
        ends = _interval_means(fixed, fixed + 1, modes, n)
        return np.vstack([ends[:top], _chain_means(top, free, n - bottom, modes, n), ends[top:]])

    parts += [group_means(shape, n, by_place(*chain)) for shape, chain in laws.chains()]
    decays = np.exp(-4 * beta * np.sin(math.pi * modes / (2 * n)) ** 2)
    return np.asarray(np.vstack(parts) * np.sqrt(2 * decays))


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
