"""A weight for each position: hyperbolic, logarithmic, or the user's own."""

from typing import Any

import numpy as np

from rankkern.errors import OptionError
from rankkern.kernels.weight_files import LARGEST, check_weights, fingerprint, load_weights
from rankkern.support.arrays import Floats

_NAMED = {
    "hyperbolic": lambda position: 1 / (position + 1),
    "logarithmic": lambda position: 1 / np.log2(position + 1),
}


class Discount:
    """From a name, the path of a file, or a vector."""

    def __init__(self, source: Any) -> None:
        self._vector: Floats | None = None
        if isinstance(source, str) and source in _NAMED:
            self.label = source
            return
        if isinstance(source, str) and not any(sign in source for sign in "./\\"):
            raise OptionError(
                f"there is no discount {source!r}: write hyperbolic, logarithmic, "
                "or the path of a file such as discounts.txt"
            )
        self._vector = load_weights(source)
        self.label = fingerprint(self._vector)

    def values(self, n: int, largest: float = LARGEST) -> Floats:
        if self._vector is None:
            return np.asarray(_NAMED[self.label](np.arange(1.0, n + 1)))
        return check_weights(self._vector, (n,), "one discount per position", largest)


def split_spec(weights: Any) -> tuple[str | None, Any]:
    """("additive", "hyperbolic") from text or a pair, and (None, weights) for a file or array."""
    if isinstance(weights, tuple) and len(weights) == 2 and isinstance(weights[0], str):
        return weights[0], weights[1]
    if isinstance(weights, str):
        name, _, argument = weights.partition(":")
        if name.isalpha() and len(name) > 1:  # one letter is a drive
            return name, argument or None
    return None, weights
