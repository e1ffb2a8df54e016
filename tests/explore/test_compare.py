import itertools
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import rankkern
from benchmarks import calibration
from rankkern import DataError, RankkernWarning, ReachError
from rankkern.errors import DesignWarning
from tests import oracle
from tests.explore.simulated import counted, given_by, mallows, mixed, tops
from tests.explore.twins import number, positions, shares, traits
from tests.samples import KINDS, parsed, random_rankings
from tests.settings import EVERY_SETTING, N

pytestmark = pytest.mark.filterwarnings(
    "ignore:.*zero length", "ignore::rankkern.errors.DesignWarning"
)


def explained(gram, groups):
    within = sum(
        gram[np.ix_(groups == g, groups == g)].sum() / (groups == g).sum() for g in set(groups)
    )
    return (within - gram.sum() / len(gram)) / (gram.trace() - gram.sum() / len(gram))


@pytest.mark.parametrize("setting", EVERY_SETTING)
def test_every_kernel_gives_the_statistics_of_the_expanded_rows(setting):
    kernel, options = EVERY_SETTING[setting]
    texts, data = mixed(0, N, 9, kernel)
    data = replace(data, counts=data.counts + 2)
    groups = np.array(list("xyzxyzxxy"))
    found = rankkern.compare(data, groups, permutations=9, kernel=kernel, **options)
    people = np.arange(9).repeat(data.counts)
    gram = oracle.gram(texts, N, kernel, "cosine", **options)[np.ix_(people, people)]
    groups = groups[people]
    assert found.explained == pytest.approx(explained(gram, groups))

    def mean(a, b):
        return gram[np.outer(groups == a, groups == b) & ~np.eye(len(gram), dtype=bool)].mean()

    assert [each.groups for each in found.discrepancies] == [["x", "y"], ["x", "z"], ["y", "z"]]
    for each in found.discrepancies:
        a, b = each.groups
        assert each.mmd_squared == pytest.approx(mean(a, a) + mean(b, b) - 2 * mean(a, b))


@pytest.mark.parametrize("groups", ["xyxy", "xyzz"])
def test_the_p_value_is_that_of_all_permutations_of_the_people(groups):
    texts, counts = ["a > b > c", "c > *", "b > a", "a > b > c"], [2, 2, 1, 1]
    found = rankkern.compare(counted(texts, 3, counts), list(groups), permutations=9999, beta=0.5)
    gram = oracle.gram(np.repeat(texts, counts), 3, "adjacent", "cosine", beta=0.5)
    people = np.repeat(list(groups), counts)
    null = np.array([explained(gram, np.array(p)) for p in itertools.permutations(people)])
    exact = (null >= explained(gram, people) - 1e-12).mean()
    assert found.p_value == pytest.approx(exact, abs=4 * np.sqrt(exact * (1 - exact) / 9999))
    assert found.effect_size == pytest.approx((found.explained - null.mean()) / (1 - null.mean()))


