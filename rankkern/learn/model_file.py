"""A model as one JSON object. Loading one runs no code and opens no other file."""

import hashlib
import json
import logging
import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self, TypeVar

import numpy as np

from rankkern import __version__
from rankkern.errors import DataError, OptionError
from rankkern.kernels.registry import KERNELS, OPTIONS, make_kernel
from rankkern.kernels.weights import load_weights, split_spec
from rankkern.learn import ANSWERS, BLEND, JOINS
from rankkern.operators import ScaledKernel, check_scale
from rankkern.operators.blend import Blend
from rankkern.people.column_kernel import ScaledColumn
from rankkern.people.labels import named_columns
from rankkern.rankings.answers import Answers
from rankkern.rankings.collection import Rankings
from rankkern.storage.destination import opened, refuse_table_ending, sparing
from rankkern.support.arrays import Array, Floats
from rankkern.support.job_files import read_once
from rankkern.support.results import Result, plain

FORMAT = "rankkern model"
VERSION = 4  # the first with a checksum, weights in place of rows, blends and several answers

Loaded = TypeVar("Loaded")


@dataclass(frozen=True, kw_only=True)
class ReadingRules:
    """How training took its rows, and so how new ones must be taken."""

    combine: str | None = None  # how a person's several answers are taken
    unranked_columns: tuple[str, ...] = ()  # the label, group, count and weight
    second_ranking: str | None = None
    truncate: int | None = None

    @classmethod
    def load(cls, record: Mapping[str, Any]) -> "ReadingRules":
        rules = cls(
            combine=record.get("combine"),
            unranked_columns=tuple(map(str, record.get("unranked_columns") or ())),
            second_ranking=record.get("second_ranking"),
            truncate=record.get("truncate"),
        )
        cut = rules.truncate
        require(cut is None or (type(cut) is int and cut > 0), "reading options")
        require(isinstance(rules.second_ranking, str | None), "reading options")
        require(rules.combine in (None, *ANSWERS), "reading options")
        return rules


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class SavedModel(Result, ABC):
    """What every model holds, and the one way to save it."""

    task: str
    name: str  # of its kernel
    chosen: dict[str, Any]
    notes: tuple[str, ...] = ()  # what the fit chose or left out; a file does not keep them
    _known: Rankings  # of the items that it knows
    _columns: Mapping[str, ScaledColumn]  # that a new row needs, as training measured them
    _reading: ReadingRules = ReadingRules()

    @property
    @abstractmethod
    def personal_data(self) -> str:
        """What a saved file holds of single training people, in words. Empty if nothing."""

    @abstractmethod
    def _contents(self) -> dict[str, Any]:
        """Its own keys of the file."""

    def to_dict(self) -> dict[str, Any]:
        """What `save` writes."""
        record = {"format": FORMAT, "version": VERSION, "written_by": f"rankkern {__version__}"}
        record |= {"task": self.task, "name": self.name, "chosen": self.chosen}
        record["columns"] = _dump_columns(self._columns)
        record = dict(plain(record | vars(self._reading) | self._contents()))
        return record | {"checksum": _checksum(record)}

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write it as JSON. If that holds `personal_data`, only its owner may read the file."""
        if notice := self.write(os.fspath(path)):
            logging.getLogger("rankkern").warning(notice)

    def write(self, path: str) -> str:
        """As `save`, but what the user must be told of the file is returned."""
        refuse_table_ending(path, "a model", ".json")
        text = json.dumps(self.to_dict(), allow_nan=False)
        with sparing(self._known.source), opened(path, private=bool(self.personal_data)) as stream:
            stream.write(text.encode("ascii") + b"\n")
        if not self.personal_data:
            return ""
        care = "Share it as you would the data" if path == "-" else f"Only you may read {path}"
        return f"The model holds {self.personal_data}, without ids. {care}."

    def _reading_with(self, **rules: Any) -> Self:
        return replace(self, _reading=replace(self._reading, **rules))

    @staticmethod
    def _common_fields(record: Mapping[str, Any]) -> dict[str, Any]:
        return {
            "task": record["task"],
            "name": str(record["name"]),
            "chosen": dict(record["chosen"]),
            "_known": load_rankings(record["rankings"]),
            "_columns": _load_columns(record["columns"]),
            "_reading": ReadingRules.load(record),
        }

    def _given_columns(self, table: Any) -> dict[str, Any]:
        """The cells of each column that the model needs."""
        given = {str(name): cells for name, cells in named_columns(table).items()}
        if absent := [name for name in self._columns if name not in given]:
            raise DataError(f"the model was trained with the column {absent[0]!r}, which is absent")
        return {name: given[name] for name in self._columns}

    def _measured(self, cells: Mapping[str, Any], ids: Array) -> dict[str, ScaledColumn]:
        return {name: known.read(name, cells[name], ids) for name, known in self._columns.items()}


def _checksum(record: Mapping[str, Any]) -> str:
    """Of the values alone, so that a file may be indented anew."""
    return "sha256:" + hashlib.sha256(json.dumps(record).encode()).hexdigest()


def read_model(path: str | os.PathLike[str], build: Callable[[dict[str, Any]], Loaded]) -> Loaded:
    """What `build` makes of the file's record. Whatever that finds wrong is called damage."""
    name = os.fspath(path)
    try:
        record = json.loads(read_once(path))
    except OSError as error:
        raise DataError(f"cannot read {name}: {error.strerror or error}") from None
    except (ValueError, RecursionError):
        record = None
    if not isinstance(record, dict) or record.get("format") != FORMAT:
        raise DataError(f"{name} is not a rankkern model, or is cut short")
    if (version := record.get("version")) not in range(1, VERSION + 1):
        raise DataError(f"{name} has version {version!r}, and this release reads 1 to {VERSION}")
    try:
        sealed = record["version"] >= 4 or "checksum" in record
        if sealed and record.pop("checksum") != _checksum(record):
            raise ValueError("it was changed after it was saved, and fails its checksum")
        return build(record)
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise DataError(f"the model {name} is damaged: {cause}") from None


