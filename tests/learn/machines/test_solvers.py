"""Each solver against a general one, on the primal problem."""

import numpy as np
import pytest
from scipy.optimize import minimize
from sklearn.svm import SVC

from rankkern.learn.experiment import solving
from rankkern.learn.machines import hinge, svm
from rankkern.operators import DenseGram, FeatureGram


def quadratic_program(dimension, free, costs, rows, bounds):
    """Minimise ‖w‖²/2 + costs · slack over (w, `free` others, slack), with rows @ x ≥ bounds."""
    linear = np.concatenate([np.zeros(dimension + free), costs])
    squared = np.arange(len(linear)) < dimension
    unit = max(1.0, costs.max())  # SLSQP can diverge on a steep objective
    found = minimize(
        lambda x: ((x**2 @ squared / 2 + linear @ x) / unit, (x * squared + linear) / unit),
        np.where(linear > 0, 1.0, 0.0),
        jac=True,
        method="SLSQP",
        constraints={"type": "ineq", "fun": lambda x: rows @ x - bounds, "jac": lambda x: rows},
        options={"ftol": 1e-13, "maxiter": 1000},
    )
    assert (rows @ found.x - bounds).min() > -1e-6
    return found.x[: dimension + free]


@pytest.mark.parametrize("penalty", [0.02, 1, 20])
@pytest.mark.parametrize(("width", "dimension"), [(2, 3), (6, 4), (6, 30)])
def test_the_multi_class_hinge_agrees_with_a_general_solver(penalty, width, dimension):
    rng, count = np.random.default_rng(width), 12
    features = rng.normal(size=(count, width, dimension))
    features[1], features[2, 0] = features[0], features[2, 1]  # copies, and no curvature
    truths, costs = rng.integers(width, size=count), penalty * rng.integers(1, 4, count)
    margins = (features[np.arange(count), truths, None] - features).reshape(-1, dimension)
    rows = np.hstack([margins, np.repeat(np.eye(count), width, axis=0)])
    wrong = (np.arange(width) != truths[:, None]).ravel() * 1.0
    expected = quadratic_program(dimension, 0, costs * 1.0, rows, wrong)

    flat = features.reshape(-1, dimension)
    cold = hinge.solve_hinge(flat @ flat.T, truths, costs * 1.0, tolerance=1e-9)
    start = hinge.solve_hinge(flat @ flat.T, truths, costs / 10)
    warm = hinge.solve_hinge(flat @ flat.T, truths, costs * 1.0, start, tolerance=1e-9)
    for found in cold, warm:
        np.testing.assert_allclose(found.ravel() @ flat, expected, atol=1e-5)


def test_a_hinge_that_stops_short_says_so(monkeypatch):
    monkeypatch.setattr(hinge, "_MOST_SWEEPS", 100)
    flat = np.random.default_rng(0).normal(size=(120, 3))
    with pytest.warns(UserWarning, match="stopped short"):
        hinge.solve_hinge(flat @ flat.T, np.zeros(20, dtype=int), np.full(20, 1e5))


def two_classes(seed, count, dimension):
    rng = np.random.default_rng(seed)
    features = rng.normal(size=(count, dimension))
    return features, features[:, 0] + rng.normal(size=count) > 0.3, rng.integers(1, 4, count)


@pytest.mark.parametrize("penalty", [0.01, 1, 30])
@pytest.mark.parametrize(("dimension", "thin"), [(3, False), (3, True), (9, True), (40, False)])
def test_the_interior_point_method_agrees_with_a_general_solver(penalty, dimension, thin):
    features, positive, weights = two_classes(1, 30, dimension)
    signs, costs = np.where(positive, 1.0, -1.0), penalty * weights * 1.0
    rows = np.block(
        [
            [signs[:, None] * features, signs[:, None], np.eye(30)],
            [np.zeros((30, dimension + 1)), np.eye(30)],
        ]
    )
    *expected, bias = quadratic_program(dimension, 1, costs, rows, np.repeat([1.0, 0.0], 30))
    gram = FeatureGram(features) if thin else DenseGram(features @ features.T)
    coefficients, intercept = svm.interior_point(gram, positive, costs)

    def objective(w, b):
        return np.dot(w, w) / 2 + costs @ np.maximum(0, 1 - signs * (features @ w + b))

    found = coefficients @ features
    assert objective(found, intercept) <= objective(expected, bias) * (1 + 1e-6)
    np.testing.assert_allclose(found, expected, atol=1e-3)


@pytest.mark.parametrize("dimension", [6, 200])
def test_a_path_agrees_with_a_patient_libsvm(dimension):
    """Few dimensions stall LIBSVM, and with many the solution stops changing."""
    features, positive, weights = two_classes(2, 80, dimension)
    gram, penalties = features @ features.T, [1e-4, 1e-2, 1, 100]
    with solving():
        path = list(svm.svm_path(DenseGram(gram), positive, weights * 1.0, penalties))
    for penalty, (coefficients, intercept) in zip(penalties, path, strict=True):
        patient = SVC(kernel="precomputed", C=penalty, tol=1e-6).fit(gram, positive, weights)
        expected = patient.decision_function(gram)
        np.testing.assert_allclose(gram @ coefficients + intercept, expected, atol=0.01)


@pytest.mark.parametrize("seed", range(10))
def test_balanced_classes_under_a_low_penalty_are_parted_in_the_middle(seed):
    rng = np.random.default_rng(seed)
    positive = np.arange(24) < 12
    points = rng.normal(size=(24, 3)) + positive[:, None]
    counts = 1.0 + np.ravel(rng.multinomial(100, np.full(12, 1 / 12), 2))
    penalties = [1e-5, 1e-4]
    gram = DenseGram(points @ points.T)
    *_, warm = svm.svm_path(gram, positive, counts, penalties)
    (cold,) = svm.svm_path(gram, positive, counts, penalties[1:])
    # Every row lies inside the margin, so each pulls with its whole cost.
    scores = points @ (points.T @ (np.where(positive, 1, -1) * counts * penalties[1]))
    middle = -(scores[positive].max() + scores[~positive].min()) / 2
    assert [warm[1], cold[1]] == pytest.approx([middle, middle], abs=1e-12)
