"""The likelihood of each answer under many sets of utilities, which may differ by stage.

A cell is a stage and an item. Single choices from equal pools are held once, and

    log-likelihood = chosen @ utilities − uses @ normalisers
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from rankkern.people.population import Sparse
from rankkern.preferences.chances import Chances
from rankkern.preferences.runs import Runs, Stage, choice_runs, is_list, pair_runs, stage_starts
from rankkern.preferences.stated import Stated, reach
from rankkern.rankings.canonical import identities
from rankkern.rankings.rows import Rows
from rankkern.rankings.shapes import Shape
from rankkern.support.arrays import Array, Floats, Ints

_BYTES_PER_ENTRY = 100  # of a matrix, while it is built


@dataclass(frozen=True)
class Choices:
    """Utilities and counts are by [stage, item, column]."""

    n: int
    signs: Floats  # by stage
    chosen: Sparse  # [answer, cell]
    uses: Sparse  # [answer, distinct run]
    runs: list[tuple[int, Runs, slice]]  # each with its stage's number and its columns of `uses`

    @classmethod
    def of(cls, stated: Stated) -> "Choices":
        """From the answers as they were written."""
        by_stage = defaultdict[Stage, list[Runs]](list)
        for runs in *choice_runs(stated, staged=True), *pair_runs(stated):
            by_stage[runs.stage].append(runs)
        stages = list(by_stage) or [Stage("list")]
        chosen = []
        uses = []
        distinct = []
        count = 0
        for at, stage in enumerate(stages):
            for runs in by_stage[stage]:
                cells = at * stated.n + runs.chosen
                chosen.append((runs.shares[:, None], runs.answers[:, None], cells))
            for runs, numbers in _merged(by_stage[stage]):
                uses.append((runs.shares, runs.answers, count + numbers))
                distinct.append((at, runs, slice(count, count + len(runs.items))))
                count += len(runs.items)
        return cls(
            n=stated.n,
            signs=np.array([stage.sign for stage in stages], np.float64),
            chosen=_matrix(chosen, len(stated), len(stages) * stated.n),
            uses=_matrix(uses, len(stated), count),
            runs=distinct,
        )

    @property
    def entries(self) -> int:
        """How many numbers an evaluation reads for each column."""
        return int(self.uses.nnz) + sum(runs.items.size for _, runs, _ in self.runs)

    def evaluate(
        self, utilities: Floats
    ) -> tuple[Floats, Callable[[Floats], tuple[Floats, Floats]]]:
        """The log-likelihood by [answer, column], and a function of weights of that shape.

        The function gives how often each item was chosen at each stage, and how often the
        utilities expect it. The difference is the gradient.
        """
        columns = utilities.shape[2]
        utilities = np.subtract(utilities, utilities.max(axis=1, keepdims=True), order="C")
        chances = [Chances(runs, utilities[stage]) for stage, runs, _ in self.runs]
        normalisers = np.vstack([np.zeros((0, columns)), *(each.normalisers for each in chances)])

        def counts(weights: Floats) -> tuple[Floats, Floats]:
            usage = self.uses.T @ weights
            expected = np.zeros(utilities.shape)
            for each, (stage, _, span) in zip(chances, self.runs, strict=True):
                each.add_expected(expected[stage], usage[span])
            return (self.chosen.T @ weights).reshape(utilities.shape), expected.clip(0)

        return self.chosen @ utilities.reshape(-1, columns) - self.uses @ normalisers, counts


def bytes_needed(stated: Stated) -> float:
    """About the most that `Choices.of` holds at once."""
    entries = 0.0
    sizes = np.bincount(stated.rows.shape_ids).tolist()
    for shape, answers in zip(stated.rows.shapes, sizes, strict=True):
        if is_list(shape):
            entries += answers * shape.k * len(stage_starts(shape.k)) / 4
        else:
            entries += answers * shape.k * reach(shape, stated.n)
    return _BYTES_PER_ENTRY * entries


def _merged(listed: list[Runs]) -> Iterator[tuple[Runs, Ints]]:
    """The same runs with a line for each distinct one, and which line each answer's has."""
    alike = defaultdict[tuple[int, bool], list[Runs]](list)
    for runs in listed:
        if runs.steps == 1:
            alike[runs.items.shape[1], runs.is_open].append(runs)
        else:
            yield runs, np.arange(len(runs.items))
    for (width, is_open), parts in alike.items():
        items = np.concatenate([runs.items for runs in parts])
        items[:, : width - is_open].sort(axis=1)  # an open run's choice must stay last
        numbers = identities(Rows.of([Shape.top(width)], np.zeros(len(items), int), items.ravel()))
        merged = parts[0]._replace(
            answers=np.concatenate([runs.answers for runs in parts]),
            items=items[np.unique(numbers, return_index=True)[1]],
            shares=np.concatenate([runs.shares for runs in parts]),
        )
        yield merged, numbers


def _matrix(parts: Iterable[tuple[Array, Array, Array]], height: int, width: int) -> Sparse:
    """From parts of (values, rows, columns), in each of which the three are broadcast."""
    flat = [[each.ravel() for each in np.broadcast_arrays(*part)] for part in parts]
    values, *places = map(np.concatenate, zip([np.zeros(0, np.int32)] * 3, *flat, strict=True))
    rows, columns = (each.astype(np.int32) for each in places)
    return csr_array((values, (rows, columns)), (height, width), dtype=np.float64)
