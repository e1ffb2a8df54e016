"""Read the notation: `a > b = c > *` and `a > b & c > d`.

Rows are cut into terms with array operations, and each distinct term and each distinct pattern of
operators is looked at once. Only a row that repeats a name, quotes an operator or has a fault is
parsed on its own.
"""

import re
from collections.abc import Iterable
from graphlib import CycleError
from typing import NamedTuple

import numpy as np

from rankkern.errors import DataError, OptionError, RowError
from rankkern.rankings.faults import Faults, shown
from rankkern.rankings.from_arrays import by_first_appearance, name_of, rows_with_repeats
from rankkern.rankings.relations import STAR, Parts, shape_of, spell_cycle
from rankkern.rankings.rows import Rows
from rankkern.rankings.shapes import Exhaustive, Shape
from rankkern.rankings.texts import Texts, decoded, number_runs, runs_of
from rankkern.spelling import option
from rankkern.support.arrays import Ints, offsets_of, ranges

_OPERATOR = re.compile(r"([>=&])")
_TERM = re.compile(r'\s*+(?:"((?:[^"]|"")*+)"\s*+|([^>=&]*+))([>=&]|\Z)')
# Taking `a < b` for one long name would lose the ranking without a word.
_FOREIGN_SIGN = re.compile(r"[<≻≺≥≤→←＞＝＆]")

# A term's kind is the index of the operator that ends it, plus these flags.
_ENDINGS = ("", ">", "=", "&")
_IS_STAR = 4
_IS_ODD = 8


class _Plan(NamedTuple):
    shape: Shape
    order: list[int]  # which of a row's terms fills each slot
    repairs: tuple[tuple[str, str], ...] = ()


def quote(name: str, always: bool = False) -> str:
    """An item's name as the notation must write it."""
    plain = not always and name == name.strip() and name != "*" and not name.startswith('"')
    if plain and not _OPERATOR.search(name) and not _FOREIGN_SIGN.search(name):
        return name
    return '"' + name.replace('"', '""') + '"'


def spell_rows(rows: Rows, items: Iterable[str]) -> list[str]:
    """Each row in the notation."""
    names = np.array([quote(name) for name in items], dtype=object)
    texts = np.empty(len(rows), dtype=object)
    for shape, numbers, members in rows.by_shape():
        texts[numbers] = [shape.spell(row) for row in names[members].tolist()]
    return list(texts)


def parse_rows(
    texts: Iterable[str] | Texts, last: bool, faults: Faults | None = None
) -> tuple[Rows, list[str]]:
    """Rankings and their items' names. `last` puts unnamed items last where no `*` says where."""
    faults = faults or Faults()
    texts = texts if isinstance(texts, Texts) else _packed(list(texts))
    numbers: dict[str | None, int] = {None: 0}
    terms, kinds, lengths = _terms(texts, numbers)
    offsets = offsets_of(lengths)
    plan_ids, patterns = number_runs([runs_of(kinds, lengths)])
    alone = np.zeros(len(lengths), dtype=np.bool_)
    alone[rows_with_repeats(terms, offsets, len(numbers))] = True
    uses = np.bincount(plan_ids[~alone], minlength=len(patterns)).tolist()
    plans = [
        _plan_of_kinds(kinds, last) if n else None for kinds, n in zip(patterns, uses, strict=True)
    ]
    alone |= np.array([plan is None for plan in plans], dtype=np.bool_)[plan_ids]

    starts = offsets[:-1].copy()
    added = list[int]()
    known: dict[tuple[str, tuple[int, ...]], int] = {}
    for row, text in zip(np.flatnonzero(alone).tolist(), texts.select(alone).tolist(), strict=True):
        if not text:
            faults.reject_blank(row)
            continue
        try:
            names, operators, pattern = _split(text)
            number = known.get((operators, pattern))
            if number is None:
                plan = _plan(operators, pattern, names, last, faults.policy == "repair")
        except DataError as error:
            faults.reject(row, str(error))
            continue
        if number is None:
            number = len(plans)
            plans.append(plan)
            for cause, remedy in plan.repairs:
                faults.repair(row, cause, remedy)
            if not plan.repairs:
                known[operators, pattern] = number
        plan_ids[row] = number
        starts[row] = len(terms) + len(added)
        added += [numbers.setdefault(name, len(numbers)) for name in names]

    for number, made in enumerate(plans):
        if made and isinstance(made.shape, Exhaustive) and made.shape.k < len(numbers) - 1:
            for row in np.flatnonzero(plan_ids == number).tolist():
                faults.reject(row, made.shape.cause)
    kept = faults.kept(len(lengths))
    rows = _fill(plans, plan_ids[kept], np.append(terms, np.array(added, np.int32)), starts[kept])
    members, items = by_first_appearance(rows.members, [name or "" for name in numbers])
    return Rows(rows.shapes, rows.shape_ids, rows.offsets, members), items


