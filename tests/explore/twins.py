"""Kernels, and each person's positions and pair preferences, by listing the total orders."""

import functools

import numpy as np

from tests import oracle
from tests.settings import EVERY_SETTING, N


@functools.cache
def on_orders(setting):
    """The kernel between each two total orders of N items."""
    kernel, options = EVERY_SETTING[setting]
    options = dict(options)
    max_order = options.pop("max_order", None)
    whole = oracle.DEFINITIONS[kernel](N, **options)
    return oracle.projected(whole, N, max_order) if max_order else whole


def traits(texts, counts, n):
    """Mean positions by [person, item], and the chance of a above b by [person, a, b]."""
    laws = np.array([oracle.uniform(text, n) for text in texts]).repeat(counts, axis=0)
    positions = oracle.group(n)
    above = positions[:, :, None] < positions[:, None, :]
    return laws @ positions + 1, np.tensordot(laws, above, 1)


def number(name):
    return ord(name) - ord("a")
