"""A fitted model, and its predictions for new rows."""

import math
import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rankkern.errors import DataError, OptionError
from rankkern.learn.model_file import StoredModel
from rankkern.learn.model_parts import read_model
from rankkern.learn.rank.model import RankModel
from rankkern.learn.rules import Rule, strongest_pairs
from rankkern.learn.tasks.base import Prediction, Task
from rankkern.learn.tasks.classify import Classification
from rankkern.learn.tasks.conditional import Ordering
from rankkern.learn.tasks.regress import Regression
from rankkern.learn.tasks.relations import rows_of
from rankkern.people.labels import as_labels, named_columns
from rankkern.people.points import Points
from rankkern.rankings.collection import Rankings, align
from rankkern.storage.destination import opened
from rankkern.support.arrays import Floats, chunks
from rankkern.support.resources import Progress, Resources, make_resources
from rankkern.support.results import Result, plain

_CELL_BYTES = 128  # a score and its copies on their way to a file, with room for all else


@dataclass(frozen=True, repr=False, eq=False)
class Model(StoredModel, Result):
    """Made by `rankkern.fit` or `rankkern.load_model`."""

    def __repr__(self) -> str:
        return f"<Model: {self.task} by {self.name}, {self.chosen}>"

    @property
    def needs_rankings(self) -> bool:
        return self.question is None or self.question.uses_rankings

    @property
    def weights(self) -> dict[str, Floats]:
        """The learned tensors, by the class that each one speaks for."""
        if not self.learned:
            return {}
        tensors = [part.kernel.options["weights"] for part in self.parts]
        return dict(zip(self.classes[-len(tensors) :], tensors, strict=True))

    @property
    def _task(self) -> Task:
        if self.question is not None:
            return Ordering(self.question, apart=self.support.condition is not None)
        if not self.classes:
            return Regression()
        return Classification(self.classes, self.against_rest, calibration=self.calibration)

    def predict(
        self,
        data: Rankings | None = None,
        *,
        columns: Any = None,
        second: Rankings | None = None,
        n_jobs: int | None = None,
        max_memory: int | str = "2GB",
        cache: bool = True,
        cache_dir: str | os.PathLike[str] | None = None,
        progress: Progress | None = None,
    ) -> Prediction:
        """Items are matched by name. `columns` and `second` are needed if training had them.

        `n_jobs`, `max_memory`, `cache`, `cache_dir` and `progress` are those of `gram`.
        """
        resources = make_resources(n_jobs, max_memory, cache, cache_dir, progress)
        new = self._inputs(data, named_columns(columns), second)
        return next(self._predictions([new], resources))

    def predict_in_batches(
        self,
        data: Rankings | None,
        columns: Mapping[str, Any],
        second: Rankings | None,
        resources: Resources,
    ) -> Iterator[Prediction]:
        """For a writer: consecutive rows, so few at a time that their cells fit the memory."""
        new = self._inputs(data, dict(columns), second)
        orders = 0 if self.question is None else math.factorial(self.question.size)
        cells = 16 * orders + sum(len(part.intercepts) for part in self.parts) + len(self.classes)
        spans = chunks(slice(0, len(new)), max(1, resources.memory // (_CELL_BYTES * cells)))
        batches = [new] if len(spans) < 2 else (new.take(np.r_[span]) for span in spans)
        return self._predictions(batches, resources)

    def _predictions(self, batches: Iterable[Points], resources: Resources) -> Iterator[Prediction]:
        def scored(new: Points) -> Floats:
            return np.hstack([part.at(new, self.support, resources) for part in self.parts])

        spread = self.spread
        kernel = self.parts[0].kernel
        sds = None if spread is None else spread.of_rows(kernel, self.support, resources)
        for new in batches:
            found = self._task.predict(new, scored)
            yield found if sds is None else Prediction(*found, sd=sds(new))

    def _inputs(
        self, data: Rankings | None, columns: dict[str, Any], second: Rankings | None
    ) -> Points:
        known = self.support
        if data is None and (self.needs_rankings or not (columns or second)):
            raise DataError("the model needs rankings to predict from")
        if absent := [name for name in known.columns if name not in columns]:
            raise DataError(f"the model was trained with the column {absent[0]!r}, which is absent")
        if (second is None) != (known.second is None):
            had = "without" if known.second is None else "with"
            raise DataError(f"the model was trained {had} a second ranking")
        count = len(next(x for x in (data, second, *columns.values()) if x is not None))
        if data is None or not self.needs_rankings:  # rows that say nothing
            data = self.rankings.with_rows(rows_of([[]] * count))
        data = align(data, self.rankings, "the training data")
        inputs = Points.of(
            data if self.truncate is None else data.truncate(self.truncate),
            None if second is None else align(second, known.second, "the training data"),
        )
        coded = {
            name: column.like(as_labels(columns[name], inputs.ids, f"the column {name!r}"), name)
            for name, column in known.columns.items()
        }
        return replace(inputs, columns=coded)

    def rules(self, count: int = 10, *, max_memory: int | str = "2GB") -> list[Rule]:
        """The item pairs that weigh most, for a label and a kernel with explicit features."""
        if not self._task.sides:
            raise OptionError("rules explain a label, and conditional prediction has none")
        if self.support.joined and self.parts[0].kernel.combine == "product":
            raise OptionError("with --combine product, a pair has no weight of its own")
        resources = make_resources(1, max_memory, False, None, None)
        return strongest_pairs(self.rankings, self.parts, self._task.sides, count, resources)

    def to_dict(self) -> dict[str, Any]:
        """What `save` writes."""
        return dict(plain(self.record()))

    def save(self, path: str | os.PathLike[str]) -> None:
        """As JSON, which holds the training rows that the model rests on."""
        with opened(os.fspath(path)) as stream:
            stream.write(self.dumped())


def load_model(path: str | os.PathLike[str]) -> Model | RankModel:
    """Read what `Model.save` or `rankkern predict --save-model` wrote to `path`."""

    def build(record: dict[str, Any]) -> Model | RankModel:
        return RankModel.of(record) if record["task"] == "rank" else Model.of(record)

    return read_model(path, build)
