import itertools

import numpy as np
import pytest
from scipy.special import logsumexp

from rankkern import Rankings
from rankkern.preferences.choices import Choices
from rankkern.preferences.stated import Stated
from tests import oracle
from tests.preferences.twins import stated_pairs
from tests.samples import parsed, random_rankings


def choices_of(rankings, screens=None):
    return Choices.of(Stated(rankings.rows, np.arange(rankings.n_items), screens))


def plain(choices, theta):
    """With every exponent 1."""
    return choices.evaluate(choices.signs[:, None, None] * theta)


def list_likelihood(theta, listed, pool):
    pools = ([item for item in pool if item not in listed[:at]] for at in range(len(listed)))
    return sum(theta[a] - logsumexp(theta[p], axis=0) for a, p in zip(listed, pools, strict=True))


def likelihood(theta, text, n):
    names = oracle.names(n)
    words = text.split(" > ")
    if not {"=", "&"} & set(text) and "*" not in words[:-1]:
        listed = [names.index(word) for word in words if word != "*"]
        return list_likelihood(theta, listed, range(n) if "*" in text else listed)
    wins = stated_pairs(text, n) * 1.0
    for level in text.replace("&", ">").split(" > "):
        for one, other in itertools.permutations(level.split(" = "), 2):
            wins[names.index(one), names.index(other)] = 0.5
    shown = n if "*" in text else sum(name in text for name in names)
    weight = 1 if "&" in text and "*" not in text else 2 / shown
    return -weight * np.einsum("ab,abc->c", wins, np.logaddexp(0, theta - theta[:, None]))


def check_gradient(choices, rng):
    utilities = rng.normal(size=(len(choices.signs), choices.n, 2))
    step = 1e-6 * rng.normal(size=utilities.shape)
    values, counts = choices.evaluate(utilities)
    weights = rng.random(values.shape)
    rise = choices.evaluate(utilities + step)[0] - choices.evaluate(utilities - step)[0]
    slope = np.vdot(np.subtract(*counts(weights)), step)
    assert slope == pytest.approx(np.vdot(weights, rise) / 2, rel=1e-6)


def test_every_kind_of_answer_follows_the_definition():
    rng = np.random.default_rng(0)
    kinds = "total", "top", "bottom", "ends", "tied top", "chain"
    texts = [*random_rankings(1, 5, 36, kinds), "a = b", "a = b > c > d = e", "a > b & c > d"]
    theta = rng.normal(size=(5, 3))
    choices = choices_of(parsed(texts, 5))
    expected = np.array([likelihood(theta, text, 5) for text in texts])
    assert plain(choices, theta)[0] == pytest.approx(expected)
    check_gradient(choices, rng)


def test_a_screen_is_its_best_and_then_its_worst():
    rng = np.random.default_rng(0)
    texts = ["a > b = c > d", "a > b = c", "a = b > c", "b > a > c", "a > b", "a = b"]
    theta = rng.normal(size=(4, 2))
    choices = choices_of(parsed(texts, 4), np.ones(6, bool))
    expected = [
        list_likelihood(theta, [0], range(4)) + list_likelihood(-theta, [3], [1, 2, 3]),
        list_likelihood(theta, [0], range(3)),
        list_likelihood(-theta, [2], range(3)),
        list_likelihood(theta, [1], range(3)) + list_likelihood(-theta, [2], [0, 2]),
        list_likelihood(theta, [0], range(2)),
        [0, 0],
    ]
    assert plain(choices, theta)[0] == pytest.approx(np.array(expected))
    check_gradient(choices, rng)


@pytest.mark.parametrize("spread", [1, 100, 5000])
@pytest.mark.parametrize("unranked", ["last", "unknown"])
def test_long_lists_among_many_items_keep_their_digits(unranked, spread):
    rng = np.random.default_rng(0)
    theta = spread * rng.random((90, 2))
    lists = [rng.permutation(90)[:k].tolist() for k in (2, 14, 15, 16, 20, 20, 40, 60, 90)]
    lists.append(np.argsort(-theta[:, 0])[:30].tolist())
    choices = choices_of(Rankings.from_orders(lists, items=range(90), unranked=unranked))
    expected = [list_likelihood(theta, x, range(90) if unranked == "last" else x) for x in lists]
    assert plain(choices, theta)[0] == pytest.approx(np.array(expected), rel=1e-9)
    check_gradient(choices, rng)
