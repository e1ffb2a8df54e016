"""What one training will take, known before it starts."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rankkern.errors import ReachError
from rankkern.learn.protocol import Protocol
from rankkern.learn.rank.column_ridge import centre_count
from rankkern.learn.rank.company import LEADING
from rankkern.learn.rank.conditions import as_rankings, has_star
from rankkern.learn.rank.forecast import Outputs
from rankkern.learn.rank.item_ridge import input_count
from rankkern.learn.rank.quiz import leading_quiz, scattered_quiz
from rankkern.learn.rank.sample import Sample
from rankkern.learn.rank.training import CELL_BYTES, judged_count, rows_at_once
from rankkern.matrices.planning import choose_route, make_job
from rankkern.operators.kernel import ScaledKernel
from rankkern.preferences.likelihood import PlackettLuce
from rankkern.preferences.stated import Stated
from rankkern.support.resources import memory_need

_PRICED = 500  # conditions, and ten times as many voters


class Cost(NamedTuple):
    seconds: float
    memory: float


def answer_seconds(n: int, rows: float) -> float:
    """Of the predictors that need no kernel, and of decoding."""
    return rows * (2e-5 + 3e-7 * len(Outputs(n)))


def vote_price(
    kernel: ScaledKernel, conditions: Stated, voters: Stated, memory: int
) -> tuple[float, float, int]:
    """The seconds to set up, those for each condition and voter, and the kernel's bytes.

    It refuses a kernel that is out of reach.
    """
    some = (x[:: -(-len(x) // most)] for x, most in ((conditions, _PRICED), (voters, 10 * _PRICED)))
    asked, voting = (as_rankings(x.rows, x.n) for x in some)
    job = make_job(asked, voting, kernel.kernel, kernel.scale)
    route = choose_route(kernel.kernel, job, memory)
    cells = min(len(Outputs(voters.n)), 20 * voters.rows.lengths.mean())
    each = route.entry_seconds + 1.5e-8 + 2e-10 * cells
    return route.setup_seconds, each, int(route.memory + route.scratch)


def training_cost(
    sample: Sample,
    conditioned: bool,
    kernels: Sequence[ScaledKernel],
    protocol: Protocol,
    memory: int,
    folds: int = 1,
    tests: int = 0,
) -> Cost:
    """The time of so many trainings and test questions, and the memory of one, which must fit."""
    people = len(sample)
    stated = sample.voters.stated
    n = sample.stated.n
    judged = min(people, judged_count(n))
    questions = min(16 * people, 3 * judged_count(n)) * conditioned
    fits = 1 + min(protocol.inner_folds, -(-protocol.inner_folds * judged // people))
    once = _of_rankings(sample, conditioned)
    columns = _of_columns(sample, judged, protocol)
    seconds = folds * (fits * once.seconds + columns.seconds)
    seconds += answer_seconds(n, folds * (judged + questions) + tests)
    held = min(judged + questions + tests, rows_at_once(n, memory))
    needed = once.memory + columns.memory + CELL_BYTES * len(Outputs(n)) * held

    voters = min(len(stated), protocol.landmarks or people)
    tables = 0
    for kernel in kernels:
        setup, each, size = vote_price(kernel, _some_conditions(stated, protocol), stated, memory)
        seconds += setup + each * voters * (folds * questions + tests)
        tables = max(tables, size)
    if (needed := needed + tables) > memory:
        ways = "--landmarks 256 or --sample" if sample.columns else "--sample"
        raise ReachError(
            f"a model of {people:,} people and {n:,} items needs {memory_need(needed, memory)}. "
            f"Raise it, or use {ways}"
        )
    return Cost(float(seconds), float(needed))


def _of_rankings(sample: Sample, conditioned: bool) -> Cost:
    stated, n = sample.voters.stated, sample.stated.n
    outputs = Outputs(n)
    width = input_count(n)
    lengths = np.where(outputs.by_pair, n, stated.rows.lengths).astype(float)
    members = lengths.sum()
    squares = lengths @ lengths
    seconds = 3e-6 * members + 6e-9 * squares
    if conditioned:
        seconds += 5e-4 * n + 4e-8 * squares + members * (3e-6 * (width < n) + 2e-10 * width**2)

    needed = len(sample) * (200.0 + 80.0 * lengths.mean()) + 100.0 * width * n
    needed += sum(2.0 * shape.k**2 for shape in stated.rows.shapes) + 32 * lengths.max() ** 2
    if outputs.by_pair:  # the ballots
        needed += 16.0 * len(outputs) * len(stated)
    elif not all(map(PlackettLuce.takes, stated.rows.shapes)):  # the wins of every pair
        reaches = np.where(has_star(stated.rows, n), n, lengths)
        needed += 8.0 * n**2 + 64 * min(n**2, lengths @ reaches)
    else:  # the company
        needed += 48.0 * min(n**2, np.square(lengths.clip(0, LEADING)).sum())
    return Cost(seconds, needed)


def _of_columns(sample: Sample, judged: int, protocol: Protocol) -> Cost:
    if sample.columns is None:
        return Cost(0, 0)
    people = len(sample)
    outputs = Outputs(sample.stated.n)
    size = centre_count(people, protocol.landmarks)
    width = len(outputs)
    seconds = 0.2 + 6e-9 * min(size, 700) ** 3 + 3e-10 * size**3
    seconds += (
        people * size * (2e-8 + 1e-9 * sample.columns.numbers.shape[1] + 5e-11 * (size + width))
    )
    cells = size * (6 * size + 3 * judged + 4 * width) + 7 * judged * width
    return Cost(seconds, 8.0 * (cells + 2 * people * width * outputs.by_pair))


def _some_conditions(stated: Stated, protocol: Protocol) -> Stated:
    rng = protocol.random(4, 0, 0)
    people = rng.integers(len(stated), size=_PRICED // 2)
    one, other = (quiz(stated, people, rng).conditions for quiz in (scattered_quiz, leading_quiz))
    return Stated(one.rows.followed_by(other.rows), stated.items)