def shape_length(text: str, n: int) -> int:
    """At most how many items `parse_shape` would name, without building them."""
    if text.strip() == "total":
        return n
    lengths = re.fullmatch(r"\s*(?:[a-z]+-)?([0-9]{1,10}(?:\+[0-9]{1,10})*)\s*", text)
    count = sum(map(int, lengths[1].split("+"))) if lengths else len(text)
    return count if count <= n else 0  # more is an error at once


def parse_shape(text: str, n: int) -> Shape:
    """`total`, `top-3`, `bottom-2`, `chain-5`, `3+2`, or any ranking in the notation."""
    text = text.strip()
    if text == "total":
        return Shape.top(n - 1)
    named = re.fullmatch(r"(top|bottom|chain)-([0-9]{1,10})", text)
    if named or re.fullmatch(r"[0-9]{1,10}(\+[0-9]{1,10})+", text):
        lengths = [int(number) for number in re.findall(r"\d+", text)]
        if min(lengths) < 1 or sum(lengths) > n:
            raise OptionError(f"{option('shape', text)} must name between 1 and {n} items")
        chains = [" > ".join(f"{p}.{i}" for i in range(size)) for p, size in enumerate(lengths)]
        form = {"top": "{} > *", "bottom": "* > {}"}.get(named[1] if named else "", "{}")
        text = form.format(" & ".join(chains))
    elif text != "*" and not _OPERATOR.search(text):
        raise OptionError(
            f"{option('shape', text)} is not a shape: write total, top-3, bottom-2, chain-5, 3+2, "
            "or a ranking such as 'a > b = c > *'"
        )
    try:
        rows, names = parse_rows([text], last=False)
    except RowError as error:
        raise OptionError(f"{option('shape', text)}: {error.cause}") from None
    if len(names) > n:
        raise OptionError(
            f"{option('shape', text)} names {len(names)} items, but there are only {n}"
        )
    return rows.shapes[0]


def _packed(texts: list[str]) -> Texts:
    try:
        return Texts.of(texts)
    except TypeError:
        row = next(row for row, text in enumerate(texts) if not isinstance(text, str))
        raise RowError(row, f"expected a ranking as text, found {shown(texts[row])}") from None


def _terms(texts: Texts, numbers: dict[str | None, int]) -> tuple[Ints, Ints, Ints]:
    """Cut after every operator. Returns each term's item and kind, and each row's length."""
    pieces, lengths = texts.cut_after(b">=&")
    codes, distinct = number_runs(pieces)
    items = np.zeros(len(distinct), np.int32)
    kinds = np.full(len(distinct), _IS_ODD, np.uint8)
    for code, term in enumerate(distinct):
        match = _TERM.match(decoded(term))
        # An open quote goes on past the operator, so its row is left to `_split`.
        if match is None or (match[2] or "").startswith('"'):
            continue
        try:
            name = _name(match)
        except DataError:
            continue
        items[code] = numbers.setdefault(name, len(numbers))
        kinds[code] = _ENDINGS.index(match[3]) + _IS_STAR * (name is None)
    return items[codes], kinds[codes], lengths


