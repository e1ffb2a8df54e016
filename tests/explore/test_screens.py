"""Best-worst screens are pooled only where what they showed does not depend on a term."""

import itertools
import warnings
from dataclasses import replace

import numpy as np
import pytest

import rankkern
from benchmarks import calibration
from rankkern import DataError
from rankkern.errors import DesignWarning
from tests.explore.simulated import given_by

# Half of all people have each order. Beside c and d, the pair a > b is never stated by the first.
ORDERS = "cabdef", "bcdefa"


def screen(order, shown):
    best, *middle, worst = (item for item in order if item in shown)
    return " > ".join(filter(None, [best, " = ".join(middle), worst]))


def survey(*versions, orders=(ORDERS, ORDERS)):
    """Two groups of 40. Everyone answers each screen of their group's version."""
    people = [
        [screen(order, shown) for shown in version]
        for version, tastes in zip(versions, orders, strict=True)
        for order in tastes * 20
    ]
    person = np.arange(80).repeat([len(each) for each in people])
    data = given_by([*itertools.chain(*people)], 6, person)
    screens = replace(data.answers, screens=np.ones(len(person), bool))
    return replace(data, answers=screens), np.arange(80) // 40


@pytest.mark.parametrize(
    "versions",
    [
        (["abcd", "cdef"], ["abef", "cdef"]),
        (["abcd", "abef", "cdef"], ["abcd", "acef", "bdef"]),  # each item equally often
        (["abcd", "cdef"], ["ab", "ac", "cd", "cdef"]),  # votes state their pair whatever happens
    ],
)
@pytest.mark.parametrize("sites", [None, np.arange(80) // 10], ids=["people", "sites"])
def test_groups_of_one_taste_do_not_differ_by_their_screens(versions, sites):
    data, groups = survey(*versions)
    with pytest.warns(DesignWarning, match="compared only with screens of the same items"):
        result = rankkern.compare(replace(data, sites=sites), groups)
    assert result.p_value == 1
    assert [each.effect for each in result.terms[0].items if abs(each.effect) > 1e-9] == []


def test_a_difference_on_a_shared_screen_is_found_whole():
    tastes = ("cdabef",) * 2, ("dcabef",) * 2
    data, groups = survey(["abcd", "cdef"], ["abef", "cdef"], orders=tastes)
    with pytest.warns(DesignWarning, match="depends on 'group'"):
        (term,) = rankkern.compare(data, groups).terms
    best = term.pairs[0]
    assert (term.p_value, best.above, best.below, best.effect) == (
        0.001,
        "d",
        "c",
        pytest.approx(1),
    )


def test_groups_that_share_no_screen_are_not_compared():
    with pytest.raises(
        DataError, match=r"never faced the same question.* screens of the same items"
    ):
        rankkern.compare(*survey(["abcd"], ["abef"]))


def test_screens_dealt_at_random_are_pooled():
    """Among 30 items, hardly any two screens are the same."""
    rng = np.random.default_rng(0)
    person = np.arange(100).repeat(6)
    utilities = calibration.thurstone(rng, 1.5 * (np.arange(30) % 2 == person[:, None] % 2))
    data = calibration.answers(rng, utilities, 5, np.ones(30), "screen", person)
    with warnings.catch_warnings(action="error", category=DesignWarning):
        assert rankkern.compare(data, np.arange(100) % 2, permutations=99).p_value == 0.01


def test_one_set_of_screens_for_everyone_is_pooled():
    with warnings.catch_warnings(action="error", category=DesignWarning):
        assert rankkern.compare(*survey(*[["abcd", "abef", "cdef"]] * 2)).p_value == 1
