"""The settings of `--task rank`, checked against each other and the data."""

import math
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from rankkern.errors import ContrastWarning, OptionError, ReachError, ZeroLengthWarning
from rankkern.kernels.registry import DEFAULT_KERNEL
from rankkern.learn.protocol import Protocol
from rankkern.learn.rank.column_ridge import centre_count
from rankkern.learn.rank.conditions import as_rankings
from rankkern.learn.rank.costs import Cost, training_cost
from rankkern.learn.rank.forecast import Outputs
from rankkern.learn.rank.sample import Respondents
from rankkern.learn.rank.training import Ranker, Training, judged_count
from rankkern.learn.selection.attempts import solving
from rankkern.learn.selection.grids import KernelGrid, make_grids, settled
from rankkern.learn.tasks.questions import Question
from rankkern.operators.kernel import ScaledKernel
from rankkern.rankings.collection import Rankings
from rankkern.spelling import either, spelled
from rankkern.support.checks import positive_whole
from rankkern.support.notices import announce
from rankkern.support.resources import Resources
from rankkern.support.units import flag

_ASKING = ("shape", "order", "given", "draws")
_OWN = {"task", "kernel", "scale", "penalty", "groups", "counts", "survey_weights", "columns"}
_OF_LABELS = "combine skip_unlabelled metric class_weights machine probabilities sd"
_QUESTIONS_PER_JUDGED = 13
_MOST_DRAWS = 20
_MOST_VOTERS = 30_000  # different rankings; with more, no kernel is chosen unasked


@contextmanager
def voting() -> Iterator[None]:
    """Votes are standardised, so a kernel's low contrast does them no harm."""
    with solving():
        warnings.simplefilter("ignore", ContrastWarning)
        warnings.simplefilter("ignore", ZeroLengthWarning)
        yield


