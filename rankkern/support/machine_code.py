"""Keep compiled loops on disk. What cannot be read or written there is compiled instead.

numba's own cache does not suit an image or a job array. It passes over a folder that it cannot
write, runs damaged code, lets two processes give one file's name to different loops, and misses
a change to a helper or a constant in another file.
"""

import dis
import functools
import hashlib
import importlib
import pickle
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

import numba
import numpy as np
import platformdirs
from numba.core import caching, compiler, serialize
from numba.core.registry import cpu_target
from numba.core.runtime import rtsys

from rankkern.errors import OutputError, RankkernError
from rankkern.support import simd
from rankkern.support.files import replacing
from rankkern.support.notices import on_compiling

_PACKAGE = Path(__file__).parent.parent
_DIGEST_BYTES = 32
_INTRINSICS = hashlib.sha256(Path(__file__).with_name("intrinsics.py").read_bytes()).digest()
_CONSTANTS = (int, float, complex, str, bytes, np.generic, type(None), type(...))


def dispatcher_of(function: Callable[..., Any], options: dict[str, Any]) -> Any:
    if numba.config.DISABLE_JIT:  # the loops use vector types, which Python does not have
        raise RankkernError("NUMBA_DISABLE_JIT is set, and this job needs compiled loops; unset it")
    dispatcher = numba.njit(**options)(function)
    dispatcher._cache = _Files(function, options)
    return dispatcher


@functools.cache
def target_features() -> list[str]:
    return str(cpu_target.target_context.codegen().magic_tuple()[2]).split(",")


def writable_folder() -> Path:
    for folder in _folders():
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
            return folder
    raise OutputError(f"cannot write compiled loops to {folder}; set NUMBA_CACHE_DIR")


def _folders() -> list[Path]:
    """Each is searched, and the first that can be written takes new code."""
    own = f"rankkern-{_digest(str(_PACKAGE)).hex()[:16]}"
    if numba.config.CACHE_DIR:
        return [Path(numba.config.CACHE_DIR, own)]
    return [_PACKAGE / "__pycache__", platformdirs.user_cache_path("numba") / own]


class _Files(caching.NullCache):  # type: ignore[misc]
    """A file for each list of argument types and each processor: a checksum, then the code."""

    def __init__(self, function: Callable[..., Any], options: dict[str, Any]) -> None:
        self._function = function
        # The checksum covers what the code was made from, so stale code fails as damaged code does.
        self._origin = _digest(numba.__version__, _loop_digest(function, options))

    def load_overload(self, types: Any, context: Any) -> Any:
        # numba would first import its whole compiler. Finished code needs only the runtime.
        rtsys.initialize(context)
        for folder in _folders():
            with suppress(OSError):
                content = (folder / self._name(types, context.codegen())).read_bytes()
                if content[:_DIGEST_BYTES] == self._checksum(code := content[_DIGEST_BYTES:]):
                    return compiler.CompileResult._rebuild(context, *pickle.loads(code))
        on_compiling.get()()
        importlib.import_module("rankkern.support.intrinsics")  # numba knows only those made by now
        return None

    def save_overload(self, types: Any, result: Any) -> None:
        if result.library.has_dynamic_globals:  # addresses, which only this process can use
            return
        code = serialize.dumps(result._reduce())
        name = self._name(types, result.codegen)
        with suppress(OSError, OutputError), replacing(writable_folder() / name) as stream:
            stream.write(self._checksum(code) + code)

    def _name(self, types: Any, codegen: Any) -> str:
        closure = [_ingredient(cell.cell_contents) for cell in self._function.__closure__ or ()]
        arguments = [_layout(argument) for argument in types]
        variant = _digest(arguments, closure, codegen.magic_tuple(), sys.version_info[:2])
        return f"{self._function.__module__}.{self._function.__name__}.{variant.hex()[:16]}.code"

    def _checksum(self, code: bytes) -> bytes:
        return hashlib.sha256(self._origin + code).digest()


def _loop_digest(function: Callable[..., Any], options: dict[str, Any]) -> bytes:
    """A digest of a loop's bytecode, and of every helper and constant that it names.

    It leaves out line numbers and the rest of each file, so other edits compile nothing.
    """
    names = sorted(function.__globals__.keys() & set(_global_names(function.__code__)))
    named = [function.__globals__[name] for name in names]
    closure = [cell.cell_contents for cell in function.__closure__ or ()]
    parts = (function.__code__, function.__defaults__, *named, *closure)
    return _digest(function.__module__, options, names, *map(_ingredient, parts))


def _global_names(code: CodeType) -> Iterator[str]:
    """The globals that the code reads, with those of the functions inside it."""
    yield from (step.argval for step in dis.get_instructions(code) if step.opname == "LOAD_GLOBAL")
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _global_names(constant)


def _ingredient(value: Any) -> object:
    """A stand-in whose `repr` changes whenever the value would compile to other code."""
    if isinstance(value, _CONSTANTS):
        return type(value), value.tobytes() if isinstance(value, np.generic) else value
    if isinstance(value, tuple):
        return getattr(value, "_fields", None), [_ingredient(part) for part in value]
    if isinstance(value, np.ndarray):
        return value.dtype, value.shape, value.strides, value.tobytes()
    if isinstance(value, CodeType):
        arguments = value.co_varnames[: value.co_argcount]
        return value.co_code, value.co_names, arguments, _ingredient(value.co_consts)
    if isinstance(value, type) and hasattr(value, "_fields"):
        return value, value._fields
    if hasattr(value, "py_func"):
        return _loop_digest(value.py_func, value.targetoptions)
    if value is simd:
        return _INTRINSICS
    if isinstance(value, ModuleType) and value.__name__ in ("math", "numpy"):
        return value.__name__, np.__version__
    raise TypeError(f"a change to {value!r} would leave stale code, so no loop may name it")


def _layout(argument: Any) -> object:
    """An argument's type, with the order of a named tuple's fields, which its text leaves out."""
    if isinstance(argument, numba.types.BaseTuple):
        kind = getattr(argument, "instance_class", None)
        return _ingredient(kind), [_layout(part) for part in argument]
    return str(argument)


def _digest(*parts: object) -> bytes:
    return hashlib.sha256(repr(parts).encode()).digest()
