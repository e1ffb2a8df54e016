"""Keep compiled loops on disk. What cannot be read or written there is compiled instead.

numba's own cache does not suit an image or a job array. It passes over a folder that it cannot
write, runs damaged code, and lets two processes give one file's name to different loops.
"""

import hashlib
import importlib
import pickle
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba
import platformdirs
from numba.core import caching, compiler, serialize
from numba.core.runtime import rtsys

from rankkern import __version__
from rankkern.errors import RankkernError
from rankkern.support.files import replacing
from rankkern.support.notices import on_compiling

_DIGEST_BYTES = 32


def dispatcher_of(function: Callable[..., Any], options: dict[str, Any]) -> Any:
    if numba.config.DISABLE_JIT:  # the loops use vector types, which Python does not have
        raise RankkernError("NUMBA_DISABLE_JIT is set, and this job needs compiled loops; unset it")
    dispatcher = numba.njit(**options)(function)
    dispatcher._cache = _Files(function)
    return dispatcher


def folders_for(source: Path) -> list[Path]:
    """Each is searched, and the first that can be written takes new code."""
    own = f"rankkern-{_digest(str(source.parent)).hex()[:16]}"
    if numba.config.CACHE_DIR:
        return [Path(numba.config.CACHE_DIR, own)]
    return [source.parent / "__pycache__", platformdirs.user_cache_path("numba") / own]


class _Files(caching.NullCache):  # type: ignore[misc]
    """A file for each list of argument types and each processor: a checksum, then the code."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function, self._source = function, Path(function.__code__.co_filename)
        # The checksum covers what the code was made from, so stale code fails as damaged code does.
        sources = (self._source, Path(__file__).with_name("intrinsics.py"))
        self._origin = _digest(__version__, numba.__version__, *map(Path.read_bytes, sources))

    def load_overload(self, types: Any, context: Any) -> Any:
        # numba would first import its whole compiler. Finished code needs only the runtime.
        rtsys.initialize(context)
        for path in self._paths(types, context.codegen()):
            with suppress(OSError):
                content = path.read_bytes()
                if content[:_DIGEST_BYTES] == self._checksum(code := content[_DIGEST_BYTES:]):
                    return compiler.CompileResult._rebuild(context, *pickle.loads(code))
        on_compiling.get()()
        importlib.import_module("rankkern.support.intrinsics")  # numba knows only those made by now
        return None

    def save_overload(self, types: Any, result: Any) -> None:
        if result.library.has_dynamic_globals:  # addresses, which only this process can use
            return
        code = serialize.dumps(result._reduce())
        for path in self._paths(types, result.codegen):
            with suppress(OSError):
                path.parent.mkdir(parents=True, exist_ok=True)
                with replacing(path) as stream:
                    stream.write(self._checksum(code) + code)
                return

    def _paths(self, types: Any, codegen: Any) -> list[Path]:
        constants = [cell.cell_contents for cell in self._function.__closure__ or ()]
        variant = _digest(*map(str, types), constants, codegen.magic_tuple(), sys.version_info[:2])
        name = f"{self._source.stem}.{self._function.__name__}.{variant.hex()[:16]}.code"
        return [folder / name for folder in folders_for(self._source)]

    def _checksum(self, code: bytes) -> bytes:
        return hashlib.sha256(self._origin + code).digest()


def _digest(*parts: object) -> bytes:
    return hashlib.sha256(repr(parts).encode()).digest()
