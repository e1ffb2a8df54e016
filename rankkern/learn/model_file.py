"""A model as one JSON object. Loading it runs no code and opens no other file."""

import json
import math
import os
from dataclasses import asdict, dataclass, replace
from typing import Any, Self

import numpy as np

from rankkern import __version__
from rankkern.errors import DataError, OptionError
from rankkern.kernels.kendall.discounts import split_spec
from rankkern.kernels.registry import KERNELS, OPTIONS, make_kernel
from rankkern.kernels.weight_files import load_weights
from rankkern.learn import COMBINATIONS
from rankkern.learn.calibration import Calibration
from rankkern.learn.spread import Spread
from rankkern.learn.tasks.questions import MOST_TARGETS, Question
from rankkern.matrices.planning import check_scale
from rankkern.rankings.collection import Rankings
from rankkern.spaces.columns import Column
from rankkern.spaces.kernel import Expansion, ScaledKernel
from rankkern.spaces.points import Points
from rankkern.support.arrays import Floats
from rankkern.support.job_files import read_once

FORMAT = "rankkern model"
FORMAT_VERSION = 2  # a model that needs none of its additions is still written as version 1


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
            "condition": None if support.condition is None else _dump_rankings(support.condition),
        }
        additions = {name: value for name, value in additions.items() if value is not None}
        return {
            "format": FORMAT,
            "version": FORMAT_VERSION if additions else 1,
            "written_by": f"rankkern {__version__}",
            "task": self.task,
            "name": self.name,
            "chosen": self.chosen,
            "classes": self.classes,
            "learned": self.learned,
            "question": None if self.question is None else asdict(self.question),
            "truncate": self.truncate,
            "unranked_columns": self.unranked_columns,
            "second_ranking": self.second_ranking,
            "rankings": _dump_rankings(self.rankings),
            "second": None if support.second is None else _dump_rankings(support.second),
            "columns": {
                name: {
                    "centre": column.centre,
                    "spread": column.spread,
                    "values": [cell if cell == cell else None for cell in column.values.tolist()],
                }
                for name, column in support.columns.items()
            },
            "parts": [
                {
                    "kernel": kernel.source,
                    "options": _dump_options(kernel, self.rankings.n_items),
                    "scale": kernel.scale,
                    "combine": kernel.combine,
                    "coefficients": list(coefficients),
                    "intercepts": intercepts,
                }
                for kernel, coefficients, intercepts in self.parts
            ],
            **additions,
        }

    def dumped(self) -> bytes:
        text = json.dumps(self.record(), allow_nan=False, default=np.ndarray.tolist)
        return text.encode("ascii") + b"\n"

    @classmethod
    def loaded(cls, path: str | os.PathLike[str]) -> Self:
        name = os.fspath(path)
        try:
            record = json.loads(read_once(path))
        except OSError as error:
            raise DataError(f"cannot read {name}: {error.strerror or error}") from None
        except (ValueError, RecursionError):
            record = None
        if not isinstance(record, dict) or record.get("format") != FORMAT:
            raise DataError(f"{name} is not a rankkern model, or is cut short")
        if record.get("version") not in (1, FORMAT_VERSION):
            raise DataError(
                f"{name} has version {record.get('version')!r}, "
                f"and this release reads 1 and {FORMAT_VERSION}"
            )
        try:
            return cls(*_fields(record))
        except (LookupError, TypeError, ValueError, AttributeError, OverflowError) as error:
            cause = f"it lacks {error}" if isinstance(error, KeyError) else error
            raise DataError(f"the model {name} is damaged: {cause}") from None


def _dump_rankings(data: Rankings) -> dict[str, Any]:
    numbered = replace(data, items=tuple(map(str, range(data.rows.item_bound))))
    return {"items": data.items, "n_items": data.n_items, "rows": numbered.to_text()}


def _dump_options(scaled: ScaledKernel, n: int) -> dict[str, Any]:
    """As they were given, with the contents of any file in place of its name."""
    if not isinstance(scaled.source, str):
        raise OptionError("a model can be saved only if its kernel was given by name")
    in_force = scaled.kernel.options(n)
    options = {name: in_force.get(name, given) for name, given in scaled.options.items()}
    if "sha256:" in str(options.get("weights")):
        kind, source = split_spec(scaled.options["weights"])
        options["weights"] = {"kind": kind, "values": load_weights(source).tolist()}
    return options


