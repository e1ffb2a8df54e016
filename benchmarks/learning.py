"""`evaluate` with its defaults, against the scripts that a user would write in its place.

The rankings are simulated. If LABEL_RANKING names the folder of the KEBI sets, `--task rank` is
timed on its iris.csv and stock.csv, and otherwise on simulated sets of their sizes.
"""

import os
from collections.abc import Iterator
from functools import partial

import numpy as np
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.model_selection import GridSearchCV, KFold, cross_val_predict, cross_val_score
from sklearn.svm import SVC

import rankkern
from benchmarks.harness import Result, race

PENALTIES = [0.01, 0.1, 1.0, 10.0, 100.0]
SIZES = {"iris": (150, 4, 3), "stock": (950, 5, 5)}  # rows, columns and items


def pair_signs(ranks: np.ndarray) -> np.ndarray:
    first, second = np.triu_indices(ranks.shape[1], 1)
    return np.sign(ranks[:, second] - ranks[:, first])


def labels() -> Result:
    rng = np.random.default_rng(0)
    camp = np.arange(1000) % 2
    scores = 0.4 * rng.normal(size=(2, 10))[camp] + rng.normal(size=(1000, 10))
    ranks = scores.argsort(axis=1).argsort(axis=1) + 1

    def script() -> object:
        features = pair_signs(ranks) / np.sqrt(45)
        search = GridSearchCV(SVC(kernel="precomputed"), {"C": PENALTIES}, cv=3)
        return cross_val_score(search, features @ features.T, camp, cv=5)

    times = race(
        lambda: rankkern.evaluate(rankkern.Rankings.from_ranks(ranks), camp, n_jobs=1),
        **{"Kendall features and SVC in 5 x 3 folds": script},
    )
    note = "ours tries four widths and a baseline in 5 x 5 folds: 650 fits against 80"
    return Result.of("evaluate a label on 1,000 total orders of 10", times, at_most=1.5, note=note)


def label_ranking(name: str) -> tuple[str, np.ndarray, np.ndarray]:
    """What the set is, its columns and its ranks."""
    rows, width, items = SIZES[name]
    if folder := os.environ.get("LABEL_RANKING"):
        table = np.loadtxt(os.path.join(folder, f"{name}.csv"), delimiter=",", skiprows=1)
        return f"{name}.csv", table[:, :-items], table[:, -items:]
    rng = np.random.default_rng(0)
    columns = rng.normal(size=(rows, width))
    scores = np.sin(columns @ rng.normal(size=(width, items))) + rng.normal(size=(rows, items)) / 9
    return f"{rows} simulated rows", columns, scores.argsort(axis=1).argsort(axis=1) + 1


def rankings(name: str) -> Result:
    what, columns, ranks = label_ranking(name)
    data = rankkern.Rankings.from_ranks(ranks)
    folds = KFold(5, shuffle=True, random_state=0)
    trees = partial(cross_val_predict, ExtraTreesRegressor(), columns, pair_signs(ranks), cv=folds)
    times = race(
        lambda: rankkern.evaluate(data, task="rank", columns=columns, n_jobs=1),
        **{"extra trees in as many folds": trees},
    )
    note = "ours includes those trees, and three other baselines"
    return Result.of(f"evaluate --task rank on {what}", times, at_most=3, note=note)


def run() -> Iterator[Result]:
    yield labels()
    yield from map(rankings, SIZES)
