"""The kernel between people who each gave several answers: A K Aᵀ.

K is the kernel between answers on a linear scale, and row p of A holds the share of each answer
among those of person p. The cosine scale and an outer function come afterwards.
"""

from copy import copy
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from rankkern.kernels.base import Embedding, Evaluator, Job, Kernel, Route
from rankkern.kernels.outer import Outer
from rankkern.kernels.product import product_route
from rankkern.matrices.blocks import STRIP_ENTRIES, counted_from
from rankkern.matrices.entries import Entries
from rankkern.people.means import person_identities
from rankkern.rankings.rows import Rows
from rankkern.support.arrays import Floats, Ints, chunks, extent
from rankkern.support.prices import FETCH, STEP
from rankkern.support.resources import Resources

_TILE = 256
_DIAGONAL_ANSWERS = 128  # about so many make one block, of which only the diagonal is wanted
_CANCELLED = 1e-12  # of what a person's squared length would be if their answers agreed


@dataclass(frozen=True)
class PeopleJob(Job):
    """Rows and columns are people. The pool has one answer of each, which serves to sample them."""

    answers: Rows = field(kw_only=True)  # distinct and canonical
    shares: Any = field(kw_only=True)  # A, as a sparse matrix

    @cached_property
    def identities(self) -> Ints:
        return person_identities(self.shares)

    def take(self, rows: Ints, columns: Ints | None = None) -> Job:
        part = super().take(rows, columns)
        assert isinstance(part, PeopleJob)
        answers, shares = self.given_by(rows if columns is None else np.append(rows, columns))
        return replace(part, answers=answers, shares=shares)

    def given_by(self, people: Ints | slice) -> tuple[Rows, Any]:
        """The answers that some of these people gave, and that part of A."""
        shares = self.shares[people]
        used = np.unique(shares.indices)
        return self.answers.take(used), shares[:, used]

    def of_answers(self, kernel: Kernel, chosen: Ints | None = None) -> Job:
        """The square job of these answers, or of all, on the scale on which they are averaged."""
        pool = self.answers if chosen is None else self.answers.take(chosen)
        scale = self.scale
        if scale == "cosine":
            scale = next(each for each in ("relative", "raw", "cosine") if each in kernel.scales)

        def place(index: int) -> str:
            first = np.argmax(self.shares.indices == (index if chosen is None else chosen[index]))
            person = np.searchsorted(self.shares.indptr, first, "right") - 1
            return f"an answer of {self.place(int(person))}"

        span = slice(0, len(pool))
        return Job(pool, self.n, span, span, scale, place, self.starred)

    def features(self, embedding: Embedding, span: slice) -> Floats:
        """A person's are the mean of their answers'."""
        features = np.zeros((extent(span), embedding.dimension))
        step = max(1, STRIP_ENTRIES // embedding.dimension)
        for people in chunks(span, step):
            means = features[counted_from(people, span.start)]
            answers, shares = self.given_by(people)
            lengths = np.empty(len(answers))
            for part in chunks(slice(0, len(answers)), step):
                of_answers = embedding.embed(answers.take(np.r_[part]))
                lengths[part] = np.vecdot(of_answers, of_answers)
                means += shares[:, part] @ of_answers
            means[_is_cancelled(np.vecdot(means, means), shares, lengths)] = 0.0
        return features

    def features_cost(self, embedding: Embedding) -> tuple[float, float]:
        seconds, working = embedding.cost(replace(self, pool=self.answers))
        given = self.shares.nnz
        seconds = seconds * given / len(self.answers) + given * embedding.dimension * STEP
        return seconds, working + 24.0 * STRIP_ENTRIES


def _is_cancelled(squares: Floats, shares: Any, of_answers: Floats) -> Any:
    """Whose answers cancel, as `a > b` and `b > a` do under kendall, up to rounding."""
    return np.abs(squares) <= _CANCELLED * (shares @ np.sqrt(np.abs(of_answers))) ** 2


def routes_of(kernel: Kernel, job: Job, memory: int) -> list[Route]:
    """Every way to do a job, whether its rows are rankings or people."""
    if not isinstance(job, PeopleJob):
        return kernel.routes(job, memory)
    if isinstance(kernel, Outer):
        kernel = copy(kernel)
        kernel.kernel = _MeanKernel(kernel.kernel)
        return kernel.routes(job, memory)
    return _MeanKernel(kernel).routes(job, memory)


class _MeanKernel(Kernel):
    def __init__(self, kernel: Kernel) -> None:
        self._kernel = kernel

    def options(self, n: int) -> dict[str, Any]:
        return self._kernel.options(n)

    def routes(self, job: Job, memory: int) -> list[Route]:
        assert isinstance(job, PeopleJob)
        kernel = self._kernel
        given = job.shares.nnz
        each = given / len(job.pool)
        routes = (
            [product_route(job, kernel.embedding(job.n), memory)] if kernel.has_features else []
        )

        # Few distinct answers: hold K.
        distinct = job.of_answers(kernel)
        table_bytes = 8.0 * distinct.entries
        lookups = each * (1 + len(job.answers) / _TILE) * STEP
        if table_bytes < memory:
            routes += [
                replace(
                    route,
                    name=f"table of answers by {route.name}",
                    build=partial(_FromTable, job, distinct, route),
                    memory=route.memory + table_bytes,
                    entry_seconds=lookups
                    + distinct.entries * (route.entry_seconds + FETCH) / job.entries,
                    scratch=route.scratch + 16.0 * _TILE * len(job.answers),
                    tile=_TILE,
                    steady=False,
                )
                for route in kernel.routes(distinct, int(memory - table_bytes))
            ]

        # Otherwise list each person's answers in turn, so that a tile of people is a block of K.
        listed = job.of_answers(kernel, job.shares.indices)
        return routes + [
            replace(
                route,
                name=f"answers by {route.name}",
                build=partial(_FromBlocks, job, listed, route),
                memory=route.memory + 100.0 * given,
                entry_seconds=each**2 * (route.entry_seconds + 4 * STEP),
                tile=_TILE,
                steady=False,
            )
            for route in kernel.routes(listed, memory)
        ]


class _FromEntries(Evaluator):
    def _measure(self, job: PeopleJob, of_answers: Floats) -> None:
        """Set the diagonal. `of_answers` is that of K, for each distinct answer."""
        self.diagonal = np.empty(len(job.pool))
        for span in chunks(
            slice(0, len(job.pool)), max(1, _DIAGONAL_ANSWERS * len(job.pool) // job.shares.nnz)
        ):
            self.fill(span, span, block := np.empty((extent(span), extent(span))))
            self.diagonal[span] = block.diagonal()
        self.diagonal[_is_cancelled(self.diagonal, job.shares, of_answers)] = 0.0


class _FromTable(_FromEntries):
    def __init__(self, job: PeopleJob, answers: Job, route: Route, resources: Resources) -> None:
        self._shares = job.shares
        self._table = Entries(answers, route, resources).block(answers.rows, answers.columns)
        self._measure(job, self._table.diagonal())

    def fill(self, rows: slice, columns: slice, out: Floats) -> None:
        out[:] = (self._shares[columns] @ (self._shares[rows] @ self._table).T).T


class _FromBlocks(_FromEntries):
    def __init__(self, job: PeopleJob, answers: Job, route: Route, resources: Resources) -> None:
        self._starts = job.shares.indptr
        self._shares = job.shares.data
        self._entries = Entries(answers, route, resources)
        of_answers = np.zeros(len(job.answers))
        of_answers[job.shares.indices] = self._entries.scaling.diagonal
        self._measure(job, of_answers)

    def fill(self, rows: slice, columns: slice, out: Floats) -> None:
        spans = (slice(*self._starts[[each.start, each.stop]].tolist()) for each in (rows, columns))
        out[:] = 0.0
        for down, across in self._entries.tiles(*spans):
            top, partly = self._summed(rows, down, self._entries.tile(down, across))
            side, fully = self._summed(columns, across, partly.T)
            out[top, side] += fully.T

    def _summed(self, people: slice, answers: slice, values: Floats) -> tuple[slice, Floats]:
        """Which of these people gave these answers, and each one's weighted sum of the rows."""
        first, stop = np.searchsorted(self._starts, [answers.start, answers.stop - 1], "right")
        starts = np.maximum(self._starts[first - 1 : stop] - answers.start, 0)
        sums = np.add.reduceat(values * self._shares[answers, None], starts)
        return slice(first - 1 - people.start, stop - people.start), sums
