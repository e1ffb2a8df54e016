"""Choose a contender's setting and penalty inside training rows, and nowhere else."""

import time
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from rankkern.errors import OptionError, RankkernWarning, ReachError
from rankkern.kernels.base import Resources, spell_options
from rankkern.learn.cases import Cases
from rankkern.learn.contenders import Contender, Setting
from rankkern.learn.inputs import Inputs
from rankkern.learn.landmarks import LandmarkTrainer, fold_bytes
from rankkern.learn.machines import GramTrainer, Trainer
from rankkern.learn.protocol import Protocol, Split
from rankkern.learn.similarity import Similarity
from rankkern.learn.weights import Learning, WeightTrainer
from rankkern.matrices.planning import memory_need
from rankkern.support.arrays import Floats
from rankkern.support.parallel import serial_blas

_LEFT_OUT = "is out of reach, and is left out of the default grid"


@dataclass
class Workshop:
    """Makes trainers within the memory, and keeps the time that their Gram matrices took."""

    resources: Resources
    protocol: Protocol
    gram_seconds: float = field(default=0.0, init=False)

    def plan(self, draws: Sequence[Cases]) -> tuple[int, int]:
        """How many of these draws may hold their matrices at once, and how many folds may run."""
        if count := self.protocol.landmarks:
            return 1, self._landmark_workers(draws, count)
        held = max(8.0 * len(cases.inputs) ** 2 for cases in draws)
        each = max(16.0 * cases.training_points**2 for cases in draws)  # a slice and its factor
        memory = self.resources.memory
        if held + each > memory:
            raise ReachError(
                f"learning from {max(map(len, draws)):,} rows needs "
                f"{memory_need(held + each, memory)}; use --landmarks 256, or draw fewer with "
                "--sample"
            )
        workers = self.resources.workers_within(held, each)
        return int(max(1, min((memory - workers * each) / 2 / held, 4 * workers))), workers

    def _landmark_workers(self, draws: Sequence[Cases], count: int) -> int:
        each, memory = max(fold_bytes(cases, count) for cases in draws), self.resources.memory
        if each > memory:
            raise ReachError(
                f"--landmarks {count} on {max(map(len, draws)):,} rows needs "
                f"{memory_need(each, memory)}; raise it, or take fewer landmarks"
            )
        return self.resources.workers_within(0, each)

    def trainer(self, setting: Setting, cases: Cases) -> Trainer:
        if isinstance(setting.method, Learning):
            if self.protocol.landmarks:
                raise OptionError("learned weights take no --landmarks")
            data = cases.inputs.rankings
            assert data is not None
            tuples = data.n_items**setting.method.order
            needed = 8.0 * tuples * (tuples * (len(data.rows.shapes) + 3) + 3 * len(data))
            if needed > self.resources.memory:
                raise ReachError(
                    f"learning weights on {len(data.rows.shapes):,} shapes needs "
                    f"{memory_need(needed, self.resources.memory)}; draw fewer rows with --sample"
                )
            return WeightTrainer(cases, setting.method)
        between = partial(self._between, setting.method)
        if count := self.protocol.landmarks:
            return LandmarkTrainer(cases, between, count, self.protocol.seed)
        return GramTrainer(cases, between(cases.inputs, None))

    def _between(self, similarity: Similarity, left: Inputs, right: Inputs | None) -> Floats:
        start = time.perf_counter()
        unwatched = replace(self.resources, progress=lambda stage, done, total: None)
        values = similarity.between(left, right, unwatched)
        self.gram_seconds += time.perf_counter() - start
        return values


@contextmanager
def unless_out_of_reach(contender: Contender, setting: Setting) -> Iterator[None]:
    try:
        with warnings.catch_warnings():
            if setting.optional:  # the ends of a default grid are meant to be too much
                warnings.filterwarnings("ignore", ".* hardly tells ", RankkernWarning)
            yield
    except ReachError:
        if not setting.optional:
            raise
        left_out = spell_options(contender.kernel, setting.tuned)
        warnings.warn(f"{left_out} {_LEFT_OUT}", RankkernWarning, stacklevel=1)


def inner_losses(trainer: Trainer, split: Split, penalties: Sequence[float]) -> Floats:
    """For each penalty, the weight of the wrong answers, or the weighted squared error."""
    cases = trainer.cases
    errors = np.array(trainer.predict(*split, penalties)) - cases.targets[split.test]
    losses = errors**2 if cases.task == "regress" else errors != 0
    return np.asarray(losses @ cases.weights[split.test], dtype=np.float64)


@contextmanager
def solving() -> Iterator[None]:
    """Results that do not depend on the threads, and each warning once, not once for each fit."""
    caught: list[warnings.WarningMessage] = []
    try:
        with serial_blas(), warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            # LIBSVM is stopped on purpose, and another solver finishes the problem.
            warnings.filterwarnings("ignore", "Solver terminated early", ConvergenceWarning)
            yield
    except ReachError:  # the job did not go on without them after all
        caught = [each for each in caught if _LEFT_OUT not in str(each.message)]
        raise
    finally:
        kinds = {str(each.message).lstrip("0123456789,s ")[:40]: each for each in reversed(caught)}
        for each in kinds.values():
            warnings.warn(each.message, stacklevel=3)
