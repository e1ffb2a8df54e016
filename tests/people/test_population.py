"""The table of people, against a plain list of who said what."""

from dataclasses import replace

import numpy as np
import pytest

from rankkern import DataError, Rankings
from rankkern.people.columns import Column
from rankkern.people.population import Population
from rankkern.rankings.answers import Answers

SAID = [["a > b", "b > a", "a > b"], ["a = b"], ["b = a", "c > a = b"], ["a > b", "c > *"]]


def people(said=SAID, counts=(1, 2, 1, 3), sites=None):
    flat = Rankings.parse([text for texts in said for text in texts], items="abc")
    person = np.repeat(np.arange(len(said)), [len(texts) for texts in said])
    answers = replace(Answers.one_each(flat.rows), person=person)
    data = Rankings.parse(["a > b"] * len(said), items="abc")
    sites = None if sites is None else np.array(sites, dtype=object)
    return replace(data, written=None, answers=answers, counts=np.array(counts), sites=sites)


def tally(population):
    given = zip(population.rankings.to_text(), population.counts, strict=True)
    return {text: count for text, count in given if count}


def test_answers_are_counted_as_given():
    population = Population.of(people())
    assert tally(population) == {"a > b": 5, "b > a": 1, "a = b": 3, "c > a = b": 1, "c > *": 3}
    about = population.about()
    assert [about[key] for key in ("people", "answers", "draws", "sites")] == [7, 13, 4, None]


def test_one_set_of_orders_in_two_spellings_is_one_answer():
    population = Population.of(Rankings.parse(["a > b > c", "c > b > a", "a > b & b > c"]))
    assert tally(population) == {"a > b > c": 2, "c > b > a": 1}
    assert population.one_each


def test_a_screen_is_no_draw():
    data = people()
    screens = np.arange(len(data.given)) == 5
    data = replace(data, answers=replace(data.given, screens=screens))
    assert Population.of(data).about()["draws"] == 3


def test_parts_of_a_population_keep_its_answers():
    population = Population.of(people())
    assert tally(population.take(np.array([3, 1]))) == {"a > b": 3, "c > *": 3, "a = b": 2}
    first_three = population.with_answers(np.arange(8) < 3)
    assert (tally(first_three), first_three.people) == ({"a > b": 2, "b > a": 1}, 1)
    drawn = population.draw(6, np.random.default_rng(0))
    assert drawn.people == 6
    assert (drawn.row_counts <= population.row_counts).all()


def test_a_person_without_a_site_is_named():
    with pytest.raises(DataError, match="row 2 has no 'site'"):
        Population.of(people(sites=["x", "", "x", "y"]))


def column(cells, **options):
    return Column.of("x", cells, np.arange(1, len(cells) + 1).astype(str), **options)


@pytest.mark.parametrize("cells", [["19,2", "", "1.500,5"], ["19.2", "NA", "1,500.5"]])
def test_numbers_are_read_as_the_readers_read_them(cells):
    np.testing.assert_array_equal(column(cells).values, [19.2, np.nan, 1500.5])


def test_a_comma_that_could_be_either_is_refused():
    with pytest.raises(DataError, match="--decimal"):
        column(["1,234", "2,500"])


def test_a_word_among_measurements_is_refused():
    with pytest.raises(DataError, match="row 21 has 'refused'"):
        column([*range(20), "refused"])
    assert len(column([*range(20), "refused"], categorical=True).levels) == 21
    assert column([0, 1, "3+"]).levels == ("0", "1", "3+")


def test_levels_are_in_natural_order():
    assert column(["ward 10", "Ward 3", "ward 2"]).levels == ("ward 2", "Ward 3", "ward 10")
    assert column([10, -1, 2.5, -3], categorical=True).levels == ("-3", "-1", "2.5", "10")


def test_small_categories_are_pooled():
    pooled = column(["flu", "rare", "", "flu", "rarer"]).pooled(np.array([3, 1, 1, 2, 4]))
    assert pooled.levels == ("flu", "(other)")
    assert pooled.texts.tolist() == ["flu", "(other)", "", "flu", "(other)"]


def test_new_cells_take_the_kind_of_the_old():
    ids = np.array(["1", "2"])
    assert column(["a", "b"]).like(["b", "7"], ids).values.tolist() == [1, -1]
    with pytest.raises(DataError, match="row 2: the column 'x' held numbers"):
        column([1, 2]).like(["3", "b"], ids)
