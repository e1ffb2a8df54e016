"""The one table of the options of reading. `read`, its help and the command line follow from it."""

# ruff: noqa: RUF009  (`_option` returns a `field`)

import inspect
import os
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass, field, fields
from typing import Any, Concatenate, ParamSpec, TypeVar

LAYOUTS = (
    *("text", "order", "ranks", "scores", "grid", "long", "pairs", "wins", "best-worst"),
    *("preflib", "blt", "abif", "trec"),
)

Columns = str | Sequence[str | int]

# The subjects, which are the titles in `--help`.
_RANKINGS = "Input: the rankings"
_PEOPLE = "Input: the people"
_LONG = "Input: long tables and best-worst screens"
_PAIRS = "Input: comparisons"
_FILE = "Input: the file"
SUBJECTS = (_RANKINGS, _PEOPLE, _LONG, _PAIRS, _FILE)
_PYTHON_ONLY = "In Python only"


def _option(subject: str, takes: str | tuple[str, ...], text: str, default: Any = None) -> Any:
    """A row of the table. `takes` is the choices, a word for the value, or "" for a switch."""
    return field(default=default, metadata={"subject": subject, "takes": takes, "help": text})


@dataclass(frozen=True)
class ReadOptions:
    """The keywords of `read`."""

    layout: str | None = _option(
        _RANKINGS, LAYOUTS, "How a row holds its ranking. Detected when the file settles it."
    )
    _: KW_ONLY
    columns: Columns | None = _option(_RANKINGS, "LIST", "Their columns: a,b,c or 'g*' or 10-15.")
    unranked: str | None = _option(
        _RANKINGS, ("last", "unknown"), "Are left-out items below the others, or anywhere?"
    )
    missing: str | float | Sequence[str | float] | None = _option(
        _RANKINGS, "MARK", "A cell that means 'not ranked', such as 0. There may be several."
    )
    on_invalid: str | None = _option(
        _RANKINGS, ("error", "skip", "repair"), "What to do with an invalid ranking.", "error"
    )
    items: str | os.PathLike[str] | Sequence[Any] | None = _option(
        _RANKINGS, "FILE", "The items' names, one on each line."
    )
    n_items: int | None = _option(_RANKINGS, "N", "The number of items, named or not.")
    truncate: int | None = _option(_RANKINGS, "K", "Cut each ranking to its first K items.")
    transpose: bool | None = _option(_RANKINGS, "", "Items are in rows, and rankings in columns.")
    cell_separator: str | None = _option(
        _RANKINGS, "SEP", "Between a list's names: a character, space, newline or json. Default: ;"
    )
    tie_separator: str | None = _option(
        _RANKINGS, "SEP", "Between tied names: a character, newline, a word, or ', and'."
    )
    levels: str | Sequence[str] | None = _option(
        _RANKINGS, "LIST", "The words of ratings, from worst to best, such as Poor,Fair,Good."
    )

    id_column: str | None = _option(
        _PEOPLE, "COL", "The rankings' names; in pairs and best-worst, the person. Default: id."
    )
    person_column: str | None = _option(
        _PEOPLE, "COL", "Rankings that share it are one person's answers."
    )
    site_column: str | None = _option(_PEOPLE, "COL", "Errors and tests take a site as one unit.")
    label: str | None = _option(_PEOPLE, "COL", "A column of labels, which is never an item.")
    count_column: str | None = _option(_PEOPLE, "COL", "How many people gave each row.")
    weight_column: str | None = _option(_PEOPLE, "COL", "Survey weights: numbers of at least 0.")
    expand_counts: bool | None = _option(_PEOPLE, "", "Repeat each counted row.")

    item_column: str | None = _option(_LONG, "COL", "The item.")
    rank_column: str | None = _option(_LONG, "COL", "Its rank, where 1 is best.")
    score_column: str | None = _option(_LONG, "COL", "Its score, where higher is better.")
    best_column: str | None = _option(_LONG, "COL", "The best of the items shown, or a tick.")
    worst_column: str | None = _option(_LONG, "COL", "The worst of them, or a tick.")
    screens: bool | None = _option(_LONG, "", "Each group of columns is one answer.")

    winner_column: str | None = _option(_PAIRS, "COL", "The better item.")
    loser_column: str | None = _option(_PAIRS, "COL", "The worse item.")
    left_column: str | None = _option(_PAIRS, "COL", "One item.")
    right_column: str | None = _option(_PAIRS, "COL", "The other item.")
    outcome_column: str | None = _option(_PAIRS, "COL", "Left, right, tie or the winner's name.")
    outcomes: str | Sequence[str | float] | None = _option(
        _PAIRS, "L,T,R", "The codes for a left win, a draw and a right win, such as 1,0,-1."
    )
    score_columns: Columns | None = _option(
        _PAIRS, "A,B", "The higher score wins. One column may hold both, as 2-1."
    )
    win_columns: Columns | None = _option(
        _PAIRS, "A,B[,D]", "How often each side won, and the draws."
    )

    header: bool | None = _option(_FILE, "", "Whether a CSV file's first line names its columns.")
    header_rows: int | None = _option(_FILE, "N", "The header's depth, if not detected.")
    skip_lines: int | None = _option(_FILE, "N", "Lines above the header, if not detected.")
    sheet: str | int | None = _option(
        _FILE, "NAME", "A workbook's sheet. Default: the only one with a table."
    )
    delimiter: str | None = _option(_FILE, "CHAR", "A character, tab or space. Default: detected.")
    decimal: str | None = _option(_FILE, "CHAR", "A point or a comma. Default: as numbers show.")
    encoding: str | None = _option(_FILE, "NAME", "Such as cp1251. Default: detected.")

    combine: str | None = _option(
        _PYTHON_ONLY, ("all", "mean"), "With all, each person's answers are joined while reading."
    )
    optional: Sequence[str] = _option(
        _PYTHON_ONLY, "LIST", "Options, such as label, whose column the source may lack.", ()
    )
    known_items: Sequence[str] | None = _option(
        _PYTHON_ONLY, "LIST", "A model's items. A row may then rank nothing."
    )


_Keywords = ParamSpec("_Keywords")
_Result = TypeVar("_Result")


def with_keywords_of(
    table: Callable[_Keywords, ReadOptions],
) -> Callable[[Callable[..., _Result]], Callable[Concatenate[Any, _Keywords], _Result]]:
    """A decorator that shows the options after `source`, to type checkers and in `help`."""

    def decorate(function: Any) -> Any:
        signature = inspect.signature(function)
        parameters = [signature.parameters["source"], *inspect.signature(table).parameters.values()]
        function.__signature__ = signature.replace(parameters=parameters)
        lines = [f"- `{each.name}`: {each.metadata['help']}" for each in fields(ReadOptions)]
        function.__doc__ = "\n".join([inspect.cleandoc(function.__doc__ or ""), "", *lines])
        return function

    return decorate
