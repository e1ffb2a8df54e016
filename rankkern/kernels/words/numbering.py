"""Number the words of a complete shape: which group sits at each place.

A word is held as the places of its k named letters, ascending, so nothing costs n. Words are in
lexicographic order with the unnamed letter first, so a number is one term for each named letter.
"""

import math
from typing import NamedTuple

import numpy as np

from rankkern.rankings.shapes import Shape
from rankkern.support.arrays import Ints, offsets_of
from rankkern.support.compiled import inlined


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
            at = at - 1
        places[at], letters[at] = place, letter
    number = 0
    state = numbering.terms.shape[1] - 1
    for at in range(len(places)):
        number += numbering.terms[np.uint64(places[at]), np.uint64(state), np.uint64(letters[at])]
        state -= numbering.strides[np.uint64(letters[at])]
    return number


@inlined
def spell(numbering: Numbering, number: int, left: Ints, places: Ints, letters: Ints) -> None:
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
            at = at + 1
            number = number - terms[place, state, letter]
            state = state - strides[letter]
            left[letter] -= 1
        place += 1
