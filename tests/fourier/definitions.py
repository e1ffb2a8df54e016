"""Tableaux and Young's orthogonal form, straight from the textbook and with dense matrices."""

import functools
import itertools

import numpy as np


@functools.cache
def standard_tableaux(partition):
    """Every filling that grows along rows and columns, in last-letter order."""
    n, ends = sum(partition), [0, *itertools.accumulate(partition)]
    found = []
    for filling in itertools.permutations(range(1, n + 1)):
        rows = tuple(filling[start:stop] for start, stop in itertools.pairwise(ends))
        if all(list(row) == sorted(row) for row in rows) and all(
            upper[at] < lower[at]
            for upper, lower in itertools.pairwise(rows)
            for at in range(len(lower))
        ):
            found.append(rows)
    return sorted(found, key=lambda rows: [box(rows, letter)[0] for letter in range(n, 0, -1)])


def box(rows, letter):
    return next((r, row.index(letter)) for r, row in enumerate(rows) if letter in row)


def swap_matrix(partition, letter):
    """ρ of the swap of `letter` and `letter + 1`, counted from 1."""
    basis = standard_tableaux(partition)
    matrix = np.zeros((len(basis), len(basis)))
    exchange = {letter: letter + 1, letter + 1: letter}
    for at, rows in enumerate(basis):
        (row, column), (next_row, next_column) = box(rows, letter), box(rows, letter + 1)
        axial = (next_column - next_row) - (column - row)
        matrix[at, at] = 1 / axial
        swapped = tuple(tuple(exchange.get(x, x) for x in line) for line in rows)
        if swapped in basis:
            matrix[basis.index(swapped), at] = np.sqrt(1 - 1 / axial**2)
    return matrix


@functools.cache
def representation(partition):
    """ρ(g) for every g, in lexicographic order, by a walk outwards from the identity."""
    n = sum(partition)
    swaps = [swap_matrix(partition, letter) for letter in range(1, n)]
    matrices = {tuple(range(n)): np.eye(len(standard_tableaux(partition)))}
    queue = list(matrices)
    for g in queue:
        for at, swap in enumerate(swaps):
            after = (*g[:at], g[at + 1], g[at], *g[at + 2 :])  # the swap first, then g
            if after not in matrices:
                matrices[after] = matrices[g] @ swap
                queue.append(after)
    return np.array([matrices[g] for g in sorted(matrices)])


def columns_of_base(partition, base):
    """The tableaux whose first row starts 1, ..., base."""
    start = tuple(range(1, base + 1))
    return [at for at, rows in enumerate(standard_tableaux(partition)) if rows[0][:base] == start]
