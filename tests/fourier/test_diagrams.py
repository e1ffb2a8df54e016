import math

import pytest

from rankkern import OptionError
from rankkern.fourier import dimension, partitions, tableaux
from rankkern.fourier.diagrams import content_sum, count_tableaux, fixed_rows
from tests.fourier.definitions import columns_of_base, standard_tableaux


def test_partitions_descend_from_the_single_row():
    assert partitions(4) == [(4,), (3, 1), (2, 2), (2, 1, 1), (1, 1, 1, 1)]
    assert partitions(1000, depth=2) == [(1000,), (999, 1), (998, 2), (998, 1, 1)]


@pytest.mark.parametrize(("n", "count"), [(0, 1), (1, 1), (5, 7), (10, 42), (20, 627)])
def test_every_partition_comes_once(n, count):
    found = partitions(n)
    assert len(found) == count
    assert found == sorted(set(found), reverse=True)
    assert all(sum(parts) == n and list(parts) == sorted(parts)[::-1] for parts in found)


@pytest.mark.parametrize("n", [1, 2, 7, 12, 25])
def test_squared_dimensions_sum_to_the_order_of_the_group(n):
    assert sum(dimension(parts) ** 2 for parts in partitions(n)) == math.factorial(n)


def test_dimensions_at_large_n_are_exact():
    n = 10**9
    assert dimension((n - 2, 2)) == n * (n - 3) // 2
    assert dimension((n - 3, 1, 1, 1)) == math.comb(n - 1, 3)


@pytest.mark.parametrize("n", range(1, 7))
def test_tableaux_are_the_standard_fillings_in_last_letter_order(n):
    for parts in partitions(n):
        assert tableaux(parts) == standard_tableaux(parts)
        assert content_sum(parts) == sum(c - r for r, w in enumerate(parts) for c in range(w))
        for base in range(n + 1):
            expected = columns_of_base(parts, base)
            assert count_tableaux(parts, base) == len(expected)
            if expected:
                assert fixed_rows(parts, base).tolist() == expected


@pytest.mark.parametrize(("k", "numbers"), [(2, 7), (3, 34), (5, 1546), (7, 130922)])
def test_the_blocks_have_one_size_for_all_large_n(k, numbers):
    for n in (2 * k, 500):
        assert sum(count_tableaux(parts, n - k) ** 2 for parts in partitions(n, k)) == numbers


@pytest.mark.parametrize("parts", [(), (1, 2), (2, 0), (2.0, 1), 3, "21"])
def test_what_is_not_a_partition_is_refused(parts):
    with pytest.raises(OptionError, match="not a partition"):
        dimension(parts)


@pytest.mark.parametrize("arguments", [(-1,), (2.5,), (4, -1)])
def test_partitions_need_whole_numbers(arguments):
    with pytest.raises(OptionError, match="whole number"):
        partitions(*arguments)
