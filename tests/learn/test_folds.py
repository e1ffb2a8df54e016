"""Folds keep a site or a person whole, and repeats differ."""

import json
from dataclasses import replace

import numpy as np
import pytest

import rankkern
from rankkern import DataError
from tests.cli.running import run, write_table
from tests.learn.planted import camps

QUICK = {"kernel": "kendall", "penalty": 1, "n_jobs": 1}


def units_by_fold(found, units):
    """For each fold, the units of the rows that it tests."""
    table = found.to_frame()
    table["unit"] = np.asarray(units)[table["id"].astype(int) - 1]
    return [frozenset(fold) for _, fold in table.groupby(["repeat", "fold"])["unit"]]


def test_repeats_hold_out_different_groups():
    data, labels = camps(1, 120, noise=3)
    schools = np.repeat(np.arange(15), np.arange(1, 16))
    found = rankkern.evaluate(data, labels, groups=schools, holdout=True, repeats=10, **QUICK)
    assert len(set(units_by_fold(found, schools))) == 10
    assert found.best.sd > 0


def test_repeats_end_when_no_other_folds_are_left():
    data, labels = camps(1, 60, noise=3)
    found = rankkern.evaluate(data, labels, groups=np.arange(60) % 5, repeats=10, **QUICK)
    assert (len(found.best.scores), found.to_dict()["protocol"]["repeats"]) == (5, 1)
    assert "another would test the same folds again" in found.notes[-1]


def test_every_fold_gets_a_class_that_few_groups_hold():
    groups = np.repeat(np.arange(20), 4)
    labels = np.where((groups < 5) & (np.arange(80) % 4 <= groups % 4), "rare", "usual")
    found = rankkern.evaluate(camps(1, 80)[0], labels, groups=groups, repeats=5, **QUICK)
    assert set(units_by_fold(found, labels)) == {frozenset(["rare", "usual"])}


def test_a_fold_of_one_class_is_not_scored_by_auc():
    data = camps(1, 12)[0]
    groups, labels = [0, 0, 0, 1, 1, 1, 2, 2, 2, 3, 3, 3], list("aaaaabbbbabb")
    settings = QUICK | {"groups": groups, "folds": 3, "repeats": 6}
    with pytest.raises(DataError, match="auc needs every class in each test fold"):
        rankkern.evaluate(data, labels, metric="auc", **settings)


@pytest.mark.parametrize("task", [{"labels": range(60)}, {"task": "rank"}, {"order": "a,b"}])
def test_sites_and_groups_both_stay_in_one_fold(task):
    sites, groups = np.arange(60) // 2, (np.arange(60) + 1) // 2 + 100 * (np.arange(60) // 6)
    data = replace(camps(1, 60)[0], sites=sites.astype(str))
    for units, given in (sites, None), (np.arange(60) // 6, groups):
        folds = units_by_fold(rankkern.evaluate(data, groups=given, **task, **QUICK), units)
        assert sum(map(len, folds)) == len(set(units))


def test_rows_that_share_an_id_stay_in_one_fold():
    data = camps(2, 40, n=7, noise=100)[0][np.repeat(np.arange(40), 4)]
    person = np.repeat(np.arange(40), 4)
    write_table("p.csv", data.to_text(), id=person, y=person % 2)
    call = "evaluate p.csv --label y --kernel mallows --dispersion 2 --penalty 10 --json"
    assert json.loads(run(*call.split()).stdout)["results"][0]["mean"] < 0.7
    assert rankkern.evaluate(data, person % 2, kernel="mallows", dispersion=2).best.mean < 0.7


@pytest.mark.parametrize("task", [{"labels": np.arange(40) % 2}, {"task": "rank"}])
def test_repeated_rows_are_one_person_and_expanded_counts_are_many(task):
    data = replace(camps(1, 10)[0], counts=np.full(10, 4))
    repeated = camps(1, 10)[0][np.repeat(np.arange(10), 4)]
    for rows, apart in (repeated, False), (data.expand_counts(), True):
        table = rankkern.evaluate(rows, **task, **QUICK).to_frame()
        assert (table.groupby("id")["fold"].nunique().max() > 1) == apart


def test_ids_may_start_afresh_at_each_site():
    data, camp = camps(1, 30)
    write_table("v.csv", data.to_text(), id=np.arange(30) % 6, village=np.arange(30) // 6, y=camp)
    call = "evaluate v.csv --label y --kernel kendall --penalty 1 --site-column village"
    assert "share an id" not in run(*call.split()).stderr
