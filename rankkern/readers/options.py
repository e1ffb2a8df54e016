"""The options of `rankkern.read`, checked once."""

import codecs
import os
from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, TypedDict

from rankkern.errors import OptionError
from rankkern.rankings.collection import is_last
from rankkern.rankings.from_arrays import name_of
from rankkern.readers import LAYOUTS, POLICIES
from rankkern.support.units import flag

LONG_ROLES = ("item_column", "rank_column", "score_column")
PAIR_ROLES = ("winner_column", "loser_column", "left_column", "right_column", "outcome_column")
TRIAL_ROLES = ("best_column", "worst_column")
ROW_ROLES = ("label", "count_column", "weight_column", "site_column")  # one value a person
ROLES = ("id_column", "person_column", *ROW_ROLES, *LONG_ROLES, *PAIR_ROLES, *TRIAL_ROLES)

_DELIMITERS = {"\\t": "\t", "tab": "\t", "space": " ", "comma": ",", "semicolon": ";"}
_SEPARATORS = _DELIMITERS | {"newline": "\n", "\\n": "\n"}


class ReadOptions(TypedDict, total=False):
    """The keywords of `read`. None stands for an option's default."""

    unranked: str | None
    missing: str | float | Sequence[str | float] | None
    on_invalid: str | None
    columns: str | Sequence[str | int] | None
    id_column: str | None
    person_column: str | None
    site_column: str | None
    combine: str | None
    label: str | None
    count_column: str | None
    weight_column: str | None
    item_column: str | None
    rank_column: str | None
    score_column: str | None
    winner_column: str | None
    loser_column: str | None
    left_column: str | None
    right_column: str | None
    outcome_column: str | None
    best_column: str | None
    worst_column: str | None
    cell_separator: str | None
    tie_separator: str | None
    screens: bool | None
    transpose: bool | None
    expand_counts: bool
    truncate: int | None
    n_items: int | None
    items: str | os.PathLike[str] | Sequence[Any] | None
    sheet: str | int | None
    header: bool | None
    header_rows: int | None
    skip_lines: int | None
    delimiter: str | None
    decimal: str | None
    encoding: str | None
    optional: Sequence[str]
    aside: Sequence[tuple[str, str]]
    known_items: Sequence[str] | None


@dataclass(frozen=True)
class Options:
    layout: str | None = None
    unranked: str | None = None
    missing: str | float | Sequence[str | float] | None = None
    on_invalid: str = "error"
    columns: str | Sequence[str | int] | None = None
    id_column: str | None = None
    person_column: str | None = None
    site_column: str | None = None
    combine: str | None = None
    label: str | None = None
    count_column: str | None = None
    weight_column: str | None = None
    item_column: str | None = None
    rank_column: str | None = None
    score_column: str | None = None
    winner_column: str | None = None
    loser_column: str | None = None
    left_column: str | None = None
    right_column: str | None = None
    outcome_column: str | None = None
    best_column: str | None = None
    worst_column: str | None = None
    cell_separator: str | None = None
    tie_separator: str | None = None
    screens: bool | None = None
    transpose: bool | None = None
    expand_counts: bool = False
    n_items: int | None = None
    items: str | os.PathLike[str] | Sequence[Any] | None = None
    sheet: str | int | None = None
    header: bool | None = None
    header_rows: int | None = None
    skip_lines: int | None = None
    delimiter: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    optional: Sequence[str] = ()  # such as "label": options whose column the source may lack
    aside: Sequence[tuple[str, str]] = ()  # other options, each with a column that is no item
    known_items: Sequence[str] | None = None  # a model's; then a row need not rank anything

    @classmethod
    def of(cls, **given: Any) -> "Options":
        """None stands for an option's default."""
        known = [field.name for field in fields(cls)]
        if unknown := [name for name in given if name not in known]:
            raise OptionError(f"there is no option {unknown[0]!r}; there are {', '.join(known)}")
        given["delimiter"] = _DELIMITERS.get(given.get("delimiter") or "", given.get("delimiter"))
        for name in "cell_separator", "tie_separator":
            given[name] = _SEPARATORS.get(given.get(name) or "", given.get(name))
        given |= {name: given.get(name) or None for name in ("screens", "transpose")}
        return cls(**{name: value for name, value in given.items() if value is not None})

    def __post_init__(self) -> None:
        is_last(self.unranked)
        for name, choices in (
            ("layout", LAYOUTS),
            ("on_invalid", POLICIES),
            ("decimal", (".", ",")),
            ("combine", ("all", "mean")),
        ):
            if (value := getattr(self, name)) not in (None, *choices):
                raise OptionError(
                    f"there is no {flag(name)} {value!r}; choose from {' '.join(choices)}"
                )
        for name, least in ("header_rows", 1), ("skip_lines", 0):
            value = getattr(self, name)
            if value is not None and not (isinstance(value, int) and least <= value < 2**31):
                raise OptionError(f"{flag(name)} must be a whole number of at least {least}")
        if self.header is False and self.header_rows:
            raise OptionError("choose either --no-header or --header-rows")
        if self.delimiter is not None and (len(self.delimiter) != 1 or self.delimiter in '"\r\n\0'):
            raise OptionError(
                f"--delimiter must be one character, tab or space, not {self.delimiter!r}"
            )
        if self.cell_separator not in (None, "json") and len(self.cell_separator or "") != 1:
            raise OptionError("--cell-separator must be one character, space, newline or json")
        if self.tie_separator is not None and len(self.tie_separator) != 1:
            raise OptionError("--tie-separator must be one character or newline")
        if self.tie_separator is not None and self.tie_separator == self.cell_separator:
            raise OptionError("--tie-separator and --cell-separator must differ")
        if self.rank_column is not None and self.score_column is not None:
            raise OptionError("choose either --rank-column or --score-column")
        check_encoding(self.encoding)

    @property
    def last(self) -> bool:
        return is_last(self.unranked)

    @cached_property
    def markers(self) -> frozenset[str]:
        """The cells that `missing` names."""
        given = () if self.missing is None else self.missing
        several = given if isinstance(given, list | tuple | set | frozenset) else [given]
        return frozenset(name_of(marker).strip() for marker in several)

    @cached_property
    def declared(self) -> frozenset[str]:
        """The names that are items whatever they look like."""
        items = (
            () if self.items is None or isinstance(self.items, str | os.PathLike) else self.items
        )
        return frozenset([*map(name_of, items), *(self.known_items or ())])

    def given(self, *names: str) -> list[str]:
        return [name for name in names if getattr(self, name) is not None]

    def forbid(self, names: Sequence[str], reason: str) -> None:
        """An option that would have no effect is a mistake worth hearing of."""
        if given := [name for name in self.given(*names) if name not in self.optional]:
            raise OptionError(f"{flag(given[0])} does not apply: {reason}")


def check_encoding(encoding: str | None) -> None:
    try:
        codecs.lookup(encoding or "utf-8")
        "".encode(encoding or "utf-8")
    except (LookupError, ValueError):
        raise OptionError(f"there is no --encoding {encoding!r}") from None
