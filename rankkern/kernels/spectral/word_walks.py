"""Diffuse a shape's sorted word, by a Chebyshev series on the graph of all its words.

A word says which group of a complete shape sits at each place.
It is held as the places of its k named letters, ascending, so nothing costs n. Words are in
lexicographic order with the unnamed letter first, so a number is one term for each named letter.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from rankkern.fourier.exponential import chebyshev_series
from rankkern.rankings.shapes import Shape
from rankkern.support.arrays import Floats, Ints, offsets_of
from rankkern.support.compiled import compiled, compiled_no_refcount, inlined
from rankkern.support.prices import CALL, STEP

_MIXED = 60.0  # times the slowest mode's life, after which a float holds only the mean
_MOST_STEPS = 2**16


def count_words(shape: Shape, n: int) -> int:
    return math.perm(n, shape.k) // math.prod(map(math.factorial, shape.sizes))


def count_states(shape: Shape) -> int:
    return math.prod(size + 1 for size in shape.sizes)


class Numbering(NamedTuple):
    """A state says how many of each named letter are still to come."""

    terms: Ints  # [place, state, letter]: the words that have an earlier letter there
    strides: Ints  # what a letter takes from the state
    sizes: Ints

    @classmethod
    def of(cls, shape: Shape, n: int) -> "Numbering":
        sizes = shape.size_array
        states = np.arange(count_states(shape))[:, None]
        strides = np.cumprod(np.append(1, sizes + 1))[:-1]
        left = states // strides % (sizes + 1) > 0
        after = np.maximum(states - strides, 0)
        terms = np.empty((n, len(states), len(sizes)), np.int32)
        endings = (states == 0).astype(np.int64)  # the ways to fill the later places
        for place in range(n - 1, -1, -1):
            running = np.cumsum(np.hstack([endings, endings[after, 0] * left]), axis=1)
            terms[place] = running[:, :-1]
            endings = np.minimum(running[:, -1:], 2**31 - 1)
        return cls(terms, strides, sizes)


def group_starts(shape: Shape, n: int) -> Ints:
    """The first place of each group in the shape's own order, the unnamed one included; then n."""
    return offsets_of(shape.layers(n))


@inlined
def number_of(numbering: Numbering, places: Ints, letters: Ints) -> int:
    """Sorts the word by place first."""
    for at in range(1, len(places)):
        place, letter = places[at], letters[at]
        while at and places[at - 1] > place:
            places[at] = places[at - 1]
            letters[at] = letters[at - 1]
            at -= 1
        places[at], letters[at] = place, letter
    number = 0
    state = numbering.terms.shape[1] - 1
    for at in range(len(places)):
        number += numbering.terms[np.uint64(places[at]), np.uint64(state), np.uint64(letters[at])]
        state -= numbering.strides[np.uint64(letters[at])]
    return number


@inlined
def word_at(numbering: Numbering, number: int, left: Ints, places: Ints, letters: Ints) -> None:
    """The inverse of `number_of`. `left` is room for a count of each letter."""
    terms, strides, sizes = numbering
    state = terms.shape[1] - 1
    at = 0
    place = 0
    for letter in range(len(sizes)):
        left[letter] = sizes[letter]
    while state:
        if terms[place, state, 0] <= number:
            letter = len(sizes) - 1
            while not left[letter] or terms[place, state, letter] > number:
                letter -= 1
            places[at] = place
            letters[at] = letter
            at += 1
            number = number - terms[place, state, letter]
            state = state - strides[letter]
            left[letter] -= 1
        place += 1


