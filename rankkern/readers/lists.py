"""Several names in one cell: a list of places, or the names that share a place."""

import ast
import json
import re
import warnings
from collections import Counter

import numpy as np

from rankkern.rankings.texts import decoded, number_runs
from rankkern.readers.errors import Reject
from rankkern.readers.tables import Column, Lists, as_texts, coded
from rankkern.support.arrays import Ints, offsets_of, ranges
from rankkern.support.numbers import is_number

JSON_TIE = re.compile("\x1f")  # joins the names of an inner list, until `split_ties` parts them
SIGN_NAMES = {" ": "space", "\n": "newline", "\t": "tab"}
_SIGNS = ";\n\t|,"


def split_lists(
    column: Column, separator: str | None, reject: Reject
) -> tuple[Ints, list[str], Ints]:
    """The places of all cells end to end, as `coded` gives them, and how many each cell has."""
    if isinstance(column, Lists):
        return *coded([column.names]), column.lengths
    sign = separator or ";"
    if len(sign.encode()) == 1 and sign != " ":
        pieces, lengths = as_texts(column).cut_after(sign.encode())
        codes, runs = number_runs(pieces)
        return codes, [decoded(run).removesuffix(sign).strip() for run in runs], lengths
    codes, cells = coded([column])
    places = [
        _from_json(cell) if sign == "json" else cell.split(sign.strip() or None) for cell in cells
    ]
    for row in np.flatnonzero(np.array([listed is None for listed in places])[codes]).tolist():
        reject(row, 'it is no list such as ["a", "b"]')
    return _spread(codes, [listed or [] for listed in places])


def split_ties(
    codes: Ints, cells: list[str], sign: re.Pattern[str]
) -> tuple[Ints, list[str], Ints]:
    """As `split_lists`, but the last result says which place each name comes from."""
    spread, names, sizes = _spread(codes, list(map(sign.split, cells)))
    return spread, names, np.repeat(np.arange(len(codes)), sizes)


def separator_in(cells: list[str]) -> str | None:
    """The sign that cuts most cells into pieces which turn up at different positions."""
    cells = [cell for cell in dict.fromkeys(cells) if cell and not is_number(cell)]
    if cells and all(cell[0] + cell[-1] == "[]" and _from_json(cell) is not None for cell in cells):
        return "json"
    others = Counter(re.findall(r"[^\w\s.'\"()>=&-]", "".join(cells)[:10_000])).most_common(3)
    for sign in dict.fromkeys([*_SIGNS, *dict(others), "-", " "]):
        positions: dict[str, set[int]] = {}
        for cell in cells:
            for at, piece in enumerate(filter(None, map(str.strip, cell.split(sign)))):
                positions.setdefault(piece, set()).add(at)
        if sign not in f"{_SIGNS} " and any(piece[0].isdigit() for piece in positions):  # dates
            continue
        if sign in " -" and all(cell.count(sign) < 2 for cell in cells):  # Milk Chocolate
            continue
        moving = sum(len(places) > 1 for places in positions.values())
        if 2 * sum(sign in cell for cell in cells) > len(cells) and 2 * moving > len(positions) > 1:
            return sign
    return None


def _spread(codes: Ints, pieces: list[list[str]]) -> tuple[Ints, list[str], Ints]:
    numbers: dict[str, int] = {}
    flat = [
        numbers.setdefault(piece.strip(), len(numbers)) for listed in pieces for piece in listed
    ]
    sizes = np.array([len(listed) for listed in pieces], dtype=np.int64)
    spread = np.array(flat, dtype=np.int32)[ranges(offsets_of(sizes)[codes], sizes[codes])]
    return spread, list(numbers), sizes[codes]


def _from_json(cell: str) -> list[str] | None:
    """A JSON list, or a Python one as pandas writes it. An inner list is a tie."""
    for parse in (json.loads, ast.literal_eval):
        try:
            with warnings.catch_warnings(action="ignore"):  # about Python's escapes
                places = parse(cell or "[]")
        except (ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
            continue
        if not isinstance(places, list | tuple):
            return None
        ties = [
            place if isinstance(place, list) else [place] for place in places if place is not None
        ]
        if all(isinstance(name, str | int | float) for place in ties for name in place):
            return [JSON_TIE.pattern.join(map(str, place)) for place in ties]
    return None
