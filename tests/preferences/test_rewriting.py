from dataclasses import replace

import numpy as np
import pytest

from rankkern.people.population import Population
from rankkern.preferences.rewriting import as_choices
from rankkern.rankings.notation import spell_rows
from rankkern.support.resources import make_resources
from tests.samples import parsed


def rewritten(text, count=1):
    data = replace(parsed([text], 5), counts=np.array([count]))
    stated, shares, parts = as_choices(
        Population.of(data), np.random.default_rng(0), make_resources()
    )
    return stated, shares.toarray()[0], parts[0]


@pytest.mark.parametrize("count", [1, 3, 1000])
def test_tied_items_win_half_each_way(count):
    stated, shares, parts = rewritten("a = b = c > d", count)
    expected = np.zeros((5, 5))
    expected[:3, :3] = 0.5 - 0.5 * np.eye(3)
    expected[:3, 3] = 1
    assert stated.wins(shares) == pytest.approx(expected)
    assert (len(stated), parts) == (2 * min(count, 32), 1)


@pytest.mark.parametrize(
    ("text", "expected", "screens", "parts"),
    [
        ("a > b = c = d = e", ["a > *"] * 2, False, 1),
        ("a > b > * > e", ["a > b = c = d > e", "b > c = d"], True, 1),
        ("* > d > e", ["a = b = c = d > e", "a = b = c > d"], True, 1),
        ("a > b > c & d > e", ["a > b > c & d > e"], False, 4),
    ],
)
def test_what_an_answer_becomes(text, expected, screens, parts):
    stated, _, counted = rewritten(text)
    assert spell_rows(stated.rows, tuple("abcde")) == expected
    assert (set(stated.screens.tolist()), counted) == ({screens}, parts)
