"""The disk cache. docs/cache.md describes an entry's bytes.

Writers hold a lock and rename a finished file into place, so readers need no lock.
"""

import hashlib
import json
import os
import re
import struct
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import platformdirs

from rankkern.errors import CostWarning, OutputError
from rankkern.support.files import PARTIAL_SUFFIX, replacing
from rankkern.support.results import Result

if TYPE_CHECKING:
    from rankkern.support.arrays import Floats

FORMAT_VERSION = 1

_MAGIC = b"RANKKERN"
_PREAMBLE = struct.Struct("<8sII")  # magic, format version, header length
_CHECKSUM_BYTES = 32
_ENTRY_NAME = r"(riffle|blocks|table|words)-[0-9a-f]{32}\.v\d+\.rkc"
_LOCK_NAME = "rankkern.lock"
_LAST_STAGES = ("table", "words")
_HELD_BYTES = 32e6  # the table of total orders on 10 items fits


@dataclass(frozen=True)
class Key:
    kind: str
    identity: dict[str, Any]  # everything that the numbers depend on
    label: str

    @property
    def file_name(self) -> str:
        text = json.dumps(self.identity, sort_keys=True, separators=(",", ":"))
        digest = hashlib.sha256(text.encode()).hexdigest()[:32]
        return f"{self.kind}-{digest}.v{FORMAT_VERSION}.rkc"


@dataclass(frozen=True)
class CacheEntry(Result):
    """One file of the cache. `built` tells whether this run wrote it."""

    kind: str
    label: str
    path: Path
    size: int
    built: bool = False

    def __repr__(self) -> str:
        return f"<CacheEntry: {self.kind}, {self.label}>"


def cache_directory(chosen: str | os.PathLike[str] | None = None) -> Path:
    """The chosen folder, else RANKKERN_CACHE_DIR, else the user's cache folder."""
    chosen = chosen or os.environ.get("RANKKERN_CACHE_DIR")
    return Path(chosen).expanduser() if chosen else platformdirs.user_cache_path("rankkern")


class Cache:
    """Arrays of float64 by key. With no directory it keeps nothing.

    A job can do without its cache, so a failed write is a warning unless `must_write` is set.
    """

    def __init__(self, directory: Path | None, must_write: bool = False) -> None:
        self.directory = directory
        self.used: dict[str, CacheEntry] = {}
        self._must_write = must_write
        self._writable = directory is not None
        self._is_trial = False
        self._held: dict[str, Floats] = {}

    def for_trial(self) -> "Cache":
        """A view for a kernel that may not be chosen. It reads the disk, but writes nothing there.

        Its latest tables wait in memory, so that the job which follows need not build them again.
        """
        trial = Cache(self.directory)
        trial._is_trial = True
        trial._held = self._held
        return trial

    def load(self, key: Key, count: int) -> "Floats | None":
        import numpy as np

        if (held := self._held.pop(key.file_name, None)) is not None:
            self.save(key, [held])
            return held
        if self.directory is None:
            return None
        path = self.directory / key.file_name
        values = np.empty(count, dtype="<f8")
        try:
            with open(path, "rb") as stream:
                head, header = _read_head(stream)
                whole = stream.readinto(values.data.cast("B")) == values.nbytes
                checksum = hashlib.sha256(head)
                checksum.update(values.data)
                if not whole or stream.read(_CHECKSUM_BYTES + 1) != checksum.digest():
                    raise ValueError("its checksum is wrong")
                if Key(header["kind"], header["identity"], header["label"]).file_name != path.name:
                    raise ValueError("it belongs under another name")
                size = stream.tell()
        except (FileNotFoundError, NotADirectoryError):
            return None
        except (OSError, ValueError) as error:
            cause = getattr(error, "strerror", None) or error
            message = f"the cache entry {path} is damaged and will be rebuilt: {cause}"
            warnings.warn(message, CostWarning, stacklevel=2)
            return None
        self.used.setdefault(path.name, CacheEntry(key.kind, key.label, path, size))
        return values.astype(np.float64, copy=False)

    def save(self, key: Key, pieces: "Sequence[Floats]") -> None:
        """Store the pieces, flattened and end to end."""
        if self._is_trial and key.kind in _LAST_STAGES:
            self._hold(key, pieces[0].ravel())
        if self._is_trial or self.directory is None or not self._writable:
            return
        path = self.directory / key.file_name
        header = json.dumps({"kind": key.kind, "label": key.label, "identity": key.identity})
        head = _PREAMBLE.pack(_MAGIC, FORMAT_VERSION, len(header)) + header.encode()
        checksum = hashlib.sha256(head)
        try:
            self.directory.mkdir(parents=True, exist_ok=True)
            with _locked(self.directory), replacing(path) as stream:
                stream.write(head)
                for piece in pieces:
                    data = piece.astype("<f8", copy=False).ravel().data
                    checksum.update(data)
                    stream.write(data)
                stream.write(checksum.digest())
                size = stream.tell()
        except OSError as error:
            message = f"cannot write to the cache in {self.directory}: {error.strerror or error}"
            if self._must_write:
                raise OutputError(message) from None
            self._writable = False
            warnings.warn(f"{message}; going on without it", CostWarning, stacklevel=2)
            return
        self.used[path.name] = CacheEntry(key.kind, key.label, path, size, built=True)

    def _hold(self, key: Key, values: "Floats") -> None:
        self._held[key.file_name] = values
        size = 0
        for name, each in reversed(self._held.copy().items()):  # other threads may add to it
            size += each.nbytes
            if size > _HELD_BYTES:
                self._held.pop(name, None)


