import errno
import os
import runpy
import sys
from pathlib import Path
from types import ModuleType

import numba
import pytest

from rankkern import RankkernError
from rankkern.support.notices import on_compiling

SOURCE = """
from rankkern.support.compiled import compiled, inlined

@inlined
def double(number):
    return 2 * number

@compiled
def triple(number):
    return double(number) + number
"""


@pytest.fixture
def compiles(tmp_path, monkeypatch):
    """Load the function afresh, check it, and tell whether it had to be compiled."""
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "code"))
    (tmp_path / "loops.py").write_text(SOURCE)

    def compiles():
        notices = []
        token = on_compiling.set(lambda: notices.append(1))
        assert runpy.run_path(tmp_path / "loops.py", run_name="rankkern")["triple"](14) == 42
        on_compiling.reset(token)
        return bool(notices)

    return compiles


@pytest.mark.parametrize("damage", [lambda _: b"", lambda b: b[:-50] + b"\xaa" + b[-49:]])
def test_damaged_code_is_rebuilt(compiles, tmp_path, damage):
    assert compiles()
    (path,) = tmp_path.rglob("*.code")
    path.write_bytes(damage(path.read_bytes()))
    assert [compiles(), compiles()] == [True, False]


def test_a_cache_that_cannot_be_written_is_passed_over(compiles, tmp_path):
    assert compiles()
    (path,) = tmp_path.rglob("*.code")
    path.unlink()
    Path(path, "in the way").mkdir(parents=True)
    assert [compiles(), compiles()] == [True, True]


def test_an_image_that_cannot_be_written_is_still_read(compiles, monkeypatch):
    assert compiles()

    def refuse(*_, **__):
        raise OSError(errno.EROFS, "Read-only file system")

    monkeypatch.setattr(os, "mkdir", refuse)
    monkeypatch.setattr(os, "open", refuse)
    assert not compiles()


def test_code_of_another_source_is_not_run(compiles, tmp_path):
    (tmp_path / "loops.py").write_text(SOURCE.replace("2 *", "5 *"))
    assert runpy.run_path(tmp_path / "loops.py", run_name="rankkern")["triple"](14) == 84
    (tmp_path / "loops.py").write_text(SOURCE)
    assert compiles()


CALLER = """
from helper import Pair, scaled
from rankkern.support.compiled import compiled

@compiled
def first(pair):
    return scaled(pair.a)
"""
HELPER = """
from collections import namedtuple
import numpy as np
from rankkern.support.compiled import inlined

Pair = namedtuple("Pair", "a b")
FACTOR = 2
TABLE = np.array([0, 1])

@inlined
def scaled(number):
    return FACTOR * number + TABLE[1]
"""


def test_only_a_change_to_what_a_loop_is_built_from_compiles_it_again(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "code"))
    (tmp_path / "caller.py").write_text(CALLER)

    def run(helper_source):
        helper = ModuleType("helper")
        exec(helper_source, vars(helper))
        monkeypatch.setitem(sys.modules, "helper", helper)
        first = runpy.run_path(tmp_path / "caller.py", run_name="rankkern")["first"]
        notices = []
        token = on_compiling.set(lambda: notices.append(1))
        value = first(helper.Pair(a=10, b=100))
        on_compiling.reset(token)
        return value, bool(notices)

    assert run(HELPER) == (21, True)
    assert run("UNUSED = 3  # moves every line\n" + HELPER) == (21, False)
    source = HELPER
    changes = [("= 2", "= 3", 31), ("0, 1", "0, 5", 35), ("r + T", "r - T", 25), ("a b", "b a", 25)]
    for old, new, value in changes:
        source = source.replace(old, new)
        assert run(source) == (value, True)


def test_a_loop_may_not_name_what_the_checksum_cannot_cover(tmp_path):
    (tmp_path / "loops.py").write_text("import os\n" + SOURCE.replace("2 *", "os.X_OK *"))
    with pytest.raises(TypeError, match="stale"):
        runpy.run_path(tmp_path / "loops.py", run_name="rankkern")["triple"](14)


def test_each_type_has_its_own_code(compiles, tmp_path):
    assert compiles()
    for _ in range(2):
        assert runpy.run_path(tmp_path / "loops.py", run_name="rankkern")["triple"](0.5) == 1.5
    assert not compiles()


def test_the_switch_that_forbids_compiling_is_named(compiles, monkeypatch):
    monkeypatch.setattr(numba.config, "DISABLE_JIT", 1)
    with pytest.raises(RankkernError, match="NUMBA_DISABLE_JIT"):
        compiles()
