"""The default of `compare` and `embed` where people faced different questions."""

import itertools
from dataclasses import replace

import numpy as np
import pytest

import rankkern
from benchmarks import calibration
from rankkern import DataError, Rankings, ReachError
from rankkern.errors import DesignWarning
from rankkern.explore import residuals
from tests.explore.simulated import counted, given_by
from tests.explore.twins import draws, number
from tests.preferences.twins import stated_pairs
from tests.samples import parsed

N = 6
ITEMS = list("abcdef")
UPPER = np.triu_indices(N, 1)
LISTS = ["1 > *", "1 > 2 > *", "1 > 2 > 3 > *", "1 = 2 > *", "1 > * > 2", "* > 1 > 2"]
CHAINS = ["1 > 2", "1 = 2", "1 > 2 > 3", "1 > 2 = 3 > 4", "1 > 2 & 3 > 4"]
PATTERNS = {"lists": LISTS, "chains": CHAINS, "both": LISTS + CHAINS}


def texts_of(rng, patterns, count):
    return [
        pattern.translate(str.maketrans("123456", "".join(rng.permutation(ITEMS))))
        for pattern in rng.choice(patterns, count)
    ]


def signs(text):
    above = stated_pairs(text, N).astype(int)
    return (above - above.T)[UPPER]


def parts(text):
    """Each context of an answer, with its pair signs."""
    if "*" not in text:
        said = np.flatnonzero((signs(text) != 0) | draws(text, N)[UPPER])
        return {pair: signs(text) * (np.arange(len(UPPER[0])) == pair) for pair in said}
    levels = text.split(" > ")
    top, bottom = levels[: levels.index("*")], levels[levels.index("*") + 1 :]
    steps = [[*top[:depth], "*"] for depth in range(len(top) + 1)]
    steps += [[*top, "*", *bottom[-depth:]] for depth in range(1, len(bottom) + 1)]
    return {
        " > ".join(after).translate(str.maketrans("abcdef", "xxxxxx")): signs(" > ".join(after))
        - (0 if before == ["*"] else signs(" > ".join(before)))
        for before, after in itertools.pairwise(steps)
    }


def by_context(texts):
    """For each context, the answers that have it and their parts."""
    contexts = {}
    for at, text in enumerate(texts):
        for context, part in parts(text).items():
            contexts.setdefault(context, {})[at] = part
    return [(np.array([*each]), np.array([*each.values()])) for each in contexts.values()]


def residual_rows(texts, weights, scaled=False):
    rows = np.zeros((len(texts), len(UPPER[0])))
    for at, values in by_context(texts):
        if total := weights[at].sum():
            rows[at] += (values - weights[at] @ values / total) * (total**0.5 if scaled else 1)
    return rows


def by_pairs(text, texts, weights):
    """The residual of an answer that shares no context with `texts`."""
    table = np.array([signs(each) for each in texts])
    stating = weights @ abs(table)
    said = ((signs(text) != 0) | draws(text, N)[UPPER]) & (stating > 0)
    return said * (signs(text) - weights @ table / stating.clip(1e-9))


def left_over(values, columns, weights):
    roots = np.sqrt(weights)[:, None]
    return values - columns @ np.linalg.lstsq(roots * columns, roots * values)[0]


@pytest.mark.parametrize("kind", PATTERNS)
@pytest.mark.parametrize("each", [1, 3])
def test_the_statistic_is_a_regression_in_each_context(kind, each):
    rng = np.random.default_rng(each)
    person = np.sort(np.r_[np.arange(70), rng.integers(70, size=70 * (each - 1))])
    texts = texts_of(rng, PATTERNS[kind], len(person))
    age, income = rng.normal(size=(2, 70, 1))
    weights = rng.uniform(0.3, 3, 70)
    strata = np.arange(70) % 2
    result = rankkern.compare(
        given_by(texts, N, person),
        covariates={"age": age[:, 0], "income": income[:, 0]},
        strata=strata,
        survey_weights=weights,
        permutations=9,
    )
    weights /= 1 + 0.2 * (np.bincount(person) - 1)
    others = np.hstack([np.eye(2)[strata], income])
    age = left_over(age, others, weights)
    age /= np.average(age[:, 0] ** 2, weights=weights) ** 0.5
    age, others, weights = age[person], others[person], weights[person]
    score = sum(
        weights[at] * left_over(age[at], others[at], weights[at])[:, 0] @ values
        for at, values in by_context(texts)
    )
    total = weights @ (residual_rows(texts, weights, scaled=True) ** 2).sum(axis=1)
    assert result.terms[0].explained == pytest.approx(score @ score / total)
    assert result.kernel["name"] == "stated-pairs"


