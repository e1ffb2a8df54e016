"""Keep compiled loops on disk. What cannot be read or written there is compiled instead.

numba's own cache does not suit an image or a job array. It passes over a folder that it cannot
write, runs damaged code, and lets two processes give one file's name to different loops.
"""

import hashlib
import importlib
import pickle
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba
import platformdirs
from numba.core import caching, compiler, serialize
from numba.core.runtime import rtsys

from rankkern import __version__
from rankkern.errors import OutputError, RankkernError
from rankkern.support.files import replacing
from rankkern.support.notices import on_compiling

_PACKAGE = Path(__file__).parent.parent
_DIGEST_BYTES = 32


def dispatcher_of(function: Callable[..., Any], options: dict[str, Any]) -> Any:
    if numba.config.DISABLE_JIT:  # the loops use vector types, which Python does not have
        raise RankkernError("NUMBA_DISABLE_JIT is set, and this job needs compiled loops; unset it")
    dispatcher = numba.njit(**options)(function)
    dispatcher._cache = _Files(function)
    return dispatcher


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

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        self._source = Path(function.__code__.co_filename)
        # The checksum covers what the code was made from, so stale code fails as damaged code does.
        sources = (self._source, Path(__file__).with_name("intrinsics.py"))
        self._origin = _digest(__version__, numba.__version__, *map(Path.read_bytes, sources))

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
        constants = [cell.cell_contents for cell in self._function.__closure__ or ()]
        variant = _digest(*map(str, types), constants, codegen.magic_tuple(), sys.version_info[:2])
        return f"{self._function.__module__}.{self._function.__name__}.{variant.hex()[:16]}.code"

    def _checksum(self, code: bytes) -> bytes:
        return hashlib.sha256(self._origin + code).digest()


def _digest(*parts: object) -> bytes:
    return hashlib.sha256(repr(parts).encode()).digest()
