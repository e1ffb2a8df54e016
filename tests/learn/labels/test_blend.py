"""`--kernel blend` finds what matters in an order, and says when it cannot tell."""

import json

import numpy as np
import pandas as pd
import pytest

import rankkern
from rankkern import DataError, OptionError
from tests.cli.running import run, write_table
from tests.learn.planted import uniform

ORDERS, DATA = uniform(0, 120, n=7)
TOWNS = np.random.default_rng(1).random((7, 2))
TOURS = np.linalg.norm(TOWNS[ORDERS] - TOWNS[np.roll(ORDERS, 1, axis=1)], axis=2).sum(axis=1)


def test_the_length_of_a_tour_is_put_down_to_adjacency():
    write_table("tours.csv", DATA.to_text(), km=TOURS)
    call = "tours.csv", "--label", "km", "--kernel", "blend", "--places", "ring"
    record = json.loads(run("evaluate", *call, "--folds", "3", "--json").stdout)
    blend = record["results"][0]
    assert blend["mean"] > 0.95 > 0.3 > record["baselines"][1]["mean"]
    assert blend["components"][0]["name"] == "adjacency"
    assert "which items are adjacent explains" in blend["explanation"]

    run("predict", *call, "--penalty", "100", "--sd", "--save-model", "m.json")
    result = run("predict", "--model", "m.json", "--on", "tours.csv", "-o", "km.csv")
    assert blend["explanation"] in result.stderr
    assert pd.read_csv("km.csv")["prediction"].to_numpy() == pytest.approx(TOURS, abs=0.05)


@pytest.mark.parametrize(
    ("labels", "why"),
    [(TOURS[:12], "needs 20"), (np.random.default_rng(2).integers(2, size=120), "noise")],
)
def test_it_cannot_tell_from_few_rows_or_from_noise(labels, why):
    result = rankkern.evaluate(DATA[: len(labels)], labels, kernel="blend", penalty=1, folds=2).best
    assert result.components == []
    assert "cannot tell" in result.explanation
    assert why in result.explanation


def test_noise_that_follows_the_site_explains_nothing():
    rng = np.random.default_rng(3)
    sites = np.arange(120) % 15
    data = rankkern.Rankings.from_scores(
        3 * rng.normal(size=(15, 6))[sites] + rng.normal(size=(120, 6))
    )
    noise = rng.normal(size=15)[sites] + rng.normal(size=120) / 3
    settings = {"kernel": "blend", "penalty": 1}
    assert rankkern.fit(data, noise, **settings).explanation.components
    assert not rankkern.fit(data, noise, groups=sites, **settings).explanation.components
    assert rankkern.fit(DATA, TOURS, groups=sites, places="ring", **settings).explanation.components


def test_the_shares_are_those_of_the_weighted_people():
    places = ORDERS.argsort(axis=1)
    values = TOURS / TOURS.std() + 4 * (places[:, 0] == 0)
    leading = []
    for weights in np.where(places[:, 0] == 0, [[0.01], [10]], 1):
        model = rankkern.fit(
            DATA, values, kernel="blend", places="ring", penalty=1, survey_weights=weights
        )
        leading.append(model.explanation.components[0].name)
    assert leading[0] == "adjacency" != leading[1]


@pytest.mark.parametrize(
    ("settings", "error", "message"),
    [
        ({"labels": TOURS, "places": "ring"}, OptionError, "--places needs --kernel blend"),
        ({"labels": TOURS, "kernel": "blend", "places": np.ones((3, 3))}, DataError, "7 places"),
        ({"labels": TOURS, "kernel": "blend", "beta": 1}, OptionError, "takes --beta"),
        ({"order": "a,b", "kernel": "blend"}, OptionError, "learned from a label"),
        ({"task": "rank", "kernel": "blend"}, OptionError, "no label"),
    ],
)
def test_a_blend_that_cannot_be_learned(settings, error, message):
    with pytest.raises(error, match=message):
        rankkern.evaluate(DATA, **settings)