def _plan_of_kinds(kinds: bytes, last: bool) -> _Plan | None:
    """For rows of distinct names. None if they need a closer look."""
    if not kinds or max(kinds) >= _IS_ODD or kinds[-1] % _IS_STAR:
        return None
    named = [at for at, kind in enumerate(kinds) if kind < _IS_STAR]
    slots = iter(range(len(named)))
    pattern = tuple(next(slots) if kind < _IS_STAR else STAR for kind in kinds)
    operators = "".join(_ENDINGS[kind % _IS_STAR] for kind in kinds)
    try:
        plan = _plan(operators, pattern, [""] * len(named), last, repair=False)
    except DataError:
        return None
    return _Plan(plan.shape, [named[slot] for slot in plan.order])


def _fill(plans: list[_Plan | None], plan_ids: Ints, terms: Ints, starts: Ints) -> Rows:
    shapes: dict[Shape, int] = {}
    shape_ids, sizes = np.zeros(len(plans), np.int32), np.zeros(len(plans), np.int64)
    orders: list[int] = []
    for number in np.flatnonzero(np.bincount(plan_ids)).tolist():
        if plan := plans[number]:
            shape_ids[number] = shapes.setdefault(plan.shape, len(shapes))
            sizes[number] = len(plan.order)
            orders += plan.order
    order = np.array(orders, dtype=np.int64)
    order_starts = offsets_of(sizes)
    members = [np.zeros(0, np.int32)]
    for first in range(0, len(plan_ids), 2**13):  # in pieces that stay in the processor's cache
        chosen = plan_ids[first : first + 2**13]
        base = starts[first : first + 2**13]
        within = order[ranges(order_starts[chosen], sizes[chosen])]
        members.append(terms[np.repeat(base, sizes[chosen]) + within])
    return Rows.of(list(shapes), shape_ids[plan_ids], np.concatenate(members))


def _split(text: str) -> tuple[list[str], str, tuple[int, ...]]:
    """The distinct names, the operators, and for each term its name's index or STAR."""
    slots: dict[str, int] = {}
    pattern, operators = [], []
    for match in _TERM.finditer(text):
        name = _name(match)
        pattern.append(STAR if name is None else slots.setdefault(name, len(slots)))
        operators.append(match[3])
        if not match[3]:
            break
    return list(slots), "".join(operators), tuple(pattern)


def _name(term: re.Match[str]) -> str | None:
    """None for the star."""
    quoted, bare, operator = term.groups()
    name = bare.strip() if quoted is None else quoted.replace('""', '"')
    if not name:
        where = f"before {operator!r}" if operator else "at the end"
        raise DataError(f"a name is missing {where} (character {term.start(3) + 1})")
    if quoted is None and (sign := _FOREIGN_SIGN.search(name)):
        raise DataError(
            f"{sign[0]!r} in {shown(name)} is not part of the notation: write the better item "
            "first with '>', or put double quotes around a name that contains the sign"
        )
    if quoted is None and name.startswith('"') and name.count('"') % 2:
        raise DataError(f"the quote in {shown(name)} is not closed")
    return None if quoted is None and name == "*" else name_of(name)


def _plan(
    operators: str, pattern: tuple[int, ...], names: list[str], last: bool, repair: bool
) -> _Plan:
    repairs = []
    parts: Parts = []
    seen: set[int] = set()
    for operator, slot in zip("&" + operators, pattern, strict=True):
        if operator == "&":
            parts.append([])
            seen = set()
        if operator != "=":
            parts[-1].append([])
        if slot not in seen:
            parts[-1][-1].append(slot)
            seen.add(slot)
            continue
        cause = f"{shown('*' if slot == STAR else names[slot])} is repeated"
        if slot == STAR or not repair:
            raise DataError(cause)
        repairs.append((cause, "keeps its best place"))
    parts = [list(filter(None, part)) for part in parts] if repairs else parts
    try:
        shape, order = shape_of(parts, len(names), last)
    except CycleError as error:
        cause = f"its parts form a cycle: {spell_cycle(error, list(map(quote, names)))}"
        if not repair or STAR in pattern:
            raise DataError(cause) from None
        repairs.append((cause, "drops what contradicts"))
        shape, order = shape_of(parts, len(names), last, repair=True)
    return _Plan(shape, order, tuple(repairs))
