import itertools
import subprocess
import sys

import pytest

from rankkern.errors import CostWarning
from rankkern.rankings.unnamed import item_names
from rankkern.support.notices import announce


def test_only_a_long_job_is_announced():
    announce("the search", 59, (pytest.fail("advice was sought") for _ in "x"))
    with pytest.warns(CostWarning, match="^the search will take about 5 minutes. Quicker: a; b$"):
        announce("the search", 300, "ab")


@pytest.mark.parametrize("items", [(), ("a", "b"), ("a", "#2"), ("#4", "a", "#2", "#5", "#1", "b")])
def test_unnamed_items_take_the_free_numbers(items):
    numbers = itertools.count(1 + sum(name[0] != "#" for name in items))
    free = (f"#{number}" for number in numbers if f"#{number}" not in items)
    assert item_names(items, range(12)) == [*items, *itertools.islice(free, 12 - len(items))]
    assert item_names(("a",), [2_000_000_000, 0]) == ["#2000000001", "a"]


def test_a_blas_that_loads_later_is_limited_too():
    program = """
import numpy, threadpoolctl
from rankkern.support.parallel import serial_blas
threads = lambda: {pool["num_threads"] for pool in threadpoolctl.threadpool_info()}
with serial_blas():
    pass
import scipy.linalg
threadpoolctl.threadpool_limits(2)
with serial_blas():
    print(threads())
print(threads())
"""
    found = subprocess.check_output([sys.executable, "-c", program], text=True)
    assert found.split() == ["{1}", "{2}"]
