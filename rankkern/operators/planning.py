"""Choose the cheapest way to multiply that fits, and run it."""

from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from rankkern.errors import OptionError, ReachError
from rankkern.kernels.base import Job, Kernel
from rankkern.kernels.scaling import warn_empty
from rankkern.matrices.alternatives import offering_alternatives
from rankkern.matrices.contrast import warn_of_low_contrast
from rankkern.matrices.planning import Distinct, choose_route, make_job
from rankkern.operators.base import Method, Product, Workload
from rankkern.operators.entries import among, own_values
from rankkern.operators.features import feature_method
from rankkern.operators.group import group_method
from rankkern.operators.streaming import streaming_method
from rankkern.operators.subsets import subset_method
from rankkern.rankings.collection import Rankings
from rankkern.support.arrays import Floats, Ints, extent
from rankkern.support.notices import announce
from rankkern.support.parallel import serial_blas
from rankkern.support.resources import Resources
from rankkern.support.units import counted, format_seconds

METHODS = feature_method, subset_method, group_method, streaming_method

_FEW_DISTINCT = 0.9  # of the rows; with more, looking each up costs what it saves
_WORTH_A_WARNING = 1.0  # seconds, for a set-up that the products do not need
_SAMPLED = 5000  # rankings that show whether the kernel tells any apart


def choose_method(kernel: Kernel, job: Job, memory: int, workload: Workload) -> Method:
    """If none fits, the refusal is that of the matrix's own blocks."""
    fitting = []
    for priced in METHODS:
        with suppress(OptionError, ReachError):
            if (method := priced(kernel, job, memory)).memory + method.scratch <= memory:
                fitting.append(method)
    fitting = fitting or [streaming_method(kernel, job, memory)]
    return min(fitting, key=lambda method: method.setup_seconds + method.seconds(workload))


def announce_products(
    shape: tuple[int, int], method: Method, workload: Workload, workers: int
) -> None:
    seconds = method.seconds(workload) / workers
    work = (
        f"each product with the {shape[0]:,} x {shape[1]:,} matrix takes "
        f"{format_seconds(seconds / workload.products)} by {method.name}, so "
        + counted(workload.products, "product")
    )
    quicker = ["shorter rankings, by --truncate", "--kernel spearman", "a larger --max-memory"]
    announce(work, method.setup_seconds + seconds, quicker * (method.name == "streaming"))


@dataclass(frozen=True)
class Multiplier:
    """A product that is ready to run."""

    product: Product
    shape: tuple[int, int]  # without repeats
    workers: int
    repeats: Distinct | None = None

    @classmethod
    def of(cls, method: Method, shape: tuple[int, int], resources: Resources) -> "Multiplier":
        with serial_blas():
            product = method.build(resources)
        return cls(product, shape, resources.workers_within(method.memory, method.scratch))

    def times(self, columns: Floats) -> Floats:
        """K @ columns, for one vector or an array of them."""
        vectors = columns.reshape(len(columns), -1)
        out = np.empty((self.shape[0], 0))
        if self.repeats:
            vectors = summed(vectors, self.repeats.columns, self.shape[1])
        if columns.size:
            with serial_blas():
                out = self.product.times(np.ascontiguousarray(vectors, np.float64), self.workers)
        out = out[self.repeats.rows] if self.repeats else out
        return out.reshape(len(out), *columns.shape[1:])

    def squared_lengths(self, columns: Floats) -> Floats:
        with serial_blas():
            return self.product.squared_lengths(np.ascontiguousarray(columns), self.workers)


@dataclass(frozen=True)
class ProductPlan:
    """How the matrix of some rankings will be multiplied. Nothing is built yet."""

    job: Job
    method: Method
    workload: Workload
    repeats: Distinct | None

    @classmethod
    def of(
        cls,
        data: Rankings,
        against: Rankings | None,
        kernel: Kernel,
        scale: str,
        memory: int,
        workload: Workload,
        distance: bool = False,
        repeated: bool = False,
    ) -> "ProductPlan":
        """`data` must be aligned with `against`. If they may be `repeated`, look for that."""
        job = make_job(data, against, kernel, scale)
        repeats = None
        if repeated and job.identities.max() < _FEW_DISTINCT * len(job.pool):
            job = (repeats := Distinct.of(job)).job
        with offering_alternatives(data, against, kernel, job, memory):
            if distance:
                return cls(job, streaming_method(kernel, job, memory, distance), workload, repeats)
            return cls(job, choose_method(kernel, job, memory, workload), workload, repeats)

    def build(self, resources: Resources) -> Multiplier:
        shape = extent(self.job.rows), extent(self.job.columns)
        announce_products(shape, self.method, self.workload, resources.workers)
        return replace(Multiplier.of(self.method, shape, resources), repeats=self.repeats)


def reviewed_diagonal(kernel: Kernel, job: Job, resources: Resources) -> Floats:
    """Each ranking of the pool against itself, with the warnings that the matrix would give."""
    with serial_blas():
        diagonal, empty = own_values(kernel, job, resources)
        warn_empty(empty, job)
        sample = among(job, np.arange(0, len(job.pool), -(-len(job.pool) // _SAMPLED)))
        with suppress(ReachError):
            route = choose_route(kernel, sample, resources.memory)
            if route.setup_seconds < _WORTH_A_WARNING:
                warn_of_low_contrast(kernel, sample, route.build(resources), resources.memory)
    return diagonal


def summed(values: Floats, into: Ints, size: int) -> Floats:
    """Row r of `values` is added to row `into[r]`."""
    sums = np.zeros((size, *values.shape[1:]))
    for column in np.ndindex(values.shape[1:]):
        sums[:, *column] = np.bincount(into, values[:, *column], size)
    return sums
