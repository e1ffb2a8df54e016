"""Compute each block of K when it is needed, and keep none: quadratic time, for every kernel."""

from collections.abc import Iterator

import numpy as np

from rankkern.kernels.base import Job, Kernel
from rankkern.matrices.blocks import counted_from
from rankkern.matrices.planning import choose_route
from rankkern.operators.base import Method, Product
from rankkern.operators.entries import Entries
from rankkern.support.arrays import Floats, chunks, extent
from rankkern.support.parallel import in_order
from rankkern.support.prices import STEP, VECTOR

_SIDE = 1024  # a task is a square of some multiple of this
_MOST_TASKS_ACROSS = 128


def streaming_method(kernel: Kernel, job: Job, memory: int, distance: bool = False) -> Method:
    route = choose_route(kernel, job, memory)
    entries = job.entries / 2 if job.symmetric else job.entries
    return Method(
        "streaming",
        lambda resources: _Streamed(job, Entries(job, route, resources, distance)),
        memory=route.memory,
        scratch=route.scratch,
        setup_seconds=0.0 if route.cached else route.setup_seconds,
        pass_seconds=entries * (route.entry_seconds + STEP),
        vector_seconds=job.entries * 0.55 * VECTOR,
    )


class _Streamed(Product):
    def __init__(self, job: Job, entries: Entries) -> None:
        self._job = job
        self._entries = entries
        longer = max(extent(job.rows), extent(job.columns))
        side = _SIDE * -(-longer // (_SIDE * _MOST_TASKS_ACROSS))
        self._tasks = [
            (rows, columns)
            for rows in chunks(job.rows, side)
            for columns in chunks(job.columns, side)
            if not job.symmetric or rows.start <= columns.start
        ]

    def times(self, vectors: Floats, workers: int) -> Floats:
        job = self._job

        def work(task: tuple[slice, slice]) -> list[tuple[slice, Floats]]:
            own, mirrored = (np.zeros((extent(span), vectors.shape[1])) for span in task)
            for rows, columns, tile, mirror in self._tiles(task):
                theirs = vectors[counted_from(columns, job.columns.start)]
                own[counted_from(rows, task[0].start)] += tile @ theirs
                if mirror:
                    mirrored[counted_from(columns, task[1].start)] += tile.T @ vectors[rows]
            return [(task[0], own), (task[1], mirrored)][: 1 + job.symmetric]

        out = np.zeros((extent(job.rows), vectors.shape[1]))
        for parts in in_order(work, self._tasks, workers, ahead=2 * workers):
            for span, part in parts:
                out[span] += part
        return out

    def squared_lengths(self, vectors: Floats, workers: int) -> Floats:
        def work(task: tuple[slice, slice]) -> Floats:
            terms = (
                (1 + mirror) * np.einsum("rc,rc->c", vectors[rows], tile @ vectors[columns])
                for rows, columns, tile, mirror in self._tiles(task)
            )
            return np.asarray(sum(terms))

        return np.asarray(sum(in_order(work, self._tasks, workers)))

    def _tiles(self, task: tuple[slice, slice]) -> Iterator[tuple[slice, slice, Floats, bool]]:
        """Each tile, and whether it stands for its mirror image too."""
        mirror = self._job.symmetric and task[0] != task[1]
        for rows, columns in self._entries.tiles(*task):
            yield rows, columns, self._entries.tile(rows, columns), mirror
