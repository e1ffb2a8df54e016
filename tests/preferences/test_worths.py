"""The likelihood, its optimum and the jackknife, against their definitions."""

from dataclasses import replace

import choix
import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.stats import t as student

import rankkern
from rankkern import Rankings
from rankkern.preferences.choices import Choices
from rankkern.preferences.likelihood import Likelihood
from rankkern.preferences.stated import Stated
from rankkern.preferences.worths import WEAKEST_PRECISION, most_probable
from tests.preferences.twins import row_loss, screen_loss, slope
from tests.samples import KINDS, parsed, random_rankings

SCREENS = ["a > b = c > d", "e > a = c = d", "b = c > a", "c > e > a", "d > b", "b > a = c = e > d"]


def by_name(result):
    return sorted(result.leaderboard, key=lambda each: each.name)


def intervals(result):
    return np.array([[each.worth_low, each.worth, each.worth_high] for each in by_name(result)])


def votes(lines, **options):
    """From (judge, left, right, outcome), where the outcome is the left item's share of a win."""
    judges, left, right, shares = zip(*lines, strict=True)
    winners = [{1: "left", 0.5: "tie", 0: "right"}[share] for share in shares]
    columns = {"id": judges, "left": left, "right": right, "winner": winners}
    return rankkern.read({key: list(cells) for key, cells in columns.items()}, **options)


def simulated_votes(seed, sizes, n=4):
    """Judges of their own tastes, who draw a fifth of the time."""
    rng = np.random.default_rng(seed)
    lines = []
    for judge, size in enumerate(sizes):
        taste = np.linspace(1, -1, n) + rng.normal(size=n) / 2
        for _ in range(size):
            a, b = rng.permutation(n)[:2]
            won = int(taste[a] - taste[b] > rng.logistic())
            lines.append((judge, "abcdefgh"[a], "abcdefgh"[b], 0.5 if rng.random() < 0.2 else won))
    return lines


def bradley_terry(lines, n=4):
    """The plain maximum-likelihood fit, centred."""
    a, b = (["abcdefgh".index(line[side]) for line in lines] for side in (1, 2))
    won = np.array([line[3] for line in lines])

    def loss(theta):
        gap = theta[a] - theta[b]
        return won @ np.logaddexp(0, -gap) + (1 - won) @ np.logaddexp(0, gap) + theta.sum() ** 2

    return minimize(loss, np.zeros(n)).x


@pytest.mark.parametrize(("n", "count", "lead"), [(5, 28, 0), (6, 1, 0), (6, 7, 12)])
def test_derivatives_follow_from_the_likelihood(n, count, lead):
    """Few answers have their pairs listed. A far lead leaves the unnamed items next to no worth."""
    texts = [*random_rankings(1, 5, count, KINDS[:7]), "a = c", "d > a", "a > b > *", *SCREENS]
    screens = np.arange(len(texts)) >= len(texts) - len(SCREENS)
    rng = np.random.default_rng(0)
    theta = rng.normal(size=n) + lead * np.eye(n)[0]
    weights = rng.random(len(texts))
    stated = Stated(parsed(texts, n).rows, np.arange(n), screens)
    model = Likelihood(stated, weights)

    def losses(at):
        kinds = [screen_loss if screen else row_loss for screen in screens]
        return np.array([loss(at, text, n) for loss, text in zip(kinds, texts, strict=True)])

    loss, gradient, diagonal = model.loss(theta)
    hessian = slope(lambda at: model.loss(at)[1], theta)
    bends = slope(lambda at: model.by_answer(at)[0], theta)
    assert loss == pytest.approx(weights @ losses(theta))
    assert gradient == pytest.approx(slope(losses, theta) @ weights, abs=1e-7)
    assert diagonal == pytest.approx(hessian.diagonal(), abs=1e-7)
    assert model.hessian(theta) == pytest.approx(hessian, abs=1e-7)
    assert model.by_answer(theta)[0] == pytest.approx(slope(losses, theta).T, abs=1e-7)
    assert model.by_answer(theta)[1] == pytest.approx(np.einsum("ara->ra", bends), abs=1e-7)

    # The mixture's form of the likelihood is the same where every exponent is 1.
    choices = Choices.of(stated)
    by_answer, _ = choices.evaluate(np.outer(choices.signs, theta)[:, :, None])
    assert -by_answer[:, 0] == pytest.approx(losses(theta))


def test_chains_and_pairs_agree_with_choix():
    rng = np.random.default_rng(0)
    chains = [rng.permutation(7)[: rng.integers(2, 8)].tolist() for _ in range(40)]
    stated = Stated.of(Rankings.from_orders(chains, items=range(7), unranked="unknown"))
    ours, _ = most_probable(Likelihood(stated, np.ones(40)), precision=1e-9)
    assert ours == pytest.approx(choix.ilsr_rankings(7, chains), abs=1e-5)

    fours = [rng.permutation(7)[:4].tolist() for _ in range(40)]
    texts = ["{} > {} & {} > {}".format(*four) for four in fours]
    stated = Stated.of(Rankings.parse(texts, items=range(7)))
    theirs = choix.opt_pairwise(7, np.reshape(fours, (-1, 2)), alpha=WEAKEST_PRECISION / 2)
    assert most_probable(Likelihood(stated, np.ones(40)))[0] == pytest.approx(theirs, abs=1e-4)


