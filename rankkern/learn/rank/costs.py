"""The time and the memory of a model of rankings, before it is trained."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rankkern.learn.queries import has_star
from rankkern.learn.rank.baselines import TREE_OUTPUTS, TREES
from rankkern.learn.rank.columns import centre_count
from rankkern.learn.rank.logits import OutputLayout
from rankkern.learn.rank.predictors import LEADING, input_count
from rankkern.learn.rank.stacking import leading_queries, scattered_queries
from rankkern.learn.rank.training import CELL_BYTES, held_out_count, rows_at_once
from rankkern.learn.rank.training_set import TrainingSet
from rankkern.learn.settings import Protocol, Stream
from rankkern.operators import ScaledKernel
from rankkern.preferences.runs import is_list
from rankkern.preferences.stated import Stated
from rankkern.rankings.collection import Rankings
from rankkern.spelling import option
from rankkern.support.resources import Resources

_PRICED = 500  # conditions, and ten times as many voters


class Cost(NamedTuple):
    seconds: float
    memory: float
    batch: float = 0.0  # the bytes of the rows that go at once, if the memory is no object

    def require(self, resources: Resources, what: str, advice: str) -> None:
        """A batch shrinks to a quarter of the memory, so the limit that a refusal names will do."""
        resources.require(self.memory + min(self.batch, self.memory / 3), what, advice)


def answer_seconds(n: int, rows: float) -> float:
    """The time of the predictors that need no kernel, and of decoding."""
    return rows * (2e-5 + 3e-7 * len(OutputLayout(n)))


def vote_price(
    kernel: ScaledKernel, conditions: Stated, voters: Stated, resources: Resources
) -> tuple[float, float, int]:
    """The seconds to set up, those for each condition and voter, and the kernel's bytes.

    It refuses a kernel that is out of reach.
    """
    some = (x[:: -(-len(x) // most)] for x, most in ((conditions, _PRICED), (voters, 10 * _PRICED)))
    asked, voting = (Rankings.of_rows(x.rows, x.n) for x in some)
    route = kernel.with_widths(voting, resources).price(asked, voting, resources.memory)
    cells = min(len(OutputLayout(voters.n)), 20 * voters.rows.lengths.mean())
    each = route.entry_seconds + 1.5e-8 + 2e-10 * cells
    return route.setup_seconds, each, int(route.memory + route.scratch)


def training_cost(
    sample: TrainingSet,
    conditioned: bool,
    kernels: Sequence[ScaledKernel],
    protocol: Protocol,
    resources: Resources,
    folds: int = 1,
    tests: int = 0,
) -> Cost:
    """The time of so many trainings and test questions, and the memory of one, which must fit."""
    people = len(sample)
    stated = sample.distinct.stated
    n = sample.n
    held_out = min(people, held_out_count(n))
    questions = min(16 * people, 3 * held_out_count(n)) if conditioned else 0
    fits = 1 + min(protocol.inner_folds, -(-protocol.inner_folds * held_out // people))
    once = _of_rankings(sample, conditioned)
    columns = _of_columns(sample, held_out, protocol)
    seconds = folds * (fits * once.seconds + columns.seconds)
    seconds += answer_seconds(n, folds * (held_out + questions) + tests)
    batch = CELL_BYTES * len(OutputLayout(n)) * min(held_out + questions + tests, rows_at_once(n))

    voters = min(len(stated), protocol.landmarks or people)
    tables = 0
    for kernel in kernels:
        conditions = _some_conditions(stated, protocol)
        setup, each, size = vote_price(kernel, conditions, stated, resources)
        seconds += setup + each * voters * (folds * questions + tests)
        tables = max(tables, size)
    ways = [option("landmarks", 256)] if sample.columns and not protocol.landmarks else []
    ways.append(option("sample"))
    what = f"a model of {people:,} people and {n:,} items"
    cost = Cost(float(seconds), float(once.memory + columns.memory + tables), batch)
    cost.require(resources, what, f"Raise it, or use {' or '.join(ways)}.")
    return cost


def trees_cost(sample: TrainingSet) -> Cost:
    """Of the baseline of extra trees, on one fold."""
    if not sample.columns:
        return Cost(0, 0)
    width = min(TREE_OUTPUTS, len(OutputLayout(sample.n)))
    inputs = sum(5 if column.centre is None else 1 for column in sample.columns.values())
    each = 1e-3 + 2e-8 * len(sample) * (inputs + 2) * (width + 5)
    return Cost(TREES * each, len(sample) * (4.0 * TREES + 48.0 * width))


def _of_rankings(sample: TrainingSet, conditioned: bool) -> Cost:
    stated = sample.distinct.stated
    n = sample.n
    layout = OutputLayout(n)
    width = input_count(n)
    lengths = np.where(layout.by_pair, n, stated.rows.lengths).astype(float)
    members = lengths.sum()
    squares = lengths @ lengths
    seconds = 3e-6 * members + 6e-9 * squares
    if conditioned:
        seconds += 5e-4 * n + 4e-8 * squares + members * (3e-6 * (width < n) + 2e-10 * width**2)

    needed = len(sample) * (200.0 + 80.0 * lengths.mean()) + 100.0 * width * n
    needed += sum(2.0 * shape.k**2 for shape in stated.rows.shapes) + 32 * lengths.max() ** 2
    if layout.by_pair:  # the ballots
        needed += 16.0 * len(layout) * len(stated)
    elif not all(map(is_list, stated.rows.shapes)):  # the wins of every pair
        reaches = np.where(has_star(stated.rows, n), n, lengths)
        needed += 8.0 * n**2 + 64 * min(n**2, lengths @ reaches)
    else:  # the co-occurrences
        needed += 48.0 * min(n**2, np.square(lengths.clip(0, LEADING)).sum())
    return Cost(seconds, needed)


def _of_columns(sample: TrainingSet, held_out: int, protocol: Protocol) -> Cost:
    if not sample.columns:
        return Cost(0, 0)
    people = len(sample)
    layout = OutputLayout(sample.n)
    size = centre_count(people, protocol.landmarks)
    width = len(layout)
    seconds = 0.2 + 6e-9 * min(size, 700) ** 3 + 3e-10 * size**3
    seconds += people * size * (2e-8 + 2e-9 * len(sample.columns) + 5e-11 * (size + width))
    cells = size * (6 * size + 3 * held_out + 4 * width) + 7 * held_out * width
    return Cost(seconds, 8.0 * (cells + 2 * people * width * layout.by_pair))


def _some_conditions(stated: Stated, protocol: Protocol) -> Stated:
    rng = protocol.rng(Stream.CALIBRATION)
    people = rng.integers(len(stated), size=_PRICED // 2)
    one, other = (
        draw(stated, people, rng).conditions for draw in (scattered_queries, leading_queries)
    )
    return Stated(one.rows.followed_by(other.rows), stated.items)
