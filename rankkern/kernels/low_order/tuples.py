"""The evaluator for long rankings: one look-up for each set of D items.

With L a shape's law of positions, the table L A L'ᵀ has a row for the groups of D items in one
ranking and a column for their groups in the other. Where two shapes meet too seldom to repay their
table, the second one's law is applied entry by entry.
"""

import itertools
import math
from collections import Counter
from functools import partial
from typing import Any

import numpy as np

from rankkern.errors import ReachError
from rankkern.kernels.base import Evaluator, Job, Route
from rankkern.kernels.low_order.coupling import coupling, coupling_price
from rankkern.kernels.spectral.spectrum import Spectrum
from rankkern.positions.laws import law_price, position_law
from rankkern.support.arrays import Floats, Ints, groups_of
from rankkern.support.compiled import compiled_no_refcount
from rankkern.support.memo import Memo
from rankkern.support.prices import CALL, FETCH, STEP, VECTOR

_LOOK_UPS_PER_TILE = 2**28  # large tiles give each two shapes long runs of columns
_ROWS = 16  # their sums and one row of a table stay in the first-level cache
_Block = tuple[Ints, Ints, Ints, Ints, int, Ints, Floats]


def tuple_route(job: Job, spectrum: Spectrum, order: int, memory: int) -> Route:
    n = job.n
    shapes = job.pool.shapes
    size = float(math.perm(n, order))
    sets = math.comb(n, order)
    seconds, building = coupling_price(spectrum, order)
    rows, columns = (Counter(job.pool.shape_ids[s].tolist()) for s in (job.rows, job.columns))
    working = kept = 0.0
    numbers = {}
    for number, shape in enumerate(shapes):
        try:
            law_seconds, peak, numbers[number] = law_price(shape, n, order)
        except ReachError as error:
            raise ReachError(f"{job.place_of(shape)}: {error}") from None
        working = max(working, peak)
        seconds += law_seconds + numbers[number] * size * (STEP if shape.complete else 0.3 * VECTOR)
    height = sum(math.comb(len(shapes[s].sizes) + order, order) for s in rows)
    for number, count in columns.items():
        tabled = height * numbers[number] * (STEP if shapes[number].complete else 0.6 * VECTOR)
        direct = job.rows.stop * count * sets * 2 * FETCH if shapes[number].complete else math.inf
        seconds += min(tabled, direct) + len(rows) * 3 * CALL
        kept += 8.0 * (height * (len(shapes[number].sizes) + 1) ** order + numbers[number])
    held = 8 * size**2 + 16.0 * n * len(job.pool)
    scratch = max(building, working + 24 * size * sets)
    spare = min(kept + 16 * len(rows) * size * sets, max(0.0, memory - held - scratch) / 2)
    return Route(
        "tuples",
        lambda resources: _Tuples(
            job, spectrum, coupling(spectrum, order, resources), order, spare
        ),
        memory=held + spare,
        setup_seconds=seconds,
        entry_seconds=sets * 8 * VECTOR,
        scratch=scratch,
        tile=int(np.clip(math.sqrt(_LOOK_UPS_PER_TILE / sets), 16, 1024)),
        precompute=lambda resources: coupling(spectrum, order, resources),
    )


class _Tuples(Evaluator):
    def __init__(
        self, job: Job, spectrum: Spectrum, matrix: Floats, order: int, room: float
    ) -> None:
        pool, n = job.pool, job.n
        self._pool = pool
        self._n = n
        self._order = order
        self._coupling = matrix
        self._memo = Memo(room)
        self.divisor = spectrum.divisor(job.scale)
        self.negligible = spectrum.negligible
        self._sets = np.array(list(itertools.combinations(range(n), order)), dtype=np.uint32)
        self._groups = pool.slots(n).astype(np.uint32)
        self._by_place = []  # each shape's groups, once its items are sorted by group
        for shape, rows, _ in pool.by_shape():
            sizes = np.append(shape.size_array, n - shape.k)
            self._by_place.append(np.repeat(np.arange(len(sizes)), sizes))
            self._groups[rows] = self._by_place[-1][self._groups[rows]]
        self._items = np.argsort(self._groups, axis=1, kind="stable").astype(np.uint32)
        self.diagonal = pool.per_shape(self.length_of)

    def _law(self, shape: int) -> Any:
        return self._memo.get(
            shape, lambda: position_law(self._pool.shapes[shape], self._n, self._order)
        )

    def _radix(self, shape: int) -> int:
        return len(self._pool.shapes[shape].sizes) + 1

    def fill(self, rows: slice, columns: slice, out: Floats) -> None:
        theirs = [
            (shape, at, np.ascontiguousarray(self._groups[columns][at].T))
            for shape, at in groups_of(self._pool.shape_ids[columns])
        ]
        for shape, at in groups_of(self._pool.shape_ids[rows]):
            self._fill_shape(shape, self._items[rows][at], theirs, at, out)

    def _fill_shape(
        self, shape: int, items: Ints, theirs: list[Any], at: Ints, out: Floats
    ) -> None:
        powers = self._radix(shape) ** np.arange(self._order - 1, -1, -1)
        used, lines = np.unique(self._by_place[shape][self._sets] @ powers, return_inverse=True)
        spread = self._memo.get((shape,), lambda: self._law(shape)[used] @ self._coupling)
        codes = np.empty(max(len(columns) for _, columns, _ in theirs), dtype=np.uint32)
        for other, columns, groups in theirs:
            law = self._law(other)
            sums = np.zeros((len(items), len(columns)))
            common = self._sets, lines, items, groups, self._radix(other), codes, sums
            if self._pool.shapes[other].complete and sums.size < min(law.shape[0], len(used)) / 4:
                _add_by_law(spread, law.indptr, law.indices, law.data, common)
            else:
                table = self._memo.get((shape, other), partial(_table, spread, law))
                _add_by_table(table, common)
            out[at[:, None], columns] = sums


def _table(spread: Floats, law: Any) -> Floats:
    return np.ascontiguousarray((law @ spread.T).T)


@compiled_no_refcount
def _encode(places: Ints, items: Ints, groups: Ints, radix: int, codes: Ints) -> None:
    """The groups that each column gives to one set of the row's items, as one number."""
    for column in range(groups.shape[1]):
        codes[column] = 0
    for place in places:
        of_item = groups[items[place]]
        for column in range(groups.shape[1]):
            codes[column] = codes[column] * np.uint32(radix) + of_item[column]


@compiled_no_refcount
def _add_by_table(table: Floats, block: _Block) -> None:
    sets, lines, items, groups, radix, codes, sums = block
    for start in range(0, len(items), _ROWS):
        for index in range(len(sets)):
            line = table[lines[index]]
            for row in range(start, min(start + _ROWS, len(items))):
                _encode(sets[index], items[row], groups, radix, codes)
                target = sums[row]
                for column in range(len(target)):
                    target[column] += line[codes[column]]


@compiled_no_refcount
def _add_by_law(
    spread: Floats, starts: Ints, positions: Ints, chances: Floats, block: _Block
) -> None:
    sets, lines, items, groups, radix, codes, sums = block
    for index in range(len(sets)):
        line = spread[lines[index]]
        for row in range(len(items)):
            _encode(sets[index], items[row], groups, radix, codes)
            for column in range(sums.shape[1]):
                total = 0.0
                for at in range(starts[codes[column]], starts[codes[column] + 1]):
                    total += chances[at] * line[positions[at]]
                sums[row, column] += total