@pytest.mark.parametrize("sizes", [[800] * 6, [1600, *[100] * 16]], ids=["few", "unequal"])
def test_votes_give_bradley_terrys_worths_and_the_jackknifes_intervals(sizes):
    lines = simulated_votes(0, sizes)
    result = rankkern.consensus(votes(lines))
    low, worths, high = intervals(result).T
    assert worths == pytest.approx(bradley_terry(lines), abs=0.01)
    assert result.data["draws"] == sum(line[3] == 0.5 for line in lines)
    assert result.errors == {"unit": "person", "count": len(sizes)}

    refits = [bradley_terry([x for x in lines if x[0] != judge]) for judge in range(len(sizes))]
    squares = ((refits - bradley_terry(lines)) ** 2).sum(axis=0)
    freedom = sum(sizes) ** 2 / np.square(sizes).sum() - 1
    margins = student.ppf(0.975, freedom) * np.sqrt(squares * (1 - 1 / len(sizes)))
    assert (high - low) / 2 == pytest.approx(margins, rel=0.12)


def test_a_site_is_one_unit_however_many_people_it_holds():
    lines = simulated_votes(1, [30] * 8)
    judges, left, right, shares = zip(*lines, strict=True)
    winners = [{1: "left", 0.5: "tie", 0: "right"}[share] for share in shares]
    columns = {"town": list(judges), "left": list(left), "right": list(right), "winner": winners}
    by_site = rankkern.consensus(rankkern.read(columns, site_column="town"))
    by_judge = rankkern.consensus(votes(lines))
    assert intervals(by_site) == pytest.approx(intervals(by_judge), abs=1e-5)
    assert by_site.p_all_equal == pytest.approx(by_judge.p_all_equal, abs=0.01)
    assert (by_site.errors, by_site.data["people"]) == ({"unit": "site", "count": 8}, 240)


@pytest.mark.parametrize("wins", [10, 50])
def test_an_item_that_one_judge_alone_saw_is_as_open_as_the_prior(wins):
    alone = [(0, "new", "bc"[at % 2], int(at < wins)) for at in range(100)]
    result = rankkern.consensus(votes([*simulated_votes(4, [100] * 20), *alone]))
    low, worths, high = intervals(result).T
    margin = (high - low)[-1] / 2
    assert 1.96 * worths.std() < margin < 2.5 * np.hypot(worths.std(), worths[-1])


def test_one_judge_has_the_intervals_of_independent_votes():
    lines = simulated_votes(2, [200])
    alone = rankkern.consensus(votes(lines))
    crowd = rankkern.consensus(votes([(at, *line[1:]) for at, line in enumerate(lines)]))
    assert intervals(alone) == pytest.approx(intervals(crowd), abs=1e-5)
    assert "describe that person alone" in alone._repr_html_()


@pytest.mark.parametrize("beaten", "ad")
def test_an_item_that_won_its_one_vote_does_not_lead(beaten):
    result = rankkern.consensus(votes([*simulated_votes(3, [20] * 20), (0, "new", beaten, 1)]))
    assert result.ranking[0] == result.leaderboard[0].name == "a"
    assert by_name(result)[-1].place_low == 1
    assert "Too little is known to place new." in result._repr_html_()


def test_nor_does_it_where_a_hopeless_item_makes_the_prior_wide():
    lines = ["a > b"] * 30 + ["b > a"] * 20 + ["b > z"] * 200 + ["new > a"]
    result = rankkern.consensus(Rankings.parse(lines))
    assert result.ranking == [each.name for each in result.leaderboard] == ["a", "new", "b", "z"]
    assert "One answer alone gives new a higher worth" in result._repr_html_()


@pytest.mark.parametrize("k", [12, 60])
def test_a_million_who_agree_get_their_order_and_finite_intervals(k):
    lists = Rankings.from_orders([range(k), range(60)], unranked="last")
    result = rankkern.consensus(replace(lists, counts=np.array([10**6, 1])))
    assert [each.name for each in result.leaderboard] == list(map(str, range(60)))
    assert np.isfinite(intervals(result)).all()
    assert result.leaderboard[0].chance_first > 0.99
    assert result.p_all_equal < 1e-9


def test_counts_are_people_and_the_unit_of_weights_is_immaterial():
    texts = random_rankings(2, 5, 18)
    rng = np.random.default_rng(0)
    counts, weights = rng.integers(4, size=18), rng.random(18)
    counted = replace(parsed(texts, 5), counts=counts)
    each = np.repeat(np.arange(18), counts)
    one = rankkern.consensus(counted, survey_weights=weights)
    other = rankkern.consensus(parsed(texts, 5)[each], survey_weights=1e6 * weights[each])
    assert intervals(other) == pytest.approx(intervals(one), abs=1e-5)
    assert other.p_all_equal == pytest.approx(one.p_all_equal)
