"""Each fast part against a slow twin, written from its definition."""

import itertools

import numpy as np
import pytest
from scipy.special import expit

import rankkern
from rankkern.learn import queries
from rankkern.learn.queries import Queries, Question
from rankkern.learn.rank import logits
from rankkern.learn.rank.baselines import Density
from rankkern.learn.rank.columns import ColumnMatrix, Examples, Targets, _LeftOut, fit_columns
from rankkern.learn.rank.logits import OutputLayout, PairLogits
from rankkern.learn.rank.predictors import Cooccurrence, ItemRidge, PairRidge, Residuals, Votes
from rankkern.learn.rank.scoring import Scorer, Scores
from rankkern.learn.rank.stacking import (
    HeldOutPairs,
    Kind,
    Stacker,
    leading_queries,
    scattered_queries,
)
from rankkern.learn.rank.training_set import DistinctRankings
from rankkern.learn.settings import Settings
from rankkern.operators import ScaledKernel
from rankkern.preferences.stated import Stated
from rankkern.support.resources import make_resources
from tests import oracle
from tests.preferences.twins import gain, keeps, most_gain, stated_pairs
from tests.samples import parsed, random_rankings

N = 6
TEXTS = random_rankings(1, N, 45)
AHEAD = np.array([stated_pairs(text, N) for text in TEXTS])
TEXTS = [text for text, ahead in zip(TEXTS, AHEAD, strict=True) if ahead.any()]
AHEAD = AHEAD[AHEAD.any(axis=(1, 2))]
SIGNS = AHEAD * 1.0 - AHEAD.mT
STATED = Stated(parsed(TEXTS, N).rows, np.arange(N))
MASS = np.random.default_rng(0).uniform(0.5, 3, len(TEXTS))
VOTERS = DistinctRankings(STATED, MASS, MASS**2)
RESOURCES = make_resources(1, "1GB", False, None, None)
PAIRS = list(itertools.combinations(range(N), 2))


@pytest.fixture(params=["few", "many"])
def items(request, monkeypatch):
    """Six items take the path of many, if the limit is lowered."""
    for module in (queries, logits) if request.param == "many" else ():
        monkeypatch.setattr(module, "FEW_ITEMS", 2)
    return request.param


def test_hiding_items_keeps_the_rest_and_tells_nothing_of_them(items):
    found = Stated(queries.without(STATED.rows, np.array([1, 4]), N), STATED.items).ahead()
    rest = np.ix_(range(len(TEXTS)), [0, 2, 3, 5], [0, 2, 3, 5])
    assert (found[rest] == AHEAD[rest]).all()
    assert (found[:, 1] == found[:, 4]).all()
    assert (found[:, :, 1] == found[:, :, 4]).all()
    assert items == "many" or not (found[:, 1].any() or found[:, :, 1].any())


def test_an_order_keeps_the_condition_and_gains_most(items):
    odds = np.random.default_rng(2).normal(size=(len(TEXTS), len(OutputLayout(N))))
    found = PairLogits(STATED, odds, odds).orders()
    for own, order, ahead in zip(odds, found, AHEAD, strict=True):
        assert sorted(order) == list(range(N))
        assert keeps(order, ahead)
        if items == "few":
            chances = np.zeros((N, N))
            for (a, b), value in zip(PAIRS, own, strict=True):
                chances[a, b], chances[b, a] = expit(value), expit(-value)
            assert gain(chances, order) == pytest.approx(most_gain(chances, ahead), abs=1e-12)


def test_among_many_items_a_chain_is_merged_as_well_as_it_can_be(monkeypatch):
    monkeypatch.setattr(logits, "FEW_ITEMS", 2)
    texts = random_rankings(3, N, 12, ("chain", "top"))
    scores = np.random.default_rng(3).normal(size=(12, N))
    found = PairLogits(Stated(parsed(texts, N).rows, np.arange(N)), scores, scores).orders()
    for text, own, order in zip(texts, scores, found, strict=True):
        gaps = own[:, None] - own
        assert gain(gaps, order) == pytest.approx(most_gain(gaps, stated_pairs(text, N)))


def slow_residuals(row, worths, named):
    expected = np.tanh((worths[:, None] - worths) / 2)
    table = (SIGNS[row] - np.abs(SIGNS[row]) * expected) * np.outer(named, named)
    return table.sum(axis=1) / max(1, named.sum() - 1)


