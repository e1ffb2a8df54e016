"""Weights, columns that other options name, and rows that rank nothing."""

import io
from dataclasses import replace

import pytest

from rankkern.errors import DataError
from rankkern.readers.options import Options
from rankkern.readers.reading import reader_of

SURVEY = "a,b,c,w,x1,x2\n1,2,3,1.25,7,u\n2,1,3,0.5,8,v\n"
ITEMS = ["a", "b", "c"]


def reading(text, aside=(), **options):
    """As a command reads, whose own options name the columns `aside`."""
    return reader_of(io.StringIO(text), replace(Options.of(**options), aside=aside))()


def test_weights_are_no_item():
    found = reading(SURVEY, layout="ranks", weight_column="w", label="x1")
    assert found.rankings.items == ("a", "b", "c")
    assert found.survey_weights.tolist() == [1.25, 0.5]


def test_weights_follow_groups_and_skips():
    text = "id,item,rank,w\np,a,1,2.5\np,b,2,\nq,a,2,-1\nq,b,1,-1\nr,b,1,0\nr,a,2,0\n"
    found = reading(text, weight_column="w", on_invalid="skip")
    assert found.rankings.ids.tolist() == ["p", "r"]
    assert found.survey_weights.tolist() == [2.5, 0]


def test_fractional_counts_are_never_skipped():
    with pytest.raises(DataError, match="--weight-column") as caught:
        reading(SURVEY, layout="ranks", count_column="w", on_invalid="skip")
    assert "skip" not in str(caught.value)


@pytest.mark.parametrize("wanted", ["x*", "5-6", "x1,x2", "X1,6"])
def test_columns_aside_are_picked_as_the_rankings_are(wanted):
    found = reading(SURVEY, layout="ranks", weight_column="w", aside=[("covariates", wanted)])
    cells = {name: own.tolist() for name, own in found.set_aside("covariates").items()}
    assert cells == {"x1": ["7", "8"], "x2": ["u", "v"]}
    assert found.rankings.n_items == 3


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("id,ranking\np,\nq,b > a > c > *\nr,\n", {}),
        ("id,a,b,c\np,,,\nq,2,1,3\nr,,,\n", {"layout": "ranks", "unranked": "last"}),
        ("id,rank1,rank2,rank3\np,,,\nq,b,a,c\nr,,,\n", {"unranked": "last"}),
        ("id,item,rank\np,,\nq,b,1\nq,a,2\nq,c,3\nr,a,\n", {"unranked": "last"}),
    ],
)
def test_rows_that_rank_nothing_are_kept_for_a_model(text, options):
    found = reading(text, known_items=ITEMS, **options)
    assert found.rankings.to_text() == ["*", "b > a > c > *", "*"]
    assert (found.rankings.ids.tolist(), found.problems) == (["p", "q", "r"], ())
    with pytest.raises(DataError, match="ranks no item"):
        reading(text, **options)


@pytest.mark.parametrize(
    "options", [{}, {"layout": "ranks", "columns": "a,b,c"}, {"item_column": "fruit"}]
)
def test_a_file_with_no_rankings_is_read_for_a_model(options):
    aside = [("with_columns", "age")]
    found = reading("id,age,town\np,31,Ayr\nq,45,Rye\n", known_items=ITEMS, aside=aside, **options)
    assert found.rankings.to_text() == ["*", "*"]
    assert found.set_aside("with_columns")["age"].tolist() == ["31", "45"]


@pytest.mark.parametrize(
    "text", ["winner,loser\na,b\nb,a\n", "x,y,winner,loser\n1,2,a,b\n1,2,b,a\n"]
)
def test_comparisons_with_no_id_are_a_ranking_each(text):
    assert reading(text).rankings.to_text() == ["a > b", "b > a"]


def test_survey_weights_do_not_hide_a_column_of_counts(report):
    text = "ranking,count,w\na > b,7,0.5\nb > a,2,1.5\n"
    reading = report(text, weight_column="w")
    assert reading.rankings.counts.tolist() == [7, 2]
    assert reading.survey_weights.tolist() == [0.5, 1.5]
