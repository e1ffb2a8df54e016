"""Weights U_ab on pairs of positions, and what they come to on average under one shape."""

import functools
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from rankkern.errors import ReachError
from rankkern.positions.decomposition import Decomposition
from rankkern.positions.thinning import rung_above, thin_matrix, thin_products, thin_values
from rankkern.positions.walks import walk_price
from rankkern.rankings.rows import Rows
from rankkern.rankings.shapes import Shape
from rankkern.support.arrays import Floats, Ints, offsets_of
from rankkern.support.deadline import check_deadline
from rankkern.support.prices import CALL, FETCH, STEP, VECTOR


class Pool(Protocol):
    """What a price needs to know of a job."""

    @property
    def pool(self) -> Rows: ...

    def place_of(self, shape: Shape) -> str: ...


class Terms(NamedTuple):
    """Φ_ij is `offset[j] + slope[j] · value[i]` if i is above j, and `tie[j]` if they are tied."""

    value: Floats
    offset: Floats
    slope: Floats
    tie: Floats


@dataclass(frozen=True)
class PairMeans:
    """A shape's mean embedding Φ_ij = E U[σ(i), σ(j)], by slot. Every array ends in a channel.

    Between two named items it is either a `table`, or `terms` with each slot's tie group.
    """

    over_rest: Floats  # i named, j unnamed
    under_rest: Floats  # i unnamed, j named
    among_rest: Floats
    table: Floats | None = None
    terms: Terms | None = None
    levels: Ints | None = None

    def dense(self) -> Floats:
        """Φ by slots, with slot k for any unnamed item."""
        k = len(self.over_rest)
        dense = np.empty((k + 1, k + 1, len(self.among_rest)))
        if self.terms is not None and self.levels is not None:
            value, offset, slope, tie = self.terms
            drop = (self.levels - self.levels[:, None])[:, :, None]
            dense[:k, :k] = np.where(drop > 0, offset + slope * value[:, None], (drop == 0) * tie)
        else:
            dense[:k, :k] = self.table
        dense[:k, k] = self.over_rest
        dense[k, :k] = self.under_rest
        dense[k, k] = self.among_rest
        return dense


class PairWeights(ABC):
    n: int
    channels: int
    centre = 0.0  # subtracted from Φ; Kendall's τ is concordance less one half
    cancelling = 0.0  # the largest weight, if there are both signs and so a mean can be zero

    @abstractmethod
    def reduced(self, top: int, middle: int, bottom: int) -> Floats:
        """U for the first `top` and last `bottom` places, and `middle` random ones between."""

    @abstractmethod
    def reducing_seconds(self, zone: int, middle: int) -> float: ...

    def reducing_steps(self, zone: int, middle: int) -> list[tuple[int, int]]:
        """From how many places to how many. Shapes may have steps in common."""
        return [(zone, middle)]

    @property
    def negligible(self) -> float:
        """The squared length that rounding can give to an embedding that is zero."""
        return (1e-14 * self.n * self.cancelling) ** 2

    def has_terms(self, shape: Shape) -> bool:
        return False

    def means(self, shape: Shape) -> PairMeans:
        # Two unnamed items stand for all of them, so the work here does not grow with n.
        k, (top, free, bottom) = shape.k, shape.zones
        rest = min(2, self.n - k)
        means = Decomposition(shape, rest).pair_means(self.reduced(top, free + rest, bottom))
        unused = np.full((k, self.channels), self.centre)
        return PairMeans(
            means[:k, k] if rest else unused,
            means[k, :k] if rest else unused,
            means[k, k + 1] if rest == 2 else np.full(self.channels, self.centre),
            table=means[:k, :k],
        )

    def price(self, job: Pool) -> tuple[float, float]:
        """Seconds for the means of all the job's shapes, and peak bytes per channel for one."""
        seconds = peak = 0.0
        steps = set()
        for top, free, bottom in {shape.zones for shape in job.pool.shapes}:
            zone = self.n - top - bottom
            steps |= {(top, *step) for step in self.reducing_steps(zone, min(free + 2, zone))}
        seconds += sum(self.reducing_seconds(zone, middle) for _, zone, middle in sorted(steps))
        for shape in job.pool.shapes:
            numbers = (shape.k + 2.0) ** (1 if self.has_terms(shape) else 2)
            seconds += 20 * CALL + numbers * self.channels * 10 * FETCH
            peak = max(peak, 96 * numbers)
            if not shape.layered:
                walking, held = partial_order_price(job, shape, self.n, 2, self.channels)
                seconds += 100 * CALL + walking
                peak = max(peak, held / self.channels)
        return seconds, peak + (0.0 if self.centre else 40.0 * self.n)

    def dense_price(self, job: Pool) -> tuple[float, float]:
        """`price` for all channels, with each shape's means spelled out as a table."""
        seconds, peak = self.price(job)
        numbers = [(shape.k + 1.0) ** 2 * self.channels for shape in job.pool.shapes]
        return seconds + sum(numbers) * FETCH, peak * self.channels + 40 * max(numbers)


