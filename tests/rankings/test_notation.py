import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rankkern import DataError, OptionError, Rankings
from rankkern.rankings import texts
from rankkern.rankings.notation import parse_shape, quote
from tests import oracle
from tests.samples import parsed, random_rankings


@pytest.mark.parametrize("through_arrow", [False, True])
@pytest.mark.parametrize("n", [3, 5])
def test_a_ranking_admits_the_orders_that_it_spells(monkeypatch, n, through_arrow):
    if through_arrow:
        monkeypatch.setattr(texts, "_ARROW_FROM", 1)
        monkeypatch.setattr(texts, "_CHUNK", 7)
    written = random_rankings(n, n, 200)
    written += [text.replace(" ", "") for text in written[:20]]
    for before, after in zip(written, parsed(written, n).to_text(), strict=True):
        assert np.array_equal(oracle.uniform(before, n), oracle.uniform(after, n)), before


@pytest.mark.parametrize(
    ("text", "meaning"),
    [
        ("a > b", "a > b > *"),
        ("* > a", "* > a"),
        ("a > b & c > d", "a > b > e & c > d > e"),
        ("a > * & b > c", "a > * & b > c"),
    ],
)
def test_unranked_last_fills_in_a_missing_star(text, meaning):
    (found,) = Rankings.parse(text, items=oracle.names(5), unranked="last").to_text()
    assert np.array_equal(oracle.uniform(found, 5), oracle.uniform(meaning, 5))


@given(st.lists(st.text('ab *">=&<,\n\0é', min_size=1, max_size=5), min_size=2, unique=True))
def test_any_name_can_be_written(names):
    data = Rankings.parse([" > ".join(map(quote, names)), ">".join(quote(n, True) for n in names)])
    assert data.items == tuple(names)
    assert data.rows.members.tolist() == [*range(len(names))] * 2


def test_a_quote_inside_a_name_is_plain_text():
    assert Rankings.parse('Bob "Again" Jr > "Big" Al > 5"').items == (
        'Bob "Again" Jr',
        '"Big" Al',
        '5"',
    )


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "it ranks no item"),
        (" ", "it ranks no item"),
        ("a >", "a name is missing at the end"),
        ("a >> b", "a name is missing before '>'"),
        ('"" > b', "a name is missing"),
        ("a > b > a", "'a' is repeated"),
        ('a = "a"', "'a' is repeated"),
        ("* > a > *", r"'\*' is repeated"),
        ("a < b", "'<' in 'a < b' is not part of the notation"),
        ("a ≻ b", "not part of the notation"),
        ('"a > b', "the quote .* is not closed"),
        ("a > b & b > a", "its parts form a cycle"),
        ("a > * & * > a", "its parts form a cycle"),
        (None, "expected a ranking as text"),
    ],
)
def test_a_fault_is_named_with_its_row(text, cause):
    with pytest.raises(DataError, match=f"row 2: .*{cause}"):
        Rankings.parse(["x > y", text, "y > x"])


@pytest.mark.parametrize("label", ["total", "top-3", "bottom-2", "chain-5", "3+2", "1 > * > 2"])
def test_a_shapes_label_parses_to_it(label):
    assert parse_shape(label, 8).label(8) == label


@pytest.mark.parametrize(
    "label",
    ["top-0", "top-9", "5+4", "best", "a > a", pytest.param("top-" + "9" * 5000, id="long")],
)
def test_a_wrong_shape(label):
    with pytest.raises(OptionError, match="--shape"):
        parse_shape(label, 8)


def test_a_cycle_through_an_empty_star_is_no_cycle():
    text = "* > b = a & b = c > *"
    assert Rankings.parse([text]).to_text() == ["c > b > a"]
    for rows, n_items in ([text], 4), ([text, "d > a"], None):
        with pytest.raises(DataError, match=r"row 1: .* cycle through"):
            Rankings.parse(rows, n_items)