def test_the_ridge_by_item_regresses_on_the_ranking_without_that_item():
    worths = np.random.default_rng(4).normal(size=N)
    found = ItemRidge.fit(Residuals.of(STATED.rows, worths), MASS)
    named = np.array([[x in text or "*" in text for x in oracle.names(N)] for text in TEXTS])
    for item in range(N):
        rows, others = np.flatnonzero(named[:, item]), np.arange(N) != item
        inputs = np.array([slow_residuals(row, worths, named[row] & others) for row in rows])
        targets = np.array([slow_residuals(row, worths, named[row])[item] for row in rows])
        weighted = inputs.T * MASS[rows]
        slopes = np.linalg.solve(weighted @ inputs + 10 * np.eye(N), weighted @ targets)
        np.testing.assert_allclose(found.slopes[:, item], slopes, atol=1e-12)


def test_the_ridge_by_pair_is_kernel_ridge_on_the_other_items():
    texts = random_rankings(5, N, 30, ("total",))
    stated, (first, second) = Stated(parsed(texts, N).rows, np.arange(N)), np.transpose(PAIRS)
    found = PairRidge.fit(DistinctRankings(stated, np.ones(30), np.ones(30)), np.zeros(len(PAIRS)))
    signs = np.array([2.0 * stated_pairs(text, N)[first, second] - 1 for text in texts])
    rest = [" > ".join(x for x in text.split(" > ") if x not in "ab") for text in texts]
    gram = 6 * rankkern.gram(rankkern.Rankings.parse(rest), kernel="kendall", cache=False)
    fitted = gram @ np.linalg.solve(gram + 30 * 6 * np.eye(30), signs[:, 0])
    np.testing.assert_allclose(found.odds(stated)[:, 0], fitted, atol=1e-12)


def test_votes_follow_the_kernel(items):
    found = Votes(VOTERS).odds(STATED, ScaledKernel("kendall"), RESOURCES)
    if items == "few":
        ballots = np.array([[[x[a, b], x[b, a]] for a, b in PAIRS] for x in AHEAD]) * 1.0
    else:
        spoken = [N if "*" in x else sum(name in x for name in oracle.names(N)) for x in TEXTS]
        ballots = np.stack([AHEAD.sum(axis=2), AHEAD.sum(axis=1)], axis=2)
        ballots = ballots / (np.array(spoken) - 1)[:, None, None]
    prior = 10 * (np.tensordot(MASS, ballots, 1) + 0.5) / MASS.sum()
    for row, values in enumerate(oracle.gram(TEXTS, N, "kendall", "cosine")):
        spread, shifts = np.sqrt(np.cov(values, aweights=MASS, bias=True)), []
        for sharpness in (1, 2):
            says = MASS * np.exp(sharpness * values / spread)
            votes = np.tensordot(says, ballots, 1) * says.sum() / (says @ says)
            shifts.append(-np.diff(np.log((votes + prior) / prior))[:, 0])
        np.testing.assert_allclose(found[:, row], [shifts[1], shifts[1] - shifts[0]], atol=1e-5)


def test_cooccurrence_is_a_mean_of_smoothed_ratios():
    texts = random_rankings(6, N, len(TEXTS), ("top",))
    stated = Stated(parsed(texts, N).rows, np.arange(N))
    named = np.array([[x in text for x in oracle.names(N)] for text in texts]) * 1.0
    shares = (MASS @ named + 0.5) / MASS.sum()
    for own, found in zip(
        named, Cooccurrence(DistinctRankings(stated, MASS, MASS)).odds(stated), strict=True
    ):
        chances = [
            (MASS * named[:, item] @ named + 10 * shares) / (MASS @ named[:, item] + 10)
            for item in np.flatnonzero(own)
        ]
        assert np.ptp(found - np.log(np.mean(chances, axis=0) / shares)) < 1e-12


