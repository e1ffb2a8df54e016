"""How many steps a walk in continuous time has taken."""

import math

import numpy as np

from rankkern.support.arrays import Floats


def poisson_law(mean: float, spare: int) -> Floats:
    """The chances of 0, 1, ... steps, until `spare` past the last that a float could tell from 0.

    Ratios outwards from the mode keep every digit, which log-factorials would not.
    """
    mode = int(mean)
    last = int(mean + 9.5 * math.sqrt(mean)) + 20 + spare
    fewer = np.cumprod(np.arange(mode, 0, -1) / mean)[::-1]
    chances = np.concatenate([fewer, [1.0], np.cumprod(mean / np.arange(mode + 1, last))])
    return np.asarray(chances / chances.sum())
