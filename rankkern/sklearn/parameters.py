"""Every kernel option as a parameter, which scikit-learn looks for in the signature."""

import inspect
from collections.abc import Callable
from typing import Any, TypeVar

from rankkern.kernels.registry import OPTIONS

Init = TypeVar("Init", bound=Callable[..., None])


def with_kernel_options(init: Init) -> Init:
    """Shows each of the registry's options in place of `**options`."""
    *own, _ = inspect.signature(init).parameters.values()
    options = (inspect.Parameter(n, inspect.Parameter.KEYWORD_ONLY, default=None) for n in OPTIONS)
    vars(init)["__signature__"] = inspect.Signature([*own, *options])
    return init


def keep_options(owner: object, options: dict[str, Any]) -> None:
    if unknown := options.keys() - OPTIONS.keys():
        raise TypeError(f"{type(owner).__name__} has no parameter {min(unknown)!r}")
    vars(owner).update(dict.fromkeys(OPTIONS) | options)


def options_of(owner: object) -> dict[str, Any]:
    return {name: value for name in OPTIONS if (value := getattr(owner, name, None)) is not None}
