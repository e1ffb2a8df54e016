"""Turn a prepared matrix into bytes for another process of the same release.

These bytes go to the user's own workers only. They are never stored.
"""

import functools
import io
import pkgutil
import threading
from dataclasses import replace
from typing import Any

import cloudpickle
import numpy as np

from rankkern.matrices.blocks import Matrix
from rankkern.support.arrays import Array
from rankkern.support.resources import no_progress

_LOCK = type(threading.Lock())
_MEMO = type(functools.cache(print))


def pack(matrix: Matrix) -> bytes:
    """For `pickle.loads`. No thread may be using the matrix."""
    stream = io.BytesIO()
    _Pickler(stream, protocol=5).dump(replace(matrix, progress=no_progress, remote=None))
    return stream.getvalue()


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """cloudpickle sends closures. This adds what else an evaluator holds."""

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, _LOCK) and not value.locked():
            return _new_lock, ()
        if isinstance(value, _MEMO) and not _has_name(value):
            return _new_memo, (value.__wrapped__, value.cache_parameters())
        if type(value) is np.ndarray and _is_view(value):
            # A copy would lose the strides that rounding may depend on, the padding that vector
            # loads run into, and the sharing that keeps it small.
            offset = value.ctypes.data - value.base.ctypes.data  # type: ignore[union-attr]
            return _view, (value.base, value.shape, value.dtype, offset, value.strides)
        return super().reducer_override(value)


def _has_name(function: Any) -> bool:
    try:
        return pkgutil.resolve_name(f"{function.__module__}:{function.__qualname__}") is function
    except (AttributeError, ImportError, ValueError):
        return False


def _new_memo(function: Any, parameters: dict[str, Any]) -> Any:
    return functools.lru_cache(**parameters)(function)


def _is_view(array: Array) -> bool:
    base = array.base
    whole = type(base) is np.ndarray and base.flags.c_contiguous and not base.dtype.hasobject
    return whole and array.size > 0


def _view(
    base: Array, shape: tuple[int, ...], dtype: Any, offset: int, strides: tuple[int, ...]
) -> Array:
    return np.ndarray(shape, dtype, base, offset, strides)


def _new_lock() -> Any:
    return threading.Lock()
