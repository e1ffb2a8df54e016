import choix
import numpy as np
import pytest

from rankkern import Rankings
from rankkern.errors import DataError
from rankkern.preferences import likelihood
from rankkern.preferences.stated import Stated
from rankkern.preferences.uncertainty import Uncertainty, all_equal, components
from rankkern.preferences.worths import PRIOR_PRECISION, People, fit_worths
from tests.preferences.twins import row_loss, slope
from tests.samples import KINDS, parsed, random_rankings


def leaderboard(rankings, counts=None, weights=None):
    stated = Stated.of(rankings)
    people = People.of(stated, counts, weights)
    return Uncertainty.of(stated, people, fit_worths(stated, people)), all_equal(stated, people)


@pytest.mark.parametrize("least_rest", [1e-4, 0.5])
def test_derivatives_follow_from_the_likelihood(least_rest, monkeypatch):
    monkeypatch.setattr(likelihood, "_LEAST_REST", least_rest)
    texts, rng = random_rankings(1, 5, 28, KINDS[:7]), np.random.default_rng(0)
    theta, weights = rng.normal(size=5), rng.random(28)
    terms = likelihood.terms_of(Stated.of(parsed(texts, 5)), weights)
    assert len(terms) == 2
    for rows, term in terms:
        loss, gradient, diagonal = term.loss(theta)
        each = [slope(lambda at, row=row: row_loss(at, texts[row], 5), theta) for row in rows]
        hessian = slope(lambda at, term=term: term.loss(at)[1], theta)
        bends = slope(lambda at, term=term: term.by_row(at)[0], theta)
        links = term.links(theta) + term.links(theta).T
        assert loss == pytest.approx(sum(weights[r] * row_loss(theta, texts[r], 5) for r in rows))
        assert gradient == pytest.approx(weights[rows] @ each, abs=1e-7)
        assert diagonal == pytest.approx(hessian.diagonal(), abs=1e-7)
        assert np.diag(links.sum(axis=1)) - links == pytest.approx(hessian, abs=1e-7)
        assert term.by_row(theta)[0] == pytest.approx(np.array(each), abs=1e-7)
        assert term.by_row(theta)[1] == pytest.approx(np.einsum("ara->ra", bends), abs=1e-7)


def test_chains_and_pairs_agree_with_choix():
    rng = np.random.default_rng(0)
    chains = [rng.permutation(7)[: rng.integers(2, 8)].tolist() for _ in range(40)]
    stated = Stated.of(Rankings.from_orders(chains, items=range(7), unranked="unknown"))
    ours = fit_worths(stated, People.of(stated), precision=1e-9)
    assert ours == pytest.approx(choix.ilsr_rankings(7, chains), abs=1e-5)

    fours = [rng.permutation(7)[:4].tolist() for _ in range(40)]
    texts = ["{} > {} & {} > {}".format(*four) for four in fours]
    stated = Stated.of(Rankings.parse(texts, items=range(7)))
    theirs = choix.opt_pairwise(7, np.reshape(fours, (-1, 2)), alpha=PRIOR_PRECISION / 2)
    assert fit_worths(stated, People.of(stated)) == pytest.approx(theirs, abs=1e-4)


@pytest.mark.parametrize("k", [12, 60])
def test_a_million_who_agree_get_their_order_and_finite_intervals(k):
    lists = Rankings.from_orders([range(k), range(60)], unranked="last")
    board, p_value = leaderboard(lists, counts=[10**6, 1])
    assert (np.diff(board.worths) < 0).all()
    assert np.isfinite(board.intervals()).all()
    assert board.chances_of_first()[0] > 0.99
    assert p_value < 1e-9


def test_counts_are_people_and_the_unit_of_weights_is_immaterial():
    rankings, rng = parsed(random_rankings(2, 5, 18), 5), np.random.default_rng(0)
    counts, weights = rng.integers(4, size=18), rng.random(18)
    board, p_value = leaderboard(rankings, counts, weights)
    each = np.repeat(np.arange(18), counts)
    expanded, same = leaderboard(rankings[each], None, 1e6 * weights[each])
    assert expanded.worths == pytest.approx(board.worths, abs=1e-5)
    assert np.array(expanded.intervals()) == pytest.approx(np.array(board.intervals()), abs=1e-5)
    assert same == pytest.approx(p_value)


def test_sets_of_items_that_no_comparison_joins_are_told_apart():
    rankings = Rankings.parse(["a > b", "b > a", "c > d"] * 30)
    wins = Stated.of(rankings).wins()
    assert components(wins).tolist() == [0, 0, 1, 1]
    assert len(set(components(wins, both_ways=True))) == 3
    low, high = leaderboard(rankings)[0].places()
    assert (low[0], high[0]) == (1, 4)


def test_rankings_that_state_nothing_are_an_error():
    with pytest.raises(DataError, match="puts one item above another"):
        leaderboard(Rankings.parse(["a = b", "a > b"]), weights=[1, 0])
