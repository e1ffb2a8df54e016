"""Public data, where it lies beside the checkout. Files that hold the same ballots must agree."""

from collections import Counter

import numpy as np
import pytest

import rankkern
from rankkern import RankkernWarning

LAST, UNKNOWN = {"unranked": "last"}, {"unranked": "unknown"}
RANKS, REPAIR = {"layout": "ranks"}, {"on_invalid": "repair"}
JOINED = REPAIR | {"combine": "all"}
SURVEYMONKEY = RANKS | LAST | {"columns": "Please rank*", "on_invalid": "skip"}


@pytest.mark.parametrize(
    ("name", "options", "rows", "n", "problems"),
    [
        ("tables/dublin_west_3+2.csv", {}, 1000, 9, 0),
        ("tables/apa1980.csv", LAST | {"missing": 0}, 15_449, 5, 0),
        ("tables/eurobarometer.csv", RANKS | {"label": "age40plus"}, 12_216, 6, 0),
        ("tables/carconf.csv", RANKS | LAST | {"columns": "1-6"}, 435, 6, 0),
        ("tables/starwars.csv", RANKS | LAST | {"label": "fan"}, 836, 6, 0),
        ("tables/colon.csv", {"layout": "scores"}, 62, 2000, 0),
        ("tables/nicabean_long.csv", UNKNOWN, 557, 10, 0),
        ("tables/beach.csv", {"id_column": "assessor"}, 60, 15, 0),
        ("tables/sounds.csv", JOINED | {"id_column": "assessor"}, 46, 12, 37),
        ("tables/nascar.csv", UNKNOWN, 36, 87, 0),
        ("exports/qualtrics_fruits_vegetables.csv", RANKS | LAST | {"columns": "Fruits"}, 26, 7, 0),
        ("exports/surveymonkey_starwars.csv", SURVEYMONKEY, 836, 6, 350),
        ("exports/googleforms_pyrcv_example.csv", LAST | {"columns": "1-11"}, 250, 11, 0),
        ("exports/msforms_data.xlsx", {}, 2, 3, 0),
        ("exports/mn_2013_cast_vote_record.csv", LAST | REPAIR, 79_415, 36, 2811),
        ("exports/burlington_2009_long.csv", LAST | REPAIR, 8976, 6, 6),
        ("exports/llmfao_crowd_comparisons.csv", JOINED | {"id_column": "worker"}, 124, 59, 36),
        ("exports/trec_input.humR03dc.gz", LAST, 100, 9643, 0),
        ("preflib/00001-00000001.soi", LAST, 19_299, 12, 0),
        ("preflib/00001-00000003.soi", LAST, 25_101, 14, 0),
        ("preflib/00005-00000002.toi", LAST, 384, 6, 0),
        ("preflib/00011-00000004.soi", LAST, 4, 1467, 0),
        ("preflib/00018-00000001.soi", LAST, 721, 379, 0),
        ("preflib/00026-00000001.cat", {}, 216, 16, 0),
        ("preflib/00034-00000001.soi", UNKNOWN, 372, 36, 0),
        ("preflib/00035-00000002.soc", {}, 42, 15, 0),
    ],
)
def test_it_reads(shared, name, options, rows, n, problems):
    reading = rankkern.read_with_report(shared / "data" / name, **options)
    found = len(reading.rankings), reading.rankings.n_items, len(reading.problems)
    assert found == (rows, n, problems)


def test_similar_names_stay_apart(shared):
    with pytest.warns(RankkernWarning, match="'George Town' and 'Georgetown'"):
        assert rankkern.read(shared / "data/preflib/00011-00000001.soc").n_items == 240


def tally(path):
    """Each weak order, with the unranked as its last level, and its total count."""
    data = rankkern.read(path, **LAST)
    counts = Counter()
    for text, count in zip(data.to_text(), data.counts.tolist(), strict=True):
        levels = [frozenset(level.split(" = ")) for level in text.split(" > ")[:-1]]
        levels.append(frozenset(data.items).difference(*levels))
        counts[tuple(filter(None, levels))] += count
    return counts


@pytest.mark.parametrize(
    ("name", "twin"),
    [
        ("00001-00000002", "{}.toc"),
        ("00002-00000001", "{}.toc"),
        ("00028-00000001", "{}.toc"),
        ("00002-00000001", "old_layout/{}.soi"),
        ("00028-00000001", "old_layout/{}.soi"),
    ],
)
def test_preflib_twins(shared, name, twin):
    folder = shared / "data/preflib"
    assert tally(folder / f"{name}.soi") == tally(folder / twin.format(name))


def test_the_raw_export_equals_its_table(shared):
    raw = rankkern.read_with_report(
        shared / "data/exports/surveymonkey_starwars.csv", **SURVEYMONKEY
    )
    table = rankkern.read_with_report(shared / "data/tables/starwars.csv", **RANKS, **LAST)
    one, other = raw.rankings.rows, table.rankings.rows
    assert one.shapes == other.shapes
    assert np.array_equal(one.shape_ids, other.shape_ids)
    assert np.array_equal(one.members, other.members)
    assert np.array_equal(raw.other_columns["Gender"], table.other_columns["gender"])
