"""Join what one person said on several occasions into one partial order."""

from graphlib import CycleError
from itertools import pairwise

import numpy as np

from rankkern.errors import DataError
from rankkern.rankings.faults import Faults
from rankkern.rankings.from_arrays import rows_from_lists
from rankkern.rankings.notation import quote
from rankkern.rankings.relations import Parts, shape_of, spell_cycle
from rankkern.rankings.rows import Rows
from rankkern.rankings.shapes import Shape
from rankkern.support.arrays import Array, Ints, offsets_of

_NEW_PART, _BELOW, _TIED = range(3)  # how an item stands to the one before it


def rows_from_parts(
    items: Ints,
    levels: Array,
    owners: Ints,
    count: int,
    names: list[str],
    last: bool,
    faults: Faults,
) -> Rows:
    """Each row of `items` is a part of the ranking `owners[row]`, and a lower level is better.

    A part names no item twice, and a negative item is a blank.
    """
    order = np.argsort(levels, axis=1, kind="stable")
    items, levels = (np.take_along_axis(own, order, axis=1) for own in (items, levels))
    by_owner = np.argsort(owners, kind="stable")
    filled = (items >= 0) & faults.kept(count)[owners, None]
    part, slot = np.nonzero(filled[by_owner])
    part = by_owner[part]
    members = items[part, slot].astype(np.int32)
    levels = levels[part, slot]
    lengths = np.bincount(owners[part], minlength=count)
    signs = np.full(len(members), _NEW_PART, dtype=np.uint8)
    signs[1:] = (part[1:] == part[:-1]) * np.where(levels[1:] == levels[:-1], _TIED, _BELOW)
    if np.count_nonzero(signs == _NEW_PART) == np.count_nonzero(lengths):  # one part each
        return rows_from_lists(members, lengths, levels, names, last, faults)

    shapes: dict[Shape, int] = {}
    known: dict[tuple[tuple[int, ...], bytes], tuple[Shape, list[int]]] = {}
    shape_ids: list[int] = []
    placed: list[int] = []
    for ranking, (start, stop) in enumerate(pairwise(offsets_of(lengths).tolist())):
        slots: dict[int, int] = {}
        own = members[start:stop].tolist()
        key = tuple(slots.setdefault(item, len(slots)) for item in own), signs[start:stop].tobytes()
        found = known.get(key) or _shape(*key, [names[i] for i in slots], last, faults, ranking)
        if found is not None:
            if ranking not in faults.repaired:
                known[key] = found
            listed = list(slots)
            shape_ids.append(shapes.setdefault(found[0], len(shapes)))
            placed += [listed[slot] for slot in found[1]]
    return Rows.of(list(shapes), shape_ids, np.array(placed, dtype=np.int32))


def _shape(
    slots: tuple[int, ...], signs: bytes, names: list[str], last: bool, faults: Faults, ranking: int
) -> tuple[Shape, list[int]] | None:
    parts: Parts = []
    for slot, sign in zip(slots, signs, strict=True):
        if sign == _NEW_PART:
            parts.append([])
        if sign != _TIED:
            parts[-1].append([])
        parts[-1][-1].append(slot)
    if not parts:
        faults.reject_blank(ranking)
        return None
    try:
        return shape_of(parts, len(names), last)
    except CycleError as error:
        cause = f"its comparisons form a cycle: {spell_cycle(error, list(map(quote, names)))}"
    except DataError as error:
        faults.reject(ranking, str(error))
        return None
    faults.repair(ranking, cause, "drops what contradicts")
    return None if ranking in faults.skipped else shape_of(parts, len(names), last, True)
