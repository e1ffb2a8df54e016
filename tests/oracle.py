"""Every kernel from its definition, by listing S_n. Nothing here comes from rankkern.

A total order is an array of each item's position, 0 being the best. Items are named a, b, c, ...
"""

import functools
import itertools
import math
from string import ascii_lowercase

import numpy as np
from scipy.linalg import expm, orth


def names(n):
    return list(ascii_lowercase[:n])


@functools.cache
def group(n):
    return np.array(list(itertools.permutations(range(n))))


def number_of(orders):
    """Where these permutations stand in `group(n)`."""
    n = orders.shape[-1]
    digits = n ** np.arange(n - 1, -1, -1)
    return np.searchsorted(group(n) @ digits, orders @ digits)


def uniform(text, n):
    """The uniform distribution on the total orders that agree with a ranking."""
    positions, agrees = group(n), np.ones(math.factorial(n), dtype=bool)
    for part in text.split("&"):
        levels = [{name.strip() for name in level.split("=")} for level in part.split(">")]
        others = set(names(n)).difference(*levels)
        levels = [level - {"*"} | others if "*" in level else level for level in levels]
        for higher, lower in itertools.combinations(levels, 2):
            for a, b in itertools.product(higher, lower):
                agrees &= positions[:, names(n).index(a)] < positions[:, names(n).index(b)]
    return agrees / agrees.sum()


def heat(n, steps, beta):
    """exp(βΔ), where each step is a permutation of positions with a weight."""
    size = math.factorial(n)
    laplacian = np.zeros((size, size))
    for step, weight in steps:
        laplacian[np.arange(size), number_of(np.array(step)[group(n)])] += weight
        laplacian[np.arange(size), np.arange(size)] -= weight
    return expm(beta * laplacian)


def swap(n, a, b):
    return [b if at == a else a if at == b else at for at in range(n)]


def pair_signs(n):
    positions = group(n)
    pairs = itertools.combinations(range(n), 2)
    return np.column_stack([np.sign(positions[:, j] - positions[:, i]) for i, j in pairs])


def tensor_kernel(tensor):
    """⟨Φ, Φ'⟩ with Φ[i, j, ...] = U[σ(i), σ(j), ...]."""
    features = np.array([tensor[np.ix_(*[s] * tensor.ndim)].ravel() for s in group(len(tensor))])
    return features @ features.T


def discount(spec, n):
    places = np.arange(1, n + 1)
    if isinstance(spec, str):
        return {"hyperbolic": 1 / (places + 1), "logarithmic": 1 / np.log2(places + 1)}[spec]
    return np.asarray(spec, dtype=float)


def pair_weights(weights, n):
    """U for a spec such as "top:3", a pair such as ("additive", vector), or a matrix."""
    if isinstance(weights, np.ndarray):
        return np.triu(weights, 1)
    kind, argument = weights.split(":") if isinstance(weights, str) else weights
    if kind == "top":
        kept = (np.arange(n) < int(argument)).astype(float)
        return np.triu(np.outer(kept, kept), 1)
    u = discount(argument, n)
    return np.triu({"additive": np.add, "multiplicative": np.multiply}[kind].outer(u, u), 1)


def _adjacent(n, beta, swap_weights=None):
    rates = swap_weights or [1.0] * (n - 1)
    return heat(n, [(swap(n, at, at + 1), rate) for at, rate in enumerate(rates)], beta)


def _transposition(n, beta):
    return heat(n, [(swap(n, a, b), 1.0) for a, b in itertools.combinations(range(n), 2)], beta)


def _diffusion(n, steps, beta):
    """`steps` maps cycles such as "(1 3)(2 4)" to weights."""
    moves = []
    for cycles, weight in steps.items():
        step = list(range(n))
        for cycle in cycles.strip("()").split(")("):
            places = [int(place) - 1 for place in cycle.split()]
            for at, to in zip(places, places[1:] + places[:1], strict=True):
                step[at] = to
        moves.append((step, weight))
    return heat(n, moves, beta)


def _adjacent_limit(n, beta):
    """Each item's score diffuses in [0, 1]: a plain cosine series over all n items."""
    time, count = beta / n**2, 9
    assert time * (math.pi * count) ** 2 > 38, "the series would be cut too soon"
    x, weights = np.polynomial.legendre.leggauss(90)
    cosines = np.array(
        [np.cos(math.pi * j * (x + 1) / 2) * (2**0.5 if j else 1) for j in range(count)]
    )
    values = np.polynomial.legendre.legvander(x, 89)
    integrals = np.polynomial.legendre.legint(np.linalg.inv(values), lbnd=-1) / 2
    up_to = np.polynomial.legendre.legval(x, integrals)
    nested = cosines
    for _ in range(n - 1):
        nested = (nested @ up_to)[..., None, :] * cosines
    by_position = math.factorial(n) * nested @ weights / 2
    decay = np.exp(-time * math.pi**2 * (np.indices(by_position.shape) ** 2).sum(axis=0) / 2)
    features = np.array([(decay * by_position).transpose(s).ravel() for s in group(n)])
    return features @ features.T


