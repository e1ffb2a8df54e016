"""The one place that holds compiler options."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

from rankkern.errors import RankkernError
from rankkern.support.machine_code import MachineCode

Function = TypeVar("Function", bound=Callable[..., Any])

# No fastmath: results must not depend on how the compiler regroups a sum.
_OPTIONS = {"nogil": True, "error_model": "numpy"}


def _cached(function: Function, **options: Any) -> Function:
    if numba.config.DISABLE_JIT:  # the loops use vector types, which Python does not have
        return cast(Function, _refuse)
    dispatcher = numba.njit(**_OPTIONS, **options)(function)
    dispatcher._cache = MachineCode(function)
    return cast(Function, dispatcher)


def _refuse(*_: Any, **__: Any) -> None:
    raise RankkernError("NUMBA_DISABLE_JIT is set, and this job needs compiled loops; unset it")


def compiled(function: Function) -> Function:
    """Compile on first call, release the GIL, and keep the machine code where a folder allows."""
    return _cached(function)


def borrowing(function: Function) -> Function:
    """As `compiled`, for a function that neither allocates nor returns an array.

    It counts no references. numba otherwise may leave an atomic count in a hot loop for each
    array that an `inlined` helper takes, which can cost twenty times the work itself.
    """
    return _cached(function, _nrt=False)


def inlined(function: Function) -> Function:
    """A helper pasted into its compiled callers, so that constant arguments stay constant."""
    return cast(Function, numba.njit(inline="always", **_OPTIONS)(function))
