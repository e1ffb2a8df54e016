"""Nested cross-validation: its share of time on Gram matrices, and scikit-learn's own search."""

from collections.abc import Iterator

import numpy as np
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.svm import SVC

import rankkern
from benchmarks.harness import Result, race

PENALTIES = [0.01, 0.1, 1.0, 10.0, 100.0]


def two_camps(count: int, n: int, k: int) -> tuple[rankkern.Rankings, np.ndarray]:
    """Simulated top-k lists from two camps whose tastes overlap."""
    rng = np.random.default_rng(0)
    camp = np.arange(count) % 2
    orders = (0.4 * rng.normal(size=(2, n))[camp] + rng.normal(size=(count, n))).argsort(axis=1)
    return rankkern.Rankings.from_orders(orders[:, :k], unranked="last"), camp


def run() -> Iterator[Result]:
    data, camp = two_camps(250, 6, 6)
    gram = rankkern.gram(data, kernel="weighted-kendall", weights="top:6", scale="raw")
    search = GridSearchCV(SVC(kernel="precomputed"), {"C": PENALTIES}, cv=3)
    times = race(
        lambda: rankkern.evaluate(
            None, camp, gram=gram, penalty=PENALTIES, folds=3, inner_folds=3, n_jobs=1
        ),
        **{"GridSearchCV in cross_val_score": lambda: cross_val_score(search, gram, camp, cv=3)},
    )
    yield Result.of(
        "3 x 3 folds on a raw Kendall matrix of 250 orders, n = 6, 5 values of C", times
    )
