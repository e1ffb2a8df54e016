"""A fitted model, and its predictions for new rows."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from rankkern.errors import DataError, OptionError, RowError
from rankkern.kernels.base import Resources
from rankkern.learn.columns import as_texts
from rankkern.learn.conditional import Question, alternatives, spell_order, twins
from rankkern.learn.inputs import Inputs
from rankkern.learn.machines import class_pairs, decide
from rankkern.learn.relations import Relations
from rankkern.learn.rules import Rule, strongest_pairs
from rankkern.learn.similarity import Similarity
from rankkern.matrices.planning import align, make_resources
from rankkern.rankings.collection import Rankings
from rankkern.support.arrays import Floats, chunks
from rankkern.support.parallel import serial_blas


class Part(NamedTuple):
    similarity: Similarity
    coefficients: Floats  # [support row, output]
    intercepts: Floats


class Prediction(NamedTuple):
    """A class, number or order for each row, and its `scores`, one for each of `names`."""

    values: list[Any]
    scores: Floats
    names: list[str]


@dataclass(frozen=True, repr=False, eq=False)
class Model:
    """Made by `rankkern.fit` or `rankkern.load_model`."""

    task: str
    name: str
    chosen: dict[str, Any]
    support: Inputs
    parts: tuple[Part, ...]
    classes: tuple[str, ...] = ()
    learned: bool = False  # each part has learned weights, and sets one class against the rest
    question: Question | None = None
    truncate: int | None = None  # new rankings are cut as those of training were
    # For reading a file like the training one: its label, group and count, and its second ranking.
    unranked_columns: tuple[str, ...] = ()
    second_ranking: str | None = None

    def __repr__(self) -> str:
        return f"<Model: {self.task} by {self.name}, {self.chosen}>"

    @property
    def rankings(self) -> Rankings:
        if self.support.rankings is None or isinstance(self.parts[0][0].kernel, np.ndarray):
            raise OptionError("a model of a stored matrix knows no rankings")
        return self.support.rankings

    @property
    def needs_rankings(self) -> bool:
        return self.question is None or self.question.uses_rankings

    @property
    def weights(self) -> dict[str, Floats]:
        """The learned tensors, by the class that each one speaks for."""
        if not self.learned:
            return {}
        tensors = [part.similarity.options["weights"] for part in self.parts]
        return dict(zip(self.classes[-len(tensors) :], tensors, strict=True))

    @property
    def _sides(self) -> list[tuple[str, str]]:
        """For each output, what a negative and a positive score speak for."""
        if self.task == "regress":
            return [("a lower value", "a higher value")]
        if len(self.classes) == 2:
            return [(self.classes[0], self.classes[1])]
        if self.learned:
            return [(f"not {name}", name) for name in self.classes]
        pairs = [(self.classes[a], self.classes[b]) for a, b in class_pairs(len(self.classes))]
        return [(f"{a} over {b}", f"{b} over {a}") for a, b in pairs]

    def predict(
        self,
        data: Rankings | None = None,
        *,
        columns: Mapping[str, Any] | None = None,
        second: Rankings | None = None,
        n_jobs: int | None = None,
        max_memory: int | str = "2GB",
        cache_dir: str | os.PathLike[str] | None = None,
    ) -> Prediction:
        """Items are matched by name. `columns` and `second` are needed if training had them."""
        resources = make_resources(n_jobs, max_memory, True, cache_dir, None)
        inputs = self._inputs(data, {} if columns is None else dict(columns), second)
        if self.question is None:
            scores = self._scores(inputs, resources)
            answers = decide(self.task, scores, len(self.classes), self.learned).tolist()
            if self.task == "regress":
                return Prediction(answers, scores[:, :0], [])
            names = [positive for _, positive in self._sides]
            return Prediction([self.classes[at] for at in answers], scores, names)

        targets = np.array(self.question.targets)
        conditions = [
            self.question.condition(Relations(inputs.rankings, row), targets.tolist())
            if inputs.rankings is not None
            else []
            for row in range(len(inputs))
        ]
        orders = targets[alternatives(len(targets))].tolist()
        joined = twins(inputs, conditions, np.tile(targets, (len(inputs), 1)), self.rankings)
        scores = self._scores(joined, resources).reshape(len(inputs), len(orders))
        names = [spell_order(self.rankings.items, order) for order in orders]
        return Prediction([names[at] for at in scores.argmax(axis=1)], scores, names)

    def _inputs(
        self, data: Rankings | None, columns: dict[str, Any], second: Rankings | None
    ) -> Inputs:
        known = self.support
        if data is None and (self.needs_rankings or not (columns or second)):
            raise DataError("the model needs rankings to predict from")
        if absent := [name for name in known.columns if name not in columns]:
            raise DataError(f"the model was trained with the column {absent[0]!r}, which is absent")
        if (second is None) != (known.second is None):
            had = "without" if known.second is None else "with"
            raise DataError(f"the model was trained {had} a second ranking")
        count = len(next(x for x in (data, second, *columns.values()) if x is not None))
        data = _aligned(data, self.rankings) if self.needs_rankings else None
        inputs = Inputs.of(
            data if data is None or self.truncate is None else data.truncate(self.truncate),
            _aligned(second, known.second),
            ids=[str(row + 1) for row in range(count)],
        )
        coded = {
            name: column.like(as_texts(columns[name], count, f"the column {name!r}"), name)
            for name, column in known.columns.items()
        }
        return replace(inputs, columns=coded)

    def _scores(self, inputs: Inputs, resources: Resources) -> Floats:
        scores = np.empty((len(inputs), sum(len(part.intercepts) for part in self.parts)))
        height = max(1, resources.memory // (64 * len(self.support)))
        with serial_blas():
            for rows in chunks(slice(0, len(inputs)), height):
                block = inputs.take(np.r_[rows])
                scores[rows] = np.hstack(
                    [
                        kernel.between(block, self.support, resources) @ coefficients + intercepts
                        for kernel, coefficients, intercepts in self.parts
                    ]
                )
        return scores

    def rules(self, count: int = 10, *, max_memory: int | str = "2GB") -> list[Rule]:
        """The item pairs that weigh most, for a label and a kernel with explicit features."""
        if self.question is not None:
            raise OptionError("rules explain a label, and conditional prediction has none")
        joined = self.support.columns or self.support.second is not None
        if joined and self.parts[0].similarity.combine == "product":
            raise OptionError("with --combine product, a pair has no weight of its own")
        resources = make_resources(1, max_memory, False, None, None)
        parts = [(part.similarity, part.coefficients) for part in self.parts]
        return strongest_pairs(self.rankings, parts, self._sides, count, resources)

    def save(self, path: str | os.PathLike[str]) -> None:
        """As JSON, which holds the training rows that the model rests on."""
        from rankkern.learn.model_file import dump_model
        from rankkern.storage.destination import opened

        with opened(os.fspath(path)) as stream:
            stream.write(dump_model(self))


def _aligned(data: Rankings | None, known: Rankings | None) -> Rankings | None:
    try:
        return None if data is None else align(data, known)
    except RowError as error:
        cause = error.cause.replace("those of --against", "those of the training data")
        raise RowError(error.row, cause) from None