def cancelling(weights: Floats) -> float:
    low = float(weights.min())
    high = float(weights.max())
    return max(-low, high) if low < 0 < high else 0.0


def partial_order_price(
    job: Pool, shape: Shape, n: int, order: int, channels: int = 1
) -> tuple[float, float]:
    """Seconds and peak bytes of a shape's walks, or a refusal that names its row."""
    rest = min(order, n - shape.k)
    try:
        check_deadline()
        return _walks_price(shape, rest, order, channels)
    except ReachError as error:
        raise ReachError(f"{job.place_of(shape)}: {error}") from None


@functools.lru_cache(maxsize=2**14)  # every route of every kernel asks again
def _walks_price(shape: Shape, rest: int, order: int, channels: int) -> tuple[float, float]:
    if order > 2:
        return walk_price(shape.poset(rest), order)
    return Decomposition(shape, rest).price(order, channels)


class Separable(PairWeights):
    """U_ab = better[a] + worse[b] for a < b, or with `product`, better[a] · better[b]."""

    def __init__(self, better: Floats, worse: Floats, product: bool, centre: float = 0.0) -> None:
        self.n, self.channels = better.shape
        self.centre = centre
        self._better = better
        self._worse = worse
        self._product = product
        self._combine = np.multiply if product else np.add
        self._thinned = functools.lru_cache(maxsize=6)(self._thin)
        self._products = functools.lru_cache(maxsize=3)(self._thin_products)

    @classmethod
    def by_worse(cls, worse: Floats, centre: float = 0.0) -> "Separable":
        """Only the worse position matters."""
        return cls(np.broadcast_to(0.0, worse.shape), worse, False, centre)

    @classmethod
    def discounted(cls, discounts: Floats, product: bool) -> "Separable":
        weights = cls(discounts[:, None], discounts[:, None], product)
        weights.cancelling = cancelling(discounts) ** (2 if product else 1)
        return weights

    def channel_span(self, span: slice) -> "Separable":
        part = Separable(self._better[:, span], self._worse[:, span], self._product, self.centre)
        part.cancelling = self.cancelling
        return part

    def _thin(self, top: int, middle: int, bottom: int) -> tuple[Floats, Floats]:
        zone = slice(top, self.n - bottom)
        better, worse = self._better[zone], self._worse[zone]
        if (rung := rung_above(middle, len(better))) > middle:
            better, worse = self._thinned(top, rung, bottom)
        return thin_values(better, middle), thin_values(worse, middle)

    def _thin_products(self, top: int, middle: int, bottom: int) -> Floats:
        if (rung := rung_above(middle, self.n - top - bottom)) > middle:
            return thin_matrix(self._products(top, rung, bottom)[:, :, None], middle)[:, :, 0]
        return thin_products(self._better[top : self.n - bottom, 0].copy(), middle)

    def _anchored(self, top: int, middle: tuple[Floats, Floats], bottom: int) -> list[Floats]:
        return [
            np.concatenate([values[:top], between, values[self.n - bottom :]])
            for values, between in zip((self._better, self._worse), middle, strict=True)
        ]

    def reduced(self, top: int, middle: int, bottom: int) -> Floats:
        better, worse = self._anchored(top, self._thinned(top, middle, bottom), bottom)
        weights = self._combine(better[:, None], worse)
        if self._product:
            weights[top : top + middle, top : top + middle, 0] = self._products(top, middle, bottom)
        return weights * np.triu(np.ones((len(better),) * 2), 1)[:, :, None]

    def reducing_steps(self, zone: int, middle: int) -> list[tuple[int, int]]:
        rung = rung_above(middle, zone)
        return [(zone, rung), (rung, middle)]

    def reducing_seconds(self, zone: int, middle: int) -> float:
        if self.centre:  # constant weights need no thinning
            return 0.0
        work = 8 + (middle / 3 if self._product else self.channels / 2)
        return middle * (zone - middle + 1) * work * STEP

    def has_terms(self, shape: Shape) -> bool:
        return shape.complete if self._product else shape.layered

    def _terms(self, better: Floats, worse: Floats, sizes: Ints) -> Terms:
        starts = offsets_of(sizes)[:-1]
        size = sizes[:, None]

        def summed(values: Floats) -> Floats:
            return values if len(values) == len(sizes) else np.add.reduceat(values, starts)

        value = summed(better) / size
        if self._product:
            ordered = (summed(better) ** 2 - summed(better**2)) / 2
            offset = np.zeros_like(value)
            slope = value
        else:
            earlier = (np.arange(len(better)) - np.repeat(starts, sizes))[:, None]
            later = np.repeat(size, sizes, axis=0) - 1 - earlier
            ordered = summed(better * later + worse * earlier)
            offset = summed(worse) / size
            slope = np.ones_like(value)
        return Terms(value, offset, slope, ordered / np.maximum(size * (size - 1.0), 1))

    def means(self, shape: Shape) -> PairMeans:
        if not self.has_terms(shape):
            return super().means(shape)
        (top, free, bottom), sizes = shape.zones, shape.size_array
        zone = slice(top, self.n - bottom)
        # The free slots with one unnamed item make a chain of free + 1, in which it is anywhere.
        first, second = self._thinned(top, free + 1, bottom)
        middle = thin_values(first, free), thin_values(second, free)
        better, worse = self._anchored(top, middle, bottom)
        over, under = np.zeros((2, *better.shape))
        over[:top] = self._combine(better[:top], second.mean(axis=0))
        under[top + free :] = self._combine(first.mean(axis=0), worse[top + free :])
        slot = np.arange(free)[:, None]
        after = np.cumsum(second[:0:-1], axis=0)[::-1]
        before = np.cumsum(first[:-1], axis=0)
        over[top : top + free] = ((free - slot) * first[:-1] + after) / (free + 1)
        under[top : top + free] = (before + (slot + 1) * second[1:]) / (free + 1)

        levels = np.repeat(np.arange(len(sizes)), sizes)
        if shape.tied:
            over, under = (tie_means(side, sizes) for side in (over, under))
        among = np.full(self.channels, self.centre)
        if self.n - top - bottom > 1 and not self.centre:
            # Two slots of a chain, picked at random, are two places picked at random.
            places = (first, second) if free else (self._better[zone], self._worse[zone])
            among = self._terms(*places, np.array([len(places[0])])).tie[0]
        terms = Terms(*(term[levels] for term in self._terms(better, worse, sizes)))
        return PairMeans(over, under, among, terms=terms, levels=levels)


