"""The files of `evaluate` and `predict`: rows with their other columns, and what was learned."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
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
from rankkern.readers.columns import columns_aside, find_column, id_columns, some
from rankkern.readers.containers import open_container, source_name
from rankkern.readers.numbers import read_counts, read_weights
from rankkern.readers.options import Options
from rankkern.readers.schema import row_ids
from rankkern.readers.spelling import simplified
from rankkern.readers.tables import Table, as_texts
from rankkern.storage import destination
from rankkern.support.arrays import Array, Floats, Ints

Aside = Sequence[tuple[str, str]]  # options, each with a column that is no item


@dataclass(frozen=True)
class InputFile:
    """The rankings, if the source was read as such, and its other columns."""

    source: str
    ids: list[str]
    rankings: Rankings | None = None
    second: Rankings | None = None
    others: Mapping[str, Array] | None = None
    table: Table | None = None
    places: Ints | None = None  # each row's place in `table` or `others`
    with_columns: Sequence[str] = ()  # the names that --with-columns comes to
    survey_weights: Floats | None = None

    def column(self, name: str, option: str) -> Array:
        if self.table is not None:
            try:
                cells = as_texts(self.table.columns[find_column(self.table, name, option)]).tolist()
            except DataError as error:
                raise DataError(f"{self.source}: {error}") from None
            return np.array(cells, dtype=object)[self.places]
        others = self.others or {}
        if name in others:
            return others[name] if self.places is None else others[name][self.places]
        raise DataError(
            f"{self.source}: {option}: no column {name!r} holds one value for each ranking; "
            + (f"there are {some(list(others))}" if others else "there are no other columns")
        )

    def keywords(self, arguments: dict[str, Any]) -> dict[str, Any]:
        """The labels, groups and other inputs, as `evaluate` and `fit` take them."""
        label, group = arguments["label"], arguments["group"]
        names = self.with_columns
        weights = self.survey_weights
        if label is not None and any(self._is_same(label, name) for name in names):
            raise OptionError(f"--with-columns names the label {label!r}, which gives it away")
        if weights is not None and self.places is not None:
            weights = weights[self.places]
        return {
            "labels": None if label is None else self.column(label, "--label"),
            "groups": None if group is None else self.column(group, "--group"),
            "columns": {name: self.column(name, "--with-columns") for name in names},
            "second": self.second,
            "survey_weights": weights,
        }

    def _is_same(self, label: str, name: str) -> bool:
        if label.isdigit() == name.isdigit():
            return simplified(label) == simplified(name)
        labels, cells = self.column(label, "--label"), self.column(name, "--with-columns")
        return np.array_equal(labels.astype(str), cells.astype(str))  # one is a position

    def people_of_table(self, arguments: dict[str, Any]) -> dict[str, Any]:
        """As keywords, the counts and the sites that rankings would have brought with them."""
        assert self.table is not None
        keywords: dict[str, Any] = {}
        if (site := arguments["site_column"]) is not None:
            if arguments["group"] is not None:
                raise OptionError("--labels takes --group or --site-column, but not both")
            keywords["groups"] = self.column(site, "--site-column")
        elif arguments["expand_counts"] and arguments["group"] is None:
            keywords["groups"] = np.arange(len(self.ids))  # they share ids, but are not one person
        if (name := arguments["count_column"]) is not None and not arguments["expand_counts"]:
            column = self.table.columns[find_column(self.table, name, "--count-column")]
            keywords["counts"] = read_counts(column, None, self.reject)[self.places]
        return keywords

    def reject(self, row: int, cause: str) -> None:
        raise DataError(f"{self.source}, row {row + 1}: {cause}")

    def matched(self, ids: Sequence[str] | None, count: int, label: str | None) -> "InputFile":
        """The rows that go with these ids, or with `count` rows that have none."""
        labels = None if label is None else self.column(label, "--label")
        places = rows_for(ids, count, self.ids, labels, self.source)
        rankings = None if self.rankings is None else self.rankings[places]
        return replace(self, ids=[self.ids[at] for at in places], rankings=rankings, places=places)


@contextmanager
def naming(source: str) -> Iterator[None]:
    """For faults in new rows that only the model finds, when the reader is done."""
    try:
        yield
    except DataError as error:
        joint = "," if isinstance(error, RowError) else ":"
        raise DataError(f"{source}{joint} {error}") from None


def _with_columns(arguments: dict[str, Any]) -> list[tuple[str, str]]:
    return [("with_columns", arguments["with_columns"])] if arguments["with_columns"] else []


def _can_be_reread(path: str) -> bool:
    return path != "-" and (os.path.isfile(path) or os.path.isdir(path))


def read_rows(
    path: str, arguments: dict[str, Any], n: int | None = None, known: Aside = ()
) -> InputFile:
    """No column that an option names is an item, nor is one of those `known` to a saved model."""
    if arguments["second_ranking"] is not None and not _can_be_reread(path):
        raise OptionError("--second-ranking reads the data twice, so it needs a file")
    columns, group = arguments["second_ranking"], arguments["group"]
    aside = _with_columns(arguments)
    aside += known if group is None else [*known, ("group", group)]
    # Only a model of rankings takes each answer as given, unless it is told otherwise.
    joins = None if arguments["task"] == "rank" else "all"
    combine = Settings(combine=arguments["combine"]).answers or joins
    both = aside if columns is None else [*aside, ("second_ranking", columns)]
    try:
        reading = read_input(path, arguments, n, both, combine=combine)
    except RowError as error:  # found in truncating, when the reader is done
        raise DataError(f"{source_name(path)}, {error}") from None
    data = reading.rankings
    second = None
    if columns is not None:
        if reading.layout in ("long", "pairs", "best-worst", "preflib", "blt", "abif"):
            raise OptionError(f"--second-ranking does not apply to the {reading.layout} layout")
        changed = arguments | {"columns": columns, "n_items": None, "items": None, "truncate": None}
        second = read_input(path, changed, data.n_items, aside, combine=combine).rankings
        if lone := set(data.ids.tolist()) ^ set(second.ids.tolist()):
            raise DataError(f"the row with id {min(lone)!r} has only one of the two rankings")
    return InputFile(
        source=source_name(path),
        ids=data.ids.tolist(),
        rankings=data,
        second=second,
        others=reading.other_columns,
        with_columns=list(reading.set_aside("with_columns")),
        survey_weights=reading.survey_weights,
    )


def read_table(path: str, arguments: dict[str, Any]) -> InputFile:
    """Columns alone. Any rankings in the file are not looked at."""
    name = source_name(path)
    try:
        table, _ = open_container(path, Options.of(**input_options.pick(arguments)), [])
        if not isinstance(table, Table) or not len(table):
            raise DataError("it holds no table")
        for row, cause in table.broken.items():
            raise DataError(f"{table.place(row)}: {cause}")
        beside = columns_aside(table, _with_columns(arguments), ()).get("with_columns", [])
        ids = row_ids(table, id_columns(table, arguments["id_column"])).tolist()
    except DataError as error:
        raise DataError(f"{name}: {error}") from None
    rows = InputFile(name, ids, table=table, places=np.arange(len(table)))
    rows = replace(rows, with_columns=[table.names[at] for at in beside])
    if (weights := arguments["weight_column"]) is not None:
        column = table.columns[find_column(table, weights, "--weight-column")]
        rows = replace(rows, survey_weights=read_weights(column, arguments["decimal"], rows.reject))
    return rows


def read_new(arguments: dict[str, Any], ranked: bool, n: int, known: Aside) -> InputFile:
    """Rows to predict. They may lack the label and the counts, which are never items if there."""
    path = arguments["on"]
    roles = {role: arguments[role] for role in ("label", "count_column", "weight_column")}
    if not ranked:
        return read_table(path, arguments | dict.fromkeys(roles))
    # A position counts the training file's columns, so here it can only be a name.
    numbered = {role: name for role, name in roles.items() if name and name.strip().isdigit()}
    known = [*known, *(("model", name) for name in numbered.values())]
    return read_rows(path, arguments | dict.fromkeys(numbered), n, known)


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
