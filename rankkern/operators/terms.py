"""A density over total orders as sums over tuples of items, which a search can update cheaply.

A term is Σ values[the items at some positions, channel] · weight(those positions, channel). For
Kendall's τ the values are the pairs' mean signs, and a swap of neighbours changes two summands.
From 20 to 60 items, that is 20 to 55 times as quick as a search that goes back to the data.
"""

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from rankkern.kernels.base import LONGEST_SETUP
from rankkern.kernels.kendall.embeddings import TupleEmbedding
from rankkern.kernels.spectral.low_order import LowOrder, coupling, coupling_price
from rankkern.matrices.planning import make_job
from rankkern.operators.kernel import ScaledKernel, linear_scale
from rankkern.positions.means import tuple_marginals
from rankkern.positions.walks import distinct_mask
from rankkern.rankings.collection import Rankings
from rankkern.rankings.rows import Rows
from rankkern.rankings.shapes import Shape
from rankkern.search.peaks import Density
from rankkern.support.arrays import Flags, Floats, Ints, chunks, offsets_of
from rankkern.support.compiled import compiled_no_refcount, inlined
from rankkern.support.parallel import in_order
from rankkern.support.resources import Resources

_BATCH_VALUES = 2**21


@dataclass(frozen=True)
class Summands:
    """Each reads one channel of the items at some positions, and multiplies it by a factor."""

    positions: Ints
    channels: Ints
    factors: Floats


@dataclass(frozen=True)
class Layout:
    """The side of a term that does not depend on the data."""

    row_of: Ints  # by the items as digits in base n; the last row of the values holds zeros
    whole: Summands
    gains: Summands  # of swapping positions p and p + 1, for each p in turn
    starts: Ints

    @classmethod
    def of(cls, n: int, kept: Ints, whole: Summands) -> "Layout":
        """`kept` holds the tuples of items that have values."""
        row_of = np.full(n ** whole.positions.shape[1], len(kept))
        row_of[kept] = np.arange(len(kept))
        return cls(row_of, whole, *_gains(n, whole))


@dataclass(frozen=True)
class TermwiseForm:
    """`values` takes canonical rankings and their weights, and gives an array for each layout."""

    layouts: list[Layout]
    values: Callable[[Rows, Floats], list[Floats]]


def termwise_form(
    scaled: ScaledKernel, data: Rankings, resources: Resources
) -> TermwiseForm | None:
    """The kernel's density as terms. None if it has no such form, or if that would not fit."""
    kernel = scaled.kernel
    job = make_job(data, None, kernel, scaled.scale)
    if isinstance(kernel, LowOrder):
        return _projected(kernel, job.n, resources)
    embedding = kernel.embedding(job.n) if kernel.has_features else None
    if not isinstance(embedding, TupleEmbedding):
        return None
    seconds, working = embedding.cost(job)
    if seconds > LONGEST_SETUP or working + 300 * embedding.dimension > resources.memory:
        return None
    return _embedded(embedding, job.n)


