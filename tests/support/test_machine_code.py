import runpy
from pathlib import Path

import numba
import pytest

from rankkern import RankkernError
from rankkern.support.notices import on_compiling

SOURCE = """
from rankkern.support.compiled import compiled

@compiled
def triple(number):
    return 3 * number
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


@pytest.mark.parametrize("ending", ["nbi", "nbc"])
@pytest.mark.parametrize("damage", [lambda _: b"", lambda b: b[:-50] + b"\xaa" + b[-49:]])
def test_damaged_code_is_rebuilt(compiles, tmp_path, ending, damage):
    assert compiles()
    (path,) = tmp_path.rglob(f"*.{ending}")
    path.write_bytes(damage(path.read_bytes()))
    assert [compiles(), compiles()] == [True, False]


def test_a_cache_that_cannot_be_written_is_passed_over(compiles, tmp_path):
    assert compiles()
    (index,) = tmp_path.rglob("*.nbi")
    index.unlink()
    Path(index, "in the way").mkdir(parents=True)
    assert [compiles(), compiles()] == [True, True]


def test_the_switch_that_forbids_compiling_is_named(compiles, monkeypatch):
    monkeypatch.setattr(numba.config, "DISABLE_JIT", 1)
    with pytest.raises(RankkernError, match="NUMBA_DISABLE_JIT"):
        compiles()
