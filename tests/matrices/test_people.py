"""The kernel between people with several answers, against the mean over all pairs of answers."""

import pickle
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import rankkern
from rankkern.kernels import make_kernel
from rankkern.matrices import entries, people
from rankkern.matrices.entries import Entries
from rankkern.matrices.planning import Request
from rankkern.matrices.prepare import prepare_gram
from rankkern.operators import Requirements, ScaledKernel, plan_operator
from rankkern.people.points import Points
from rankkern.sklearn import RankingKernel
from rankkern.support.resources import make_resources
from tests import oracle
from tests.cli.running import run, write_table
from tests.samples import random_rankings, without_star
from tests.settings import EVERY_SETTING, N

pytestmark = pytest.mark.filterwarnings("ignore:.*zero length", "ignore:.*hardly tells")

# Person 1 contradicts themselves exactly, 2 repeats an answer, and 5 is 2 again.
_ANSWERS = random_rankings(2, N, 9)
PEOPLE = [_ANSWERS[:4], ["a > b", "b > a"], _ANSWERS[4:6] + _ANSWERS[4:5], _ANSWERS[6:7]]
PEOPLE += [_ANSWERS[7:], PEOPLE[2] * 2]
RESOURCES = make_resources(1)


def read(answers, n=N):
    person = [f"p{at}" for at, own in enumerate(answers) for _ in own]
    table = {"ranking": [text for own in answers for text in own], "who": person}
    return rankkern.read(table, "text", person_column="who", items=oracle.names(n))


def defined(name, scale, outer=None, gamma=1.0, degree=2, **options):
    """Outer functions come last, as they do for the orders of one partial ranking."""
    inner = make_kernel(name, **(options if outer else options | _width(name, gamma)))
    linear = scale if scale != "cosine" else "raw" if "raw" in inner.scales else "relative"
    texts = [text for own in PEOPLE for text in own]
    between = oracle.gram(
        texts, N, name, linear, **(options if outer else options | _width(name, gamma))
    )
    spans = np.split(np.arange(len(texts)), np.cumsum([len(own) for own in PEOPLE])[:-1])
    matrix = np.array([[between[np.ix_(a, b)].mean() for b in spans] for a in spans])
    if scale == "cosine":
        squares = matrix.diagonal()
        roots = np.sqrt(np.where(squares > 1e-12 * squares.max(), squares, np.inf))
        matrix = matrix / roots / roots[:, None]
    if outer == "gaussian":
        return np.exp(-gamma * (np.add.outer(matrix.diagonal(), matrix.diagonal()) - 2 * matrix))
    return (1 + gamma * matrix) ** degree if outer else matrix


def _width(name, gamma):
    return {"gamma": gamma} if name in ("footrule", "hamming") else {}


@pytest.mark.parametrize(("name", "options"), EVERY_SETTING.values(), ids=list(EVERY_SETTING))
def test_every_kernel_is_the_mean_over_both_people_s_answers(name, options, monkeypatch):
    monkeypatch.setattr(entries, "_BLOCK", (4, 5))  # so that blocks cut through people
    options = _width(name, 1.0) | options
    limit = name == "adjacent-limit"
    data = read([[without_star(text, N) if limit else text for text in own] for own in PEOPLE])
    kernel = make_kernel(name, **options)
    for scale in kernel.scales:
        expected = defined(name, scale, **options)
        close = {"rtol": 0, "atol": 1e-11 * np.abs(expected).max()}
        call = {"kernel": kernel, "scale": scale, "combine": "mean"}
        assert_allclose(rankkern.gram(data, **call), expected, **close)
        assert_allclose(rankkern.gram(data[:2], data[2:], **call), expected[:2, 2:], **close)
        assert_allclose(rankkern.operator(data, **call) @ np.eye(6), expected, **close)
    job = Request(data, None, kernel, scale, "mean").job
    routes = {route.name.split(" by ")[0]: route for route in people.routes_of(kernel, job, 2**30)}
    for route in routes.values():
        assert_allclose(Entries(job, route, RESOURCES).block(job.rows, job.rows), expected, **close)


def many(count, n=6, kinds=("chain", "top")):
    rng = np.random.default_rng(0)
    texts = random_rankings(0, n, 400, kinds)
    return read([rng.choice(texts, rng.integers(1, 6)).tolist() for _ in range(count)], n)


