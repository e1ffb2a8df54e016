"""Checks on options that several layers take."""

from numbers import Integral
from typing import Any

import numpy as np

from rankkern.errors import OptionError
from rankkern.spelling import option


def as_whole(value: Any, name: str, least: int) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise OptionError(f"{name} must be a whole number of at least {least}, not {value!r}")
    return int(value)


def positive_whole(value: Any, name: str) -> int:
    return as_whole(value, name, 1)


def generator(seed: int) -> "np.random.Generator":
    return np.random.default_rng(as_whole(seed, option("seed"), 0))
