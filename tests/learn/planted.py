"""Simulated people, with or without something to find."""

import numpy as np

from tests.oracle import names
from tests.samples import parsed


def spell(orders, n=None):
    letters = np.array(names(n or orders.shape[1]))
    return [" > ".join(row) for row in letters[orders]]


def uniform(seed, count, n=5):
    """Uniformly random orders, and the rankings that they make."""
    orders = np.random.default_rng(seed).random((count, n)).argsort(axis=1)
    return orders, parsed(spell(orders), n)


def camps(seed, count, n=5, classes=2, noise=1.0):
    """Each camp has its own favourite order. Returns the rankings and each person's camp."""
    rng = np.random.default_rng(seed)
    tastes = np.array([np.arange(n), np.arange(n)[::-1], np.abs(np.arange(n) - n // 2) * 2])
    camp = rng.permutation(np.arange(count) % classes)
    orders = (tastes[camp] + noise * rng.normal(size=(count, n))).argsort(axis=1)
    return parsed(spell(orders), n), np.array(["east", "north", "west"])[camp]


def places(orders):
    return orders.argsort(axis=1)
