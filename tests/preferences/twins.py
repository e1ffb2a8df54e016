"""Slow versions, from the definitions."""

import itertools

import numpy as np

from tests import oracle


def stated_pairs(text, n):
    """At [a, b], whether every total order of the set puts a above b."""
    positions = oracle.group(n)[oracle.uniform(text, n) > 0]
    return (positions[:, :, None] < positions[:, None, :]).all(axis=0)


def list_loss(theta, listed, pool):
    loss, pool = 0.0, set(pool)
    for item in listed:
        loss += np.log(sum(np.exp(theta[other]) for other in pool)) - theta[item]
        pool.remove(item)
    return loss


def row_loss(theta, text, n):
    """Minus the log-likelihood of a ranking with one part."""
    words = text.split(" > ")
    if "=" not in text and "*" not in words[:-1]:
        listed = [oracle.names(n).index(word) for word in words if word != "*"]
        return list_loss(theta, listed, range(n) if "*" in text else listed)
    spoken_of = n if "*" in text else sum(name in text for name in oracle.names(n))
    pairs = np.argwhere(stated_pairs(text, n))
    loss = sum(np.log1p(np.exp(theta[b] - theta[a])) for a, b in pairs)
    for word in words:
        tied = [oracle.names(n).index(name) for name in word.split(" = ") if name != "*"]
        loss += sum(list_loss(theta, [a], [a, b]) / 2 for a, b in itertools.permutations(tied, 2))
    return 2 / spoken_of * loss


def screen_loss(theta, text, n):
    """The same for a best-worst screen, which may lack either."""
    groups = [list(map(oracle.names(n).index, word.split(" = "))) for word in text.split(" > ")]
    shown = [item for group in groups for item in group]
    best, worst = (group if len(group) == 1 else [] for group in (groups[0], groups[-1]))
    return list_loss(theta, best, shown) + list_loss(-theta, worst, set(shown) - set(best))


def slope(function, at, step=1e-4):
    return (
        np.array([function(at + e) - function(at - e) for e in step * np.eye(len(at))]) / 2 / step
    )


def gain(gains, order):
    return sum(gains[a, b] for a, b in itertools.combinations(order, 2))


def keeps(order, ahead):
    return not any(ahead[b, a] for a, b in itertools.combinations(order, 2))


def most_gain(gains, ahead):
    orders = itertools.permutations(range(len(gains)))
    return max(gain(gains, order) for order in orders if keeps(order, ahead))
