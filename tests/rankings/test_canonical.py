import itertools

import numpy as np
import pytest

from rankkern import Rankings
from rankkern.rankings.canonical import canonical, identities
from tests import oracle
from tests.samples import parsed, random_rankings


def canonical_texts(texts, n):
    rows, names = canonical(parsed(texts, n).rows, n), oracle.names(n)
    return [
        rows.shapes[shape].spell([names[item] for item in rows.members[start:stop]])
        for shape, start, stop in zip(rows.shape_ids, rows.offsets, rows.offsets[1:], strict=False)
    ]


def all_its_pairs(text, n, rng):
    """The same set of orders, spelled as every pair that it settles, shuffled."""
    orders, names = oracle.group(n)[oracle.uniform(text, n) > 0], oracle.names(n)
    pairs = itertools.permutations(range(n), 2)
    settled = [f"{names[a]} > {names[b]}" for a, b in pairs if (orders[:, a] < orders[:, b]).all()]
    return " & ".join(rng.permutation(settled)) or "*"


@pytest.mark.parametrize("n", [2, 3, 4, 5, 6])
def test_rows_are_equal_exactly_when_their_sets_are(n):
    rng = np.random.default_rng(n)
    texts = random_rankings(n, n, 270)
    texts += [all_its_pairs(text, n, rng) for text in texts]
    sets = np.array([oracle.uniform(text, n) > 0 for text in texts])
    expected = np.unique(sets, axis=0, return_inverse=True)[1].ravel()
    found = identities(canonical(parsed(texts, n).rows, n))
    assert np.array_equal(found[:, None] == found, expected[:, None] == expected)
    respelled = canonical_texts(texts, n)
    assert np.array_equal([oracle.uniform(text, n) > 0 for text in respelled], sets)
    assert canonical_texts(respelled, n) == respelled


def test_all_partial_orders_on_four_items():
    pairs = list(itertools.combinations("abcd", 2))
    texts = []
    for choice in itertools.product(["{} > {}", "{1} > {0}", "{}"], repeat=6):
        text = " & ".join(form.format(*pair) for form, pair in zip(choice, pairs, strict=True))
        with np.errstate(invalid="ignore"):  # a cycle admits no order
            texts += [text] * bool(np.isfinite(oracle.uniform(text, 4)).all())
    rows = canonical(parsed(texts, 4).rows, 4)
    # The numbers of partial orders on four elements, with and without labels.
    assert (len(set(identities(rows))), len(rows.shapes)) == (219, 16)


@pytest.mark.parametrize(
    "spellings",
    [
        ["a > b > c > d > e > f", "a > b > c > d > e > *", "* > b > c > d > e > f"],
        ["a > *", "a > b = c = d = e = f", "a > b = * & c"],
        ["a > b & c > d & e > f", "e > f & a > b & c > d", "c > d & e > f & a > b"],
        ["a = b = c = d > e = f", "* > f = e", "d = c = b = a > *"],
        ["*", "a", "a = b", "a = b & c = d"],
        [
            "a > d & a > e & b > e & b > f & c > f & c > d",
            "c > d = f & b > f = e & a > e = d",
        ],
    ],
)
def test_spellings_of_one_set(spellings):
    assert len(set(canonical_texts(spellings, 6))) == 1


def test_unnamed_items_cost_nothing():
    n = 10**9
    rows = canonical(Rankings.parse(["a > b & c > d", "c > d & a > b", "a > * & b > c"], n).rows, n)
    assert rows.lengths.tolist() == [4, 4, 3]
    first, second, third = identities(rows)
    assert first == second != third
