"""The outcome of cross-validation, for people and for programs."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from rankkern.errors import OptionError, ReachError
from rankkern.learn import LOWER_IS_BETTER
from rankkern.learn.model import Model
from rankkern.learn.protocol import Protocol
from rankkern.learn.selection.attempts import solving
from rankkern.learn.selection.comparison import PairedTest, compare
from rankkern.learn.selection.grids import KernelGrid
from rankkern.learn.selection.trainers import TrainerFactory
from rankkern.learn.selection.validation import Fold, Trials
from rankkern.learn.solvers.weights import Learning
from rankkern.learn.tasks.base import Task
from rankkern.learn.training import fit_choice
from rankkern.support.arrays import Array
from rankkern.support.resources import Resources
from rankkern.support.results import Plotted, Tabular, plain

RECORD_VERSION = 1


@dataclass(frozen=True)
class Outcome:
    """One kernel or baseline. Lists have an entry for each outer fold, except for `curve`."""

    name: str
    scores: list[float]
    predictions: list[Array] = field(repr=False)
    grid: KernelGrid | None = field(default=None, repr=False)
    chosen: list[dict[str, Any]] = field(default_factory=list, repr=False)
    curve: list[dict[str, Any]] = field(default_factory=list, repr=False)  # each setting alone
    comparisons: list[PairedTest] = field(default_factory=list, repr=False)

    @classmethod
    def of(cls, trials: Trials, folds: Sequence[Fold]) -> "Outcome":
        settings = trials.grid.points
        scores = [[each.score for each in trials.of_fold[fold]] for fold in folds]
        winners = [trials.chosen(fold) for fold in folds]
        curve = [
            {"setting": setting.tuned, **_spread([row[at] for row in scores])}
            for at, setting in enumerate(settings)
        ]
        return cls(
            trials.grid.name,
            [row[at] for row, (at, _) in zip(scores, winners, strict=True)],
            [trial.predictions for _, trial in winners],
            trials.grid,
            [settings[at].tuned | {"C": trial.penalty} for at, trial in winners],
            curve if len(curve) > 1 else [],
        )

    @property
    def mean(self) -> float:
        return float(np.mean(self.scores))

    @property
    def usual_choice(self) -> dict[str, Any]:
        """The setting and penalty that most folds chose."""
        counts = Counter(tuple(choice.items()) for choice in self.chosen)
        return dict(counts.most_common(1)[0][0]) if counts else {}

    def to_record(self) -> dict[str, Any]:
        record: dict[str, Any] = {"name": self.name, **_spread(self.scores), "scores": self.scores}
        if (grid := self.grid) is None:
            return record
        return {
            "kernel": grid.kernel,
            **record,
            "scale": grid.scale,
            "options": grid.options,
            "chosen": self.chosen,
            "usual_choice": self.usual_choice,
            "curve": self.curve,
            "comparisons": [asdict(each) for each in self.comparisons],
        }


def _spread(scores: Sequence[float]) -> dict[str, float]:
    sd = float(np.std(scores, ddof=1)) if len(scores) > 1 else 0.0
    return {"mean": float(np.mean(scores)), "sd": sd}


def _best(results: Sequence[Outcome], task: Task) -> Outcome:
    return (min if task.metric in LOWER_IS_BETTER else max)(results, key=lambda each: each.mean)


def add_comparisons(
    results: list[Outcome], baselines: list[Outcome], folds: Sequence[Fold]
) -> None:
    """Each kernel against each baseline, and against the best kernel."""
    share = sum(len(f.split.test) for f in folds) / sum(len(f.split.train) for f in folds)
    best = _best(results, folds[0].cases.task)
    for result in results:
        for other in baselines if result is best else [*baselines, best]:
            differences = np.subtract(result.scores, other.scores)
            result.comparisons.append(compare(other.name, differences, share))


@dataclass(frozen=True, repr=False)
class Evaluation(Tabular, Plotted):
    """What `rankkern.evaluate` returns. `results` are in the order of the kernels given."""

    _report = "evaluation"

    task: Task
    protocol: Protocol
    penalties: list[float]
    folds: list[Fold]
    results: list[Outcome]
    baselines: list[Outcome]
    resources: Resources
    gram_seconds: float
    notes: list[str]
    ids: Array

    def __repr__(self) -> str:
        means = (f"{each.name}: {each.mean:.3f}" for each in self.results + self.baselines)
        return f"<Evaluation of {self.task.metric}; {'; '.join(means)}>"

    @property
    def best(self) -> Outcome:
        return _best(self.results, self.task)

    def to_record(self) -> dict[str, Any]:
        """What `evaluate --json` prints. The same seed gives the same record."""
        return {
            "version": RECORD_VERSION,
            "task": self.task.name,
            "metric": self.task.metric,
            "classes": list(self.task.classes),
            "rows": len(self.folds[0].cases),
            "protocol": asdict(self.protocol) | {"penalties": self.penalties},
            "notes": list(self.notes),
            "results": [result.to_record() for result in self.results],
            "baselines": [baseline.to_record() for baseline in self.baselines],
        }

    def predictions(self) -> dict[str, list[Any]]:
        """Columns with an entry for each time that a row was tested."""
        table: dict[str, list[Any]] = {}
        whole = not any((fold.cases.weights % 1).any() for fold in self.folds)
        for at, fold in enumerate(self.folds):
            cases = fold.cases
            test = fold.split.test
            columns: dict[str, list[Any]] = {
                "id": [str(name) for name in self.ids[cases.rows[test]]],
                "repeat": [fold.repeat + 1] * len(test),
                "fold": [fold.number + 1] * len(test),
                "weight": cases.weights[test].astype(np.int64 if whole else np.float64).tolist(),
                "truth": self.task.spell(cases, test, cases.targets[test]),
            }
            for result in self.results + self.baselines:
                columns[result.name] = self.task.spell(cases, test, result.predictions[at])
            for name, values in columns.items():
                table.setdefault(name, []).extend(values)
        return table

    to_dict, to_columns = to_record, predictions

    def has_rules(self, result: Outcome) -> bool:
        """Whether its model is a labelled one with explicit features, as rules need."""
        if result.grid is None or not self.task.sides:
            return False
        method = result.grid.points[0].method
        return isinstance(method, Learning) or (not method.stored and method.kernel.has_features)

    def refit(self, result: Outcome | None = None) -> Model:
        """A kernel's usual choice, fitted to all rows of the first repeat. Default: the best."""
        result = result or self.best
        if result.grid is None:
            raise ValueError(f"the {result.name} baseline has no model")
        tuned = result.usual_choice
        trainers = TrainerFactory(self.resources, self.protocol)
        penalty = tuned.pop("C")
        point = next(each for each in result.grid.points if each.tuned == tuned)
        with solving():
            return fit_choice(self.folds[0].cases, result.grid, point, penalty, trainers)

    def explained(
        self, count: int, insist: bool, max_memory: int | str = "2GB"
    ) -> tuple[dict[str, Any], list[Model]]:
        """The record with `count` rules for each kernel that has any, and those kernels' models.

        With `insist`, a note says why another kernel has none.
        """
        record = self.to_record()
        models = []
        for result, entry in zip(self.results, record["results"], strict=True):
            try:
                if insist or self.has_rules(result):
                    models.append(self.refit(result))
                    if count:
                        entry["rules"] = plain(models[-1].rules(count, max_memory=max_memory))
            except (OptionError, ReachError) as error:  # the comparison stands without them
                record["notes"].append(f"No rules: {error}.")
        return record, models
