"""The outcome of cross-validation, for people and for programs."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from rankkern.kernels.base import Kernel, Resources
from rankkern.kernels.registry import make_kernel
from rankkern.learn.cases import Task
from rankkern.learn.comparison import Comparison, compare
from rankkern.learn.contenders import Contender
from rankkern.learn.model import Model
from rankkern.learn.protocol import Protocol
from rankkern.learn.search import Workshop, solving
from rankkern.learn.training import fit_setting
from rankkern.learn.validation import Fold, Trials
from rankkern.learn.weights import Learning
from rankkern.support.arrays import Array

RECORD_VERSION = 1


@dataclass(frozen=True)
class Result:
    """One kernel or baseline. Lists have an entry for each outer fold, except for `curve`."""

    name: str
    scores: list[float]
    predictions: list[Array] = field(repr=False)
    contender: Contender | None = field(default=None, repr=False)
    chosen: list[dict[str, Any]] = field(default_factory=list, repr=False)
    curve: list[dict[str, Any]] = field(default_factory=list, repr=False)  # each setting alone
    comparisons: list[Comparison] = field(default_factory=list, repr=False)

    @classmethod
    def of(cls, trials: Trials, folds: Sequence[Fold]) -> "Result":
        settings = trials.contender.settings
        scores = [[fold.score(each.predictions) for each in trials.of_fold[fold]] for fold in folds]
        winners = [trials.chosen(fold) for fold in folds]
        curve = [
            {"setting": setting.tuned, **_spread([row[at] for row in scores])}
            for at, setting in enumerate(settings)
        ]
        return cls(
            trials.contender.name,
            [row[at] for row, (at, _) in zip(scores, winners, strict=True)],
            [trial.predictions for _, trial in winners],
            trials.contender,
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
        if (contender := self.contender) is None:
            return record
        return {
            "kernel": contender.kernel,
            **record,
            "scale": contender.scale,
            "options": contender.options,
            "chosen": self.chosen,
            "usual_choice": self.usual_choice,
            "curve": self.curve,
            "comparisons": [asdict(each) for each in self.comparisons],
        }


def _spread(scores: Sequence[float]) -> dict[str, float]:
    sd = float(np.std(scores, ddof=1)) if len(scores) > 1 else 0.0
    return {"mean": float(np.mean(scores)), "sd": sd}


def add_comparisons(results: list[Result], baselines: list[Result], folds: Sequence[Fold]) -> None:
    """Each kernel against each baseline, and against the best kernel."""
    share = sum(len(f.split.test) for f in folds) / sum(len(f.split.train) for f in folds)
    best = max(results, key=lambda result: result.mean)
    for result in results:
        for other in baselines if result is best else [*baselines, best]:
            differences = np.subtract(result.scores, other.scores)
            result.comparisons.append(compare(other.name, differences, share))


@dataclass(frozen=True, repr=False)
class Evaluation:
    """What `rankkern.evaluate` returns. `results` are in the order of the kernels given."""

    task: Task
    protocol: Protocol
    penalties: list[float]
    folds: list[Fold]
    results: list[Result]
    baselines: list[Result]
    resources: Resources
    gram_seconds: float

    def __repr__(self) -> str:
        means = (f"{each.name}: {each.mean:.3f}" for each in self.results + self.baselines)
        return f"<Evaluation of {self.task.metric}; {'; '.join(means)}>"

    @property
    def best(self) -> Result:
        return max(self.results, key=lambda result: result.mean)

    def to_record(self) -> dict[str, Any]:
        """What `evaluate --json` prints. The same seed gives the same record."""
        return {
            "version": RECORD_VERSION,
            "task": self.task.name,
            "metric": self.task.metric,
            "classes": getattr(self.task, "classes", []),
            "rows": len(self.folds[0].cases),
            "protocol": asdict(self.protocol) | {"penalties": self.penalties},
            "notes": self.task.notes,
            "results": [result.to_record() for result in self.results],
            "baselines": [baseline.to_record() for baseline in self.baselines],
        }

    def predictions(self) -> dict[str, list[Any]]:
        """Columns with an entry for each time that a row was tested."""
        table: dict[str, list[Any]] = {}
        for at, fold in enumerate(self.folds):
            cases, test = fold.cases, fold.split.test
            columns: dict[str, list[Any]] = {
                "id": [str(name) for name in self.task.inputs.ids[cases.rows[test]]],
                "repeat": [fold.repeat + 1] * len(test),
                "fold": [fold.number + 1] * len(test),
                "weight": cases.weights[test].astype(np.int64).tolist(),
                "truth": self.task.spell(cases, test, cases.targets[test]),
            }
            for result in self.results + self.baselines:
                columns[result.name] = self.task.spell(cases, test, result.predictions[at])
            for name, values in columns.items():
                table.setdefault(name, []).extend(values)
        return table

    def has_rules(self, result: Result) -> bool:
        """Whether its model is a labelled one with explicit features, as rules need."""
        if result.contender is None or self.task.name == "conditional":
            return False
        method = result.contender.settings[0].method
        if isinstance(method, Learning):
            return True
        if isinstance(method.kernel, np.ndarray):
            return False
        return type(make_kernel(method.kernel, **method.options)).embedding is not Kernel.embedding

    def refit(self, result: Result | None = None) -> Model:
        """A kernel's usual choice, fitted to all rows of the first repeat. Default: the best."""
        result = result or self.best
        if result.contender is None:
            raise ValueError(f"the {result.name} baseline has no model")
        tuned = result.usual_choice
        penalty = tuned.pop("C")
        setting = next(each for each in result.contender.settings if each.tuned == tuned)
        with solving():
            cases, workshop = self.folds[0].cases, Workshop(self.resources, self.protocol)
            return fit_setting(self.task, cases, result.contender, setting, penalty, workshop)
