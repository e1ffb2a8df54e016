import errno
import hashlib
import json
import os
import pickle
import shutil
import struct
import subprocess
import sys
import warnings

import numpy as np
import pytest

import rankkern
from rankkern import OutputError, Rankings, RankkernWarning
from rankkern.kernels.spectral import tables
from rankkern.support.cache import Cache, Key, cache_directory, clear, list_entries

TEXTS = ["a > b > c", "c > d > *", "b > a > d"]
DATA = Rankings.parse(TEXTS, 6)


def entries(folder, kind=""):
    return sorted(folder.glob(f"{kind}*.rkc"))


def contents(folder):
    return {path.name: path.read_bytes() for path in entries(folder)}


def forbid(monkeypatch, *names):
    for name in names:
        monkeypatch.setattr(tables, name, lambda *_, name=name: pytest.fail(f"{name} ran again"))


def test_precompute_leaves_gram_nothing_to_build(cache_dir, monkeypatch):
    expected = rankkern.gram(DATA, cache=False)
    assert not list(cache_dir.iterdir())
    built = rankkern.precompute(shapes=["chain-3", "top-2"], n_items=6)
    assert sorted(entry.kind for entry in built) == ["blocks"] * 3 + ["riffle"] + ["table"] * 3
    assert all(entry.built and entry.size == entry.path.stat().st_size for entry in built)

    forbid(monkeypatch, "riffle_matrices", "top_columns", "to_tables")
    assert np.array_equal(rankkern.gram(DATA), expected)
    rankkern.gram(DATA[:1], DATA, scale="raw")
    assert [entry.built for entry in rankkern.precompute(DATA)] == [False] * 7


def test_each_stage_is_reused(cache_dir, monkeypatch):
    expected = rankkern.gram(DATA)
    forbid(monkeypatch, "riffle_matrices")
    assert not np.allclose(rankkern.gram(DATA, beta=0.1), expected)
    forbid(monkeypatch, "top_columns")
    for path in entries(cache_dir, "table"):
        path.unlink()
    assert np.array_equal(rankkern.gram(DATA), expected)


def test_no_two_kernels_share_a_table():
    kernels = [
        {"beta": 1.0},
        {"beta": np.nextafter(1.0, 2.0)},
        {"beta": 1.0, "swap_weights": [1, 1, 1, 1, 2]},
        {"beta": 1.0, "kernel": "transposition"},
        {"kernel": "diffusion", "steps": {"(1 2)": 1}},
        {"kernel": "diffusion", "steps": {"(1 3)": 1}},
        {"kernel": "mallows"},
        {"beta": 1.0, "n_items": 7},
    ]
    for options in kernels:
        found = rankkern.precompute(DATA, **options)
        assert all(entry.built for entry in found if entry.kind != "riffle")


def flipped(data, at):
    changed = bytearray(data)
    changed[at] ^= 1
    return bytes(changed)


def with_header(header):
    head = struct.pack("<8sII", b"RANKKERN", 1, len(header)) + header
    return head + hashlib.sha256(head).digest()


DAMAGE = {
    "empty": lambda data: b"",
    "cut in the preamble": lambda data: data[:10],
    "cut in the header": lambda data: data[:30],
    "cut in the numbers": lambda data: data[:-40],
    "cut in the checksum": lambda data: data[:-1],
    "longer": lambda data: data + b"\0",
    "zeroed": lambda data: bytes(len(data)),
    "magic": lambda data: flipped(data, 0),
    "version": lambda data: flipped(data, 8),
    "header length": lambda data: flipped(data, 15),
    "label": lambda data: flipped(data, data.index(b"n=6")),
    "number": lambda data: flipped(data, -40),
    "checksum": lambda data: flipped(data, -1),
    "foreign header": lambda data: with_header(b"[]"),
    "pickle": lambda data: pickle.dumps(np.ones(34)),
}


@pytest.mark.parametrize("kind", ["riffle", "blocks", "table"])
@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_entry_is_rebuilt_with_a_warning(kind, damage, cache_dir):
    rankkern.precompute(DATA)
    intact, path = contents(cache_dir), entries(cache_dir, kind)[0]
    path.write_bytes(DAMAGE[damage](intact[path.name]))
    assert len(list_entries(cache_dir)) == len(intact)
    with pytest.warns(RankkernWarning, match=f"{path.name} is damaged") as caught:
        found = rankkern.precompute(DATA)
    assert len(caught) == 1
    assert [entry.path for entry in found if entry.built] == [path]
    assert contents(cache_dir) == intact


def test_an_intact_entry_under_another_name_is_not_believed(cache_dir):
    data = DATA[:1]
    rankkern.gram(data, beta=0.1)
    (other,) = entries(cache_dir, "table")
    expected = rankkern.gram(data, scale="raw")
    (own,) = set(entries(cache_dir, "table")) - {other}
    shutil.copy(other, own)
    with pytest.warns(RankkernWarning, match="another name"):
        assert np.array_equal(rankkern.gram(data, scale="raw"), expected)


