"""Checks on options that several layers take."""

from numbers import Integral
from typing import Any

import numpy as np

from rankkern.errors import OptionError


def positive_whole(value: Any, option: str) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < 1:
        raise OptionError(f"{option} must be a whole number of at least 1, not {value!r}")
    return int(value)


def generator(seed: int) -> np.random.Generator:
    if isinstance(seed, bool) or not isinstance(seed, Integral) or seed < 0:
        raise OptionError(f"--seed must be a whole number of at least 0, not {seed!r}")
    return np.random.default_rng(seed)
