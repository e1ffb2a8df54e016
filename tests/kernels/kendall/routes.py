"""Run each evaluator of a kernel alone, whichever the planner would choose."""

import numpy as np

from rankkern.kernels.registry import make_kernel
from rankkern.matrices.planning import choose_route, make_job
from rankkern.support.arrays import chunks
from rankkern.support.resources import make_resources

PLENTY = 2**31
NAMED_WEIGHTS = ("top:3", "average", "additive:hyperbolic", "multiplicative:logarithmic")


def by_route(data, against, kernel, *, memory=PLENTY, tile=7, only=None, **options):
    """The raw matrix of each route, by name. `tile` is small so that a matrix has many blocks."""
    kernel = make_kernel(kernel, **options)
    job = make_job(data, against, kernel, "raw")
    resources = make_resources(1, PLENTY, False, None, None)
    return {
        route.name: _matrix(job, route.build(resources), tile)
        for route in kernel.routes(job, memory)
        if only is None or route.name in only
    }


def _matrix(job, evaluator, tile):
    whole = np.full((len(job.pool),) * 2, np.nan)
    for rows in chunks(job.rows, tile):
        for columns in chunks(job.columns, tile):
            block = np.full((rows.stop - rows.start, columns.stop - columns.start), np.nan)
            evaluator.fill(rows, columns, block)
            whole[rows, columns] = (
                np.triu(block) + np.triu(block, 1).T if rows == columns else block
            )
    if job.symmetric:
        assert_close(evaluator.diagonal, whole.diagonal())
    return whole[job.rows, job.columns] / evaluator.divisor


def assert_close(found, expected, label=""):
    """To rounding, measured against the largest entry."""
    slack = 1e-12 * np.abs(expected).max() + 1e-15
    np.testing.assert_allclose(found, expected, rtol=0, atol=slack, equal_nan=False, err_msg=label)


def check_routes(data, expected, names, kernel, **options):
    """These routes exist, and each gives `expected`, both whole and as rows against the others."""
    cut = len(data) // 3
    whole = by_route(data, None, kernel, **options)
    crossed = by_route(data[:cut], data[cut:], kernel, **options)
    assert set(whole) == set(crossed) == set(names)
    for name in names:
        assert_close(whole[name], expected, name)
        assert_close(crossed[name], expected[:cut, cut:], f"{name}, against")


def chosen_route(data, kernel, **options):
    """What the planner picks within the default memory."""
    kernel = make_kernel(kernel, **options)
    memory = make_resources(1, "2GB", False, None, None).memory
    return choose_route(kernel, make_job(data, None, kernel, "cosine"), memory)
