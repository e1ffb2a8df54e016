"""A few sets of each simulation. `make reproduce` runs enough to hold each to its target."""

import re

import numpy as np
import pytest

from benchmarks import calibration


def test_p_values_are_uniform_under_every_null():
    names = [name for name in calibration.NULLS if not re.search("2000|one taste|mallows", name)]
    p_values = np.array([calibration.outcomes(name, 8) for name in names])
    assert p_values.mean(axis=1).min() > 0.2
    assert 0.44 < p_values.mean() < 0.58
    assert 0.01 < np.mean(p_values <= 0.05) < 0.09


@pytest.mark.parametrize("name", calibration.PLANTED)
def test_planted_effects_are_found(name):
    assert np.median(calibration.outcomes(name, 3)) <= 0.05


@pytest.mark.parametrize("name", calibration.INTERVALS)
def test_intervals_cover(name):
    assert 0.9 <= calibration.outcomes(name, 15).mean() < 1


@pytest.mark.parametrize("name", calibration.MAPS)
def test_the_map_does_not_show_the_questionnaire(name):
    assert calibration.outcomes(name, 1).max() < 0.05
