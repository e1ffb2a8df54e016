"""The files of `evaluate` and `predict`: rows with their other columns, and what was learned."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from tempfile import TemporaryFile
from typing import Any

import numpy as np

from rankkern.cli.input_options import input_options
from rankkern.cli.inputs import read_input
from rankkern.cli.reporting import say
from rankkern.errors import DataError, OptionError, RowError
from rankkern.learn.settings import Settings
from rankkern.people.labels import rows_for
from rankkern.rankings.collection import Rankings
from rankkern.readers.columns import columns_aside, find_column, id_columns
from rankkern.readers.containers import open_container, source_name
from rankkern.readers.errors import some
from rankkern.readers.numbers import read_counts, read_weights
from rankkern.readers.options import Options
from rankkern.readers.schema import row_ids
from rankkern.readers.spelling import simplified
from rankkern.readers.tables import Table, as_array, as_texts
from rankkern.spelling import option
from rankkern.storage import destination
from rankkern.support.arrays import Array, Floats

ROLES = ("label", "group", "count_column", "weight_column", "site_column")

Aside = Sequence[tuple[str, str]]  # options, each with a column that is no item


@dataclass(frozen=True, kw_only=True)
class InputFile:
    """The rankings, if the source was read as such, and what options take from its columns."""

    source: str
    ids: list[str]
    rankings: Rankings | None = None
    second: Rankings | None = None
    columns: dict[str, Array]  # those of --with-columns
    by_row: dict[str, Any] = field(default_factory=dict)  # labels, groups, counts and weights

    @property
    def keywords(self) -> dict[str, Any]:
        """For `evaluate` and `fit`."""
        return self.by_row | {"columns": self.columns, "second": self.second}

    def matched(self, ids: Sequence[str] | None, count: int) -> "InputFile":
        """The rows that go with these ids, or with `count` rows that have none."""
        places = rows_for(ids, count, self.ids, self.by_row["labels"], self.source)
        return replace(
            self,
            ids=[self.ids[at] for at in places],
            rankings=None if self.rankings is None else self.rankings[places],
            columns={name: cells[places] for name, cells in self.columns.items()},
            by_row={name: x[places] for name, x in self.by_row.items() if x is not None},
        )


def _labels_and_groups(
    arguments: dict[str, Any], cells: Callable[[str], Array], columns: Mapping[str, Array]
) -> dict[str, Any]:
    """`cells` gives the column that an option names."""
    roles = {"labels": "label", "groups": "group"}
    by_row = {keyword: cells(role) for keyword, role in roles.items() if arguments[role]}
    label = arguments["label"]
    for name, column in columns.items() if label else ():
        by_position = label.isdigit() and (by_row["labels"].astype(str) == column.astype(str)).all()
        if by_position or simplified(label) == simplified(name):
            raise OptionError(f"--with-columns names the label {label!r}, which gives it away")
    return by_row


@contextmanager
def naming(source: str) -> Iterator[None]:
    """Put the source in front of the faults that no reader has named it in."""
    try:
        yield
    except DataError as error:
        joint = "," if isinstance(error, RowError) else ":"
        raise DataError(f"{source}{joint} {error}") from None


def _with_columns(arguments: dict[str, Any]) -> list[tuple[str, str]]:
    return [("with_columns", arguments["with_columns"])] if arguments["with_columns"] else []


def read_rows(
    path: str, arguments: dict[str, Any], n: int | None = None, known: Aside = ()
) -> InputFile:
    """No column that an option names is an item, nor is one of those `known` to a saved model.

    With the training rows' `n` these are new rows, which need no label.
    """
    source = source_name(path)
    columns, group = arguments["second_ranking"], arguments["group"]
    if columns is not None and (path == "-" or not (os.path.isfile(path) or os.path.isdir(path))):
        raise OptionError("--second-ranking reads the data twice, so it needs a file")
    aside = _with_columns(arguments)
    aside += known if group is None else [*known, ("group", group)]
    # Only a model of rankings takes each answer as given, unless it is told otherwise.
    joins = None if arguments["task"] == "rank" else "all"
    combine = Settings(combine=arguments["combine"]).answers or joins
    both = aside if columns is None else [*aside, ("second_ranking", columns)]
    try:
        reading = read_input(path, arguments, n, both, combine=combine)
    except RowError as error:  # found in truncating, when the reader is done
        raise DataError(f"{source}, {error}") from None
    data = reading.rankings
    second = None
    if columns is not None:
        if reading.layout in ("long", "pairs", "best-worst", "preflib", "blt", "abif"):
            raise OptionError(f"--second-ranking does not apply to the {reading.layout} layout")
        changed = arguments | {"columns": columns, "n_items": None, "items": None, "truncate": None}
        second = read_input(path, changed, data.n_items, aside, combine=combine).rankings
        if lone := set(data.ids.tolist()) ^ set(second.ids.tolist()):
            raise DataError(f"the row with id {min(lone)!r} has only one of the two rankings")

    def cells(role: str) -> Array:
        others = reading.other_columns
        if (name := arguments[role]) not in others:
            raise DataError(
                f"{source}: {option(role)}: no column {name!r} holds one value for each ranking; "
                + (f"there are {some(list(others))}" if others else "there are no other columns")
            )
        return others[name]

    beside = reading.set_aside("with_columns")
    by_row = _labels_and_groups(arguments, cells, beside) if n is None else {}
    return InputFile(
        source=source,
        ids=data.ids.tolist(),
        rankings=data,
        second=second,
        columns=beside,
        by_row=by_row | {"survey_weights": reading.survey_weights},
    )


def read_table(path: str, arguments: dict[str, Any], known: Aside = ()) -> InputFile:
    """Columns alone, with the counts and sites that rankings would have brought with them."""
    with naming(source := source_name(path)):
        table, _ = open_container(path, Options.of(**input_options.pick(arguments)), [])
        if not isinstance(table, Table) or not len(table):
            raise DataError("it holds no table")
        for row, cause in table.broken.items():
            raise DataError(f"{table.place(row)}: {cause}")

        def column(role: str) -> Any:
            return table.columns[find_column(table, arguments[role], option(role))]

        def reject(row: int, cause: str) -> None:
            raise RowError(row, cause)

        aside = [each for each in (*_with_columns(arguments), *known) if each[0] == "with_columns"]
        beside = columns_aside(table, aside, ()).get("with_columns", [])
        columns = {table.names[at]: _texts(table.columns[at]) for at in beside}
        by_row = _labels_and_groups(arguments, lambda role: _texts(column(role)), columns)
        if arguments["site_column"] is not None:
            if "groups" in by_row:
                raise OptionError("--labels takes --group or --site-column, but not both")
            by_row["groups"] = _texts(column("site_column"))
        if arguments["weight_column"] is not None:
            weights = column("weight_column")
            by_row["survey_weights"] = read_weights(weights, arguments["decimal"], reject)
        if arguments["count_column"] is not None and not arguments["expand_counts"]:
            by_row["counts"] = read_counts(column("count_column"), None, reject)
        ids = row_ids(table, id_columns(table, arguments["id_column"])).tolist()
    return InputFile(source=source, ids=ids, columns=columns, by_row=by_row)


def _texts(column: Any) -> Array:
    return as_array(as_texts(column))


def read_new(
    arguments: dict[str, Any],
    known: Rankings,
    columns: Sequence[str],
    aside: Sequence[str],
    ranked: bool,
    as_conditions: bool,
) -> InputFile:
    """Rows to predict, with a model's `columns`. No column that had another role is an item.

    Unless they are `ranked`, their columns are all that is read. Conditions may be blank.
    """
    path = arguments["on"]
    counts = arguments["count_column"]
    roles = dict.fromkeys([*aside, *filter(None, map(arguments.get, ROLES))])
    others = [("with_columns", name) for name in columns] + [("model", name) for name in roles]
    arguments = arguments | dict.fromkeys([*ROLES, "with_columns"])
    if as_conditions:
        arguments |= dict.fromkeys(["n_items", "items", "truncate"])
        reading = read_input(path, arguments, known.n_items, others, known.items)
        data, beside = reading.rankings, reading.set_aside("with_columns")
        ids = data.ids.tolist()
        rows = InputFile(source=source_name(path), ids=ids, rankings=data, columns=beside)
    elif ranked:
        # Counts weigh a person's answers. A position would be that in the training file.
        arguments["count_column"] = None if str(counts).strip().isdigit() else counts
        rows = read_rows(path, arguments, known.n_items, others)
    else:
        rows = read_table(path, arguments, others)
    return replace(rows, columns=dict(zip(columns, rows.columns.values(), strict=True)))


def check_model_path(path: str | None, others: Sequence[str | None]) -> None:
    """Refuse it before the work. It is opened after, when the model knows if it is private."""
    destination.check_outputs([path, *others])
    if path is not None and not destination.is_stream(path):
        destination.refuse_table_ending(path, "a model", ".json")
        with destination.writing_to(path):
            TemporaryFile(dir=destination.replaceable(path).parent).close()


def save_tensors(by_kernel: Mapping[str, Mapping[str, Floats]], path: str) -> None:
    """One file for each class of each kernel, numbered if there are several."""
    tensors = [
        (kernel, *each) for kernel, by_class in by_kernel.items() for each in by_class.items()
    ]
    if not tensors:
        raise OptionError("--save-weights: the chosen kernel has no learned weights")
    for number, (kernel, name, tensor) in enumerate(tensors, start=1):
        numbered = f"{path[:-4]}-{number}.npy" if len(tensors) > 1 else path
        with destination.opened(numbered) as stream:
            np.save(stream, tensor)
        say(f"Wrote the weights of {kernel} for the class {name} to {numbered}.")
