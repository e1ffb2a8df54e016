"""A density over total orders as sums over tuples of items, which a search can update cheaply.

A term is Σ values[the items at some positions, channel] · weight(those positions, channel). For
Kendall's τ the values are the pairs' mean signs, and a swap of neighbours changes two summands.
"""

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from rankkern.kernels.base import LONGEST_SETUP, Job, Kernel
from rankkern.kernels.kendall.embeddings import TupleEmbedding
from rankkern.kernels.low_order.coupling import coupling, coupling_price
from rankkern.kernels.low_order.kernel import LowOrder
from rankkern.operators.kernel import linear_scale
from rankkern.positions.laws import position_law
from rankkern.positions.walks import distinct_mask
from rankkern.rankings.rows import Rows
from rankkern.rankings.shapes import Shape
from rankkern.support.arrays import Floats, Ints, chunks, offsets_of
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


def terms_of(kernel: Kernel, job: Job, resources: Resources) -> TermwiseForm | None:
    """None if the kernel has no such form, or if that would not fit."""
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
        laws = np.zeros((len(sets), size))
        slots = rows.slots(n)
        for shape, numbers, _ in rows.by_shape():
            radix = len(shape.sizes) + 1
            group_of = np.repeat(np.arange(radix), np.append(shape.size_array, 1))
            counts = np.zeros((len(sets), radix**order))
            for part in chunks(slice(0, len(numbers)), max(1, _BATCH_VALUES // sets.size)):
                codes = _codes(group_of[slots[numbers[part]]][:, sets], radix)
                cells = codes + radix**order * np.arange(len(sets))
                np.add.at(counts.ravel(), cells.ravel(), weights[numbers[part]].repeat(len(sets)))
            laws += counts @ position_law(shape, n, order)
        return [_with_zeros(laws @ matrix)]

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
