"""The layouts that spread a ranking over several rows: `long` and `pairs`."""

from collections.abc import Callable
from dataclasses import dataclass
from graphlib import CycleError
from itertools import pairwise

import numpy as np

from rankkern.errors import DataError, RowError
from rankkern.rankings.collection import row_numbers
from rankkern.rankings.faults import Faults, shown
from rankkern.rankings.from_arrays import BLANK, by_first_appearance, rows_from_lists
from rankkern.rankings.notation import quote
from rankkern.rankings.relations import Parts, shape_of, spell_cycle
from rankkern.rankings.rows import Rows
from rankkern.rankings.shapes import Shape
from rankkern.rankings.texts import Texts
from rankkern.readers.columns import some
from rankkern.readers.detection import Plan
from rankkern.readers.items import number_items, warn, warn_of_similar
from rankkern.readers.numbers import read_numbers
from rankkern.readers.options import Options
from rankkern.readers.spelling import is_number, loosely
from rankkern.readers.tables import Column, Table, as_array, as_texts, blank, coded, distinct
from rankkern.support.arrays import Flags, Ints, offsets_of

_LEFT, _RIGHT, _TIE, _UNKNOWN = range(4)
_TIES = ("tie", "draw")
_OUTCOMES = {"left": _LEFT, "right": _RIGHT} | dict.fromkeys(_TIES, _TIE)


@dataclass(frozen=True)
class Groups:
    """Which ranking each row of a table belongs to, in the order of first appearance."""

    table: Table
    of_row: Ints
    ids: list[str]
    firsts: Ints

    @classmethod
    def by(cls, table: Table, at: int | None) -> "Groups":
        if at is None:
            rows = np.arange(len(table))
            return cls(table, rows, row_numbers(len(table)).tolist(), rows)
        of_row, ids = by_first_appearance(*distinct(table.columns[at]))
        # A ranking first appears where the largest number so far goes up.
        firsts = np.flatnonzero(np.diff(np.maximum.accumulate(of_row), prepend=-1))
        return cls(table, of_row, ids, firsts)

    def place(self, group: int) -> str:
        row = int(self.firsts[group])
        return f"ranking {shown(self.ids[group])} (from {self.table.line(row) or f'row {row + 1}'})"

    def rejecter(self, faults: Faults) -> Callable[[int, str], None]:
        """A bad row makes its whole ranking invalid."""

        def reject(row: int, cause: str) -> None:
            where = self.table.line(row) or f"row {row + 1}"
            faults.reject(int(self.of_row[row]), f"{where}: {cause}")

        return reject

    def one_value(self, column: Column) -> tuple[Ints, Ints]:
        """For each ranking a row that holds its value, and the rows that disagree with that."""
        codes = distinct(column)[0]
        filled = np.flatnonzero(~blank(column))
        holders = self.firsts.copy()
        groups, first = np.unique(self.of_row[filled], return_index=True)
        holders[groups] = filled[first]
        return holders, filled[codes[filled] != codes[holders[self.of_row[filled]]]]


def check_groups(groups: Groups, plan: Plan, options: Options, faults: Faults) -> dict[str, Column]:
    """A ranking has an id, and at most one label, count and weight. Returns those, by role."""
    table, reject = groups.table, groups.rejecter(faults)
    if "" in groups.ids:
        reject(int(groups.firsts[groups.ids.index("")]), "it has no id")
    warn_of_similar(groups.ids, "rankings")
    spare = [name for at, name in enumerate(table.names) if name and at not in plan.roles.values()]
    assumed = options.id_column is None and "id_column" in plan.roles
    if assumed and spare and len(groups.ids) == len(table) > 2:
        warn(
            f"no two rows share their {shown(table.names[plan.roles['id_column']])}, so each is a "
            f"ranking of its own; to group them by one of {some(spare)}, pass --id-column"
        )
    if "winner_column" in plan.roles and (ties := [own for own in spare if loosely(own) in _TIES]):
        warn(f"the column {shown(ties[0])} is not read; ties need --outcome-column")
    own_cells: dict[str, Column] = {}
    for role in ("label", "count_column", "weight_column"):
        if (at := plan.roles.get(role)) is None:
            continue
        holders, dissenters = groups.one_value(table.columns[at])
        for row in dissenters.tolist():
            reject(row, f"its {shown(table.names[at])} differs from that of an earlier row")
        cells = as_array(table.columns[at])[holders]
        own_cells[role] = Texts.of(cells.tolist()) if cells.dtype == object else cells
    return own_cells


def read_long(
    groups: Groups, plan: Plan, options: Options, faults: Faults, notes: list[str]
) -> tuple[Rows, list[str]]:
    table, (item_at, value_at) = groups.table, plan.columns
    reject = groups.rejecter(faults)
    are_ranks = "rank_column" in plan.roles
    codes, cells = coded([table.columns[item_at]])
    # The marker stands for a missing rank, so with `--missing 0` an item may still be named 0.
    words = [marker for marker in options.markers if not marker.lstrip("-").isdecimal()]
    numbers, names = number_items(cells, Options(missing=words), notes)
    named = numbers[codes]

    pending: list[tuple[int, str]] = []
    try:
        values, present = read_numbers(
            [table.columns[value_at]],
            [table.names[value_at]],
            are_ranks,
            options,
            lambda row, cause: pending.append((row, cause)),
        )
    except RowError as error:  # it counts the table's rows, not rankings
        raise DataError(f"{table.place(error.row)}: {error.cause}") from None
    for row, cause in pending:
        reject(row, cause)
    levels = values[:, 0]
    order = np.argsort(levels, kind="stable")[:: 1 if are_ranks else -1]
    order = order[np.argsort(groups.of_row[order], kind="stable")]
    members = np.where(present[:, 0], named, BLANK)[order]
    lengths = np.bincount(groups.of_row)
    rows = rows_from_lists(members, lengths, levels[order], names, options.last, faults)
    return _without_unused(rows, names, named[faults.kept(len(lengths))[groups.of_row]])


