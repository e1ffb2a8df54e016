"""Short vectors for compiled loops: the names of `intrinsics`, loaded when a loop first uses one.

Write `simd.load(...)`. Importing a name from here would import numba at once.
"""

import importlib
from typing import Any


def __getattr__(name: str) -> Any:
    if name.startswith("__"):  # what the import system and inspectors ask of every module
        raise AttributeError(name)
    return getattr(importlib.import_module("rankkern.support.intrinsics"), name)