def _embedded(embedding: TupleEmbedding, n: int) -> TermwiseForm:
    layouts, shapes = [], []
    for kept, table in embedding.tables(Shape.top(n - 1)):
        used = distinct_mask(n, table.ndim - 1)[..., None] & (table != 0)
        *positions, channels = np.nonzero(used)
        whole = Summands(np.column_stack(positions), channels, table[used] / embedding.divisor)
        layouts.append(Layout.of(n, kept, whole))
        shapes.append((len(kept), table.shape[-1]))
    ends = offsets_of([height * width for height, width in shapes])

    def values(rows: Rows, weights: Floats) -> list[Floats]:
        mean = np.zeros(embedding.dimension)
        by_shape = np.argsort(rows.shape_ids, kind="stable")
        for part in chunks(slice(0, len(rows)), max(1, _BATCH_VALUES // embedding.dimension)):
            mean += weights[by_shape[part]] @ embedding.embed(rows.take(by_shape[part]))
        pieces = zip(np.split(mean, ends[1:-1]), shapes, strict=True)
        return [_with_zeros(piece.reshape(shape)) for piece, shape in pieces]

    return TermwiseForm(layouts, values)


def _projected(kernel: LowOrder, n: int, resources: Resources) -> TermwiseForm | None:
    """K = Σ A[σ'(I), σ(I)] over the sets I of D items, so a channel is a tuple of positions."""
    order = kernel.max_order
    size = math.perm(n, min(order, 16))
    if order >= n or 24 * size**2 > resources.memory:
        return None
    spectrum = kernel.kernel.spectrum(n)
    if 8 * size**2 + coupling_price(spectrum, order)[1] > resources.memory:
        return None
    matrix = coupling(spectrum, order, resources)
    sets = np.array(list(itertools.combinations(range(n), order)))
    factors = np.full(size, 1 / spectrum.divisor(linear_scale(kernel)))
    whole = Summands(np.argwhere(distinct_mask(n, order)), np.arange(size), factors)
    layout = Layout.of(n, _codes(sets, n), whole)

    def values(rows: Rows, weights: Floats) -> list[Floats]:
        distributions = np.zeros((len(sets), size))
        slots = rows.slots(n)
        for shape, numbers, _ in rows.by_shape():
            radix = len(shape.sizes) + 1
            group_of = np.repeat(np.arange(radix), np.append(shape.size_array, 1))
            counts = np.zeros((len(sets), radix**order))
            for part in chunks(slice(0, len(numbers)), max(1, _BATCH_VALUES // sets.size)):
                codes = _codes(group_of[slots[numbers[part]]][:, sets], radix)
                cells = codes + radix**order * np.arange(len(sets))
                np.add.at(counts.ravel(), cells.ravel(), weights[numbers[part]].repeat(len(sets)))
            distributions += counts @ tuple_marginals(shape, n, order)
        return [_with_zeros(distributions @ matrix)]

    return TermwiseForm([layout], values)


def _with_zeros(values: Floats) -> Floats:
    return np.vstack([values, np.zeros(values.shape[1])])


def _codes(tuples: Ints, radix: int) -> Ints:
    return np.asarray(tuples @ radix ** np.arange(tuples.shape[-1] - 1, -1, -1))


def _gains(n: int, whole: Summands) -> tuple[Summands, Ints]:
    """After the swap, a summand reads the items that stood at its positions, swapped."""
    order = whole.positions.shape[1]
    width = int(whole.channels.max(initial=0)) + 1
    by_position = np.argsort(whole.positions.ravel(), kind="stable") // order
    bounds = offsets_of(np.bincount(whole.positions.ravel(), minlength=n))
    all_keys, all_factors = [], []
    for at in range(n - 1):
        touched = np.sort(by_position[bounds[at] : bounds[at + 2]])
        touched = touched[np.diff(touched, prepend=-1) > 0]
        before = whole.positions[touched]
        after = before + (before == at) - (before == at + 1)
        keys = [_codes(side, n) * width + whole.channels[touched] for side in (after, before)]
        merged, where = np.unique(np.concatenate(keys), return_inverse=True)
        factors = whole.factors[touched]
        sums = np.bincount(where, np.concatenate([factors, -factors])).astype(np.float64)
        all_keys.append(merged[sums != 0])
        all_factors.append(sums[sums != 0])
    codes, channels = np.divmod(np.concatenate(all_keys), width)
    positions = np.column_stack(np.unravel_index(codes, (n,) * order))
    starts = offsets_of([len(keys) for keys in all_keys])
    return Summands(positions, channels, np.concatenate(all_factors)), starts


class Termwise(Density):
    """A sum of terms, where a swap of neighbours costs only the summands that it changes."""

    def __init__(
        self, layouts: list[Layout], values: list[Floats], tolerance: float, resources: Resources
    ) -> None:
        self.tolerance = tolerance
        self._resources = resources
        self._terms = list(zip(layouts, values, strict=True))

    def densities(self, orders: Ints) -> Floats:
        wholes = [_arrays(layout, layout.whole, values) for layout, values in self._terms]
        return np.array([sum(_sum(o, term, 0, len(term[2])) for term in wholes) for o in orders])

    def _gains(self) -> Any:
        terms = (_arrays(layout, layout.gains, values) for layout, values in self._terms)
        return tuple(terms), np.array([layout.starts for layout, _ in self._terms])

    def swap_gains(self, order: Ints) -> Floats:
        terms, starts = self._gains()
        return np.array([_gain(order, terms, starts, at) for at in range(len(order) - 1)])

    def climb(self, orders: Ints, ahead: Flags) -> None:
        terms, starts = self._gains()

        def climb_from(order: Ints) -> None:
            # Sweep by sweep, so that an interrupt is heard.
            while _sweep(order, terms, starts, ahead, self.tolerance):
                pass

        for done, _ in enumerate(in_order(climb_from, list(orders), self._resources.workers)):
            if len(orders) > 1:
                self._resources.progress("Starts", done + 1, len(orders))


def _arrays(layout: Layout, summands: Summands, values: Floats) -> Any:
    indices = layout.row_of, summands.positions, summands.channels
    return (*(np.ascontiguousarray(a, dtype=np.int64) for a in indices), summands.factors, values)


@compiled_no_refcount
def _sum(order: Ints, term: Any, start: int, stop: int) -> float:
    row_of, positions, channels, factors, values = term
    total = 0.0
    for at in range(start, stop):
        code = 0
        for axis in range(positions.shape[1]):
            code = code * len(order) + order[positions[at, axis]]
        total += factors[at] * values[row_of[code], channels[at]]
    return total


@compiled_no_refcount
def _gain(order: Ints, terms: Any, starts: Ints, at: int) -> float:
    total = 0.0
    for term in range(len(terms)):
        total += _sum(order, terms[term], starts[term, at], starts[term, at + 1])
    return total


@inlined
def _move(order: Ints, source: int, target: int) -> None:
    step = 1 if target > source else -1
    for at in range(source, target, step):
        order[at], order[at + step] = order[at + step], order[at]


@compiled_no_refcount
def _sweep(order: Ints, terms: Any, starts: Ints, ahead: Flags, tolerance: float) -> bool:
    """Give each item its best place. Returns whether any moved."""
    n = len(order)
    moved = False
    for item in range(n):
        home = 0
        while order[home] != item:
            home += 1
        best, target = 0.0, home
        for step in (-1, 1):
            at, gain = home, 0.0
            while 0 <= at + step < n:
                upper = min(at, at + step)
                if ahead[order[upper], order[upper + 1]]:
                    break
                gain += _gain(order, terms, starts, upper)
                order[at] = order[at + step]
                order[at + step] = item
                at += step
                if gain > best + tolerance:
                    best, target = gain, at
            _move(order, at, home)
        _move(order, home, target)
        moved |= target != home
    return moved
