"""A message names flags in a shell, and keywords in Python."""

import pytest

import rankkern
from rankkern.spelling import as_flags, spelled
from tests.cli.running import run


@pytest.fixture(autouse=True)
def messages_name_flags():
    with as_flags(False):
        yield


@pytest.mark.parametrize(
    ("written", "in_python"),
    [
        ("and --max-memory is 2 GB.", "and max_memory is 2 GB."),
        ("pass --unranked last if so, or --jobs 2.", "pass unranked='last' if so, or n_jobs=2."),
        ("--kernel adjacent-limit --beta 1e-14;", "kernel='adjacent-limit' beta=1e-14;"),
        ("--order a,b,c or --shape 3+2.", "order='a,b,c' or shape='3+2'."),
        ("--weights learn:svd or top:K", "weights='learn:svd' or top:K"),
        (
            "(pass --decimal ,) or --no-header or lower -k",
            "(pass decimal=',') or header=False or lower k",
        ),
        ("--sheet 'May': the kernel's '--beta 1'", "sheet='May': the kernel's '--beta 1'"),
        ("in --old.csv and a/--b", "in --old.csv and a/--b"),
    ],
)
def test_flags_become_keywords_and_the_users_text_stays(written, in_python):
    assert spelled(written) == in_python


def test_one_fault_is_spelled_for_each_caller(tmp_path):
    path = tmp_path / "short.csv"
    path.write_text("first,second\na,b\nb,c\n")
    with pytest.raises(rankkern.DataError, match=r"unranked='last'.*unranked='unknown'") as caught:
        rankkern.read(path, layout="order")
    assert "--" not in str(caught.value)
    assert "--unranked last" in run("gram", path, "--layout", "order", "-o", "-", code=1).stderr


def test_a_warning_names_keywords_too():
    assert str(rankkern.RankkernWarning("lower --penalty")) == "lower penalty"
