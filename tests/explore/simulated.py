"""Seeded samples with a known answer."""

from dataclasses import replace

import numpy as np

from rankkern.rankings.answers import Answers
from tests.samples import KINDS, parsed, random_rankings, without_star

COMPLETE = "total", "top", "bottom", "ends", "tied top"


def mallows(rng, centre, dispersion, count):
    """Orders drawn by repeated insertion."""
    orders = []
    for _ in range(count):
        order = []
        for item in centre:
            chances = np.exp(-dispersion * np.arange(len(order), -1, -1))
            order.insert(rng.choice(len(chances), p=chances / chances.sum()), item)
        orders.append(order)
    return orders


def tops(orders, k):
    return [" > ".join([*order[:k], "*"]) for order in orders]


def counted(texts, n, counts):
    return replace(parsed(texts, n), counts=np.array(counts, dtype=np.int64))


def given_by(texts, n, person):
    """Each text is an answer of that person."""
    data = parsed(texts, n)
    given = replace(Answers.one_each(data.rows), person=person)
    return replace(data[: person[-1] + 1], written=None, answers=given)


def mixed(seed, n, count, kernel=None, kinds=KINDS):
    """Rankings of every kind with counts of 1 to 4, as texts and as data."""
    texts = random_rankings(seed, n, count, kinds)
    if kernel == "adjacent-limit":
        texts = [without_star(text, n) for text in texts]
    return texts, counted(texts, n, np.random.default_rng(seed).integers(1, 5, count))
