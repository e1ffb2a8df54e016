"""`python floor.py FILE`: the least error that any method can have on 3+2 for these total orders.

For each triple, each order of it and each other pair, the best rule answers with the commoner
order of the pair. It is fitted and scored on the same people, so no honest method can beat it.
"""

import itertools
import sys

import numpy as np

import rankkern

data = rankkern.read(sys.argv[1]).expand_counts()
n = data.n_items
orders = [[data.items.index(name) for name in text.split(" > ")] for text in data.to_text()]
places = np.argsort(orders, axis=1)
above = places[:, :, None] < places[:, None, :]

floors, majorities = [], []
for a, b, c in itertools.combinations(range(n), 3):
    given = 4 * above[:, a, b] + 2 * above[:, a, c] + above[:, b, c]
    for d, e in itertools.combinations(set(range(n)) - {a, b, c}, 2):
        table = np.bincount(2 * given + above[:, d, e], minlength=16).reshape(8, 2) / len(data)
        floors.append(table.min(axis=1).sum())
        majorities.append(table.sum(axis=0).min())
print(f"best possible rule: {np.mean(floors):.1%}; majority order: {np.mean(majorities):.1%}")
print(f"item sets that allow 22% or less: {np.mean(np.array(floors) <= 0.22):.1%}")