def test_an_entry_is_json_and_plain_numbers(cache_dir):
    Cache(cache_dir).save(Key("table", {"n": 3, "a": None}, "β"), [np.eye(2), np.array([0.5])])
    (path,) = entries(cache_dir)
    data = path.read_bytes()
    magic, version, length = struct.unpack_from("<8sII", data)
    assert (magic, version) == (b"RANKKERN", 1)
    header = json.loads(data[16 : 16 + length])
    assert header == {"kind": "table", "label": "β", "identity": {"n": 3, "a": None}}
    assert data[16 + length : -32] == struct.pack("<5d", 1, 0, 0, 1, 0.5)
    assert data[-32:] == hashlib.sha256(data[:-32]).digest()
    digest = hashlib.sha256(b'{"a":null,"n":3}').hexdigest()
    assert path.name == f"table-{digest[:32]}.v1.rkc"


def test_an_interrupted_write_leaves_the_old_entry(cache_dir):
    def pieces():
        yield np.zeros(2)
        raise KeyboardInterrupt

    key, cache = Key("table", {}, ""), Cache(cache_dir)
    cache.save(key, [np.ones(2)])
    with pytest.raises(KeyboardInterrupt):
        cache.save(key, pieces())
    assert cache.load(key, 2).tolist() == [1, 1]
    assert not list(cache_dir.glob("*.partial"))


SHARER = f"""
import sys, warnings, numpy, rankkern
from rankkern.support.cache import cache_directory, clear
warnings.simplefilter("error", rankkern.RankkernWarning)
data = rankkern.Rankings.parse({TEXTS}, 6)
expected = rankkern.gram(data, cache=False, n_jobs=1)
print(flush=True)
sys.stdin.read()
for _ in range(20):
    clear(cache_directory())
    assert numpy.array_equal(rankkern.gram(data, n_jobs=1), expected)
"""


def test_two_processes_build_read_and_clear_one_cache(cache_dir):
    rankkern.gram(DATA)
    intact = contents(cache_dir)
    command = [sys.executable, "-c", SHARER]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, **pipes) as one, subprocess.Popen(command, **pipes) as two:
        for process in (one, two):
            process.stdout.readline()
        for process in (one, two):  # both are ready, so their work overlaps
            process.stdin.close()
    assert (one.returncode, two.returncode) == (0, 0)
    assert contents(cache_dir).items() <= intact.items()
    assert not list(cache_dir.glob("*.partial"))


@pytest.mark.parametrize("cause", [errno.ENOSYS, errno.ENOLCK])
def test_a_file_system_without_locks_neither_stops_nor_stalls_a_job(cause, monkeypatch):
    def flock(*_):
        raise OSError(cause, os.strerror(cause))

    monkeypatch.setattr(pytest.importorskip("fcntl"), "flock", flock)
    with warnings.catch_warnings(action="ignore"):
        assert np.array_equal(rankkern.gram(DATA), rankkern.gram(DATA, cache=False))


def test_clear_removes_its_own_files_and_no_others(cache_dir):
    rankkern.gram(DATA)
    name = entries(cache_dir)[0].name
    for extra in (f"{name}.0123abcd.partial", name.replace(".v1.", ".v2.")):
        (cache_dir / extra).write_text("ours")
    ours = [path for path in cache_dir.iterdir() if path.suffix != ".lock"]
    size = sum(path.stat().st_size for path in ours)
    folder = cache_dir / f"table-{'0' * 32}.v1.rkc"
    folder.mkdir()
    theirs = [cache_dir / other for other in ("notes.txt", "table-1.v1.rkc", f"{name}.bak")]
    theirs.append(folder / name)
    for path in theirs:
        path.write_text("theirs")

    assert clear(cache_dir) == (9, size)
    assert not any(path.exists() for path in ours)
    assert all(path.read_text() == "theirs" for path in theirs)
    assert list_entries(cache_dir) == []


def test_listing_or_clearing_creates_nothing(tmp_path):
    for folder in (tmp_path, tmp_path / "absent"):
        assert list_entries(folder) == []
        assert clear(folder) == (0, 0)
    assert not list(tmp_path.iterdir())


def test_the_listing_says_what_each_entry_is(cache_dir):
    rankkern.precompute(shapes=["3+2"], n_items=6, beta=2)
    assert [(entry.kind, entry.label) for entry in list_entries(cache_dir)] == [
        ("blocks", "n=6 adjacent beta=2: 3+2 x 3+2"),
        ("riffle", "n=6: 3+2"),
        ("table", "n=6 adjacent beta=2: 3+2 x 3+2"),
    ]


@pytest.mark.parametrize("obstacle", ["a file in the way", "no permission"])
def test_gram_goes_on_without_a_cache_but_precompute_cannot(obstacle, tmp_path):
    folder = tmp_path / "cache"
    if obstacle == "a file in the way":
        folder.write_text("theirs")
    else:
        folder.mkdir(mode=0o500)
        if os.access(folder, os.W_OK):
            pytest.skip("this user may write anywhere")
    with pytest.warns(RankkernWarning, match="going on without it") as caught:
        found = rankkern.gram(DATA, cache_dir=folder)
    assert len(caught) == 1
    assert np.array_equal(found, rankkern.gram(DATA, cache=False))
    with pytest.raises(OutputError, match="cannot write to the cache"):
        rankkern.precompute(DATA, cache_dir=folder)


def test_the_option_wins_over_the_variable_and_that_over_the_default(cache_dir, monkeypatch):
    assert cache_directory(cache_dir / "chosen") == cache_dir / "chosen"
    assert cache_directory() == cache_dir
    monkeypatch.delenv("RANKKERN_CACHE_DIR")
    assert "rankkern" in cache_directory().parts
