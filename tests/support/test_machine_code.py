import errno
import os
import runpy
from pathlib import Path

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


def test_each_type_has_its_own_code(compiles, tmp_path):
    assert compiles()
    for _ in range(2):
        assert runpy.run_path(tmp_path / "loops.py", run_name="rankkern")["triple"](0.5) == 1.5
    assert not compiles()


def test_the_switch_that_forbids_compiling_is_named(compiles, monkeypatch):
    monkeypatch.setattr(numba.config, "DISABLE_JIT", 1)
    with pytest.raises(RankkernError, match="NUMBA_DISABLE_JIT"):
        compiles()
