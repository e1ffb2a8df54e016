"""Mean embeddings from their definitions, past the sizes at which S_n can be listed whole.

Scores are a row per ranking: larger is better, equal scores tie, and NaN may be anywhere.
"""

import itertools
import math

import numpy as np
from scipy.special import comb

from tests import oracle


def kendall(scores):
    """Raw τ between rows without NaN, in whole numbers."""
    n = scores.shape[1]
    total = np.zeros((len(scores),) * 2)
    for item in range(n):
        signs = np.sign(scores[:, item, None] - scores[:, item + 1 :]).astype(float)
        total += signs @ signs.T
    return total / math.comb(n, 2)


def _tie_means(table, scores):
    """The mean of `table[place of i, place of j]` over the ways to break ties, for i ≠ j."""
    first = (scores[:, None] < scores).sum(axis=1)
    last = (scores[:, None] <= scores).sum(axis=1)
    places = np.arange(len(scores))
    may = ((first[:, None] <= places) & (places < last[:, None])).astype(float)
    distinct = 1 - np.eye(len(scores))
    sums = np.einsum("ia,abc,jb->ijc", may, table * distinct[..., None], may, optimize=True)
    return sums / np.maximum(may @ distinct @ may.T, 1)[..., None]


def _chain_means(weights, k):
    """E weights[place of slot s, place of slot t], by counting the k-subsets of n places."""
    n = len(weights)
    a, b = np.triu_indices(n, 1)
    s, t = (slots[:, None] for slots in np.triu_indices(k, 1))
    choose = comb(*np.ogrid[:n, :n])
    law = choose[a, s] * choose[b - a - 1, t - s - 1] * choose[n - 1 - b, k - 1 - t] / comb(n, k)
    means = np.zeros((k, k, weights.shape[2]))
    means[s[:, 0], t[:, 0]], means[t[:, 0], s[:, 0]] = law @ weights[a, b], law @ weights[b, a]
    return means


def pair_embedding(scores, weights):
    """Φ[i, j, c] = E weights[σ(i), σ(j), c] for one row, with a zero diagonal."""
    n, named = len(scores), np.flatnonzero(~np.isnan(scores))
    k = len(named)
    if k == n:
        return _tie_means(weights, scores) * (1 - np.eye(n))[..., None]
    # An unnamed item is equally likely to be in each gap of the chain.
    slots = np.zeros((k + 1, k + 1, weights.shape[2]))
    slots[:k, :k] = _chain_means(weights, k)
    longer = _chain_means(weights, k + 1)
    for slot, gap in itertools.product(range(k), range(k + 1)):
        slots[slot, k] += longer[slot + (gap <= slot), gap] / (k + 1)
        slots[k, slot] += longer[gap, slot + (gap <= slot)] / (k + 1)
    if n - k > 1:
        slots[k, k] = _chain_means(weights, k + 2).sum(axis=(0, 1)) / ((k + 2) * (k + 1))
    padded = np.append(scores[named], -np.inf)
    table = _tie_means(slots, padded)
    table[k, k] = slots[k, k]
    where = np.full(n, k)
    where[named] = np.arange(k)
    return table[np.ix_(where, where)] * (1 - np.eye(n))[..., None]


def channels(weights, n):
    """U with a last axis, over which the kernels add up. "kendall" stands for pair signs."""
    if not isinstance(weights, str) or weights not in ("average", "kendall"):
        return oracle.pair_weights(weights, n)[..., None]
    if weights == "kendall":
        above = np.triu(np.ones((n, n)), 1)
        return (above - above.T)[..., None] / math.sqrt(n * (n - 1))
    tops = [oracle.pair_weights(f"top:{k}", n) for k in range(1, n + 1)]
    return np.stack(tops, axis=-1) / math.sqrt(n)


def weighted(scores, weights):
    stack = channels(weights, scores.shape[1])
    features = np.array([pair_embedding(row, stack).ravel() for row in scores])
    return features @ features.T


def weighted_totals(scores, weights):
    """Between total orders, one better item at a time, so that n may be thousands."""
    n = scores.shape[1]
    places = np.argsort(np.argsort(-scores, axis=1), axis=1)
    total = np.zeros((len(scores),) * 2)
    if isinstance(weights, str) and weights == "average":
        for x, y in itertools.product(range(len(scores)), repeat=2):
            both = (places[x][:, None] < places[x]) & (places[y][:, None] < places[y])
            total[x, y] = both.sum(axis=0) @ (n - np.maximum(places[x], places[y])) / n
        return total
    table = oracle.pair_weights(weights, n)
    for item in range(n):
        features = table[places[:, item, None], places]
        total += features @ features.T
    return total


def by_listing(texts, n, tensor):
    """Σ over a last axis of channels of ⟨E Φ, E Φ'⟩. Only the orders that agree are visited."""
    order, features = tensor.ndim - 1, []
    for text in texts:
        agreeing = oracle.group(n)[oracle.uniform(text, n) > 0]
        means = []
        for items in itertools.product(range(n), repeat=order):
            cells = np.ravel_multi_index(agreeing[:, items].T, (n,) * order)
            means.append(np.bincount(cells, minlength=n**order) @ tensor.reshape(n**order, -1))
        features.append(np.ravel(means) / len(agreeing))
    return np.array(features) @ np.array(features).T


def random_scores(seed, n, kinds, count):
    rng = np.random.default_rng(seed)
    rows = []
    for kind in itertools.islice(itertools.cycle(kinds), count):
        k = int(rng.integers(2, n - 1))
        total = np.arange(n, dtype=float)
        tied = np.sort(rng.integers(0, rng.choice([3, n // 3 + 2, 2 * n]), n)).astype(float)
        row = {
            "total": total,
            "ties": tied,
            "top": np.maximum(total, k),
            "bottom": np.minimum(total, k),
            "ends": np.where(abs(total - n / 2) < k / 2, n / 2, total),
            "short top": np.maximum(total, n - 4),
            "chain": np.where(total < k, total, np.nan),
            "short chain": np.where(total < 3, total, np.nan),
            "tied chain": np.where(total < k, rng.permutation(tied), np.nan),
        }[kind]
        rows.append(rng.permutation(row))
    return np.array(rows)
