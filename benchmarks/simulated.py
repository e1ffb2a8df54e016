"""Seeded, uniformly random rankings."""

import numpy as np

from rankkern import Rankings
from rankkern.support.arrays import Ints


def orders(count: int, n: int, k: int | None = None) -> Ints:
    """Each row has k distinct items out of n, or all of them."""
    rng = np.random.default_rng([count, n])
    return np.array([rng.choice(n, k or n, replace=False) for _ in range(count)])


def texts(form: str, count: int, n: int) -> list[str]:
    """Rankings of one form, such as "{} > {} > *"."""
    return [form.format(*row) for row in orders(count, n, form.count("{}"))]


def rankings(form: str, count: int, n: int) -> Rankings:
    return Rankings.parse(texts(form, count, n), n_items=n)


def chain(k: int) -> str:
    return " > ".join(["{}"] * k)