@pytest.mark.parametrize("kernel", ["adjacent", "kendall", "adjacent-independent"])
def test_products_features_and_analyses_agree_with_the_matrix(kernel):
    data, call = many(700), {"kernel": kernel, "combine": "mean"}
    matrix = rankkern.gram(data, **call)
    vector = np.sin(np.arange(len(data)))
    operator = rankkern.operator(data[:50], data, **call)
    assert_allclose(operator @ vector, matrix[:50] @ vector, atol=1e-10)
    assert_allclose(operator.T @ vector[:50], vector[:50] @ matrix[:50], atol=1e-10)

    squares = 2 - 2 * matrix[:40, :40]
    assert_allclose(rankkern.gram(data[:40], distance=True, **call) ** 2, squares, atol=1e-12)
    landmarks = None if kernel == "kendall" else 40
    values, _ = rankkern.features(data[:40], landmarks=landmarks, **call)
    assert_allclose(values @ values.T, matrix[:40, :40], atol=1e-7)

    points, kinds = Points.of(data, combine="mean").distinct()
    assert len(points) < len(data)
    plan = plan_operator(ScaledKernel(kernel), points, RESOURCES, Requirements())
    assert_allclose(plan.build(np.ones(len(points))).take(kinds).whole(), matrix, atol=1e-12)
    assert_allclose(
        RankingKernel(**call).fit(data).transform([data[3], data[9]]), matrix[[3, 9]], atol=1e-12
    )


def test_many_people_are_multiplied_in_linear_time():
    data, vector = many(6000, 8), np.sin(np.arange(6000))
    call = {"kernel": "transposition", "beta": 0.2, "combine": "mean"}
    operator = rankkern.operator(data, **call)
    assert operator.seconds < 6000**2 * 1e-9 / 2  # less than a pass over the matrix
    assert_allclose((operator @ vector)[:9], rankkern.gram(data[:9], data, **call) @ vector)


def test_equal_people_get_equal_rows_and_one_answer_each_changes_nothing():
    matrix = rankkern.gram(read(PEOPLE), combine="mean")
    assert_array_equal(matrix[2], matrix[5])
    single = read([[text] for text in _ANSWERS])
    assert_array_equal(rankkern.gram(single, combine="mean"), rankkern.gram(single))


def test_answers_that_cancel_are_named():
    with pytest.warns(rankkern.errors.ZeroLengthWarning, match="p1"):
        assert not rankkern.gram(read(PEOPLE), kernel="kendall", combine="mean")[1].any()


def test_shards_and_workers_give_the_bytes_of_one_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    data = many(600)
    rankkern.write_gram(data, "whole.npy", combine="mean")
    for number in 1, 2:
        rankkern.write_gram(data, f"{number}.npy", combine="mean", shard=(number, 2), resume=True)
    assert rankkern.merge(["1.npy", "2.npy"], "merged.npy").about["combine"] == "mean"
    assert Path("merged.npy").read_bytes() == Path("whole.npy").read_bytes()

    pack = pytest.importorskip("rankkern.jobs.dask_blocks").pack
    matrix = prepare_gram(Request(data, None, make_kernel("adjacent"), "cosine", "mean"), RESOURCES)
    matrix = getattr(matrix, "distinct", matrix)
    assert_array_equal(pickle.loads(pack(matrix)).to_array(), matrix.to_array())


def test_the_command_points_to_the_mean_and_takes_it(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    sparse = ["i{} > i{}".format(*sorted(rng.choice(60, 2, replace=False))) for _ in range(70)]
    for answers in ["a > b", "b > a"], sparse:  # a contradiction; too many linear extensions
        write_table("votes.csv", [*answers, answers[0]], who=["ann"] * len(answers) + ["bo"])
        call = ["gram", "votes.csv", "--person-column", "who", "-o", "k.npy"]
        assert "--combine mean" in run(*call, code=1).stderr
        assert "mean over answers" in run(*call, "--combine", "mean").stderr
        assert rankkern.load("k.npy").ids == ["ann", "bo"]


def test_precompute_leaves_the_mean_nothing_to_build(tmp_path):
    data = many(30)
    assert rankkern.precompute(data, combine="mean")
    assert not rankkern.write_gram(data, tmp_path / "k.npy", combine="mean").cache_built
