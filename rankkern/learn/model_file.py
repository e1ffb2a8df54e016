"""A model as one JSON object."""

import math
from dataclasses import asdict, dataclass
from typing import Any, Self

from rankkern.errors import OptionError
from rankkern.learn.calibration import Calibration
from rankkern.learn.model_parts import (
    as_json,
    dump_columns,
    dump_kernel,
    dump_rankings,
    heading,
    load_column,
    load_kernel,
    load_rankings,
    numbers_of,
    require,
)
from rankkern.learn.spread import Spread
from rankkern.learn.tasks.questions import MOST_TARGETS, Question
from rankkern.operators.kernel import Expansion
from rankkern.people.points import Points
from rankkern.rankings.collection import Rankings


@dataclass(frozen=True, repr=False, eq=False)
class StoredModel:
    task: str
    name: str
    chosen: dict[str, Any]
    support: Points
    parts: tuple[Expansion, ...]
    classes: tuple[str, ...] = ()
    learned: bool = False  # each part has learned weights, and sets one class against the rest
    question: Question | None = None
    truncate: int | None = None  # new rankings are cut as those of training were
    # For reading a file like the training one: its label, group and count, and its second ranking.
    unranked_columns: tuple[str, ...] = ()
    second_ranking: str | None = None
    least_squares: bool = False
    calibration: Calibration | None = None
    spread: Spread | None = None

    @property
    def against_rest(self) -> bool:
        return self.learned or self.least_squares

    @property
    def rankings(self) -> Rankings:
        if self.parts[0].kernel.stored:
            raise OptionError("a model of a stored matrix knows no rankings")
        return self.support.ranked

    def record(self) -> dict[str, Any]:
        """Arrays are left as they are, to become lists one row at a time."""
        support = self.support
        additions = {
            "least_squares": self.least_squares or None,
            "calibration": self.calibration and asdict(self.calibration),
            "spread": self.spread and asdict(self.spread),
            "condition": None if support.condition is None else dump_rankings(support.condition),
        }
        additions = {name: value for name, value in additions.items() if value is not None}
        return {
            **heading(self.task, self.name, self.chosen, 2 if additions else 1),
            "classes": self.classes,
            "learned": self.learned,
            "question": None if self.question is None else asdict(self.question),
            "truncate": self.truncate,
            "unranked_columns": self.unranked_columns,
            "second_ranking": self.second_ranking,
            "rankings": dump_rankings(self.rankings),
            "second": None if support.second is None else dump_rankings(support.second),
            "columns": dump_columns(support.columns),
            "parts": [
                {
                    **dump_kernel(kernel, self.rankings.n_items),
                    "coefficients": list(coefficients),
                    "intercepts": intercepts,
                }
                for kernel, coefficients, intercepts in self.parts
            ],
            **additions,
        }

    def dumped(self) -> bytes:
        return as_json(self.record())

    @classmethod
    def of(cls, record: dict[str, Any]) -> Self:
        return cls(*_fields(record))


def _fields(record: dict[str, Any]) -> tuple[Any, ...]:
    rankings = load_rankings(record["rankings"])
    second = record["second"] and load_rankings(record["second"])
    columns = {name: load_column(column) for name, column in record["columns"].items()}
    parts = tuple(_part(part, len(rankings)) for part in record["parts"])
    task = record["task"]
    classes = tuple(map(str, record["classes"]))
    learned = bool(record["learned"])
    question = None
    if (asked := record["question"]) is not None:
        chains = None if asked["chains"] is None else tuple(asked["chains"])
        question = Question(asked["size"], chains, tuple(asked["targets"]), tuple(asked["given"]))
        named = question.targets + question.given
        require(2 <= len(question.targets) <= MOST_TARGETS, "items to order")
        require(all(isinstance(at, int) and 0 <= at < rankings.n_items for at in named), "items")
    least_squares = bool(record.get("least_squares"))
    against_rest = (learned or least_squares) and len(classes) > 2
    outputs = len(classes) if against_rest else math.comb(len(classes), 2)
    meant = "conditional" if question else "classify" if classes else "regress"
    require(task == meant and len(classes) != 1 and not (question and classes), "task and classes")
    require(sum(len(part.intercepts) for part in parts) == max(1, outputs), "outputs")
    condition = record.get("condition") and load_rankings(record["condition"])
    require(condition is None or question is not None, "task and conditions")
    lengths = {len(each) for each in (rankings, second, condition) if each is not None}
    lengths |= {len(column.values) for column in columns.values()}
    require(lengths == {len(rankings)}, "columns and rankings")
    support = Points(rankings.ids, rankings, second, columns, condition=condition)
    model = task, str(record["name"]), dict(record["chosen"]), support, parts, classes, learned
    cut, columns_of_second = record.get("truncate"), record.get("second_ranking")
    require(cut is None or (type(cut) is int and cut > 0), "reading options")
    require(isinstance(columns_of_second, str | None), "reading options")
    aside = tuple(map(str, record.get("unranked_columns", ())))
    calibration = record.get("calibration") and _calibration(record["calibration"], len(classes))
    spread = record.get("spread") and _spread(record["spread"], len(rankings))
    require(spread is None or task == "regress", "task and spread")
    return *model, question, cut, aside, columns_of_second, least_squares, calibration, spread


def _calibration(record: dict[str, Any], classes: int) -> Calibration:
    lists = numbers_of([record["offsets"], record["worths"]], (2, classes or -1), "probabilities")
    slope = float(numbers_of(record["slope"], (), "probabilities"))
    return Calibration(slope, *map(tuple, lists.tolist()))


def _spread(record: dict[str, Any], rows: int) -> Spread:
    variance, penalty = numbers_of([record["variance"], record["penalty"]], (2,), "variances")
    weights = numbers_of(record["weights"], (rows,), "weights and rankings")
    require(variance >= 0 and penalty > 0 and weights.min() > 0, "variances")
    return Spread(float(variance), float(penalty), weights)


def _part(record: dict[str, Any], rows: int) -> Expansion:
    intercepts = numbers_of(record["intercepts"], (len(record["intercepts"]),), "intercepts")
    shape = rows, len(intercepts)
    coefficients = numbers_of(record["coefficients"], shape, "coefficients and rankings")
    return Expansion(load_kernel(record), coefficients, intercepts)
