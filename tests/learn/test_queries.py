"""What is shown and asked, against the pairs on which all of a ranking's total orders agree."""

import itertools

import numpy as np
import pytest

from rankkern import Rankings
from rankkern.learn.queries import Question, among, side_by_side, written_out
from rankkern.preferences.stated import Stated
from tests import oracle
from tests.preferences.twins import stated_pairs
from tests.samples import parsed, random_rankings

N = 5
TEXTS = random_rankings(0, N, 90)
AHEAD = np.array([stated_pairs(text, N) for text in TEXTS])
ROWS = parsed(TEXTS, N).rows


def test_parts_side_by_side_state_the_pairs_within_each_and_no_others():
    items = np.random.default_rng(0).random((len(TEXTS), N)).argsort(axis=1)
    rows = written_out(ROWS, N)
    joined = side_by_side(
        [rows.restricted(among(rows, x, N)) for x in np.split(items, [3], axis=1)]
    )
    first = items.argsort(axis=1) < 3
    texts = Rankings.of_rows(joined, N, tuple(oracle.names(N))).to_text()
    found = np.array([stated_pairs(text, N) for text in texts])
    assert (found == AHEAD & (first[:, :, None] == first[:, None, :])).all()


@pytest.mark.parametrize(("size", "chain"), [(2, 2), (2, 3), (3, 1)])
def test_strict_chains_are_drawn_from_just_those_rows_that_name_some(size, chain):
    question = Question(size=size, chains=(chain,))
    able, items = question.draw_items(Stated(ROWS, np.arange(N)), np.random.default_rng(0), True)

    def are_chains(row, chosen):
        pairs = (itertools.combinations(part, 2) for part in (chosen[:size], chosen[size:]))
        return all(AHEAD[row, a, b] or AHEAD[row, b, a] for a, b in itertools.chain(*pairs))

    def names_some(row):
        named = ROWS.members_of(slice(row, row + 1))
        return any(are_chains(row, each) for each in itertools.permutations(named, size + chain))

    assert able.tolist() == list(filter(names_some, range(len(TEXTS))))
    assert len(able) > 10
    for row, chosen in zip(able, items.tolist(), strict=True):
        assert len(set(chosen)) == size + chain
        assert are_chains(row, chosen)
