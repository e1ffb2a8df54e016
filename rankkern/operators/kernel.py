"""A kernel on its scale, joined with the kernels on whatever else a row holds."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from rankkern.errors import OptionError
from rankkern.kernels.base import AutoWidthKernel, Kernel, Route
from rankkern.kernels.registry import make_kernel
from rankkern.kernels.scaling import warn_empty
from rankkern.matrices.blocks import Matrix
from rankkern.matrices.defaults import widths_from_rows
from rankkern.matrices.planning import Request, check_scale, choose_route, entries_of, own_values
from rankkern.matrices.prepare import prepare_features, prepare_gram
from rankkern.operators.base import Workload
from rankkern.operators.planning import multiplier
from rankkern.operators.products import reviewed_diagonal
from rankkern.people.column_kernel import column_kernel
from rankkern.people.points import Points
from rankkern.rankings.collection import Rankings
from rankkern.support.arrays import Array, Floats, chunks
from rankkern.support.parallel import serial_blas
from rankkern.support.prices import FETCH
from rankkern.support.resources import Resources

_STRIP_ENTRIES = 2**18
_FEW_ENTRIES = 2**22  # fewer take less time than choosing a better way would


def linear_scale(kernel: Kernel) -> str:
    """A scale on which a ranking is the plain mean of its total orders, if there is one."""
    if not kernel.averages:
        return "cosine"
    return "relative" if "relative" in kernel.scales else "raw"


@dataclass(frozen=True)
class ScaledKernel:
    """`source` is a name, which `options` complete, a kernel object, or a stored matrix."""

    source: str | Kernel | Array
    options: dict[str, Any] = field(default_factory=dict)
    scale: str = "cosine"
    join: str = "sum"  # or "product": how a second ranking or the columns join in

    @classmethod
    def of(cls, kernel: str | Kernel, scale: str | None, **options: Any) -> "ScaledKernel":
        """Checked at once. No scale means `linear_scale`."""
        chosen = make_kernel(kernel, **options)
        check_scale(chosen, scale := linear_scale(chosen) if scale is None else scale)
        given = {name: value for name, value in options.items() if value is not None}
        return cls(kernel, given, scale)

    @property
    def is_auto(self) -> bool:
        """Whether some width is `auto`."""
        return not self.stored and isinstance(self.kernel, AutoWidthKernel)

    def with_widths(self, training: Points | Rankings, resources: Resources) -> "ScaledKernel":
        """With a number for each width that is `auto`, or whose default gives no contrast."""
        if self.stored:
            return self
        request = self.request(training if isinstance(training, Points) else Points.of(training))
        if isinstance(self.source, str):
            widths = widths_from_rows(request, self.options, resources)
            return replace(self, options=self.options | widths) if widths else self
        if not isinstance(kernel := self.kernel, AutoWidthKernel):
            return self
        widths = widths_from_rows(request, None, resources)
        return replace(self, source=make_kernel(kernel.name, **kernel.given | widths))

    @property
    def stored(self) -> bool:
        return isinstance(self.source, np.ndarray)

    @cached_property
    def kernel(self) -> Kernel:
        if isinstance(self.source, np.ndarray):
            raise OptionError("a model of a stored matrix knows no rankings")
        return make_kernel(self.source, **self.options)

    def about(self, n: int, landmarks: int | None = None) -> dict[str, Any]:
        options = self.kernel.options(n) | ({"landmarks": landmarks} if landmarks else {})
        return {"name": self.kernel.name, "options": options, "scale": self.scale}

    def request(self, left: Points, right: Points | None = None) -> Request:
        """The matrix between the rankings of these points."""
        against = None if right is None else right.ranked
        return Request(left.ranked, against, self.kernel, self.scale, left.combine)

    def matrix(
        self, data: Rankings, against: Rankings | None, resources: Resources, combine: str = "all"
    ) -> Matrix:
        return prepare_gram(Request(data, against, self.kernel, self.scale, combine), resources)

    def price(
        self, data: Rankings, against: Rankings | None, memory: int, combine: str = "all"
    ) -> Route:
        """The quickest route to these entries, for its prices. Refuses if there is none."""
        job = Request(data, against, self.kernel, self.scale, combine).job
        return choose_route(self.kernel, job, memory)

    def entries(self, data: Rankings, against: Rankings, resources: Resources) -> Floats:
        """`data` against `against`, with no notice and no warning."""
        job = Request(data, against, self.kernel, self.scale).job
        return entries_of(self.kernel, job, resources)

    def lengths(self, data: Rankings, resources: Resources, warn: bool = False) -> Floats:
        """The root of each ranking's value with itself. `warn` names those for which it is 0."""
        job = Request(data, None, self.kernel, self.scale).job
        if resources.kept is None:  # the second evaluator then takes the first one's tables
            resources = replace(resources, kept={})
        squares = own_values(self.kernel, job, resources)[0]
        squares[own_values(self.kernel, replace(job, scale="cosine"), resources)[1]] = 0.0
        if warn:
            warn_empty(squares == 0, job)
        return np.sqrt(squares)

    def width(self, points: Points) -> int | None:
        """The number of exact features, if there are any and they are far fewer than the points."""
        if self.stored or points.joined or not self.kernel.has_features:
            return None
        n = points.ranked.n_items
        width = self.kernel.embedding(n).dimension if 2 * n < len(points) else n
        return width if 2 * width < len(points) else None

    def features(self, points: Points, resources: Resources) -> Matrix:
        return prepare_features(self.request(points), resources)[0]

    def between(self, left: Points, right: Points | None, resources: Resources) -> Floats:
        """`left` against `right`, or against itself. Their rankings must share their items.

        The other inputs join in strip by strip, so that only one matrix is ever held.
        """
        join = np.add if self.join == "sum" else np.multiply
        other = left if right is None else right
        strips = chunks(slice(0, len(left)), max(1, _STRIP_ENTRIES // max(1, len(other))))
        if isinstance(self.source, np.ndarray):
            assert left.stored is not None
            assert other.stored is not None
            values = np.empty((len(left), len(other)))
            for rows in strips:
                values[rows] = self.source[np.ix_(left.stored[rows], other.stored)]
        else:
            values = prepare_gram(self.request(left, right), resources).to_array()
        if left.second is not None:
            against = None if right is None else right.second
            for rows, block in _strips(self.matrix(left.second, against, resources, left.combine)):
                join(values[rows], block, out=values[rows])
        if left.condition is not None:
            against = None if right is None else right.condition
            self._times_likeness(values, left.condition, against, resources)
        for rows in strips if other.columns else ():
            columns = {name: column.take(rows) for name, column in left.columns.items()}
            join(values[rows], column_kernel(columns, other.columns), out=values[rows])
        return values

    def _times_likeness(
        self, values: Floats, left: Rankings, right: Rankings | None, resources: Resources
    ) -> None:
        """Multiply by (1 + cosine) / 2. A condition may say nothing, which calls for no warning."""
        sides = left, left if right is None else right
        said = [np.flatnonzero(each.rows.lengths > 1) for each in sides]
        against = None if right is None else right[said[1]]
        cosines = replace(self, scale="cosine").matrix(left[said[0]], against, resources)
        values /= 2
        for rows, block in _strips(cosines):
            values[np.ix_(said[0][rows], said[1])] *= 1 + block

    def diagonal(self, points: Points, resources: Resources) -> Floats:
        if self.stored or points.joined:
            parts = (points.take(np.r_[span]) for span in chunks(slice(0, len(points)), 512))
            return np.concatenate(
                [self.between(p, None, resources).diagonal().copy() for p in parts]
            )
        return reviewed_diagonal(self.kernel, self.request(points).job, resources)

    def seconds(self, points: Points, entries: float, memory: int) -> float:
        """For so many entries among the points, on one core and from an empty cache."""
        seconds = entries * FETCH * (self.stored + 2 * len(points.columns))
        inputs = () if self.stored else (points.rankings, points.second, points.condition)
        for data in filter(None, inputs):
            job = Request(data, None, self.kernel, self.scale, points.combine).job
            route = choose_route(self.kernel, job, memory)
            filling = replace(route, cached=True).seconds(job)
            seconds += route.setup_seconds + filling * entries / job.entries
        return float(seconds)

    def times(self, left: Points, right: Points, columns: Floats, resources: Resources) -> Floats:
        """`between(left, right) @ columns`, without holding that matrix."""
        with serial_blas():
            if self.stored or right.joined:
                spans = chunks(slice(0, len(left)), max(1, resources.memory // (128 * len(right))))
                parts = (left.take(np.r_[span]) for span in spans)
                pieces = [self.between(part, right, resources) @ columns for part in parts]
            elif len(left) * len(right) <= _FEW_ENTRIES:
                blocks = prepare_gram(self.request(left, right), resources).blocks()
                pieces = [block @ columns for block in blocks]
            else:
                request = self.request(left, right)
                _, operator = multiplier(request, resources, Workload(1, columns[0].size))
                reviewed_diagonal(self.kernel, request.job, resources)
                pieces = [operator.times(columns)]
        return np.concatenate([np.empty((0, *columns.shape[1:])), *pieces])


def _strips(matrix: Matrix) -> Iterator[tuple[slice, Floats]]:
    """Its blocks, each with its rows."""
    done = 0
    for block in matrix.blocks():
        yield slice(done, done + len(block)), block
        done += len(block)


class Expansion(NamedTuple):
    """Functions of a row: its kernel values with some `Points`, times these coefficients."""

    kernel: ScaledKernel
    coefficients: Floats  # [point, output]
    intercepts: Floats

    def at(self, new: Points, support: Points, resources: Resources) -> Floats:
        return self.kernel.times(new, support, self.coefficients, resources) + self.intercepts
