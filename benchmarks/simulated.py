"""Seeded, uniformly random rankings."""

import numpy as np

from rankkern import Rankings
from rankkern.support.arrays import Floats, Ints


def orders(count: int, n: int, k: int | None = None) -> Ints:
    """Each row has k distinct items out of n, or all of them."""
    rng = np.random.default_rng([count, n])
    return np.array([rng.choice(n, k or n, replace=False) for _ in range(count)])


def texts(form: str, count: int, n: int) -> list[str]:
    """Rankings of one form, such as "{} > {} > *"."""
    return [form.format(*row) for row in orders(count, n, form.count("{}"))]


def rankings(form: str, count: int, n: int) -> Rankings:
    return Rankings.parse(texts(form, count, n), n_items=n)


def scored_chains(count: int, n: int, k: int) -> tuple[Ints, Floats]:
    """Chains of k random items, and for each a number that tilts its order. Quick for millions."""
    rng = np.random.default_rng([count, n])
    items = rng.integers(n, size=(2 * count, k))
    items = items[np.diff(np.sort(items, axis=1), axis=1).all(axis=1)][:count]
    leanings, sides = rng.normal(size=len(items)), rng.normal(size=n)
    scores = leanings[:, None] * sides[items] + rng.normal(size=items.shape)
    return np.take_along_axis(items, np.argsort(-scores, axis=1), axis=1), leanings


def chain(k: int) -> str:
    return " > ".join(["{}"] * k)
