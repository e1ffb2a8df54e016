"""numba's disk cache, made safe to lose: what cannot be read or written is compiled instead."""

import importlib
import pickle
import zlib
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from numba.core import caching
from numba.core.runtime import rtsys

from rankkern.support.notices import on_compiling


class MachineCode(caching.NullCache):  # type: ignore[misc]
    """The cache of one function. It touches the disk only once the function is called."""

    def __init__(self, function: Any) -> None:
        self._function = function

    @cached_property
    def _disk(self) -> Any:
        disk = caching.FunctionCache(self._function)  # raises if it finds no writable folder
        disk._cache_file.__class__ = _CheckedFiles
        return disk

    def load_overload(self, signature: Any, context: Any) -> Any:
        # numba's own method first imports its whole compiler, which is half of a small job's
        # time. Finished code needs only the runtime.
        rtsys.initialize(context)
        with suppress(Exception):  # damaged bytes can make a pickle raise anything
            if code := self._disk._load_overload(signature, context):
                return code
        on_compiling.get()()
        # numba knows only the intrinsics that were defined before it began to compile.
        importlib.import_module("rankkern.support.intrinsics")
        return None

    def save_overload(self, signature: Any, code: Any) -> None:
        with suppress(OSError, RuntimeError):
            self._disk.save_overload(signature, code)

    @property
    def cache_path(self) -> str | None:
        with suppress(RuntimeError):
            return str(self._disk.cache_path)
        return None


class _CheckedFiles(caching.IndexDataCacheFile):  # type: ignore[misc]
    """Each file ends in a checksum, since damaged machine code would crash or give wrong values."""

    def _dump(self, value: Any) -> bytes:
        content: bytes = super()._dump(value)
        return content + _checksum(content)

    def _load_data(self, name: str) -> Any:
        content = Path(self._data_path(name)).read_bytes()
        return pickle.loads(content) if content[-4:] == _checksum(content[:-4]) else None

    def _load_index(self) -> Any:
        with suppress(Exception), open(self._index_path, "rb") as stream:
            pickle.load(stream)  # numba's version
            content = stream.read()
            if content[-4:] == _checksum(content[:-4]):
                return super()._load_index()
        return {}


def _checksum(content: bytes) -> bytes:
    return zlib.crc32(content).to_bytes(4)
