import numpy as np
import pytest

from rankkern import Rankings
from rankkern.errors import DataError
from rankkern.operators import Requirements, default_kernel
from rankkern.people.points import Points
from rankkern.people.weights import as_weights, effective_size
from rankkern.support.resources import make_resources

IDS, ONCE = np.array(["1", "2", "3"]), np.ones(3, dtype=np.int64)


def fitting(rows, n):
    ranks = np.random.default_rng(0).permuted(np.tile(np.arange(1, n + 1), (rows, 1)), axis=1)
    resources = make_resources(1, "2GB", False, None, None)
    return default_kernel(
        "explore", Points.of(Rankings.from_ranks(ranks)), resources, Requirements(solved=rows)
    )


def test_the_default_kernel_gives_way_where_it_is_out_of_reach():
    assert fitting(50, 6).name == "adjacent"
    assert fitting(50, 40).name == "kendall"
    assert "since adjacent is out of reach" in fitting(50, 40).note


@pytest.mark.parametrize("unit", [1, 1e-300, 1e140])
def test_the_unit_of_survey_weights_changes_nothing(unit):
    weights = as_weights(np.array([1, 0, 3]) * unit, IDS, ONCE)
    np.testing.assert_allclose(weights, [0.5, 0, 1.5])
    assert effective_size(weights, ONCE) == pytest.approx(16 / 10)


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ([1, -2, 1], "row 2 has the weight '-2'"),
        ([1, 1, None], "row 3 has no weight"),
        (["heavy", 1, 1], "row 1 has the weight 'heavy'"),
        ([0, 0, 0], "every survey weight is 0"),
    ],
)
def test_bad_survey_weights_are_named(cells, message):
    with pytest.raises(DataError, match=message):
        as_weights(cells, IDS, ONCE)
