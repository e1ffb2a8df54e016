"""The one cross-validation, and its result."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
from scipy.special import stdtr, stdtrit

from rankkern.errors import DataError
from rankkern.learn.experiment import Experiment, Outcome, PairedTest, solving
from rankkern.learn.folds import Fold, make_folds
from rankkern.learn.settings import Protocol
from rankkern.support.arrays import Floats
from rankkern.support.resources import no_progress
from rankkern.support.results import Plotted, Tabular
from rankkern.support.units import counted

_RECORD_VERSION = 1


@dataclass(frozen=True, kw_only=True, repr=False)
class Evaluation(Tabular, Plotted):
    """What `rankkern.evaluate` returns. `results` are in the order of the kernels given."""

    task: str
    metric: str
    rows: int
    results: list[Outcome]
    baselines: list[Outcome]
    notes: list[str]
    _protocol: Protocol
    _folds: list[Fold[Any]]
    _experiment: Experiment[Any]

    def __repr__(self) -> str:
        means = (f"{each.name}: {each.mean:.3f}" for each in self.results + self.baselines)
        return f"<{type(self).__name__} of {self.metric}; {'; '.join(means)}>"

    @property
    def best(self) -> Outcome:
        return max(self.results, key=lambda each: sign_of(self.metric) * each.mean)

    def to_dict(self) -> dict[str, Any]:
        """What `evaluate --json` prints. The same seed gives the same record."""
        record = {"version": _RECORD_VERSION, "task": self.task, "metric": self.metric}
        record |= {"rows": self.rows, "protocol": asdict(self._protocol)} | self._task_fields()
        return record | {
            "notes": list(self.notes),
            "results": [each.to_dict() for each in self.results],
            "baselines": [each.to_dict() for each in self.baselines],
        }

    to_record = to_dict

    def _task_fields(self) -> dict[str, Any]:
        protocol = asdict(self._protocol) | {"penalties": self._experiment.penalties}
        return {"classes": list(self._experiment.classes), "protocol": protocol}

    def batches(self) -> Iterator[dict[str, list[Any]]]:
        """`to_columns`, a fold at a time."""
        whole = not any((fold.draw.test_weights % 1).any() for fold in self._folds)
        for at, fold in enumerate(self._folds):
            answers = {each.name: each._answers[at] for each in self.results + self.baselines}
            tested, columns = self._experiment.table(fold, answers)
            yield {
                "id": [str(name) for name in self._experiment.people.ids[fold.draw.rows[tested]]],
                "repeat": [fold.repeat + 1] * len(tested),
                "fold": [fold.number + 1] * len(tested),
                "weight": fold.draw.test_weights[tested].astype(int if whole else float).tolist(),
                **columns,
            }

    def to_columns(self) -> dict[str, list[Any]]:
        """Columns with an entry for each time that a row was tested."""
        batches = list(self.batches())
        return {name: [cell for batch in batches for cell in batch[name]] for name in batches[0]}


class RankEvaluation(Evaluation):
    """What `rankkern.evaluate` returns for whole rankings."""

    @property
    def questions(self) -> int:
        return sum(map(len, self.best._answers))

    def _task_fields(self) -> dict[str, Any]:
        return {"questions": self.questions}


def sign_of(metric: str) -> int:
    """1 if a higher score is better, and -1 if a lower one is."""
    return -1 if metric == "mae" else 1


def cross_validate(experiment: Experiment[Any]) -> Evaluation:
    """Each kernel and baseline on the same folds, with paired tests between them."""
    protocol = experiment.protocol
    experiment.prepare_folds()  # first, since cutting very many repeats itself takes long
    folds = make_folds(experiment.draw, protocol)
    if (repeats := folds[-1].repeat + 1) < protocol.repeats:
        protocol = replace(protocol, repeats=repeats)
        experiment.notes.append(
            f"Stopped after {counted(repeats, 'repeat')}: another would test the same folds again."
        )
    folds = list(filter(experiment.can_test, folds))
    if not folds:
        raise DataError("no ranking orders enough of the items that the question needs")
    with solving():
        results, baselines = experiment.score(folds)
    experiment.resources = replace(experiment.resources, progress=no_progress)  # so that it pickles

    best = max(results, key=lambda each: sign_of(experiment.metric) * each.mean)
    rivals = [baselines if each is best else [*baselines, best] for each in results]
    results = [_compared(each, others, folds) for each, others in zip(results, rivals, strict=True)]
    kind = RankEvaluation if experiment.task_name == "rank" else Evaluation
    return kind(
        task=experiment.task_name,
        metric=experiment.metric,
        rows=len(folds[0].draw),
        results=results,
        baselines=baselines,
        notes=experiment.notes,
        _protocol=protocol,
        _folds=folds,
        _experiment=experiment,
    )


def _compared(result: Outcome, others: Sequence[Outcome], folds: Sequence[Fold[Any]]) -> Outcome:
    tested = sum(fold.draw.unit_count(fold.test) for fold in folds)
    trained = sum(fold.draw.unit_count(fold.train) for fold in folds)
    sizes = tested / trained, folds[0].draw.unit_count(), len(folds[0].draw)
    tests = [
        paired_test(other.name, np.subtract(result.scores, other.scores), *sizes)
        for other in others
    ]
    return replace(result, comparisons=tests)


def paired_test(
    against: str, differences: Floats, test_share: float, units: int, rows: int
) -> PairedTest:
    """The corrected resampled t-test (Nadeau & Bengio, 2003) of the differences by fold.

    Folds share training rows, so their scores are not independent. The variance of the mean is
    taken as s² (1/J + `test_share`), where `test_share` is test units over training units. Repeats
    add no independent `units`, so those bound the degrees of freedom. Where all the folds agree,
    the p-value is that of a sign test on as many units as the difference is a share of the `rows`.
    """
    mean = float(differences.mean())
    count = len(differences)
    if count < 2:
        return PairedTest(against, mean)
    if np.ptp(differences) <= 1e-12 * abs(mean):
        differing = min(max(round(abs(mean) * rows), 1), units)
        return PairedTest(against, mean, mean, mean, 2.0 ** (1 - differing))
    error = float(np.sqrt(differences.var(ddof=1) * (1 / count + test_share)))
    freedom = min(count, units) - 1
    margin = error * float(stdtrit(freedom, 0.975))
    p_value = 2 * float(stdtr(freedom, -abs(mean) / error))
    return PairedTest(against, mean, mean - margin, mean + margin, p_value)
