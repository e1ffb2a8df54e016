"""Choose the cheapest way to multiply by a job's matrix without holding it."""

from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np

from rankkern.errors import OptionError, ReachError
from rankkern.kernels.base import Job, Kernel
from rankkern.kernels.outer import Outer
from rankkern.matrices.advice import offering_alternatives
from rankkern.matrices.people import PeopleJob
from rankkern.matrices.planning import Distinct, Request, own_values
from rankkern.operators.base import OperatorPlan, Workload
from rankkern.operators.gram import GramOperator, selection
from rankkern.operators.products import (
    MatrixFreeGram,
    MixedGram,
    feature_plan,
    group_plan,
    streaming_plan,
)
from rankkern.operators.subsets import subset_plan
from rankkern.spelling import option
from rankkern.support.arrays import Floats, extent
from rankkern.support.notices import announce
from rankkern.support.parallel import serial_blas
from rankkern.support.prices import FETCH
from rankkern.support.resources import Resources
from rankkern.support.units import counted, format_seconds

_FEW_DISTINCT = 0.9  # of the rows; with more, looking each up costs what it saves


def plan_products(
    request: Request, resources: Resources, workload: Workload, distance: bool = False
) -> OperatorPlan:
    """The plan that is quickest for this workload, on the distinct rankings if many repeat."""
    kernel = request.kernel
    job = request.job
    distinct = Distinct.of(job) if job.identities.max() < _FEW_DISTINCT * len(job.pool) else None
    computed = job if distinct is None else distinct.job
    with offering_alternatives(request, resources.memory):
        if distance:
            plan = streaming_plan(kernel, computed, resources, distance)
        else:
            plan = _cheapest(kernel, computed, resources, workload)

    def build(weights: Floats) -> GramOperator:
        operator = _built(plan, weights, resources)
        if distinct is None:
            return operator
        left = selection(distinct.rows, extent(computed.rows))
        right = selection(distinct.columns, extent(computed.columns))
        return MixedGram(kernel, job, resources, operator, left, right)

    return replace(plan, build=build, leading_bytes=0.0 if distinct else plan.leading_bytes)


def _built(plan: OperatorPlan, weights: Floats, resources: Resources) -> GramOperator:
    with serial_blas():
        operator = plan.build(weights)
    assert isinstance(operator, MatrixFreeGram)
    operator.workers = resources.workers_within(plan.shared_bytes, plan.worker_bytes)
    return operator


def _cheapest(kernel: Kernel, job: Job, resources: Resources, workload: Workload) -> OperatorPlan:
    """If none fits, the refusal is that of the matrix's own blocks."""
    planners = [feature_plan, subset_plan, group_plan, streaming_plan]
    if isinstance(job, PeopleJob):
        planners = [feature_plan, partial(_answers_plan, workload), streaming_plan]
    fitting = []
    for planner in planners:
        with suppress(OptionError, ReachError):
            if (plan := planner(kernel, job, resources)).memory <= resources.memory:
                fitting.append(plan)
    fitting = fitting or [streaming_plan(kernel, job, resources)]
    return min(fitting, key=lambda plan: plan.seconds + plan.product_seconds(workload))


def _answers_plan(
    workload: Workload, kernel: Kernel, job: Job, resources: Resources
) -> OperatorPlan:
    """A (K (Aᵀ v)), by the cheapest way to multiply by the K of the distinct answers."""
    if not isinstance(job, PeopleJob) or isinstance(kernel, Outer):
        raise ReachError("the kernel is no mean over answers")
    plan = _cheapest(kernel, job.of_answers(kernel), resources, workload)

    def build(weights: Floats) -> GramOperator:
        shares = job.shares
        if job.scale == "cosine":
            linear = replace(job, scale=job.of_answers(kernel).scale)
            squares = own_values(kernel, linear, resources)[0]
            roots = np.sqrt(np.where(squares > 0, squares, np.inf))
            shares = shares.multiply(1 / roots[:, None]).tocsr()
        inner = _built(plan, weights, resources)
        return MixedGram(kernel, job, resources, inner, shares[job.rows], shares[job.columns])

    return replace(
        plan,
        build=build,
        shared_bytes=plan.shared_bytes + 48.0 * job.shares.nnz,
        vector_seconds=plan.vector_seconds + job.shares.nnz * FETCH / 2,
        leading_bytes=0.0,
    )


def announce_products(
    shape: tuple[int, int], plan: OperatorPlan, workload: Workload, workers: int
) -> None:
    seconds = plan.product_seconds(workload) / workers
    work = (
        f"each product with the {shape[0]:,} x {shape[1]:,} matrix takes "
        f"{format_seconds(seconds / workload.products)} by {plan.method}, so "
        + counted(workload.products, "product")
    )
    quicker = [
        f"shorter rankings, by {option('truncate')}",
        option("kernel", "spearman"),
        f"a larger {option('max_memory')}",
    ]
    announce(work, plan.seconds + seconds, quicker if plan.method == "streaming" else [])


def multiplier(
    request: Request, resources: Resources, workload: Workload, distance: bool = False
) -> tuple[OperatorPlan, GramOperator]:
    """The plan for these products and its operator, after a notice if they will take long."""
    plan = plan_products(request, resources, workload, distance)
    announce_products(request.shape, plan, workload, resources.workers)
    return plan, plan.build(np.ones(len(request.training)))
