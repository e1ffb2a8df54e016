"""Kernels, and each person's positions and pair preferences, by listing the total orders."""

import functools
import re

import numpy as np

from tests import oracle
from tests.preferences.twins import stated_pairs
from tests.samples import parsed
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
    """By [person, a, b]: the sign of a against b, and whether that pair counts for the person."""
    above = np.array([stated_pairs(text, n) for text in texts])
    signs = above.astype(int) - above.transpose(0, 2, 1)
    # A ranking is complete if "not ordered" is transitive, so that it sorts the items into groups.
    loose = (signs == 0).astype(int)
    complete = ((loose @ loose > 0) == loose).all()
    counted = (signs != 0) | np.array([draws(text, n) for text in texts]) | complete
    counted &= ~np.eye(n, dtype=bool)
    return signs.repeat(counts, axis=0), counted.repeat(counts, axis=0)


def draws(text, n):
    """At [a, b], whether the text writes the two as tied."""
    tied = np.zeros((n, n), bool)
    rows = parsed([text], n).rows  # `a > c & b > c` is read as `a = b > c`
    for level in re.split(
        "[>&]", rows.shapes[0].spell([oracle.names(n)[at] for at in rows.members])
    ):
        items = [number(name) for name in re.findall("[a-z]", level)]
        tied[np.ix_(items, items)] = True
    return tied


def positions(signs, counted):
    """1, and the share of its pairs that an item loses times the number of other items."""
    losses = ((1 - signs) / 2 * counted).sum(axis=(0, 2))
    return 1 + (signs.shape[1] - 1) * losses / counted.sum(axis=(0, 2))


def shares(signs, counted):
    return ((1 + signs) / 2 * counted).sum(axis=0) / counted.sum(axis=0).clip(1)


def number(name):
    return ord(name) - ord("a")