def _fields(record: dict[str, Any]) -> tuple[Any, ...]:
    rankings = _rankings(record["rankings"])
    second = record["second"] and _rankings(record["second"])
    columns = {name: _column(column) for name, column in record["columns"].items()}
    parts = tuple(_part(part, len(rankings)) for part in record["parts"])
    task, classes = record["task"], tuple(map(str, record["classes"]))
    learned, question = bool(record["learned"]), None
    if (asked := record["question"]) is not None:
        chains = None if asked["chains"] is None else tuple(asked["chains"])
        question = Question(asked["size"], chains, tuple(asked["targets"]), tuple(asked["given"]))
        named = question.targets + question.given
        _require(2 <= len(question.targets) <= MOST_TARGETS, "items to order")
        _require(all(isinstance(at, int) and 0 <= at < rankings.n_items for at in named), "items")
    least_squares = bool(record.get("least_squares"))
    against_rest = (learned or least_squares) and len(classes) > 2
    outputs = len(classes) if against_rest else math.comb(len(classes), 2)
    meant = "conditional" if question else "classify" if classes else "regress"
    _require(task == meant and len(classes) != 1 and not (question and classes), "task and classes")
    _require(sum(len(part.intercepts) for part in parts) == max(1, outputs), "outputs")
    condition = record.get("condition") and _rankings(record["condition"])
    _require(condition is None or question is not None, "task and conditions")
    lengths = {len(each) for each in (rankings, second, condition) if each is not None}
    lengths |= {len(column.values) for column in columns.values()}
    _require(lengths == {len(rankings)}, "columns and rankings")
    support = Points(rankings.ids, rankings, second, columns, condition=condition)
    model = task, str(record["name"]), dict(record["chosen"]), support, parts, classes, learned
    cut, columns_of_second = record.get("truncate"), record.get("second_ranking")
    _require(cut is None or (type(cut) is int and cut > 0), "reading options")
    _require(isinstance(columns_of_second, str | None), "reading options")
    aside = tuple(map(str, record.get("unranked_columns", ())))
    calibration = record.get("calibration") and _calibration(record["calibration"], len(classes))
    spread = record.get("spread") and _spread(record["spread"], len(rankings))
    _require(spread is None or task == "regress", "task and spread")
    return *model, question, cut, aside, columns_of_second, least_squares, calibration, spread


def _numbers(values: Any, shape: tuple[int, ...], what: str) -> Floats:
    numbers = np.array(values, dtype=np.float64)
    _require(numbers.shape == shape and bool(np.isfinite(numbers).all()), what)
    return numbers


def _calibration(record: dict[str, Any], classes: int) -> Calibration:
    lists = _numbers([record["offsets"], record["worths"]], (2, classes or -1), "probabilities")
    slope = float(_numbers(record["slope"], (), "probabilities"))
    return Calibration(slope, *map(tuple, lists.tolist()))


def _spread(record: dict[str, Any], rows: int) -> Spread:
    variance, penalty = _numbers([record["variance"], record["penalty"]], (2,), "variances")
    weights = _numbers(record["weights"], (rows,), "weights and rankings")
    _require(variance >= 0 and penalty > 0 and weights.min() > 0, "variances")
    return Spread(float(variance), float(penalty), weights)


def _require(holds: bool, what: str) -> None:
    if not holds:
        raise ValueError(f"its {what} do not fit")


def _rankings(record: dict[str, Any]) -> Rankings:
    """The notation has item numbers for names, which also reaches the nameless items."""
    parsed = Rankings.parse(record["rows"], n_items=(n := record["n_items"]))
    numbers = np.array([int(name) for name in parsed.items], dtype=np.int32)
    if len(set(numbers.tolist())) < len(numbers) or ((numbers < 0) | (numbers >= n)).any():
        raise DataError(f"items must be numbered from 0 to {n - 1}")
    rows = replace(parsed.rows, members=numbers[parsed.rows.members])
    return replace(parsed, rows=rows, items=tuple(map(str, record["items"])))


def _column(record: dict[str, Any]) -> Column:
    if record["centre"] is None:
        return Column(np.array(list(map(str, record["values"])), dtype=object))
    values = np.array(record["values"], dtype=np.float64)
    _require(record["spread"] > 0 and values.ndim == 1, "columns")
    return Column(values, float(record["centre"]), float(record["spread"]))


def _part(record: dict[str, Any], rows: int) -> Expansion:
    options = dict(record["options"])
    for name, value in options.items():  # a text in these places could be taken for a path
        if name == "weights" and isinstance(value, dict):
            values = np.array(value["values"], dtype=np.float64)
            options[name] = values if value["kind"] is None else (value["kind"], values)
        elif name == "weights":
            kind, _, rest = value.partition(":")
            named = rest in ("", "hyperbolic", "logarithmic") or (kind == "top" and rest.isdigit())
            _require(named and split_spec(value)[0] is not None, "weights")
        else:
            _require(not (OPTIONS[name].metavar == "FILE" and isinstance(value, str)), "options")
    _require(record["kernel"] in KERNELS and record["combine"] in COMBINATIONS, "kernels")
    check_scale(make_kernel(record["kernel"], **options), record["scale"])
    intercepts = _numbers(record["intercepts"], (len(record["intercepts"]),), "intercepts")
    shape = rows, len(intercepts)
    coefficients = _numbers(record["coefficients"], shape, "coefficients and rankings")
    scaled = ScaledKernel(record["kernel"], options, record["scale"], record["combine"])
    return Expansion(scaled, coefficients, intercepts)
