"""A few sets of each simulation. `make reproduce` runs enough to hold each to its target."""

import numpy as np
import pytest

from benchmarks import calibration


def test_p_values_are_uniform_under_every_null():
    found = {name: calibration.outcomes(name, 25) for name in calibration.NULLS}
    for name, p_values in found.items():
        assert 0.3 < p_values.mean() < 0.7, name
    assert 0.02 < np.mean(np.hstack(list(found.values())) <= 0.05) < 0.09


@pytest.mark.parametrize("name", calibration.PLANTED)
def test_planted_effects_are_found(name):
    assert calibration.outcomes(name, 3).max() <= 0.02


@pytest.mark.parametrize("name", calibration.INTERVALS)
def test_intervals_cover(name):
    assert 0.9 <= calibration.outcomes(name, 30).mean() < 1