def projected(on_orders, n, order):
    """The part of a kernel within the span of the events 'these items have these positions'."""
    events = [
        (group(n)[:, items] == positions).all(axis=1)
        for items in itertools.combinations(range(n), order)
        for positions in itertools.permutations(range(n), order)
    ]
    basis = orth(np.array(events, dtype=float).T)
    return basis @ (basis.T @ on_orders @ basis) @ basis.T


def _kendall(n):
    return pair_signs(n) @ pair_signs(n).T / math.comb(n, 2)


def _mallows(n, dispersion):
    discordant = (math.comb(n, 2) - pair_signs(n) @ pair_signs(n).T) / 2
    return np.exp(-dispersion * discordant)


def _spearman(n):
    return np.corrcoef(group(n))


def _weighted_kendall(n, weights):
    if isinstance(weights, str) and weights == "average":
        return sum(_weighted_kendall(n, f"top:{k}") for k in range(1, n + 1)) / n
    return tensor_kernel(pair_weights(weights, n))


def _high_order(n, weights):
    if isinstance(weights, np.ndarray):
        return tensor_kernel(weights)
    if weights == "neighbours":
        return tensor_kernel(np.eye(n, k=1))
    gaps = np.abs(np.subtract.outer(range(n), range(n)))
    if weights in ("adjacency", "ring"):
        return tensor_kernel(1.0 * np.isin(gaps, [1, n - 1] if weights == "ring" else [1]))
    _, _, spec = weights.partition(":")
    u, tensor = discount(spec, n) if spec else np.ones(n), np.zeros((n, n, n))
    for a, b, c in itertools.combinations(range(n), 3):
        tensor[a, b, c] = u[a] * u[b] * u[c]
    return tensor_kernel(tensor)


def _independent(texts, n, beta, swap_weights=None):
    """Not a mean over both sets: a product over the items, from the law of each one's place."""
    rates = np.diag(swap_weights or [1.0] * (n - 1), 1)
    walk = expm(beta * (rates + rates.T - np.diag((rates + rates.T).sum(axis=1))))
    laws = np.einsum("rs,sip->rip", [uniform(text, n) for text in texts], np.eye(n)[group(n)])
    return np.prod(n * np.einsum("rip,pq,tiq->rti", laws, walk, laws), axis=2)


def _footrule(n):
    return np.abs(group(n)[:, None] - group(n)).sum(axis=2)


def _hamming(n):
    return (group(n)[:, None] != group(n)).sum(axis=2)


DEFINITIONS = {
    "footrule": _footrule,
    "hamming": _hamming,
    "adjacent-independent": _independent,
    "adjacent": _adjacent,
    "transposition": _transposition,
    "diffusion": _diffusion,
    "adjacent-limit": _adjacent_limit,
    "mallows": _mallows,
    "kendall": _kendall,
    "spearman": _spearman,
    "weighted-kendall": _weighted_kendall,
    "high-order": _high_order,
}


def mean_over_sets(on_orders, texts, n, scale):
    """A kernel on S_n, given as an n! x n! matrix, between each two of these rankings."""
    sets = np.array([uniform(text, n) for text in texts])
    raw = sets @ on_orders @ sets.T
    if scale == "relative":
        return raw / on_orders.mean()
    if scale == "cosine":
        lengths = raw.diagonal()
        roots = np.sqrt(np.where(lengths > 1e-14 * on_orders.max(), lengths, np.inf))
        return raw / np.outer(roots, roots)
    return raw


def gram(texts, n, kernel, scale="raw", max_order=None, outer=None, **options):
    if outer:
        gamma, degree = options.pop("gamma"), options.pop("degree", None)
        inner = gram(texts, n, kernel, scale, max_order, **options)
        squares = np.add.outer(inner.diagonal(), inner.diagonal()) - 2 * inner
        return np.exp(-gamma * squares) if outer == "gaussian" else (1 + gamma * inner) ** degree
    if kernel == "adjacent-independent":
        values = _independent(texts, n, **options)
        roots = np.sqrt(values.diagonal())
        return values / np.outer(roots, roots) if scale == "cosine" else values
    if kernel in ("footrule", "hamming"):  # the squared distance between two means of features
        between = mean_over_sets(DEFINITIONS[kernel](n), texts, n, "raw")
        within = np.add.outer(between.diagonal(), between.diagonal())
        return np.exp(-options["gamma"] * (between - within / 2))
    on_orders = DEFINITIONS[kernel](n, **options)
    if max_order:
        on_orders = projected(on_orders, n, max_order)
    return mean_over_sets(on_orders, texts, n, scale)