@pytest.mark.parametrize("kind", PATTERNS)
@pytest.mark.parametrize("each", [1, 3])
def test_the_map_has_the_principal_axes_of_the_residuals(kind, each):
    rng = np.random.default_rng(each)
    person = np.sort(np.r_[np.arange(40), rng.integers(40, size=40 * (each - 1))])
    texts = texts_of(rng, PATTERNS[kind], len(person))
    new = texts_of(rng, PATTERNS["both"], 9)
    weights = rng.uniform(0.3, 3, 40)
    rows = residual_rows(texts + new, np.r_[weights[person], np.zeros(9)])
    contexts = {context for text in texts for context in parts(text)}
    for at, text in enumerate(new, start=len(texts)):
        if not contexts & set(parts(text)):
            rows[at] = by_pairs(text, texts, weights[person])
    people = np.eye(40)[person].T @ rows[:-9] / np.sqrt(np.bincount(person))[:, None]
    centre = np.average(people, axis=0, weights=weights)
    variances, axes = np.linalg.eigh(np.cov(people.T, aweights=weights, ddof=0))
    axes = axes[:, :-4:-1]

    result = rankkern.embed(given_by(texts, N, person), dimensions=3, survey_weights=weights)
    axes *= np.sign(((people - centre) @ axes * result.coordinates).sum(axis=0))
    np.testing.assert_allclose(result.coordinates, (people - centre) @ axes, atol=1e-8)
    np.testing.assert_allclose(
        result.project(parsed(new, N)), (rows[-9:] - centre) @ axes, atol=1e-8
    )
    np.testing.assert_allclose(
        result.project(given_by(texts, N, person)), result.coordinates, atol=1e-8
    )
    assert [axis.explained for axis in result.axes] == pytest.approx(
        variances[:-4:-1] / variances.sum()
    )


def test_the_effects_on_lists_are_differences_in_the_residuals():
    rng = np.random.default_rng(0)
    texts = texts_of(rng, LISTS, 90)
    groups = np.arange(90) % 3
    table = np.zeros((90, N, N))
    table[:, *UPPER] = residual_rows(texts, np.ones(90))
    table -= table.transpose(0, 2, 1)

    def gain(values, level):
        inside = groups == int(level)
        return (values[inside].mean() - values[~inside].mean()) / 2

    (term,) = rankkern.compare(parsed(texts, N), groups, permutations=9).terms
    assert (len(term.items), len(term.pairs)) == (18, 20)
    for each in term.items:
        assert each.effect == pytest.approx(gain(table[:, number(each.item)].sum(1), each.level))
    for each in term.pairs:
        values = table[:, number(each.above), number(each.below)]
        assert each.effect == pytest.approx(gain(values, each.level))


@pytest.mark.parametrize("tail", ["*", "tie"])
def test_lists_that_differ_only_in_length_do_not_differ(tail):
    orders = list(itertools.permutations("abcd"))
    counts = [1 + 9 * (order[0] == "a") + 4 * (order[1] == "c") for order in orders]
    texts = [
        " > ".join([*order[:k], "*" if tail == "*" else " = ".join([*order[k:], "e", "f"])])
        for k in (1, 3)
        for order in orders
    ]
    data, groups = counted(texts, N, 2 * counts), ["short"] * 24 + ["long"] * 24
    result = rankkern.compare(data, groups)
    assert result.p_value == 1
    assert [each.effect for each in result.terms[0].items] == pytest.approx([0] * 4)
    coordinates = rankkern.embed(data).coordinates
    assert counts @ coordinates[:24] == pytest.approx([0, 0], abs=1e-9)
    with pytest.warns(DesignWarning, match="lists of different lengths"):
        assert rankkern.compare(data, groups, kernel="kendall").p_value == 0.001


def test_groups_that_agree_and_saw_different_items_do_not_differ():
    data = counted(["a > b > c", "a > c > d", "c > d > e", "d > e > f"], 6, [30] * 4)
    assert rankkern.compare(data, list("nnss")).p_value == 1
    with pytest.warns(DesignWarning, match="shown different items"):
        assert rankkern.compare(data, list("nnss"), kernel="kendall").p_value == 0.001


def test_without_a_common_question_there_is_no_comparison_and_no_map():
    data = counted(["a > b", "b > a", "c > d", "d > c"], 4, [9, 5, 9, 5])
    with pytest.raises(DataError, match="never faced the same question"):
        rankkern.compare(data, list("nnss"))
    with pytest.raises(DataError, match="all gave the same answer"):
        rankkern.embed(data[::2])