@dataclass(frozen=True)
class WordWalk:
    """Weighted steps on n places, taken for a time `beta`."""

    steps: Callable[[], Ints]  # [step, place]: where it goes
    weights: Floats
    degrees: Floats  # for each place, the weight of the steps that move it
    gap: float
    beta: float
    moved: float  # how many places a step moves, on average
    central: bool = False  # the steps treat all places alike

    @cached_property
    def _index(self) -> tuple[Ints, Ints, Ints]:
        """The steps, and for each place a list of those that move it."""
        steps = self.steps().astype(np.int16)
        moving = (steps != np.arange(steps.shape[1], dtype=np.int16)) & (self.weights > 0)[:, None]
        return steps, offsets_of(moving.sum(axis=0)), np.nonzero(moving.T)[1].copy()

    @property
    def _half_time(self) -> float:
        return min(self.beta, _MIXED / self.gap if self.gap else math.inf) / 2

    def _radius(self, k: int) -> float:
        return 2 * float(min(np.sort(self.degrees)[::-1][:k].sum(), self.weights.sum()))

    def price(self, shape: Shape) -> tuple[float, float]:
        """Seconds and bytes."""
        n = len(self.degrees)
        words = float(count_words(shape, n))
        sizes = shape.layers(n)
        differing = 1 - float(sizes @ (sizes - 1)) / (n * (n - 1))
        edges = len(self.weights) * min(1.0, differing * self.moved / 2)
        nodes = words / math.prod(map(math.factorial, shape.sizes)) if self.central else words
        nodes = min(nodes, float(shape.k + 1) ** len(shape.sizes) ** 2) if self.central else nodes
        terms = 2 * (8 + math.sqrt(42 * self._half_time * self._radius(shape.k)))
        building = (words * self.central + nodes) * (n + 6 * shape.k) + nodes * edges * 3 * shape.k
        seconds = STEP * (building + terms * (nodes * (edges + 2) * 1.0 + 200)) + (n + 30) * CALL
        if len(self.weights) > _MOST_STEPS:
            seconds = math.inf
        size = nodes * (6.6 * edges + 48) + words * 24 * self.central
        return seconds, size + 12.0 * len(self.weights) * n

    def diffused(self, shape: Shape, numbering: Numbering) -> Floats:
        """The chance of each word, times their number."""
        n = len(self.degrees)
        k = shape.k
        count = count_words(shape, n)
        starts = group_starts(shape, n)
        radius = self._radius(k)
        places = np.r_[: starts[shape.above], starts[shape.above + 1] : n]
        letters = np.repeat(np.arange(len(shape.sizes)), shape.size_array)
        first = _number(numbering, places, letters)
        nodes = np.arange(count, dtype=np.int32)
        classes = np.empty(0, np.int32)
        if self.central:  # words that differ only within the shape's own groups are equally likely
            alike = _sorted_within(numbering, np.repeat(starts[:-1], np.diff(starts)), count)
            kept = alike == nodes
            nodes = nodes[kept]
            classes = (np.cumsum(kept, dtype=np.int32) - 1)[alike]
            first = int(classes[first])
        values = np.zeros(len(nodes))
        values[first] = count
        if self.beta * radius:
            most = min(len(self.weights), k * int(np.diff(self._index[1]).max())) * len(nodes)
            graph = (
                np.zeros(len(nodes) + 1, np.uint64),
                np.empty(most, np.uint32),
                np.empty(most, np.uint16),
            )
            _link(numbering, self._index, nodes, classes, *graph)
            series = chebyshev_series(self._half_time * radius / 2, 1.0)
            for _ in range(2):  # the second half smooths away the rounding of the first one's spike
                near, far = np.zeros((2, len(nodes)))
                for degree in range(len(series) - 1, -1, -1):
                    factor = 2.0 if degree else 1.0
                    rates = self.weights * (2 * factor / radius)
                    _recur(*graph, rates, factor, series[degree], values, near, far)
                    near, far = far, near
                values = np.maximum(near, 0.0)
        return values[classes] if self.central else values


@compiled
def _number(numbering: Numbering, places: Ints, letters: Ints) -> int:
    return number_of(numbering, places, letters)


@compiled
def _sorted_within(numbering: Numbering, firsts: Ints, count: int) -> Ints:
    """Each word's number once it is sorted within the groups that start at `firsts[place]`."""
    k = numbering.sizes.sum()
    kinds = len(numbering.sizes)
    places = np.empty(k, np.int64)
    letters = np.empty(k, np.int64)
    left = np.empty(kinds, np.int64)
    result = np.empty(count, np.int32)
    for word in range(count):
        word_at(numbering, word, left, places, letters)
        for at in range(k):
            places[at] = firsts[places[at]] * kinds + letters[at]
        for at in range(1, k):
            while at and places[at - 1] > places[at]:
                places[at], places[at - 1], at = places[at - 1], places[at], at - 1
        for at in range(k):
            first, letters[at] = divmod(places[at], kinds)
            places[at] = max(first, places[at - 1] + 1) if at else first
        result[word] = number_of(numbering, places, letters)
    return result


def _link(
    numbering: Numbering, index: tuple[Ints, Ints, Ints], nodes: Ints, classes: Ints, *graph: Ints
) -> None:
    """List, for each node, the other nodes that one step leads to, and which step."""
    k = int(numbering.sizes.sum())
    kinds = len(numbering.sizes)
    scratch = *np.empty((4, k), np.int64), np.empty(kinds, np.int64), np.full(len(index[0]), -1)
    _link_all(numbering, index, nodes, classes, graph, scratch)


@compiled_no_refcount
def _link_all(
    numbering: Numbering,
    index: tuple[Ints, Ints, Ints],
    nodes: Ints,
    classes: Ints,
    graph: tuple[Ints, ...],
    scratch: tuple[Ints, ...],
) -> None:
    steps, starts, moving = index
    pointers, targets, taken = graph
    places, letters, new_places, new_letters, left, tried = scratch
    edge = 0
    for node in range(len(nodes)):
        word_at(numbering, nodes[node], left, places, letters)
        for place in places:
            for listed in range(starts[place], starts[place + 1]):
                step = moving[listed]
                if tried[step] == node:
                    continue
                tried[step] = node
                for at in range(len(places)):
                    new_places[at] = steps[step, np.uint64(places[at])]
                    new_letters[at] = letters[at]
                target = number_of(numbering, new_places, new_letters)
                target = classes[target] if len(classes) else target
                if target != node:
                    targets[edge] = target
                    taken[edge] = step
                    edge += 1
        pointers[node + 1] = edge


@compiled_no_refcount
def _recur(
    pointers: Ints,
    targets: Ints,
    taken: Ints,
    rates: Floats,
    factor: float,
    coefficient: float,
    start: Floats,
    near: Floats,
    far: Floats,
) -> None:
    """One step of Clenshaw's sum, for the Laplacian mapped onto [-1, 1]."""
    for node in range(len(near)):
        here = near[node]
        flow = 0.0
        for edge in range(pointers[node], pointers[node + 1]):
            flow += rates[taken[edge]] * (near[targets[edge]] - here)
        far[node] = factor * here + flow + coefficient * start[node] - far[node]
