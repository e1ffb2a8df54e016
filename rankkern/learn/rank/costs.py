"""What one training will take, known before it starts."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rankkern.errors import ReachError
from rankkern.learn.protocol import Protocol
from rankkern.learn.rank.column_ridge import centre_count
from rankkern.learn.rank.company import LEADING
from rankkern.learn.rank.conditions import as_rankings
from rankkern.learn.rank.forecast import Outputs
from rankkern.learn.rank.item_ridge import input_count
from rankkern.learn.rank.quiz import leading_quiz, scattered_quiz
from rankkern.learn.rank.sample import Sample
from rankkern.learn.rank.training import CELL_BYTES, judged_count, rows_at_once
from rankkern.matrices.planning import Plan, make_job, memory_need
from rankkern.preferences.likelihood import PlackettLuce
from rankkern.preferences.stated import Stated
from rankkern.spaces.kernel import ScaledKernel

_PRICED = 500  # conditions, and ten times as many voters


class Cost(NamedTuple):
    seconds: float
    memory: float


def answer_seconds(n: int, rows: float) -> float:
    """Of the predictors that need no kernel, and of decoding."""
    return rows * (2e-5 + 3e-7 * len(Outputs(n)))


def vote_seconds(
    kernel: ScaledKernel, conditions: Stated, voters: Stated, memory: int
) -> tuple[float, float]:
    """To set up, and for each condition and voter. Refuses a kernel that is out of reach."""
    some = (x[:: -(-len(x) // most)] for x, most in ((conditions, _PRICED), (voters, 10 * _PRICED)))
    asked, voting = (as_rankings(x.rows, x.n) for x in some)
    job = make_job(asked, voting, kernel.kernel, kernel.scale)
    plan = Plan.of(kernel.kernel, job, 8, memory, 0)
    cells = min(len(Outputs(voters.n)), 20 * voters.rows.lengths.mean())
    return plan.route.setup_seconds, plan.route.entry_seconds + 1.5e-8 + 2e-10 * cells


def training_cost(
    sample: Sample,
    conditioned: bool,
    kernels: Sequence[ScaledKernel],
    protocol: Protocol,
    memory: int,
    folds: int = 1,
    tests: int = 0,
) -> Cost:
    """The time of so many trainings and test questions, and the memory of one. It must fit."""
    people, stated, n = len(sample), sample.voters.stated, sample.stated.n
    outputs, judged = Outputs(n), min(people, judged_count(n))
    lengths = np.where(outputs.by_pair, n, stated.rows.lengths).astype(float)
    squares, width = float(lengths @ lengths), input_count(n)

    needed = CELL_BYTES * len(outputs) * min(3.0 * judged + tests, rows_at_once(n, memory))
    needed += 200.0 * people + 80.0 * lengths.mean() * people + 100.0 * width * n
    needed += sum(2.0 * shape.k**2 for shape in stated.rows.shapes) + 32 * lengths.max() ** 2
    if outputs.by_pair:
        needed += len(outputs) * 16.0 * (len(stated) + people * (sample.columns is not None))
    elif not all(map(PlackettLuce.takes, stated.rows.shapes)):
        needed += 8.0 * n**2 + 64 * min(n**2, lengths.sum() * n)
    else:
        needed += 48.0 * min(n**2, len(stated) * min(LEADING, lengths.max()) ** 2)

    seconds = 2e-6 * lengths.sum() + 2e-8 * squares
    if conditioned:
        seconds += 3e-4 * n + 6e-8 * squares + lengths.sum() * (4e-9 * width + 1e-10 * width**2)
    seconds *= 1 + min(protocol.inner_folds, -(-protocol.inner_folds * judged // people))
    questions = min(16 * people, 3 * judged_count(n)) * conditioned
    seconds += answer_seconds(n, judged + questions)
    if sample.columns is not None:
        size, inputs = centre_count(people, protocol.landmarks), sample.columns.numbers.shape[1]
        needed += 8.0 * (
            size * (6 * size + 3 * judged + 4 * len(outputs)) + 7 * judged * len(outputs)
        )
        seconds += 3e-9 * min(size, 700) ** 3 + 3e-10 * size**3
        seconds += people * size * (2e-8 + 1e-9 * inputs + 5e-11 * (size + len(outputs)))
    if needed > memory:
        raise ReachError(
            f"a model of {people:,} people and {n:,} items needs {memory_need(needed, memory)}. "
            f"Raise it, or use {'--landmarks 256 or ' * (sample.columns is not None)}--sample"
        )

    seconds = folds * seconds + answer_seconds(n, tests)
    voters = min(len(stated), protocol.landmarks or people)
    for kernel in kernels:
        setup, each = vote_seconds(kernel, _some_conditions(stated, protocol), stated, memory)
        seconds += setup + each * voters * (folds * questions + tests)
    return Cost(seconds, needed)


def _some_conditions(stated: Stated, protocol: Protocol) -> Stated:
    rng = protocol.random(4, 0, 0)
    people = rng.integers(len(stated), size=_PRICED // 2)
    one, other = (quiz(stated, people, rng).conditions for quiz in (scattered_quiz, leading_quiz))
    return Stated(one.rows.followed_by(other.rows), stated.items)
