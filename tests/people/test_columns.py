"""The forms that other columns come in, and what is made of their cells."""

import warnings

import numpy as np
import pandas as pd
import pytest

import rankkern
from rankkern.errors import InputWarning
from rankkern.reports.compare import comparison_blocks as blocks

AGES = np.arange(20.0, 60.0)
DATA = rankkern.Rankings.parse(["a > b > c" if age < 40 else "c > a > b" for age in AGES])
FORMS = [AGES, AGES[:, None], pd.Series(AGES, name="age"), pd.DataFrame({"age": AGES})]


@pytest.mark.parametrize("table", FORMS)
def test_an_array_or_a_series_is_a_table_of_columns(table):
    wanted = rankkern.compare(DATA, covariates={"age": AGES}, kernel="kendall")
    found = rankkern.compare(DATA, covariates=table, kernel="kendall")
    assert found.effect_size == wanted.effect_size > 0.5

    model = rankkern.fit(DATA, task="rank", columns=table)
    assert model.predict(columns=table[::39]).values == ["a > b > c", "c > a > b"]
    assert model.predict(columns=table[:0]).values == []

    model = rankkern.fit(DATA, AGES, columns=table, kernel="kendall", penalty=100)
    assert model.predict(DATA, columns=table).values == pytest.approx(AGES, abs=2)


def test_a_word_among_measurements_is_named():
    columns = {"age": [*AGES[1:] // 2, "refused"]}
    with pytest.raises(rankkern.DataError, match="'refused'"):
        rankkern.compare(DATA, covariates=columns, kernel="kendall")
    with pytest.raises(rankkern.DataError, match="'refused'"):
        rankkern.fit(DATA, task="rank", columns=columns)
    with warnings.catch_warnings(action="error", category=InputWarning):
        rankkern.compare(DATA, covariates=columns, categorical=["age"], kernel="kendall")
        rankkern.compare(DATA, covariates={"children": [0, 1, 2, "3+"] * 10}, kernel="kendall")


def test_a_yes_or_no_moves_items_by_the_whole_difference():
    older = [*(AGES[1:] >= 40) * 1, "NA"]
    with pytest.warns(InputWarning, match="left out 1 row"):
        found = rankkern.compare(DATA[np.r_[1:40, 0]], covariates={"old": older}, kernel="kendall")
    (term,) = found.terms
    moves = {(each.item, each.level): each.effect for each in term.items}
    assert term.reference == "1"
    assert moves == pytest.approx({("a", "0"): 1, ("b", "0"): 1, ("c", "0"): -2})


def test_a_group_does_not_hide_its_covariates_from_the_headline():
    found = rankkern.compare(DATA, ["u", "v"] * 20, covariates={"age": AGES}, kernel="kendall")
    assert any("depend on age" in block for block in blocks(found) if isinstance(block, str))
