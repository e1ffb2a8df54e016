"""A model as one JSON object. Loading it runs no code and opens no other file."""

import json
import math
import os
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from rankkern import __version__
from rankkern.errors import DataError, OptionError
from rankkern.kernels.kendall.discounts import split_spec
from rankkern.kernels.registry import KERNELS, OPTIONS, make_kernel
from rankkern.kernels.weight_files import load_weights
from rankkern.learn import COMBINATIONS, TASKS
from rankkern.learn.columns import Column
from rankkern.learn.conditional import MOST_TARGETS, Question
from rankkern.learn.inputs import Inputs, from_numbered, to_numbered
from rankkern.learn.model import Model, Part
from rankkern.learn.similarity import Similarity
from rankkern.matrices.planning import check_scale
from rankkern.rankings.collection import Rankings

FORMAT = "rankkern model"
FORMAT_VERSION = 1


def dump_model(model: Model) -> bytes:
    support = model.support
    record = {
        "format": FORMAT,
        "version": FORMAT_VERSION,
        "written_by": f"rankkern {__version__}",
        "task": model.task,
        "name": model.name,
        "chosen": model.chosen,
        "classes": model.classes,
        "learned": model.learned,
        "question": None if model.question is None else asdict(model.question),
        "truncate": model.truncate,
        "unranked_columns": model.unranked_columns,
        "second_ranking": model.second_ranking,
        "rankings": _dump_rankings(model.rankings),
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
                "kernel": similarity.kernel,
                "options": _dump_options(similarity, model.rankings.n_items),
                "scale": similarity.scale,
                "combine": similarity.combine,
                "coefficients": coefficients.tolist(),
                "intercepts": intercepts.tolist(),
            }
            for similarity, coefficients, intercepts in model.parts
        ],
    }
    return json.dumps(record, allow_nan=False).encode("ascii") + b"\n"


def _dump_rankings(data: Rankings) -> dict[str, Any]:
    return {"items": data.items, "n_items": data.n_items, "rows": to_numbered(data)}


def _dump_options(similarity: Similarity, n: int) -> dict[str, Any]:
    """As they were given, with the contents of any file in place of its name."""
    if not isinstance(similarity.kernel, str):
        raise OptionError("a model can be saved only if its kernel was given by name")
    in_force = make_kernel(similarity.kernel, **similarity.options).options(n)
    options = {name: in_force.get(name, given) for name, given in similarity.options.items()}
    if "sha256:" in str(options.get("weights")):
        kind, source = split_spec(similarity.options["weights"])
        options["weights"] = {"kind": kind, "values": load_weights(source).tolist()}
    return options


def load_model(path: str | os.PathLike[str]) -> Model:
    """Read what `Model.save` or `rankkern predict --save-model` wrote."""
    name = os.fspath(path)
    try:
        record = json.loads(Path(path).read_bytes())
    except OSError as error:
        raise DataError(f"cannot read {name}: {error.strerror or error}") from None
    except (ValueError, RecursionError):
        record = None
    if not isinstance(record, dict) or record.get("format") != FORMAT:
        raise DataError(f"{name} is not a rankkern model, or is cut short")
    if record.get("version") != FORMAT_VERSION:
        raise DataError(
            f"{name} has version {record.get('version')!r}, and this release reads {FORMAT_VERSION}"
        )
    try:
        return _model(record)
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise DataError(f"the model {name} is damaged: {cause}") from None


def _model(record: dict[str, Any]) -> Model:
    rankings = _rankings(record["rankings"])
    second = record["second"] and _rankings(record["second"])
    columns = {name: _column(column) for name, column in record["columns"].items()}
    parts = tuple(_part(part, len(rankings)) for part in record["parts"])
    task, classes = record["task"], tuple(map(str, record["classes"]))
    learned, question = bool(record["learned"]), None
    if task == "conditional":
        asked = record["question"]
        chains = None if asked["chains"] is None else tuple(asked["chains"])
        question = Question(asked["size"], chains, tuple(asked["targets"]), tuple(asked["given"]))
        named = question.targets + question.given
        _require(2 <= len(question.targets) <= MOST_TARGETS, "items to order")
        _require(all(isinstance(at, int) and 0 <= at < rankings.n_items for at in named), "items")
    outputs = len(classes) if learned and len(classes) > 2 else math.comb(len(classes), 2)
    _require(task in TASKS and (task == "classify") == (len(classes) > 1), "task and classes")
    _require(sum(len(part.intercepts) for part in parts) == max(1, outputs), "outputs")
    lengths = {len(second or rankings), *(len(column.values) for column in columns.values())}
    _require(lengths == {len(rankings)}, "columns and rankings")
    support = Inputs(rankings.ids, rankings, second, columns)
    chosen = dict(record["chosen"])
    model = Model(task, str(record["name"]), chosen, support, parts, classes, learned, question)
    cut, columns_of_second = record.get("truncate"), record.get("second_ranking")
    _require(cut is None or (type(cut) is int and cut > 0), "reading options")
    _require(isinstance(columns_of_second, str | None), "reading options")
    aside = tuple(map(str, record.get("unranked_columns", ())))
    return replace(model, truncate=cut, unranked_columns=aside, second_ranking=columns_of_second)


def _require(holds: bool, what: str) -> None:
    if not holds:
        raise ValueError(f"its {what} do not fit")


def _rankings(record: dict[str, Any]) -> Rankings:
    return from_numbered(record["rows"], list(map(str, record["items"])), record["n_items"])


def _column(record: dict[str, Any]) -> Column:
    if record["centre"] is None:
        return Column(np.array(list(map(str, record["values"])), dtype=object))
    _require(record["spread"] > 0, "columns")
    values = np.array(record["values"], dtype=np.float64)
    return Column(values, float(record["centre"]), float(record["spread"]))


def _part(record: dict[str, Any], rows: int) -> Part:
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
    coefficients = np.array(record["coefficients"], dtype=np.float64)
    intercepts = np.array(record["intercepts"], dtype=np.float64)
    _require(coefficients.shape == (rows, len(intercepts)), "coefficients and rankings")
    _require(bool(np.isfinite(coefficients + intercepts).all()), "coefficients")
    similarity = Similarity(record["kernel"], options, record["scale"], record["combine"])
    return Part(similarity, coefficients, intercepts)
