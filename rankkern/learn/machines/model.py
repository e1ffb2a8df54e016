"""A fitted kernel machine: its predictions for new rows, and its part of a model file."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Unpack

import numpy as np

from rankkern.errors import DataError, OptionError
from rankkern.learn import model_file as files
from rankkern.learn.experiment import Rule
from rankkern.learn.machines.base import Machine, Prediction
from rankkern.learn.machines.weights import FeatureMap, Weights, strongest_pairs
from rankkern.learn.model_file import SavedModel, load_arrays, require
from rankkern.operators import Expansion
from rankkern.operators.blend import Component, Explanation
from rankkern.operators.posterior import PredictiveSD
from rankkern.people.column_kernel import ColumnBasis
from rankkern.people.points import Points
from rankkern.rankings.collection import Rankings, align
from rankkern.rankings.rows import Rows
from rankkern.spelling import option
from rankkern.support.arrays import Floats, chunks
from rankkern.support.resources import Resources, RunOptions, make_resources
from rankkern.support.units import counted

_CELL_BYTES = 128  # a score and its copies on their way to a file, with room for all else


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Model(SavedModel):
    """A model of a label or an order, made by `rankkern.fit` or `rankkern.load_model`."""

    explanation: Explanation | None = None  # of a blend
    _machine: Machine
    _support: Points  # the training rows that it rests on; none, if its parts are weights
    _parts: tuple[Expansion | Weights, ...]
    _learned: bool  # each part has a learned tensor, and sets one class against the rest
    _sd: PredictiveSD | None

    def __repr__(self) -> str:
        return f"<Model: {self.task} by {self.name}, {self.chosen}>"

    @property
    def classes(self) -> tuple[str, ...]:
        return self._machine.classes

    @property
    def weights(self) -> dict[str, Floats]:
        """The learned tensors, by the class that each one speaks for."""
        if not self._learned:
            return {}
        tensors = (part.kernel.options["weights"] for part in self._parts)
        return dict(zip(self._machine.sides, tensors, strict=True))

    def predict(
        self,
        data: Rankings | None = None,
        *,
        columns: Any = None,
        second: Rankings | None = None,
        **options: Unpack[RunOptions],
    ) -> Prediction:
        """A prediction for each row. `columns` and `second` are needed if training had them."""
        return self._predictor(make_resources(**options))(self._points(data, columns, second))

    def batches(
        self, data: Rankings | None, columns: Any, second: Rankings | None, resources: Resources
    ) -> Iterator[Prediction]:
        """`predict` for consecutive rows, so few at a time that their cells fit the memory."""
        new = self._points(data, columns, second)
        step = max(1, resources.memory // (_CELL_BYTES * self._machine.cells))
        spans = chunks(slice(0, len(new)), step)
        batches = [new] if len(spans) < 2 else (new.take(np.r_[span]) for span in spans)
        yield from map(self._predictor(resources), batches)

    def _predictor(self, resources: Resources) -> Callable[[Points], Prediction]:
        first = self._parts[0]
        sds = self._sd and self._sd.of_rows(first.kernel, self._support, resources)
        if isinstance(first, Weights) and first.covariance is not None:
            sds = partial(first.sds, resources=resources)

        def predict(new: Points) -> Prediction:
            points = self._machine.points_of(new, self._support)
            scores = np.hstack([part.at(points, self._support, resources) for part in self._parts])
            prediction = self._machine.predict(scores, new.ranked.items)
            return replace(prediction, sd=sds(new) if sds else None)

        return predict

    def _points(self, data: Rankings | None, columns: Any, second: Rankings | None) -> Points:
        cells = self._given_columns(columns)
        if data is None and (self._machine.uses_rankings or not (cells or second)):
            raise DataError("the model needs rankings to predict from")
        if (second is None) != (self._support.second is None):
            had = "without" if self._support.second is None else "with"
            raise DataError(f"the model was trained {had} a second ranking")
        if data is None or not self._machine.uses_rankings:
            count = len(next(x for x in (data, second, *cells.values()) if x is not None))
            data = self._known.with_rows(Rows.blank(count))
        data = align(data, self._known, "the training data")
        cut = self._reading.truncate
        points = Points.of(
            data if cut is None else data.truncate(cut),
            None if second is None else align(second, self._support.second, "the training data"),
            combine=self._support.combine,
        )
        unscaled = self._measured(cells, points.ids)
        return replace(points, columns={x: self._columns[x].like(c) for x, c in unscaled.items()})

    def rules(self, count: int = 10, *, max_memory: int | str = "2GB") -> list[Rule]:
        """The item pairs that weigh most, for a label and a kernel with explicit features."""
        return self._rules(count, make_resources(n_jobs=1, max_memory=max_memory, cache=False))

    def _rules(self, count: int, resources: Resources) -> list[Rule]:
        if not self._machine.sides:
            raise OptionError("rules explain a label, and conditional prediction has none")
        if self._support.joined and self._parts[0].kernel.join == "product":
            raise OptionError(f"with {option('combine', 'product')}, no pair has its own weight")
        return strongest_pairs(self._support, self._parts, self._machine.sides, count, resources)

    @property
    def personal_data(self) -> str:
        if not len(self._support):
            return ""
        columns = (
            f" with their columns {', '.join(map(repr, self._columns))}" if self._columns else ""
        )
        return counted(len(self._support), "training ranking") + columns

    def _contents(self) -> dict[str, Any]:
        support = self._support
        sides = {name: getattr(support, name) for name in ("rankings", "second", "condition")}
        combine = self._reading.combine
        return {
            **self._machine.to_dict(),
            "learned": self._learned,
            "explanation": self.explanation,
            **{k: None if x is None else files.dump_rankings(x, combine) for k, x in sides.items()},
            "parts": [_dump_part(part, self._known.n_items) for part in self._parts],
            "spread": self._sd,
        }

    @classmethod
    def load(cls, record: Mapping[str, Any], machine: Machine) -> "Model":
        """From the record of a file of any version, and the machine that it holds."""
        common = cls._common_fields(record)
        rankings, columns = common["_known"], common["_columns"]
        second, condition = (
            files.load_rankings(record[key]) if record.get(key) else None
            for key in ("second", "condition")
        )
        lengths = {len(each) for each in (second, condition) if each is not None}
        lengths |= {len(column.values) for column in columns.values()}
        require(lengths <= {len(rankings)}, "columns and rankings")
        require(condition is None or not machine.sides, "task and conditions")
        support = Points.of(rankings, second, combine=common["_reading"].combine or "all")
        support = replace(support, columns=columns, condition=condition)
        parts = tuple(_load_part(part, support) for part in record["parts"])
        require(
            sum(len(part.intercepts) for part in parts) == max(1, len(machine.sides)), "outputs"
        )

        sd = explanation = None
        if spread := record.get("spread"):
            arrays = load_arrays(spread, variance=(), penalty=(), weights=(len(rankings),))
            sd = PredictiveSD(
                float(spread["variance"]), float(spread["penalty"]), arrays["weights"]
            )
            require(machine.task == "regress", "task and spread")
            require(sd.variance >= 0 and sd.penalty > 0 and sd.weights.min() > 0, "variances")
        if told := record.get("explanation"):
            components = [Component(**each) for each in told["components"]]
            explanation = Explanation(**told | {"components": components})
        return cls(
            **common,
            explanation=explanation,
            _machine=machine,
            _support=support,
            _parts=parts,
            _learned=bool(record["learned"]),
            _sd=sd,
        )


def _dump_part(part: Expansion | Weights, n: int) -> dict[str, Any]:
    record = files.dump_kernel(part.kernel, n) | {"intercepts": part.intercepts}
    if isinstance(part, Expansion):
        return record | {"coefficients": part.coefficients}
    names = "weights", "covariance", "noise"
    return record | {"bases": part.features.bases} | {x: getattr(part, x) for x in names}


def _load_part(record: Mapping[str, Any], support: Points) -> Expansion | Weights:
    kernel = files.load_kernel(record, support.ranked.n_items)
    outputs = len(record["intercepts"])
    shapes: dict[str, tuple[int, ...]] = {"intercepts": (outputs,)}
    if "weights" not in record:
        require(len(support) > 0, "rankings")
        return Expansion(
            kernel, **load_arrays(record, **shapes, coefficients=(len(support), outputs))
        )
    features = FeatureMap(kernel, {x: ColumnBasis(**record["bases"][x]) for x in support.columns})
    width = features.width(support)
    if record["covariance"] is not None:
        shapes["covariance"] = width, width
    arrays = load_arrays(record, **shapes, weights=(width, outputs))
    return Weights(features, **arrays, noise=float(record["noise"]))