class RankStudy:
    def __init__(
        self,
        data: Rankings | None,
        truncate: int | None,
        protocol: Protocol,
        settings: Mapping[str, Any],
        resources: Resources,
        for_model: bool,
    ) -> None:
        given = {name: x for name, x in settings.items() if x is not None and x is not False}
        _refuse_strangers(given, for_model)
        if not isinstance(data, Rankings):
            raise TypeError(f"expected Rankings, not {type(data).__name__}")
        data = data if truncate is None else data.truncate(truncate)
        self.protocol = protocol
        self.resources = resources
        self.question = None
        if given.keys() & _ASKING:
            shape, order, known = map(given.get, _ASKING[:3])
            self.question = Question.parse(data, shape, order, known, most=data.n_items)
        asked = self.question
        self.respondents = Respondents(data, given, asked.targets + asked.given if asked else ())
        self.sample = sample = self.respondents.draw(protocol, 0)
        # Random items add noise to a score, and more questions take it out again.
        enough = _QUESTIONS_PER_JUDGED * judged_count(sample.stated.n) / len(sample)
        at_random = asked and (asked.chains or not asked.targets)
        usual = min(_MOST_DRAWS, math.ceil(enough)) if at_random else 1
        self.draws = positive_whole(given.get("draws", usual), "--draws")
        self.conditioned = for_model or bool(asked and asked.uses_rankings)

        notes = []
        options = {name: x for name, x in given.items() if name not in {*_OWN, *_ASKING}}
        scale = given.get("scale", "cosine")
        if options or given.keys() & {"kernel", "scale"}:
            self.grids = self._grids(given.get("kernel", DEFAULT_KERNEL), options, scale)
        else:
            self.grids, note = self._default()
            notes += [note] * self.conditioned
        self.notes = [*self.respondents.notes, *map(spelled, notes + self._caveats(given))]

    def _caveats(self, given: Mapping[str, Any]) -> list[str]:
        sample = self.sample
        protocol = self.protocol
        notes = []
        if not self.conditioned:
            notes.append(
                "Nothing of a test person's ranking is shown, so no kernel on rankings takes part"
                + ("." if sample.columns else "; see --shape and --with-columns.")
            )
        if "penalty" in given:
            notes.append("--penalty is not used: --task rank sets its own.")
        if sample.columns and (size := centre_count(len(sample), protocol.landmarks)) < len(sample):
            notes.append(
                f"The ridge on the columns fits everyone through up to {size:,} of them as "
                "centres; --landmarks sets the number."
            )
        if self.kernels and (protocol.landmarks or len(sample)) < len(sample):
            notes.append(f"The kernel's votes are those of {protocol.landmarks:,} people.")
        return notes

    def _grids(self, specs: Any, options: dict[str, Any], scale: str) -> list[KernelGrid]:
        grids = make_grids(specs, options, self.sample.stated.n, scale, "sum")
        if not all(isinstance(grid.points[0].method, ScaledKernel) for grid in grids):
            raise OptionError("weights are learned from classes, and --task rank has none")
        voters = as_rankings(self.sample.voters.stated.rows, self.sample.stated.n)
        return [settled(grid, voters, self.resources) for grid in grids]

    def _default(self) -> tuple[list[KernelGrid], str]:
        """Any row may be a condition, so it is a kernel that takes every shape."""
        name = "kendall" if Outputs(self.sample.stated.n).by_pair else "spearman"
        voters = min(len(self.sample.voters.mass), self.protocol.landmarks or len(self.sample))
        self.grids = []
        why = f"{voters:,} different rankings would vote on every prediction"
        if self.conditioned and voters <= _MOST_VOTERS:
            self.cost()  # a refusal that is not the kernel's
            try:
                self.grids = self._grids(name, {}, "cosine")
                self.cost()
                return self.grids, f"The kernel is {name}; --kernel names another."
            except ReachError:
                why = f"{name} is out of reach"
        return [], f"The model has no kernel on rankings, since {why}; --kernel names one."

    @property
    def candidates(self) -> dict[str, KernelGrid | None]:
        return {grid.name: grid for grid in self.grids} or {"none": None}

    @property
    def kernels(self) -> list[ScaledKernel]:
        return [kernel for grid in self.grids for kernel, _ in self._settings(grid)]

    def _settings(self, grid: KernelGrid) -> list[tuple[ScaledKernel, dict[str, Any]]]:
        """Only those that the user named: the votes find their own width."""
        return [
            (point.method, point.tuned)
            for point in grid.points
            if self.conditioned and isinstance(point.method, ScaledKernel) and not point.optional
        ]

    def cost(self, folds: int = 1, tests: int = 0) -> Cost:
        about = self.conditioned, self.kernels, self.protocol, self.resources.memory
        return training_cost(self.sample, *about, folds, tests)

    def announce(self, work: str, seconds: float) -> None:
        approximable = (self.kernels or self.sample.columns) and not self.protocol.landmarks
        names = {each.kernel.name for each in self.kernels}
        ways = {
            "fewer --repeats": self.protocol.repeats > 1,
            "--kernel spearman": names - {"kendall", "spearman"},
            "--landmarks 256, an approximation": approximable,
            "--sample 5000": len(self.sample) > 10_000,
        }
        announce(f"{work} on {len(self.sample):,} people", seconds, filter(ways.get, ways))

    def best(self, shared: Training, grid: KernelGrid | None) -> tuple[Ranker, dict[str, Any]]:
        """The grid's setting with the least held-out loss, and all that was chosen."""
        settings = [] if grid is None else self._settings(grid)
        tried = [(shared.with_kernel(kernel), tuned) for kernel, tuned in settings]
        ranker, tuned = min(tried, key=lambda x: x[0].blend.loss, default=(shared.linear, {}))
        return ranker, tuned | ranker.chosen


def _refuse_strangers(given: Mapping[str, Any], for_model: bool) -> None:
    flags = {name: flag(name) for name in _OF_LABELS.split()}
    flags |= {"labels": either("--label", "labels"), "gram": "--gram"}
    flags |= {"second": either("--second-ranking", "second")}
    for name in sorted(flags.keys() & given.keys()):
        raise OptionError(f"--task rank takes no {flags[name]}")
    for name in _ASKING if for_model else ():
        if name in given:
            raise OptionError(
                f"one model answers every question, so fitting it takes no {flag(name)}: what a "
                "new row states is its condition, and predict takes --order and --top"
            )
