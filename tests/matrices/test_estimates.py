import pytest

import rankkern
from rankkern import OptionError, ReachError
from rankkern.kernels.registry import KERNELS
from tests.samples import parsed, random_rankings


@pytest.mark.parametrize(
    ("n", "kinds", "memory"),
    [(5, ("total", "top"), "2GB"), (20, ("total",), "2GB"), (9, ("total", "top"), "1MB")],
)
def test_reach_and_size_are_those_of_gram(n, kinds, memory):
    data = parsed(random_rankings(0, n, 12, kinds), n)
    estimates = rankkern.estimate(data[:5], data, max_memory=memory, dtype="float32")
    assert [each.kernel for each in estimates] == list(KERNELS)
    assert [each.in_reach for each in estimates if each.kernel == "adjacent"] == [n == 5]
    for each in estimates:
        options = {"kernel": each.kernel, "max_memory": memory, "dtype": "float32"}
        if each.in_reach:
            assert rankkern.gram(data[:5], data, **options).nbytes == each.output_bytes
            assert each.seconds > 0
        else:
            error = ReachError if each.status == "out of reach" else OptionError
            with pytest.raises(error) as caught:
                rankkern.gram(data[:5], data, **options)
            assert str(caught.value) == each.reason


def test_repeated_rankings_cost_less_than_distinct_ones():
    data = parsed(random_rankings(0, 26, 3000, ("total",)), 26)
    [distinct], [repeated] = (
        rankkern.estimate(rows, kernels=["weighted-kendall"])
        for rows in (data, data[[0, 1] * 1500])
    )
    assert repeated.seconds < distinct.seconds / 2
    assert repeated.output_bytes == distinct.output_bytes == 72_000_000


def test_no_rows_cost_nothing():
    [each] = rankkern.estimate(parsed([], 3), kernels=["kendall"])
    assert (each.in_reach, each.seconds, each.output_bytes) == (True, 0, 0)


def test_an_unknown_kernel_is_an_error():
    with pytest.raises(OptionError, match="no kernel 'kendal'"):
        rankkern.estimate(parsed(["a > b"], 2), kernels=["kendal"])