def list_entries(directory: Path) -> list[CacheEntry]:
    """What the cache holds. This reads headers only, and checks no checksum."""
    entries = []
    for path in _own_files(directory, _ENTRY_NAME):
        try:
            size = path.stat().st_size
            with open(path, "rb") as stream:
                label = str(_read_head(stream)[1]["label"])
        except FileNotFoundError:  # another process has just cleared it
            continue
        except (OSError, ValueError):
            label = "damaged, or from a later release"
        entries.append(CacheEntry(path.name.split("-")[0], label, path, size))
    return sorted(entries, key=lambda entry: (entry.kind, entry.label))


def clear(directory: Path) -> tuple[int, int]:
    """Remove the entries, and what killed writers left. Returns the files and bytes removed."""
    pattern = f"{_ENTRY_NAME}({PARTIAL_SUFFIX})?"
    if not _own_files(directory, pattern):
        return 0, 0
    try:
        with _locked(directory):
            paths = _own_files(directory, pattern)
            size = sum(path.stat().st_size for path in paths)
            for path in paths:
                path.unlink()
    except OSError as error:
        raise OutputError(f"cannot clear {directory}: {error.strerror or error}") from None
    return len(paths), size


def _own_files(directory: Path, pattern: str) -> list[Path]:
    try:
        paths = directory.iterdir() if directory.is_dir() else ()
        return [path for path in paths if re.fullmatch(pattern, path.name) and path.is_file()]
    except OSError as error:
        raise OutputError(f"cannot read {directory}: {error.strerror or error}") from None


@contextmanager
def _locked(directory: Path) -> Iterator[None]:
    from filelock import FileLock

    with FileLock(directory / _LOCK_NAME):
        yield


def _read_head(stream: Any) -> tuple[bytes, dict[str, Any]]:
    preamble = stream.read(_PREAMBLE.size)
    magic, version, length = _PREAMBLE.unpack(preamble.ljust(_PREAMBLE.size))
    if magic != _MAGIC or version != FORMAT_VERSION or length > 2**26:
        raise ValueError("it does not start as an entry should")
    text = stream.read(length)
    with suppress(ValueError):
        header = json.loads(text)
        if isinstance(header, dict) and header.keys() >= {"kind", "label", "identity"}:
            return preamble + text, header
    raise ValueError("its header cannot be read")