def tie_means(values: Floats, sizes: Ints) -> Floats:
    """Replace each row by the mean of its tie group."""
    means = np.add.reduceat(values, offsets_of(sizes)[:-1]) / sizes[:, None]
    return np.repeat(means, sizes, axis=0)


class PairMatrix(PairWeights):
    """Any n × n matrix. Its diagonal is not used."""

    channels = 1

    def __init__(self, weights: Floats) -> None:
        self.n = len(weights)
        self._weights = weights
        self.cancelling = cancelling(weights)
        self._reduced = functools.lru_cache(maxsize=2)(self._reduce)

    def reduced(self, top: int, middle: int, bottom: int) -> Floats:
        return self._reduced(top, middle, bottom)

    def _reduce(self, top: int, middle: int, bottom: int) -> Floats:
        zone = slice(top, self.n - bottom)
        weights = self._weights
        for _ in range(2):
            thinned = thin_values(weights[zone], middle)
            weights = np.concatenate([weights[:top], thinned, weights[zone.stop :]]).T
        weights = weights[:, :, None].copy()
        inner = self._weights[zone, zone, None]
        weights[top : top + middle, top : top + middle] = thin_matrix(inner, middle)
        return weights

    def reducing_seconds(self, zone: int, middle: int) -> float:
        return self.n**2 * 2 * FETCH + (0 if middle <= 2 else (zone**3 - middle**3) * 4 * VECTOR)
