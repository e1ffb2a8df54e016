import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import rankkern
from rankkern import DataError, OptionError, Rankings
from rankkern.rankings.collection import row_numbers
from rankkern.rankings.from_arrays import rows_with_repeats


def by_definition(row, names, sign):
    values = sorted({value for value in row if value == value}, key=lambda value: sign * value)
    return [{name for name, own in zip(names, row, strict=True) if own == v} for v in values]


@pytest.mark.parametrize(
    "values",
    [
        np.array([1, 2, 3], np.uint8),
        np.array([1, 60, 127], np.int8),
        np.array([1, 2**24, 2**27], np.int32),
        np.array([2**40, 2**40 + 1, 2**40 + 2]),
        np.array([1, 2**63 + 1, 2**63 + 2], np.uint64),
        np.array([0.1, 0.2, np.inf, np.nan], np.float32),
    ],
    ids=lambda values: str(values.dtype),
)
def test_ranks_and_scores_of_any_type(values):
    table, names = np.random.default_rng(0).choice(values, (60, 9)), list("abcdefghi")
    for build, sign in (Rankings.from_ranks, 1), (Rankings.from_scores, -1):
        texts = build(table, items=names, unranked="unknown").to_text()
        for text, row in zip(texts, table.tolist(), strict=True):
            levels = [set(level.split(" = ")) for level in text.split(" > ")]
            assert levels == by_definition(row, names, sign)


def test_ranks_from_zero_and_zero_as_a_marker():
    assert Rankings.from_ranks([[1, 0, 2]]).to_text() == ["1 > 0 > 2"]
    assert Rankings.from_ranks([[1, 0, 2]], missing=0, unranked="last").to_text() == ["0 > 2 > *"]
    with pytest.raises(DataError, match="--missing 0"):
        Rankings.from_ranks([[1, 0, 2]], unranked="last")


def test_frames_name_their_items():
    columns = {"a": [2], "b": [1]}
    for frame in (pd.DataFrame(columns), pa.table(columns)):
        assert Rankings.from_ranks(frame).to_text() == ["b > a"]
    orders = pd.DataFrame({"first": ["a", "b"], "second": pd.array(["b", None], "string")})
    assert Rankings.from_orders(orders, unranked="last").to_text() == ["a > b > *", "b > *"]


def test_orders():
    data = Rankings.from_orders([[3.0, None, "1"], (1, 0, np.nan)], missing=0, unranked="last")
    assert data.to_text() == ["3 > 1 > *", "1 > *"]
    for orders, cause in ([["a", "a"]], "repeated"), (["ab"], "sequence"), ([[None]], "no item"):
        with pytest.raises(DataError, match=f"row 1: .*{cause}"):
            Rankings.from_orders(orders)


def test_declared_items():
    data = Rankings.parse(["c > a"], items=["a", "b"], n_items=4)
    assert (data.items, data.n_items, data.to_text()) == (("a", "b", "c"), 4, ["c > a"])
    with pytest.raises(DataError, match="row 2: too many items: 'c'"):
        Rankings.parse(["a > b", "c > a"], items=["a", "b"])
    with pytest.raises(DataError, match="2 of 3 items"):
        Rankings.from_orders([["a", "b"]], n_items=3)
    for n_items in (0, 2**31, 1.5):
        with pytest.raises(OptionError):
            Rankings.parse(["a"], n_items)


def test_rows_keep_their_ids_and_items():
    data = Rankings.parse(["a > b", "c > *", "b = c"])
    for index in ([2, 0], slice(None, None, -2)):
        assert (data[index].ids.tolist(), data[index].to_text()) == (["3", "1"], ["b = c", "a > b"])
    assert (data[1].items, data[1].place(0)) == (data.items, "row 1 (id '2')")
    assert len(Rankings.parse([], n_items=3)) == 0


@pytest.mark.parametrize("count", [0, 1, 9, 10, 100, 1234])
def test_row_numbers(count):
    assert row_numbers(count).tolist() == [str(number + 1) for number in range(count)]


@pytest.mark.parametrize("bound", [8, 9, 32, 64, 65, 2**21 - 1, 2**22])
def test_repeats_are_found_for_any_number_of_items(bound):
    rng = np.random.default_rng(bound)
    rows = [bound - 1 - rng.integers(8, size=rng.integers(5)) for _ in range(2500)]
    offsets = np.cumsum([0, *map(len, rows)])
    found = rows_with_repeats(np.concatenate(rows).astype(np.int32), offsets, bound)
    assert found.tolist() == [at for at, row in enumerate(rows) if len(set(row)) < len(row)]


def test_restriction_keeps_what_is_said_of_the_chosen_items():
    data = Rankings.parse(["a > b > c > d", "c > a > *", "a > b & b > d & c > d", "b > c"])
    some = data.restricted(["d", "a"])
    assert (some.items, some.n_items) == (("d", "a"), 2)
    assert some.to_text() == ["a > d", "a > *", "a > d", "*"]
    with pytest.raises(DataError, match="no item named 'z'"):
        data.restricted(["z"])


def test_concatenation_matches_items_by_name_and_keeps_answers():
    votes = rankkern.read({"id": ["u", "u"], "winner": ["c", "a"], "loser": ["a", "c"]})
    both = Rankings.concatenate([Rankings.parse(["a > b"]), votes])
    assert (both.items, both.ids.tolist()) == (("a", "b", "c"), ["1", "u"])
    assert both.to_text() == ["a > b", "c > a & a > c"]
    assert both.given.person.tolist() == [0, 1, 1]


def test_spellings_of_one_ranking_are_not_distinct():
    firsts, kinds = Rankings.parse(["a > b > c", "b > *", "a > b > *", "b > a = c"]).distinct()
    assert firsts[kinds].tolist() == [0, 1, 0, 1]