@pytest.mark.parametrize("people", [40, 5000])
def test_without_a_difference_it_rejects_at_the_nominal_rate(people):
    """Counted lines, so a test that permuted lines and not people would fail."""
    texts = [" > ".join(order) + " > *" for order in itertools.permutations("abcd", 2)]
    chances, rng = np.arange(1, 13) / 78, np.random.default_rng(people)
    p_values = []
    for seed in range(150):
        counts = [*rng.multinomial(people, chances), *rng.multinomial(people // 2, chances)]
        data, groups = counted(texts * 2, 4, counts), ["x"] * 12 + ["y"] * 12
        found = rankkern.compare(
            data, groups, permutations=39, kernel="kendall", seed=seed, n_jobs=1
        )
        p_values.append(found.p_value)
    for level in (0.05, 0.25, 0.5):
        rate = np.mean(np.array(p_values) <= level)
        assert rate == pytest.approx(level, abs=3 * np.sqrt(level * (1 - level) / 150))


def test_a_planted_difference_is_found_and_named():
    rng = np.random.default_rng(0)
    orders = mallows(rng, "abcdef", 0.8, 150) + mallows(rng, "acbdef", 0.8, 150)
    found = rankkern.compare(parsed(tops(orders, 3), 6), ["x"] * 150 + ["y"] * 150)
    assert (found.p_value, found.permutations, len(found.null)) == (0.001, 999, 999)
    assert {found.pairs[0].above, found.pairs[0].below} == {"b", "c"}


@pytest.mark.parametrize("kinds", [["total"], KINDS], ids=["complete", "partial"])
def test_the_pairs_and_positions_are_those_of_the_people(kinds):
    (texts, data), groups = mixed(1, N, 27, kinds=kinds), np.arange(27) % 2
    signs, seen = traits(texts, data.counts, N)
    found, odd = rankkern.compare(data, groups, permutations=9), groups.repeat(data.counts) == 1
    assert [(each.name, each.size) for each in found.groups] == [("0", sum(~odd)), ("1", sum(odd))]
    own = positions(signs[odd], seen[odd])
    assert list(found.groups[1].mean_positions.values()) == pytest.approx(own)
    above = {"0": shares(signs[~odd], seen[~odd]), "1": shares(signs[odd], seen[odd])}
    for pair in found.pairs:
        at = number(pair.above), number(pair.below)
        assert pair.shares == pytest.approx({name: table[at] for name, table in above.items()})
    if len(kinds) == 1:
        gaps = np.sort(np.abs(above["1"] - above["0"])[np.triu_indices(N, 1)])[::-1]
        assert [abs(p.shares["1"] - p.shares["0"]) for p in found.pairs] == pytest.approx(gaps)


def test_counts_are_repeats_and_the_seed_decides():
    data, groups = mixed(2, N, 18)[1], np.arange(18) % 3
    found = rankkern.compare(data, groups, kernel="kendall")
    expanded = rankkern.compare(data.expand_counts(), groups.repeat(data.counts), kernel="kendall")
    assert found.null.tolist() == expanded.null.tolist()
    assert (
        found.null.tolist()
        != rankkern.compare(data, groups, kernel="kendall", seed=1).null.tolist()
    )


def test_identical_rows_do_not_differ():
    found = rankkern.compare(parsed(["a > b > c"] * 3, 3), list("xxy"))
    assert (found.p_value, found.effect_size, found.pairs) == (1.0, 0.0, [])
    assert found.discrepancies == []


def test_among_hundreds_of_items_the_default_tells_lists_apart():
    rng = np.random.default_rng(0)
    groups = np.arange(120) % 2
    worths = 1.5 * (np.arange(300) // 15 == groups[:, None])
    data = calibration.answers(rng, calibration.thurstone(rng, worths), 5)
    assert rankkern.compare(data, groups, permutations=199).p_value == 1 / 200


@pytest.mark.parametrize("kernel", [None, "kendall"])
def test_a_site_is_one_unit_however_many_people_it_has(kernel):
    """Each site agrees within itself, so the groups have no more evidence than their sites."""
    texts = random_rankings(0, N, 12, ["total"] if kernel else ["top"])
    groups = np.arange(12) % 2
    crowded = counted(texts, N, [200] * 12)
    assert rankkern.compare(crowded, groups, kernel=kernel).p_value == 0.001
    at_sites = rankkern.compare(replace(crowded, sites=np.arange(12)), groups, kernel=kernel)
    assert (at_sites.p_value > 0.1, at_sites.data["sites"]) == (True, 12)
    assert all(each.p_value > 0.05 for each in at_sites.terms[0].items)
    with pytest.warns(DesignWarning, match="4 sites cannot show a difference"):
        few = rankkern.compare(replace(crowded, sites=np.arange(12) // 3), np.arange(12) // 6)
    assert few.p_value > 0.1
    with pytest.warns(DesignWarning, match="lies in a single site"):
        rankkern.compare(replace(crowded, sites=np.arange(12)), np.arange(12) == 0)


def test_tied_first_choices_share_their_place():
    texts = ["a = b > c"] * 4 + ["a = b = c"] * 3 + ["c > *"] * 3 + ["* > a"] * 5 + ["a > *"] * 5
    found = rankkern.compare(parsed(texts, 3), [0] * 10 + [1] * 10).groups
    assert found[0].first_shares == pytest.approx({"a": 0.3, "b": 0.3, "c": 0.4})
    assert found[1].first_shares == pytest.approx({"a": 0.5, "b": 0.25, "c": 0.25})


def test_a_named_kernel_takes_the_mean_over_each_persons_answers():
    texts = random_rankings(0, N, 30, ["chain"])
    person = np.arange(30) * 2 // 5
    groups = np.arange(12) % 2
    averaging = np.eye(12)[person].T / np.bincount(person)[:, None]
    gram = averaging @ oracle.gram(texts, N, "kendall", "raw") @ averaging.T
    data = given_by(texts, N, person)
    found = rankkern.compare(data, groups, kernel="kendall", scale="raw", permutations=9)
    assert found.explained == pytest.approx(explained(gram, groups))
    placed = rankkern.embed(data, kernel="kendall", scale="raw")
    centring = np.eye(12) - 1 / 12
    assert placed.axes[0].variance == pytest.approx(
        np.linalg.eigvalsh(centring @ gram @ centring)[-1] / 12
    )
    np.testing.assert_allclose(placed.project(data), placed.coordinates, atol=1e-10)
    by_answer = placed.project(parsed(texts, N))
    np.testing.assert_allclose(averaging @ by_answer, placed.coordinates, atol=1e-10)


def test_too_many_permutations_are_refused():
    with pytest.raises(ReachError, match=r"permutations.10000000000 needs"):
        rankkern.compare(parsed(["a > b", "b > a"] * 2, 2), list("xyyx"), permutations=10**10)


def test_huge_groups_that_are_alike_do_not_differ():
    data = counted(["a > b > c", "b > *", "c > a"] * 2, 3, [10**8, 3 * 10**7, 7] * 2)
    assert rankkern.compare(data, list("xxxyyy")).p_value == 1.0
    too_many_to_shuffle = counted(["a > b", "b > a"] * 2, 2, [10**9, 10**8] * 2)
    assert rankkern.compare(too_many_to_shuffle, list("xxyy")).p_value == 1.0


@pytest.mark.parametrize("kind", ["total", "top", "chain"])
def test_the_report_gives_the_same_figures(kind):
    data = parsed(random_rankings(0, N, 40, [kind]), N)
    groups = list("xyzxy" * 8)
    found = rankkern.compare(data, groups)
    report = rankkern.report(data, covariates={"group": groups})
    assert report.covariates.terms == found.terms
    assert report.map.axes == rankkern.embed(data).axes


def test_rows_without_a_group_are_left_out_with_a_warning():
    data = parsed(["a > b", "b > a"] * 4, 2)
    with pytest.warns(RankkernWarning, match="left out 4 rows without a group; the first is row 2"):
        found = rankkern.compare(data, ["x", None, "x", np.nan, "", "y", pd.NA, "y"])
    assert (found.left_out, found.data["people"]) == (4, 4)
    named = replace(data, ids=np.array([f"{at}@example.org" for at in range(8)], object))
    with pytest.warns(RankkernWarning, match="the first is row 2$"):  # no id reaches a page
        rankkern.compare(named, ["x", None, *"xxxyyy"])


@pytest.mark.parametrize(
    ("groups", "message"),
    [
        ("x", "at least 2 groups, but everyone is in 'x'"),
        ("xxx", "at least 2 groups, but everyone is in 'x'"),
        ("xyz", "everyone is alone"),
        ([*range(201), 0], "201 groups"),
    ],
)
def test_groups_that_cannot_be_compared(groups, message):
    with pytest.raises(DataError, match=message):
        rankkern.compare(parsed(["a > b"] * len(groups), 2), list(groups))


def test_each_row_needs_a_value():
    with pytest.raises(DataError, match="1 value, but there are 2 rankings"):
        rankkern.compare(parsed(["a > b"] * 2, 2), ["x"])


def test_no_figure_tells_a_small_group_from_the_one_that_it_joined():
    data = parsed(random_rankings(0, 4, 30, ["total"]), 4)
    found, joined = (
        rankkern.compare(data, ["x"] * 12 + ["y"] * 10 + ["z"] * 7 + [last]) for last in "wz"
    )
    assert [each.name for each in found.groups] == ["x", "y", "z and others"]
    for ours, theirs in zip(found.groups, joined.groups, strict=True):
        assert ours.mean_positions == pytest.approx(theirs.mean_positions)
    ours, theirs = (
        {(each.item, each.level[0]): each.effect for each in result.terms[0].items}
        for result in (found, joined)
    )
    assert ours == pytest.approx(theirs)
