"""The one place that holds compiler options."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

Function = TypeVar("Function", bound=Callable[..., Any])

# No fastmath: results must not depend on how the compiler regroups a sum.
# Nothing calls a loop from C, and a wrapper for that would only take time to compile.
_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


class Loop:
    """Stands for a numba function, so that a job which calls none never imports numba."""

    def __init__(self, function: Callable[..., Any], **options: Any) -> None:
        functools.update_wrapper(self, function)
        self.py_func = function  # numba's inliner asks for these two names
        self.targetoptions = _OPTIONS | options

    @functools.cached_property
    def dispatcher(self) -> Any:
        from rankkern.support.machine_code import dispatcher_of

        return dispatcher_of(self.py_func, self.targetoptions)

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return self.dispatcher(*arguments, **keywords)

    @property
    def _numba_type_(self) -> Any:
        """What another loop sees when it calls this one."""
        return self.dispatcher._numba_type_

    def __reduce__(self) -> str:
        """By name, so that a cluster's worker uses its own machine code."""
        return self.py_func.__qualname__


def has_vector_popcount() -> bool:
    """Whether the processor that loops are compiled for counts a vector's bits in one step."""
    from rankkern.support.machine_code import target_features

    return "+avx512vpopcntdq" in target_features()


def compiled(function: Function) -> Function:
    """Compile on first call, release the GIL, and keep the machine code where a folder allows."""
    return cast(Function, Loop(function))


def compiled_no_refcount(function: Function) -> Function:
    """As `compiled`, for a function that neither allocates nor returns an array.

    It counts no references. numba otherwise may leave an atomic count in a hot loop for each
    array that an `inlined` helper takes, which can cost twenty times the work itself.
    """
    return cast(Function, Loop(function, _nrt=False))


def inlined(function: Function) -> Function:
    """A helper pasted into its compiled callers, so that constant arguments stay constant."""
    return cast(Function, Loop(function, inline="always"))