def test_a_handful_of_mixed_rankings_still_get_a_plane():
    data = parsed(["a > b > c", "c > *", "d > a = b"], 4)
    with pytest.warns(DesignWarning, match="too few people faced the same question"):
        result = rankkern.embed(data)
    assert (
        result.coordinates.tolist() == rankkern.embed(data, kernel="adjacent").coordinates.tolist()
    )


def test_effects_on_counted_chains_are_those_on_their_repeats():
    rng = np.random.default_rng(0)
    data = counted(texts_of(rng, LISTS + CHAINS, 60), N, rng.integers(1, 5, 60))
    ages = rng.normal(size=60)

    def numbers(data, ages):
        (term,) = rankkern.compare(data, covariates={"age": ages}, permutations=9).terms
        return [each for x in term.items + term.pairs for each in (x.effect, x.low, x.p_value)]

    apart = ages.repeat(data.counts) + 1e-10 * np.arange(data.counts.sum())  # so that none merge
    assert numbers(data, ages) == pytest.approx(numbers(data.expand_counts(), apart), abs=1e-6)


def test_a_share_of_a_few_answers_is_not_listed():
    data = counted(["a > b", "b > a", "c > d", "a > b", "b > a", "d > c"], 4, [6, 4, 9, 4, 6, 2])
    (pair,) = rankkern.compare(data, list("xxxyyy")).pairs
    assert (pair.above, pair.shares) == ("a", pytest.approx({"x": 0.6, "y": 0.4}))


def test_landmarks_do_not_bring_the_questionnaire_back():
    data = parsed(texts_of(np.random.default_rng(0), LISTS, 40), N)
    with pytest.warns(DesignWarning, match="is not used"):
        result = rankkern.embed(data, landmarks=10)
    assert result.axes == rankkern.embed(data).axes


def test_a_question_that_one_group_faced_does_not_dilute_an_effect():
    """In the one pair that both groups saw, a wins 80% and 30%."""
    texts = ["a > b", "b > a", "a > c", "c > a", "a > b", "b > a", "a > d", "d > a"]
    data = counted(texts, 4, [80, 20, 300, 200, 30, 70, 100, 300])
    (term,) = rankkern.compare(data, list("xxxxyyyy")).terms
    assert {each.item: each.effect for each in term.items} == pytest.approx({"a": -1.5, "b": 1.5})
    assert [(x.above, x.below, x.effect) for x in term.pairs] == [("b", "a", pytest.approx(0.5))]


def test_no_pair_is_implied_by_a_persons_other_answers():
    """One group's votes would imply a > c, which is the opposite of the other's."""
    texts = ["a > b", "b > c"] * 20 + ["c > a", "a > b", "b > c"] * 20
    person = np.r_[np.arange(20).repeat(2), np.arange(20, 40).repeat(3)]
    result = rankkern.compare(given_by(texts, N, person), np.arange(40) < 20)
    assert (result.p_value, result.pairs, result.data["answers"]) == (1, [], 100)


def test_ratings_are_one_question_whatever_their_ties():
    scores = np.random.default_rng(0).integers(3, size=(30, 5))
    result = rankkern.compare(Rankings.from_scores(scores), np.arange(30) % 2, permutations=9)
    assert result.method == "shuffles"


def test_very_long_lists_are_compared_by_their_positions(monkeypatch):
    monkeypatch.setattr(residuals, "MOST_LIST_PAIRS", 0)
    rng = np.random.default_rng(0)
    sides = np.arange(400) < 200
    worths = calibration.tastes(rng, 400)
    alike = calibration.survey(rng, "lengths", sides, worths)
    assert rankkern.compare(alike, sides).p_value > 0.05
    apart = calibration.survey(rng, "lengths", sides, worths + np.outer(sides, calibration.SHIFT))
    (term,) = rankkern.compare(apart, sides).terms
    assert (term.p_value, {each.item for each in term.items[:2]}, term.pairs) == (
        0.001,
        {"1", "4"},
        [],
    )


def test_items_that_nobody_names_cost_nothing():
    texts = ["a > b > *", "a > *", "b > a > *", "b > *"]
    data = replace(Rankings.parse(texts, n_items=10**9), counts=np.array([20, 20, 20, 20]))
    assert rankkern.compare(data, list("xxyy")).p_value == 0.001
    result = rankkern.embed(data, dimensions=1)
    np.testing.assert_allclose(result.project(data), result.coordinates)


def test_too_many_pairs_are_refused():
    rng = np.random.default_rng(0)
    data = calibration.answers(rng, rng.normal(size=(300, 60)), 50, np.ones(60), "chain")
    with pytest.raises(ReachError, match="367,500 stated pairs"):
        rankkern.compare(data, np.arange(300) % 2, max_memory="40MB")