@pytest.mark.parametrize("centres", [24, 9])
def test_the_ridge_on_columns_leaves_each_group_out(centres):
    rng = np.random.default_rng(7)
    inputs = ColumnMatrix(rng.normal(size=(24, 2)), rng.integers(2, size=(24, 1)) * 1.0)
    table, weights = np.sin(inputs.numbers) + rng.normal(size=(24, 2)) / 3, rng.uniform(1, 2, 24)
    groups = np.r_[np.arange(12), np.arange(12, 16).repeat(3)]
    targets = Targets(np.zeros(2), np.ones(2), np.zeros(2), by_pair=False)
    examples = Examples(inputs, table, weights, groups, targets)
    ridge, deviations, means = fit_columns(examples, np.arange(24), centres, rng)

    def kernel(left, right):
        gaps = np.abs(left.numbers[:, None] - right.numbers)
        gaps = (gaps ** (2 if ridge.kernel.family == "gaussian" else 1)).sum(axis=2)
        return np.exp(-ridge.kernel.rate * (gaps + 2 * (left.codes != right.codes.T)))

    gram = kernel(inputs, inputs)
    if centres < 24:
        across, within = kernel(inputs, ridge.centres), kernel(ridge.centres, ridge.centres)
        gram = across @ np.linalg.solve(within + 1e-5 * np.eye(centres), across.T)

    def fitted(kept):
        mean = np.average(table[kept], axis=0, weights=weights[kept])
        system = gram[np.ix_(kept, kept)] + np.diag(ridge.penalty / weights[kept])
        return gram[:, kept] @ np.linalg.solve(system, table[kept] - mean), mean

    np.testing.assert_allclose(ridge.deviations(inputs), fitted(groups >= 0)[0], atol=1e-7)
    for row in range(24):
        without, mean = fitted(groups != groups[row])
        np.testing.assert_allclose([deviations[row], means[row]], [without[row], mean], atol=1e-7)
    loss = _LeftOut(examples, examples, np.arange(2)).loss_at(gram, ridge.penalty)
    assert loss == pytest.approx(weights @ np.square(means + deviations - table).sum(axis=1))


def test_stacking_finds_the_true_weights():
    rng = np.random.default_rng(8)
    odds = rng.normal(size=(20_000, 3))
    odds *= np.where(rng.random(20_000) < expit(odds @ [0.5, 2, 0]), 1, -1)[:, None]
    ones = np.ones(20_000)
    stacker = Stacker.fit(HeldOutPairs(odds, ones, np.full(20_000, Kind.BLANK), 0 * ones))
    np.testing.assert_allclose(stacker.weights[Kind.BLANK, 0], [0.5, 2, 0], atol=0.08)


@pytest.mark.parametrize("draw", [scattered_queries, leading_queries])
def test_calibration_queries_show_only_what_the_person_stated(items, draw):
    people = np.arange(len(TEXTS)).repeat(5)
    found = draw(STATED, people, np.random.default_rng(9))
    assert found.conditions.ahead().any()
    assert (found.conditions.ahead() <= AHEAD[people]).all()
    truth = SIGNS[people[:, None], found.first, found.second]
    assert found.signs.any()
    assert ((found.signs == truth) | (found.signs == 0)).all()


@pytest.mark.parametrize("shape", [None, "2+2", "2+2+2", "rest+3", "0+2"])
def test_queries_are_scored_on_the_hidden_stated_pairs(items, shape):
    rng = np.random.default_rng(10)
    question = shape and Question.parse(parsed(TEXTS, N), Settings(shape=shape), N)
    tests = Queries.draw(STATED, question, 3, rng)
    odds, scores = rng.normal(size=(len(tests.people), len(OutputLayout(N)))), Scores()
    Scorer(tests, STATED, MASS, rng).add(PairLogits(tests.conditions, odds, odds), scores)
    taus, losses = [], []
    for at, (person, order) in enumerate(zip(tests.people, scores.orders[0], strict=True)):
        assert not tests.conditions.ahead()[at][np.ix_(order, order)].any()
        signs = {(a, b): SIGNS[person, a, b] for a, b in itertools.combinations(order, 2)}
        taus.append(sum(signs.values()) / sum(map(abs, signs.values())))
        if items == "few":
            hidden = [pair for pair in PAIRS if set(pair) <= set(order) and SIGNS[person][pair]]
            right = [expit(SIGNS[person][x] * odds[at, PAIRS.index(x)]) for x in hidden]
            losses.append(-np.log(right).mean())
    weights = MASS[tests.people]
    np.testing.assert_allclose(scores.tau, [weights @ taus, weights.sum()], atol=1e-12)
    assert items == "many" or scores.log_loss == pytest.approx(weights @ losses)


def test_the_density_is_a_ratio_of_smoothed_chances():
    shown = Stated(parsed(["c > a > f"], N).rows, np.arange(N))
    tests = Queries(np.zeros(1, int), shown, np.array([[1, 3]]))
    kernel = ScaledKernel("mallows", {"dispersion": 0.7}, "relative")
    found = Density(kernel, VOTERS, RESOURCES)(tests)[0, PAIRS.index((1, 3))]
    both = ["c > a > f & b > d", "c > a > f & d > b"]
    densities = oracle.gram(both + TEXTS, N, "mallows", dispersion=0.7)[:2, 2:] @ MASS
    assert expit(found) == pytest.approx(densities[0] / densities.sum())
