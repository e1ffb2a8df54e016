"""Cleaned rankings of format 2, as release 0.3.0 wrote them. The answers are invented."""

from pathlib import Path

import pytest

import rankkern

FOLDER = Path(__file__).parent / "version2"


@pytest.mark.parametrize("form", ["csv", "parquet"])
def test_cleaned_answers_keep_their_people_sites_and_screens(form):
    data = rankkern.read(FOLDER / f"cleaned.{form}")
    assert data.ids.tolist() == ["ann", "bo"]
    assert data.sites.tolist() == ["north", "south"]
    answers = data.with_rows(data.given.rows).to_text()
    assert answers == ["fig > kiwi > lime", "plum > kiwi > fig", "kiwi > lime = plum"]
    assert data.given.person.tolist() == [0, 0, 1]
    assert data.given.screens.all()
