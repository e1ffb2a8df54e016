import numpy as np
import pandas as pd
import pytest

import rankkern
from benchmarks import calibration
from rankkern import DataError, OptionError
from rankkern.errors import DesignWarning, InputWarning
from rankkern.explore.null_draws import holm
from tests.explore.simulated import COMPLETE, mixed
from tests.explore.twins import number, traits
from tests.samples import parsed

pytestmark = pytest.mark.filterwarnings("ignore:.*zero length", "ignore:the people compared")

_rng = np.random.default_rng(0)
COLUMNS = {"age": _rng.normal(40, 9, 60), "region": _rng.choice(list("xyz"), 60, p=[0.5, 0.3, 0.2])}
WEIGHTS, STRATA = _rng.uniform(0.2, 3, 60), np.arange(60) % 3
CODED = {"age": COLUMNS["age"][:, None], "region": COLUMNS["region"][:, None] == ["y", "z"]}
OTHERS = {"age": CODED["region"], "region": CODED["age"]}
MEANS = np.eye(3)[STRATA]
CALL = {"covariates": COLUMNS, "survey_weights": WEIGHTS, "strata": STRATA, "permutations": 9}


def projection(weights, *columns):
    rooted = np.sqrt(weights)[:, None] * np.hstack(columns)
    return rooted @ np.linalg.pinv(rooted, 1e-10)


@pytest.mark.parametrize("kernel", ["kendall", "adjacent"])
def test_each_term_explains_what_distance_based_regression_gives(kernel):
    data = mixed(0, 5, 60, kinds=COMPLETE)[1]
    found, mass = rankkern.compare(data, kernel=kernel, **CALL), data.counts * WEIGHTS
    gram = rankkern.gram(data, kernel=kernel) * np.sqrt(np.outer(mass, mass))
    total = gram.trace() - np.vdot(projection(mass, np.ones((60, 1))), gram)
    full = projection(mass, MEANS, *CODED.values())
    assert [term.name for term in found.terms] == ["age", "region"]
    for term in found.terms:
        own = full - projection(mass, MEANS, OTHERS[term.name])
        assert term.explained == pytest.approx(np.vdot(own, gram) / total)
    assert found.explained == pytest.approx(np.vdot(full - projection(mass, MEANS), gram) / total)


@pytest.mark.parametrize("complete", [True, False])
def test_effects_are_the_slopes_of_weighted_least_squares(complete):
    texts = mixed(0, 5, 60, kinds=["total"] if complete else ["total", "chain", "parts"])[0]
    (signs, seen), found = traits(texts, 1, 5), rankkern.compare(parsed(texts, 5), **CALL)
    table = np.sqrt(WEIGHTS)[:, None] * np.hstack([*CODED.values(), MEANS])

    def slope(term, level, values, among=slice(None)):
        slopes = np.linalg.lstsq(table[among], (np.sqrt(WEIGHTS) * values)[among])[0]
        if level is None:
            return slopes[0] * term.spread / 2
        means = dict(zip("xyz", [0, *slopes[1:3]], strict=True))
        others = [means[region] for region in COLUMNS["region"]]
        return (
            means[level] - np.average(others, weights=WEIGHTS * (COLUMNS["region"] != level))
        ) / 2

    assert [(t.reference, len(t.items)) for t in found.terms] == [(None, 5), (None, 15)]
    for term in found.terms:
        for each in term.pairs:
            at = slice(None), number(each.above), number(each.below)
            assert each.effect == pytest.approx(slope(term, each.level, signs[at], seen[at]))
            assert each.low < each.effect < each.high
        for each in term.items if complete else ():
            net = signs[:, number(each.item)].sum(axis=1)
            assert each.effect == pytest.approx(slope(term, each.level, net))


@pytest.mark.parametrize("kernel", [None, "kendall"])
def test_counts_are_repeats_and_the_unit_of_weights_is_immaterial(kernel):
    data = mixed(1, 5, 60, **{"kinds": COMPLETE} if kernel else {})[1]
    rows = np.arange(60).repeat(data.counts)
    each = {"covariates": pd.DataFrame(COLUMNS).iloc[rows].to_dict("list"), "strata": STRATA[rows]}
    each |= {"survey_weights": 1024 * WEIGHTS[rows], "kernel": kernel}
    repeated = rankkern.compare(data.expand_counts(), **CALL | each)
    assert repeated.null == pytest.approx(rankkern.compare(data, kernel=kernel, **CALL).null)


@pytest.mark.parametrize("chains", [False, True])
def test_pairwise_tests_find_the_one_group_that_differs(chains):
    rng, groups = np.random.default_rng(0), np.arange(300) % 3
    worths = np.outer(np.where(groups == 2, -1, 1), calibration.WORTHS)
    offered, kind = (np.ones(8), "chain") if chains else (None, "list")
    data = calibration.answers(rng, calibration.thurstone(rng, worths), 3, offered, kind)
    found = rankkern.compare(data, groups, permutations=199).discrepancies
    assert [each.p_value for each in found[1:]] == [3 / 200] * 2
    assert found[0].p_value > 0.05
    assert abs(found[0].mmd_squared) < found[1].mmd_squared / 5


def test_holms_correction():
    assert holm(np.array([0.04, 0.01, 0.03])) == pytest.approx([0.06, 0.03, 0.06])
    assert holm(np.array([0.2, 0.01]), 10) == pytest.approx([1, 0.1])


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"wave": [3] * 60}, "'wave' is constant: everyone has '3'"),
        ({"months": 12 * COLUMNS["age"]}, "'months' is collinear with 'age', so"),
        ({"north": COLUMNS["region"] == "x"}, "'north' is collinear with 'region', so"),
        ({"name": [f"p{at}" for at in range(60)]}, "60 people are too few"),
    ],
)
def test_covariates_that_cannot_be_tested(columns, message):
    with pytest.raises(DataError, match=message):
        rankkern.compare(parsed(mixed(0, 5, 60)[0], 5), covariates=COLUMNS | columns)


def test_missing_values_many_numbers_and_codes():
    data, ages = mixed(0, 5, 60)[1], [20, "NA", None, *range(57)]
    with pytest.warns(InputWarning, match="2 rows without a value for 'age'; the first is row 2"):
        assert rankkern.compare(data, covariates={"age": ages}, permutations=9).left_out == 2
    with pytest.warns(DesignWarning, match="each of 12 numbers.*--covariates"):
        rankkern.compare(data, 20 + np.arange(60) % 12, permutations=9)
    coded = rankkern.compare(data, covariates={"s": STRATA}, categorical=["s"], permutations=9)
    assert coded.terms[0].freedom == 2
    assert coded.p_value == rankkern.compare(data, STRATA, permutations=9).p_value
    with pytest.raises(OptionError, match="--group or --covariates"):
        rankkern.compare(data)
