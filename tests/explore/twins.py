"""Each person's positions and pair preferences, by listing their total orders."""

import numpy as np

from tests import oracle


def traits(texts, counts, n):
    """Mean positions by [person, item], and the chance of a above b by [person, a, b]."""
    laws = np.array([oracle.uniform(text, n) for text in texts]).repeat(counts, axis=0)
    positions = oracle.group(n)
    above = positions[:, :, None] < positions[:, None, :]
    return laws @ positions + 1, np.tensordot(laws, above, 1)


def number(name):
    return ord(name) - ord("a")
