"""The options of `rankkern.read`, checked once."""

import codecs
import csv
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

from rankkern.errors import OptionError
from rankkern.rankings.collection import is_last
from rankkern.rankings.from_arrays import name_of
from rankkern.readers.keywords import ReadOptions
from rankkern.readers.spelling import loosely, simplified
from rankkern.spelling import either, option

LONG_ROLES = ("item_column", "rank_column", "score_column")
PAIR_ROLES = ("winner_column", "loser_column", "left_column", "right_column", "outcome_column")
PAIR_LISTS = ("score_columns", "win_columns")  # each names several columns
TRIAL_ROLES = ("best_column", "worst_column")
ROW_ROLES = ("label", "count_column", "weight_column", "site_column")  # one value a person
LAYOUT_ROLES = (*LONG_ROLES, *PAIR_ROLES, *PAIR_LISTS, *TRIAL_ROLES)
ROLES = ("id_column", "person_column", *ROW_ROLES, *LAYOUT_ROLES)

_DELIMITERS = {"\\t": "\t", "tab": "\t", "space": " ", "comma": ",", "semicolon": ";"}
_SEPARATORS = _DELIMITERS | {"newline": "\n", "\\n": "\n"}


@dataclass(frozen=True)
class Options(ReadOptions):
    aside: Sequence[tuple[str, str]] = ()  # a command's own options, each with a column

    @classmethod
    def of(cls, **given: Any) -> "Options":
        """None stands for an option's default."""
        known = [field.name for field in fields(ReadOptions)]
        if unknown := [name for name in given if name not in known]:
            raise OptionError(f"there is no option {unknown[0]!r}; there are {', '.join(known)}")
        given["delimiter"] = _DELIMITERS.get(given.get("delimiter") or "", given.get("delimiter"))
        for name in "cell_separator", "tie_separator":
            given[name] = _SEPARATORS.get(given.get(name) or "", given.get(name))
        given |= {name: given.get(name) or None for name in ("screens", "transpose")}
        return cls(**{name: value for name, value in given.items() if value is not None})

    def changed(self, **changes: Any) -> "Options":
        """These options with other values, which may be spelt as on the command line."""
        given = {field.name: getattr(self, field.name) for field in fields(ReadOptions)}
        return replace(Options.of(**given | changes), aside=self.aside)

    def __post_init__(self) -> None:
        tabled = {field.name: field.metadata["takes"] for field in fields(ReadOptions)}
        for name, choices in (tabled | {"decimal": (".", ",")}).items():
            value = getattr(self, name)
            if isinstance(choices, tuple) and value not in (None, *choices):
                listed = " ".join(choices)
                raise OptionError(f"there is no {option(name)} {value!r}; choose from {listed}")
        for name, least in ("header_rows", 1), ("skip_lines", 0):
            value = getattr(self, name)
            if value is not None and not (isinstance(value, int) and least <= value < 2**31):
                raise OptionError(f"{option(name)} must be a whole number of at least {least}")
        if self.header is False and self.header_rows:
            raise OptionError(f"choose either {option('header', False)} or {option('header_rows')}")
        if self.delimiter is not None and (len(self.delimiter) != 1 or self.delimiter in '"\r\n\0'):
            raise OptionError(
                f"{option('delimiter')} must be one character, tab or space, not {self.delimiter!r}"
            )
        if self.cell_separator not in (None, "json") and len(self.cell_separator or "") != 1:
            raise OptionError(
                f"{option('cell_separator')} must be one character, space, newline or json"
            )
        if not re.fullmatch(r"(?s).?|(, ?)?[^\W\d].+", self.tie_separator or ""):
            raise OptionError(f"{option('tie_separator')} must be one character, a word or newline")
        if self.tie_separator is not None and self.tie_separator == self.cell_separator:
            raise OptionError(
                f"{option('tie_separator')} and {option('cell_separator')} must differ"
            )
        if self.rank_column is not None and self.score_column is not None:
            raise OptionError(f"choose either {option('rank_column')} or {option('score_column')}")
        check_encoding(self.encoding)

    @property
    def last(self) -> bool:
        return is_last(self.unranked)

    @cached_property
    def tie_sign(self) -> re.Pattern[str] | None:
        """What stands between tied names. A word has spaces around it, and may follow commas."""
        sign = self.tie_separator or ""
        if len(sign) < 2:
            return re.compile(re.escape(sign)) if sign else None
        word = re.escape(sign.lstrip(", "))
        return re.compile(f",? {word} |," if sign.startswith(",") else f" {word} ")

    @cached_property
    def level_of(self) -> dict[str, int]:
        """For the loose spelling of each of `levels`, its score."""
        words = self.levels or ()
        if isinstance(words, str):
            words = next(csv.reader([" ".join(words.split())], skipinitialspace=True))
        scores = {loosely(name_of(word)): score for score, word in enumerate(words, start=1)}
        if len(scores) < len(words) or len(words) == 1:
            raise OptionError(f"{option('levels')} takes two or more different words")
        return scores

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

    def is_measured(self, header: str) -> bool:
        """Whether the column holds a search's values, in which NaN is a failure and no blank."""
        names = [name for role, name in self.aside if role in ("minimize", "maximize")]
        return simplified(header) in map(simplified, names)

    def given(self, *names: str) -> list[str]:
        return [name for name in names if getattr(self, name) is not None]

    def forbid(self, names: Sequence[str], reason: str) -> None:
        """An option that would have no effect is a mistake worth hearing of."""
        if given := [name for name in self.given(*names) if name not in self.optional]:
            raise OptionError(f"{read_option(given[0])} does not apply: {reason}")


def read_option(name: str, value: str | None = None) -> str:
    """As `option`, for any option of `read`, where the analyses have their own word for weights."""
    keyword = name if value is None else f"{name}={value!r}"
    return either(option(name, value), keyword)


def check_encoding(encoding: str | None) -> None:
    try:
        codecs.lookup(encoding or "utf-8")
        "".encode(encoding or "utf-8")
    except (LookupError, ValueError):
        raise OptionError(f"there is no {option('encoding', encoding)}") from None
