"""The outcome of cross-validating `--task rank`, for people and for programs."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from rankkern.learn.evaluation import RECORD_VERSION
from rankkern.learn.protocol import Protocol
from rankkern.learn.rank.conditions import among, quoted_names, restricted, written_out
from rankkern.learn.rank.exam import Exam, Marks
from rankkern.learn.rank.sample import Sample
from rankkern.learn.selection.comparison import PairedTest
from rankkern.learn.selection.grids import KernelGrid
from rankkern.rankings.collection import Rankings
from rankkern.rankings.rows import Rows
from rankkern.rankings.unnamed import item_names
from rankkern.support.results import Plotted, Tabular


class RankFold(NamedTuple):
    repeat: int
    number: int
    everyone: Sample
    tested: Exam


@dataclass(frozen=True)
class RankOutcome:
    """One kernel's model, or one baseline. Lists have an entry for each fold."""

    name: str
    _marks: list[Marks] = field(repr=False)
    grid: KernelGrid | None = field(default=None, repr=False)
    chosen: list[dict[str, Any]] = field(default_factory=list, repr=False)
    comparisons: list[PairedTest] = field(default_factory=list, repr=False)

    @property
    def scores(self) -> list[float]:
        """Kendall's τ on the hidden stated pairs."""
        return [float(each.tau[0] / each.tau[1]) for each in self._marks]

    @property
    def mean(self) -> float:
        return float(np.mean(self.scores))

    @property
    def log_loss(self) -> float:
        return float(
            sum(x.log_loss for x in self._marks) / sum(x.bins[0].sum() for x in self._marks)
        )

    def to_record(self) -> dict[str, Any]:
        bins = np.sum([each.bins for each in self._marks], axis=0)
        total, confident, right = bins.sum(axis=1)
        record = {
            "name": self.name,
            "mean": self.mean,
            "sd": float(np.std(self.scores, ddof=1)) if len(self._marks) > 1 else 0.0,
            "scores": self.scores,
            "log_loss": self.log_loss,
            "accuracy": float(right / total),
            "confidence": float(confident / total),
        }
        if not self.chosen:
            return record
        grid = self.grid
        choices = Counter(tuple(choice.items()) for choice in self.chosen)
        return {
            "kernel": grid.kernel if grid else self.name,
            **record,
            "calibration": [
                {
                    "confidence": sure / weight,
                    "accuracy": hits / weight,
                    "share": weight / float(total),
                }
                for weight, sure, hits in bins.T.tolist()
                if weight
            ],
            "scale": grid and grid.scale,
            "options": grid.options if grid else {},
            "chosen": self.chosen,
            "usual_choice": dict(choices.most_common(1)[0][0]),
            "comparisons": [asdict(each) for each in self.comparisons],
        }


@dataclass(frozen=True, repr=False)
class RankEvaluation(Tabular, Plotted):
    """What `rankkern.evaluate` returns for a ranking. `results` follow the kernels given."""

    _report = "ranking"

    protocol: Protocol
    results: list[RankOutcome]
    baselines: list[RankOutcome]
    notes: list[str]
    _folds: list[RankFold]
    _data: Rankings

    def __repr__(self) -> str:
        means = (f"{each.name}: {each.mean:.3f}" for each in self.results + self.baselines)
        return f"<RankEvaluation of tau; {'; '.join(means)}>"

    @property
    def best(self) -> RankOutcome:
        return max(self.results, key=lambda result: result.mean)

    def to_record(self) -> dict[str, Any]:
        """What `evaluate --json` prints. The same seed gives the same record."""
        return {
            "version": RECORD_VERSION,
            "task": "rank",
            "metric": "tau",
            "rows": len(self._folds[0].everyone),
            "questions": sum(len(fold.tested.people) for fold in self._folds),
            "protocol": asdict(self.protocol),
            "notes": list(self.notes),
            "results": [result.to_record() for result in self.results],
            "baselines": [baseline.to_record() for baseline in self.baselines],
        }

    def batches(self) -> Iterator[dict[str, list[Any]]]:
        """`predictions`, a fold at a time."""
        items = self._folds[0].everyone.stated.items
        names = item_names(self._data.items, items.tolist())
        quoted = quoted_names(names)
        n = len(names)

        def spelled(rows: Rows) -> list[str]:
            return replace(self._data, written=rows, items=tuple(names)).to_text()

        for at, (repeat, number, everyone, exam) in enumerate(self._folds):
            truth = everyone.stated.rows.take(exam.people)
            count = len(exam.people)
            if exam.asked.size:
                truth = written_out(truth, n)
                truth = restricted(truth, among(truth, exam.asked, n), stars=True)
            columns: dict[str, list[Any]] = {
                "id": list(map(str, self._data.ids[everyone.origins[exam.people]])),
                "repeat": [repeat + 1] * count,
                "fold": [number + 1] * count,
                "weight": everyone.weights[exam.people].tolist(),
                "given": spelled(exam.conditions.rows),
                "truth": spelled(truth),
            }
            for each in self.results + self.baselines:
                orders = quoted[np.concatenate(each._marks[at].orders)]
                rest = ["*"] * (not exam.asked.size and orders.shape[1] < n)
                columns[each.name] = [" > ".join(order + rest) for order in orders.tolist()]
            yield columns

    def predictions(self) -> dict[str, list[Any]]:
        """Columns with an entry for each test question."""
        batches = list(self.batches())
        return {name: [cell for batch in batches for cell in batch[name]] for name in batches[0]}

    to_dict, to_columns = to_record, predictions
