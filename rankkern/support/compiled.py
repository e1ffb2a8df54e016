"""The one place that holds compiler options."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

# No fastmath: results must not depend on how the compiler regroups a sum.
_OPTIONS = {"nogil": True, "error_model": "numpy"}


def compiled(function: Function) -> Function:
    """Compile on first call, release the GIL, and keep the machine code where a folder allows."""
    try:
        return cast(Function, numba.njit(cache=True, **_OPTIONS)(function))
    except RuntimeError:  # numba found no writable folder
        return cast(Function, numba.njit(**_OPTIONS)(function))


def inlined(function: Function) -> Function:
    """A helper pasted into its compiled callers, so that constant arguments stay constant."""
    return cast(Function, numba.njit(inline="always", **_OPTIONS)(function))
