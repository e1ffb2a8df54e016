"""Decide which columns hold the rankings, and in which layout. Nothing here guesses."""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase

from rankkern.errors import DataError
from rankkern.readers.tables import Table
from rankkern.support.arrays import Array

_ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth".split()  # noqa: SIM905
_PLACE = r"(?:rank|choice|place|position|pos|preference|pref)"
_PLACE_HEADER = re.compile(
    rf"{_PLACE}[ _.#-]*(\d+)|(?:(\d+)(?:st|nd|rd|th)|({'|'.join(_ORDINALS)}))(?:[ _.-]*{_PLACE})?"
)


def find_column(table: Table, name: str, option: str) -> int:
    found = [at for at, own in enumerate(table.names) if own == name]
    if len(found) != 1:
        problem = "more than one column" if found else "no column"
        raise DataError(
            f"{option}: {problem} is named {name!r}; the columns are {_some(table.names)}"
        )
    return found[0]


def default_id_column(table: Table) -> int | None:
    """A column named id, or else a first one with no name, as R and pandas write their index."""
    lowered = [name.lower() for name in table.names]
    if "id" in lowered:
        return lowered.index("id")
    return 0 if lowered[0] == "" and (table.columns[0] != "").any() else None


def pick_columns(table: Table, wanted: str | Sequence[str]) -> list[int]:
    """By name, by a pattern such as `g*`, or by position from 1, such as `10-15`."""
    if isinstance(wanted, str):
        wanted = [wanted] if wanted in table.names else [part.strip() for part in wanted.split(",")]
    picked: list[int] = []
    for term in map(str, wanted):
        span = re.fullmatch(r"(\d+)(?:-(\d+))?", term)
        if term in table.names or not (span or set(term) & set("*?")):
            picked.append(find_column(table, term, "--columns"))
        elif span:
            first, last = int(span[1]), int(span[2] or span[1])
            if not 1 <= first <= last <= len(table.names):
                raise DataError(f"--columns: {term} is not within columns 1-{len(table.names)}")
            picked += range(first - 1, last)
        else:
            pattern = term.replace("[", "[[]")  # brackets are common in survey headers
            matches = [at for at, name in enumerate(table.names) if fnmatchcase(name, pattern)]
            if not matches:
                raise DataError(f"--columns: none of {_some(table.names)} matches {term!r}")
            picked += matches
    return list(dict.fromkeys(picked))


def resolve_layout(
    table: Table, candidates: list[int], layout: str | None, picked: bool
) -> tuple[str, list[int]]:
    """The layout and its columns. Unless `picked`, a telling header narrows the candidates."""
    if not candidates:
        raise DataError("no column is left to hold the rankings")
    if layout in ("ranks", "scores"):
        return layout, candidates
    named = [at for at in candidates if table.names[at].lower() == "ranking"]
    places = sorted((p, at) for at in candidates if (p := _place_of(table.names[at])) is not None)
    if len(named) == 1 and not picked:
        candidates = named
    elif layout != "text" and len({place for place, _ in places}) == len(places) > 1:
        # Beside Rank1, Rank2, ... an unlisted column could be a label or a misspelt place.
        if len(places) == len(candidates):
            return "order", [at for _, at in places]
        if not picked:
            others = [table.names[at] for at in candidates if _place_of(table.names[at]) is None]
            raise DataError(
                f"some columns are named as places, but not {_some(others)}; pick the "
                "ranking's columns with --columns, or set the others aside with --id-column "
                "or --label"
            )
    if layout == "text" and len(candidates) > 1:
        raise DataError(
            f"the text layout reads one column, and none of {_some(table.names)} is named "
            "'ranking'; name it with --columns"
        )
    if layout:
        return layout, candidates
    if len(candidates) == 1:
        return _layout_of_cells(table, candidates[0]), candidates
    return _layout_of_wide(table, candidates), candidates


def _place_of(name: str) -> int | None:
    match = _PLACE_HEADER.fullmatch(name.lower())
    if match is None:
        return None
    return _ORDINALS.index(match[3]) + 1 if match[3] else int(match[1] or match[2])


def _layout_of_cells(table: Table, at: int) -> str:
    cells = table.columns[at].tolist()
    if any(isinstance(cell, list) for cell in cells):
        return "order"
    if any(">" in str(cell) for cell in cells):
        return "text"
    if any(";" in str(cell) for cell in cells):
        return "order"
    if table.names[at].lower() == "ranking":
        return "text"
    raise DataError(
        f"the column {table.names[at]!r} holds neither the notation (a > b) nor lists (a;b); "
        "check --delimiter, or pass --layout"
    )


def _layout_of_wide(table: Table, candidates: list[int]) -> str:
    numeric = [at for at in candidates if _has_numbers(table.columns[at])]
    notation = [at for at in candidates if at not in numeric and ">" in str(table.columns[at][0])]
    if notation:
        raise DataError(
            f"the column {table.names[notation[0]]!r} looks like the notation, but is not named "
            "'ranking'; pick it with --columns"
        )
    if not numeric:
        return "order"
    example = ",".join(str(table.columns[at][0]) for at in numeric[:4])
    raise DataError(
        f"the row {example}{',...' * (len(numeric) > 4)} could be an order (item names, best "
        "first), ranks (a column per item, 1 is best) or scores (higher is best); "
        "pass --layout order, --layout ranks or --layout scores"
    )


def is_number(cell: object) -> bool:
    try:
        float(cell)  # type: ignore[arg-type]
    except (TypeError, ValueError):
        return False
    return True


def _has_numbers(column: Array) -> bool:
    """Mostly numbers, so that one bad cell does not turn ranks into names."""
    cells = [cell for cell in column[:200].tolist() if cell not in ("", "NA")]
    return 2 * sum(is_number(str(cell).replace(",", ".")) for cell in cells) > len(cells)


def _some(names: Sequence[str]) -> str:
    return ", ".join(map(repr, names[:8])) + (", ..." if len(names) > 8 else "")
