"""Seeded people whose tastes are known."""

import numpy as np

from rankkern import Rankings


def orders(people, n, seed=0, noise=1.0, taste=1.5, popularity=1.0):
    """Each person's items, best first, and the two traits that their taste follows."""
    rng = np.random.default_rng(seed)
    traits, loadings = rng.normal(size=(people, 2)), rng.normal(size=(2, n))
    utilities = popularity * rng.normal(size=n) + taste * traits @ loadings
    return np.argsort(-utilities - noise * rng.normal(size=(people, n)), axis=1), traits


def rankings(table, n=None, unranked=None):
    names = [f"i{at}" for at in range(n or table.shape[1])]
    return Rankings.from_orders(np.array(names)[table], items=names, unranked=unranked)


def chains(table, length, seed=0):
    slots = np.random.default_rng(seed).random(table.shape).argsort(axis=1)[:, :length]
    return np.take_along_axis(table, np.sort(slots, axis=1), 1)


def columns(traits):
    return {f"x{at}": each for at, each in enumerate(traits.T)}