def require(holds: bool, what: str) -> None:
    if not holds:
        raise ValueError(f"its {what} do not fit")


def load_arrays(record: Mapping[str, Any], **shapes: tuple[int, ...]) -> dict[str, Floats]:
    """The finite arrays of these names and shapes."""
    arrays = {name: np.array(record[name], dtype=np.float64) for name in shapes}
    for name, array in arrays.items():
        require(array.shape == shapes[name] and bool(np.isfinite(array).all()), f"{name} values")
    return arrays


def dump_rankings(data: Rankings, combine: str | None = None) -> dict[str, Any]:
    """The notation has item numbers for names, which also reaches the nameless items."""
    record = {"items": data.items, "n_items": data.n_items}
    if combine == "mean":
        record |= {"person": data.given.person, "counts": data.given.counts, "people": len(data)}
    rows = data.given.rows if combine == "mean" else data.rows
    numbers = tuple(map(str, range(rows.item_bound)))
    return record | {"rows": Rankings.of_rows(rows, data.n_items, numbers).to_text()}


def load_rankings(record: Mapping[str, Any]) -> Rankings:
    n = record["n_items"]
    parsed = Rankings.parse(record["rows"], n_items=n)
    numbers = np.array([int(name) for name in parsed.items], dtype=np.int32)
    if len(set(numbers.tolist())) < len(numbers) or ((numbers < 0) | (numbers >= n)).any():
        raise DataError(f"items must be numbered from 0 to {n - 1}")
    rows = replace(parsed.rows, members=numbers[parsed.rows.members])
    data = Rankings.of_rows(rows, n, tuple(map(str, record["items"])))
    if "person" not in record or not len(rows):
        return data
    arrays = load_arrays(record, person=(len(rows),), counts=(len(rows),))
    person, counts = (each.astype(np.int64) for each in arrays.values())
    ascending = np.diff(person, prepend=0, append=record["people"] - 1).min() >= 0
    require(ascending and counts.min() > 0, "answers")
    answers = Answers(rows, person, counts, np.zeros(len(rows), np.bool_))
    return replace(data[np.zeros(record["people"], np.int64)], written=None, answers=answers)


def _dump_columns(columns: Mapping[str, ScaledColumn]) -> dict[str, Any]:
    return {
        name: {
            "centre": column.centre,
            "spread": column.spread,
            "values": [cell if cell == cell else None for cell in column.values.tolist()],
        }
        for name, column in columns.items()
    }


def _load_columns(record: Mapping[str, Any]) -> dict[str, ScaledColumn]:
    columns = {}
    for name, column in record.items():
        if column["centre"] is None:
            columns[name] = ScaledColumn(np.array(list(map(str, column["values"])), dtype=object))
        else:
            values = np.array(column["values"], dtype=np.float64)
            require(column["spread"] > 0 and values.ndim == 1, "columns")
            columns[name] = ScaledColumn(values, float(column["centre"]), float(column["spread"]))
    return columns


def dump_kernel(scaled: ScaledKernel, n: int) -> dict[str, Any]:
    """Its options are as they were given, with the contents of any file in place of its name."""
    record = {"scale": scaled.scale, "combine": scaled.join}
    if isinstance(scaled.source, Blend):
        return {"kernel": BLEND, "options": scaled.source.record(), **record}
    if not isinstance(scaled.source, str):
        raise OptionError("a model can be saved only if its kernel was given by name")
    in_force = scaled.kernel.options(n)
    options = {name: in_force.get(name, given) for name, given in scaled.options.items()}
    if "sha256:" in str(options.get("weights")):
        kind, source = split_spec(scaled.options["weights"])
        options["weights"] = {"kind": kind, "values": load_weights(source).tolist()}
    return {"kernel": scaled.source, "options": options, **record}


def load_kernel(record: Mapping[str, Any], n: int) -> ScaledKernel:
    require(record["kernel"] in (BLEND, *KERNELS) and record["combine"] in JOINS, "kernels")
    options = dict(record["options"])
    if record["kernel"] == BLEND:
        return ScaledKernel(Blend.from_record(options, n), {}, "raw", record["combine"])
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
    check_scale(make_kernel(record["kernel"], **options), record["scale"])
    return ScaledKernel(record["kernel"], options, record["scale"], record["combine"])
