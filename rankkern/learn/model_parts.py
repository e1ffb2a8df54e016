"""What the files of all models share. Loading one runs no code and opens no other file."""

import json
import os
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from rankkern import __version__
from rankkern.errors import DataError, OptionError
from rankkern.kernels.kendall.discounts import split_spec
from rankkern.kernels.registry import KERNELS, OPTIONS, make_kernel
from rankkern.kernels.weight_files import load_weights
from rankkern.learn import COMBINATIONS
from rankkern.matrices.planning import check_scale
from rankkern.operators.kernel import ScaledKernel
from rankkern.people.column_kernel import ScaledColumn
from rankkern.rankings.collection import Rankings
from rankkern.support.arrays import Floats
from rankkern.support.job_files import read_once

FORMAT = "rankkern model"
VERSIONS = (1, 2, 3)  # a model is written in the first that can hold it

Loaded = TypeVar("Loaded")


def heading(task: str, name: str, chosen: dict[str, Any], version: int) -> dict[str, Any]:
    about = {"format": FORMAT, "version": version, "written_by": f"rankkern {__version__}"}
    return about | {"task": task, "name": name, "chosen": chosen}


def as_json(record: dict[str, Any]) -> bytes:
    return json.dumps(record, allow_nan=False, default=np.ndarray.tolist).encode("ascii") + b"\n"


def read_model(path: str | os.PathLike[str], build: Callable[[dict[str, Any]], Loaded]) -> Loaded:
    name = os.fspath(path)
    try:
        record = json.loads(read_once(path))
    except OSError as error:
        raise DataError(f"cannot read {name}: {error.strerror or error}") from None
    except (ValueError, RecursionError):
        record = None
    if not isinstance(record, dict) or record.get("format") != FORMAT:
        raise DataError(f"{name} is not a rankkern model, or is cut short")
    if record.get("version") not in VERSIONS:
        raise DataError(
            f"{name} has version {record.get('version')!r}, "
            f"and this release reads 1 to {VERSIONS[-1]}"
        )
    try:
        return build(record)
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise DataError(f"the model {name} is damaged: {cause}") from None


def dump_columns(columns: Mapping[str, ScaledColumn]) -> dict[str, Any]:
    return {
        name: {
            "centre": column.centre,
            "spread": column.spread,
            "values": [cell if cell == cell else None for cell in column.values.tolist()],
        }
        for name, column in columns.items()
    }


def dump_rankings(data: Rankings) -> dict[str, Any]:
    numbered = replace(data, items=tuple(map(str, range(data.rows.item_bound))))
    return {"items": data.items, "n_items": data.n_items, "rows": numbered.to_text()}


def dump_kernel(scaled: ScaledKernel, n: int) -> dict[str, Any]:
    """Its options are as they were given, with the contents of any file in place of its name."""
    if not isinstance(scaled.source, str):
        raise OptionError("a model can be saved only if its kernel was given by name")
    in_force = scaled.kernel.options(n)
    options = {name: in_force.get(name, given) for name, given in scaled.options.items()}
    if "sha256:" in str(options.get("weights")):
        kind, source = split_spec(scaled.options["weights"])
        options["weights"] = {"kind": kind, "values": load_weights(source).tolist()}
    return {
        "kernel": scaled.source,
        "options": options,
        "scale": scaled.scale,
        "combine": scaled.combine,
    }


def numbers_of(values: Any, shape: tuple[int, ...], what: str) -> Floats:
    numbers = np.array(values, dtype=np.float64)
    require(numbers.shape == shape and bool(np.isfinite(numbers).all()), what)
    return numbers


def require(holds: bool, what: str) -> None:
    if not holds:
        raise ValueError(f"its {what} do not fit")


def load_rankings(record: dict[str, Any]) -> Rankings:
    """The notation has item numbers for names, which also reaches the nameless items."""
    parsed = Rankings.parse(record["rows"], n_items=(n := record["n_items"]))
    numbers = np.array([int(name) for name in parsed.items], dtype=np.int32)
    if len(set(numbers.tolist())) < len(numbers) or ((numbers < 0) | (numbers >= n)).any():
        raise DataError(f"items must be numbered from 0 to {n - 1}")
    rows = replace(parsed.rows, members=numbers[parsed.rows.members])
    return replace(parsed, written=rows, items=tuple(map(str, record["items"])))


def load_column(record: dict[str, Any]) -> ScaledColumn:
    if record["centre"] is None:
        return ScaledColumn(np.array(list(map(str, record["values"])), dtype=object))
    values = np.array(record["values"], dtype=np.float64)
    require(record["spread"] > 0 and values.ndim == 1, "columns")
    return ScaledColumn(values, float(record["centre"]), float(record["spread"]))


def load_kernel(record: dict[str, Any]) -> ScaledKernel:
    options = dict(record["options"])
    for name, value in options.items():  # a text in these places could be taken for a path
        if name == "weights" and isinstance(value, dict):
            values = np.array(value["values"], dtype=np.float64)
            options[name] = values if value["kind"] is None else (value["kind"], values)
        elif name == "weights":
            kind, _, rest = value.partition(":")
            named = rest in ("", "hyperbolic", "logarithmic") or (kind == "top" and rest.isdigit())
            require(named and split_spec(value)[0] is not None, "weights")
        else:
            require(not (OPTIONS[name].metavar == "FILE" and isinstance(value, str)), "options")
    require(record["kernel"] in KERNELS and record["combine"] in COMBINATIONS, "kernels")
    check_scale(make_kernel(record["kernel"], **options), record["scale"])
    return ScaledKernel(record["kernel"], options, record["scale"], record["combine"])
