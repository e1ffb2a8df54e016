"""The cosine scale, for blocks of entries and for look-up tables alike."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rankkern.errors import DataError
from rankkern.support.arrays import Floats
from rankkern.support.compiled import compiled_no_refcount, inlined


class Norms(NamedTuple):
    """Each ranking against itself. A length of zero is held as infinite, so its cosines are 0."""

    lengths: Floats
    roots: Floats

    @classmethod
    def of(cls, lengths: Floats, negligible: float, place: Callable[[int], str]) -> "Norms":
        if lengths.min() < -max(negligible, 1e-12 * lengths.max()):
            culprit = place(int(lengths.argmin()))
            raise DataError(f"κ is not positive semi-definite: {culprit} has a negative length")
        lengths = np.where(lengths > negligible, lengths, np.inf)
        return cls(lengths, np.sqrt(lengths))


@inlined
def cosine(value: float, a: float, root_a: float, b: float, root_b: float, most: float) -> float:
    # Dividing by the length itself keeps a reversed order at exactly -1.
    return min(most, max(-most, value / (a if a == b else root_a * root_b))) + 0.0


@compiled_no_refcount
def to_cosines(values: Floats, norms: Norms, a: int, b: int, most: float) -> None:
    lengths, roots = norms
    for at in range(len(values)):
        values[at] = cosine(values[at], lengths[a], roots[a], lengths[b], roots[b], most)
