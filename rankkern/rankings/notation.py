"""Read the notation: `a > b = c > *` and `a > b & c > d`."""

import re
import sys
from collections.abc import Iterable
from graphlib import CycleError

import numpy as np

from rankkern.errors import DataError, OptionError, RowError
from rankkern.rankings.arrange import arrange
from rankkern.rankings.posets import Poset, closure, mask_of
from rankkern.rankings.rows import Rows
from rankkern.rankings.shapes import Shape

_STAR = -1
_OPERATOR = re.compile(r"([>=&])")
_TERM = re.compile(r'\s*(?:"((?:[^"]|"")*)"\s*|([^>=&]*))([>=&]|\Z)')
# Taking `a < b` for one long name would lose the ranking without a word.
_FOREIGN_SIGN = re.compile(r"[<≻≺≥≤→←＞]")


def quote(name: str, always: bool = False) -> str:
    """An item's name as the notation must write it."""
    plain = not always and name == name.strip() and name != "*" and not name.startswith('"')
    if plain and not _OPERATOR.search(name) and not _FOREIGN_SIGN.search(name):
        return name
    return '"' + name.replace('"', '""') + '"'


def parse_rows(texts: Iterable[str], last: bool) -> tuple[Rows, list[str]]:
    """Rankings and their items' names. `last` puts unnamed items last where no `*` says where."""
    items: dict[str, int] = {}
    shapes: dict[Shape, int] = {}
    known: dict[tuple[str, tuple[int, ...]], tuple[int, list[int]]] = {}
    shape_ids: list[int] = []
    members: list[int] = []
    for row, text in enumerate(texts):
        try:
            terms, operators = _split(text)
            slots: dict[str, int] = {}
            pattern = tuple(_STAR if t is None else slots.setdefault(t, len(slots)) for t in terms)
            if (operators, pattern) not in known:
                shape, order = _shape(_parts(operators, pattern), list(slots), last)
                known[operators, pattern] = shapes.setdefault(shape, len(shapes)), order
        except DataError as error:
            raise RowError(row, str(error)) from None
        shape_id, order = known[operators, pattern]
        numbers = [items.setdefault(name, len(items)) for name in slots]
        shape_ids.append(shape_id)
        members += [numbers[slot] for slot in order]
    return Rows.of(list(shapes), shape_ids, np.array(members, dtype=np.int32)), list(items)


def parse_shape(text: str, n: int) -> Shape:
    """`total`, `top-3`, `bottom-2`, `chain-5`, `3+2`, or any ranking in the notation."""
    text = text.strip()
    if text == "total":
        return Shape.top(n - 1)
    named = re.fullmatch(r"(top|bottom|chain)-(\d+)", text)
    if named or re.fullmatch(r"\d+(\+\d+)+", text):
        lengths = [int(number) for number in re.findall(r"\d+", text)]
        if min(lengths) < 1 or sum(lengths) > n:
            raise OptionError(f"--shape {text} must name between 1 and {n} items")
        chains = [" > ".join(f"{p}.{i}" for i in range(size)) for p, size in enumerate(lengths)]
        form = {"top": "{} > *", "bottom": "* > {}"}.get(named[1] if named else "", "{}")
        text = form.format(" & ".join(chains))
    elif text != "*" and not _OPERATOR.search(text):
        raise OptionError(
            f"--shape {text!r} is not a shape: write total, top-3, bottom-2, chain-5, 3+2, "
            "or a ranking such as 'a > b = c > *'"
        )
    try:
        rows, names = parse_rows([text], last=False)
    except RowError as error:
        raise OptionError(f"--shape {text!r}: {error.cause}") from None
    if len(names) > n:
        raise OptionError(f"--shape {text!r} names {len(names)} items, but there are only {n}")
    return rows.shapes[0]


def _split(text: str) -> tuple[list[str | None], str]:
    """The names, with None for `*`, and the operators between them."""
    if not isinstance(text, str):
        raise DataError(f"expected a ranking as text, found {text!r}")
    if not text.strip():
        raise DataError("it ranks no item")
    terms: list[str | None] = []
    operators = ""
    for match in _TERM.finditer(text):
        quoted, bare, operator = match.groups()
        name = bare.strip() if quoted is None else quoted.replace('""', '"')
        if not name:
            where = f"before {operator!r}" if operator else "at the end"
            raise DataError(f"a name is missing {where} (character {match.start(3) + 1})")
        if quoted is None and (sign := _FOREIGN_SIGN.search(name)):
            raise DataError(
                f"{sign[0]!r} in {name!r} is not part of the notation: write the better item "
                "first with '>', or put double quotes around a name that contains the sign"
            )
        if quoted is None and name.startswith('"') and name.count('"') % 2:
            raise DataError(f"the quote in {name!r} is not closed")
        terms.append(None if quoted is None and name == "*" else name)
        operators += operator
        if not operator:
            break
    return terms, operators


def _parts(operators: str, pattern: tuple[int, ...]) -> list[list[list[int]]]:
    """Nest the slots as parts, then levels, then ties."""
    parts: list[list[list[int]]] = []
    for operator, slot in zip("&" + operators, pattern, strict=True):
        if operator == "&":
            parts.append([])
        if operator != "=":
            parts[-1].append([])
        parts[-1][-1].append(slot)
    return parts


def _shape(parts: list[list[list[int]]], names: list[str], last: bool) -> tuple[Shape, list[int]]:
    """The shape, and which of the names fills each of its slots."""
    starred = False
    for part in parts:
        seen: set[int] = set()
        for slot in (slot for level in part for slot in level):
            if slot in seen:
                raise DataError(f"{'*' if slot == _STAR else names[slot]!r} is repeated")
            seen.add(slot)
        starred |= _STAR in seen
    if last and not starred:
        everyone = [list(range(len(names))), [_STAR]]
        parts = [[*parts[0], [_STAR]]] if len(parts) == 1 else [*parts, everyone]
    if len(parts) > 1:
        return _merge(parts, names)
    levels = [level for level in parts[0] if _STAR not in level]
    sizes = tuple(len(level) for level in levels)
    star = next((at for at, level in enumerate(parts[0]) if _STAR in level), None)
    shape = Shape(sizes) if star is None else Shape(sizes, star, len(sizes) - star)
    return shape, [slot for level in levels for slot in level]


def _merge(parts: list[list[list[int]]], names: list[str]) -> tuple[Shape, list[int]]:
    rest = len(names)
    parents = [0] * (rest + 1)
    for part in parts:
        others = set(range(rest + 1)).difference(*part)  # what `*` stands for in this part
        higher = 0
        for level in part:
            nodes = others.union(level) - {_STAR} if _STAR in level else level
            for node in nodes:
                parents[node] |= higher
            higher = mask_of(nodes)
    try:
        above = closure(parents)
    except CycleError as error:
        cycle = " > ".join("*" if node == rest else quote(names[node]) for node in error.args[1])
        raise DataError(f"its parts form a cycle: {cycle}") from None
    # An endless rest is the group that stays unnamed, so the shape holds for any n.
    shape, order, _ = arrange(Poset((1,) * rest + (sys.maxsize,), above))
    return shape, order