def read_pairs(
    groups: Groups, plan: Plan, options: Options, faults: Faults, notes: list[str]
) -> tuple[Rows, list[str]]:
    table, reject = groups.table, groups.rejecter(faults)
    codes, cells = coded([table.columns[at] for at in plan.columns[:2]])
    numbers, names = number_items(cells, options, notes)
    pairs = numbers[codes].reshape(2, -1).T.copy()
    outcomes = np.full(len(table), _LEFT)
    answered: Flags = (pairs[:, 0] >= 0) | (pairs[:, 1] >= 0)
    if len(plan.columns) == 3:
        outcomes, answered = _outcomes(table, plan, options, answered, reject)
    for row in np.flatnonzero(answered & (pairs < 0).any(axis=1)).tolist():
        reject(row, "it names only one item")
    for row in np.flatnonzero(answered & (pairs[:, 0] == pairs[:, 1])).tolist():
        cause = f"{shown(names[pairs[row, 0]])} is compared with itself"
        faults.repair(int(groups.of_row[row]), cause, "drops that comparison")
        answered[row] = False
    pairs[outcomes == _RIGHT] = pairs[outcomes == _RIGHT, ::-1]

    used = np.flatnonzero(answered)
    used = used[np.argsort(groups.of_row[used], kind="stable")]
    offsets = offsets_of(np.bincount(groups.of_row[used], minlength=len(groups.ids)))
    comparisons, tied = pairs[used], outcomes[used] == _TIE
    shapes: dict[Shape, int] = {}
    known: dict[tuple[tuple[int, ...], bytes], tuple[Shape, list[int]]] = {}
    shape_ids: list[int] = []
    members: list[int] = []
    for group, (start, stop) in enumerate(pairwise(offsets.tolist())):
        slots: dict[int, int] = {}
        own = comparisons[start:stop].ravel().tolist()
        key = tuple(slots.setdefault(item, len(slots)) for item in own), tied[start:stop].tobytes()
        if group in faults.skipped:
            continue
        found = known.get(key) or _shape(*key, [names[i] for i in slots], options, faults, group)
        if found is not None:
            if group not in faults.repaired:
                known[key] = found
            items = list(slots)
            shape_ids.append(shapes.setdefault(found[0], len(shapes)))
            members += [items[slot] for slot in found[1]]
    rows = Rows.of(list(shapes), shape_ids, np.array(members, dtype=np.int32))
    return _without_unused(rows, names, pairs[faults.kept(len(groups.ids))[groups.of_row]].ravel())


def _outcomes(
    table: Table, plan: Plan, options: Options, answered: Flags, reject: Callable[[int, str], None]
) -> tuple[Ints, Flags]:
    """By the words left, right and tie, the header of the winning side, or the winner's name."""
    left, right, outcome = plan.columns
    words = {loosely(table.names[left]): _LEFT, loosely(table.names[right]): _RIGHT}
    words = _OUTCOMES if table.heading.numbered else words | _OUTCOMES
    codes, cells = coded([table.columns[outcome]])
    outcomes = np.array([words.get(loosely(cell).rstrip("."), _UNKNOWN) for cell in cells])[codes]
    if (unknown := outcomes == _UNKNOWN).any() and not _could_be_codes(cells):
        numbers, _ = distinct(Texts.joined(as_texts(table.columns[at]) for at in plan.columns))
        *sides, winners = numbers.reshape(3, -1)
        for side, own in zip((_LEFT, _RIGHT), sides, strict=True):
            outcomes[unknown & (winners == own)] = side
    answered = answered & np.array([c != "" and c not in options.markers for c in cells])[codes]
    for row in np.flatnonzero(answered & (outcomes == _UNKNOWN)).tolist():
        cell = shown(cells[codes[row]])
        reject(row, f"the outcome {cell} is not left, right, tie or a winner")
    return outcomes, answered


def _could_be_codes(outcomes: list[str]) -> bool:
    """Numbers may mean the sides as well as items of those names."""
    return all(is_number(cell) or cell.lower() in ("", *_TIES) for cell in outcomes)


def _shape(
    slots: tuple[int, ...],
    tied: bytes,
    names: list[str],
    options: Options,
    faults: Faults,
    group: int,
) -> tuple[Shape, list[int]] | None:
    sides = zip(slots[::2], slots[1::2], tied, strict=True)
    parts: Parts = [[[one, other]] if tie else [[one], [other]] for one, other, tie in sides]
    if not parts:
        faults.reject_blank(group)
        return None
    try:
        return shape_of(parts, len(names), options.last)
    except CycleError as error:
        cause = f"its comparisons form a cycle: {spell_cycle(error, list(map(quote, names)))}"
    except DataError as error:
        faults.reject(group, str(error))
        return None
    faults.repair(group, cause, "drops what contradicts")
    return None if group in faults.skipped else shape_of(parts, len(names), options.last, True)


def _without_unused(rows: Rows, names: list[str], named: Ints) -> tuple[Rows, list[str]]:
    """Keep the items that a kept ranking's rows name, even if they give them no place."""
    named = np.concatenate([named[named >= 0], rows.members])
    numbers, names = by_first_appearance(named, names)
    members = numbers[len(numbers) - len(rows.members) :].copy()
    return Rows(rows.shapes, rows.shape_ids, rows.offsets, members), names
