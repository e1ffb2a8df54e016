"""The share of the variance that a term explains, in the data and under the null.

People are shuffled among groups where they are exchangeable. With weights, strata, other terms or
unequal designs they are not, and each person's residual has its sign flipped at random instead.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from rankkern.explore.answers import StatedPairs
from rankkern.explore.budget import Draws
from rankkern.explore.covariates import Design
from rankkern.operators.gram import GramOperator
from rankkern.support.arrays import Flags, Floats, Ints

_FEW_PEOPLE = 5  # a pair with so many gets half of each correction; set by simulation


class TestedShare(NamedTuple):
    explained: float
    null: Floats
    variance: float
    rounding: float = 1e-20  # a draw that lies only so far below the data is a tie

    @classmethod
    def of(cls, sums: list[float], variance: float, rounding: float) -> "TestedShare":
        """From the data's part of the variance, followed by the draws'."""
        shares = np.array(sums) / (variance or np.inf)
        return cls(min(1.0, float(shares[0])), shares[1:], variance, rounding / (variance or 1))

    @property
    def p_value(self) -> float:
        as_large = self.null >= self.explained * (1 - 1e-9) - self.rounding
        return (1 + int(as_large.sum())) / (1 + len(self.null))

    def effect_size(self, chance: float | None = None) -> float:
        chance = float(self.null.mean()) if chance is None else chance
        return (self.explained - chance) / (1 - chance) if self.variance and chance < 1 else 0.0


def by_shuffles(
    space: GramOperator, counts: Floats, draws: Draws, rng: np.random.Generator
) -> TestedShare:
    """`counts` is by [ranking, group]."""
    people = float(counts.sum())
    shares = counts.sum(axis=1) / people
    sums = _between(space, shares, counts[:, None]).tolist()
    for batch in _shuffled(counts, draws, rng):
        sums += _between(space, shares, batch).tolist()
    return TestedShare.of(sums, space.variance(shares), space.negligible / people)


def _shuffled(counts: Floats, draws: Draws, rng: np.random.Generator) -> Iterator[Floats]:
    """The counts by [ranking, draw, group] when the people are dealt out afresh."""
    totals, sizes = counts.sum(axis=1).astype(np.int64), counts.sum(axis=0).astype(np.int64)
    # Picking people is quicker until a ranking has many; then its count is drawn at once.
    method: Any = "count" if totals.sum() < 10 * len(totals) else "marginals"
    for count in draws.batches(len(sizes) - 1, len(totals)):
        batch = np.empty((count, len(sizes), len(totals)))
        for dealt in batch:
            left: Ints = totals
            for group, size in enumerate(sizes[:-1].tolist()):
                dealt[group] = hand = rng.multivariate_hypergeometric(left, size, method=method)
                left = left - hand
            dealt[-1] = left
        yield batch.transpose(2, 0, 1)


def _between(space: GramOperator, shares: Floats, counts: Floats) -> Floats:
    """Σ share of the group · MMD²(the group, everyone), for counts by [ranking, draw, group]."""
    sizes = counts[:, 0].sum(axis=0)
    people = sizes.sum()
    factors = 1 / sizes
    if len(sizes) == 2:  # one group's excess over its fair share is the other's lack
        counts = counts[:, :, :1]
        sizes = sizes[:1]
        factors = factors.sum(keepdims=True)
    excess = counts - shares[:, None, None] * sizes
    lengths = space.squared_lengths(excess.reshape(len(excess), -1))
    return np.asarray(np.maximum(lengths.reshape(-1, len(sizes)) @ factors, 0.0) / people)


def by_kernel(
    space: GramOperator, design: Design, tested: Flags, draws: Draws, rng: np.random.Generator
) -> TestedShare:
    """tr(H K), where H projects on the tested columns after the others.

    A flipped contrast has the others taken out again and is given its old length, so that its
    expected statistic is the data's. This standardised score needs only products K·v.
    """
    units = design.units
    (others, term) = design.split(tested)
    counts = units.counts[:, None]
    weights = units.weights[:, None]
    people = units.mass.sum()
    kinds, starts = np.unique(units.kinds, return_index=True)
    length = float((counts * (weights * term) ** 2).sum())

    def statistics(signs: Floats) -> list[float]:
        """`signs` is by [unit, draw], summed over a unit's people."""
        total, lengths = np.zeros((2, signs.shape[1]))
        for column in term.T:
            flipped = signs / counts * column[:, None]
            left = design.residuals(flipped, others)
            # A unit's people differ by their signs, about the unit's mean.
            lengths += (counts * weights**2).T[0] @ (left**2 + column[:, None] ** 2 - flipped**2)
            contrasts = np.zeros((len(space), signs.shape[1]))
            contrasts[kinds] = np.add.reduceat(counts * weights * left, starts)
            total += space.squared_lengths(contrasts)
        return list(total.clip(0) * length / np.maximum(lengths, 1e-9 * length + 1e-300) / people)

    sums = statistics(counts.astype(np.float64))
    for count in draws.batches(int(tested.sum()), len(counts)):
        sums += statistics(_signs(units.counts, count, rng))
    shares = np.bincount(units.kinds, units.mass, len(space)) / people
    return TestedShare.of(sums, space.variance(shares), space.negligible / people)


def by_stated_pairs(
    pairs: StatedPairs, design: Design, tested: Flags, draws: Draws, rng: np.random.Generator
) -> TestedShare:
    """Each pair's sign is regressed on the columns among those who stated it, and nobody else.

    So a person's score has mean 0 whatever they were shown. The statistic is the squared length
    of the summed scores.

    The fit absorbs a part of each residual. Restoring that gives the draws the right mean, but too
    wide a spread where few people state a pair. There the rest is added as a constant instead.
    """
    from scipy.sparse import csr_array, vstack

    units = design.units
    (others, term) = design.split(tested)
    fit = _PairwiseFit(pairs, design)
    root = np.sqrt(units.mass.sum())
    totals = fit.by_pair(fit.mass)
    counts = units.counts[pairs.units]
    variance = float(totals @ fit.by_pair(fit.mass * pairs.surprises(fit.mass) ** 2))
    for column in others.T:
        fit.add(root * column[pairs.units])
    freedom = fit.freedom[pairs.pairs]
    kept = fit.kept.clip(1e-6)
    # With one degree of freedom, a pair's squared score is the same whatever the truth.
    residuals = fit.weights * fit.residuals(pairs.signs) * (freedom > 1)
    restored = kept ** (-freedom / (freedom + _FEW_PEOPLE))
    shape = (len(pairs.first), len(units.counts))
    observed = 0.0
    constant = 0.0
    blocks = []
    for column in term.T:
        scores = fit.residuals(root * column[pairs.units]) * residuals
        observed += float((fit.by_pair(counts * scores) ** 2).sum())
        constant += float(counts * scores**2 @ (1 / kept - restored))
        blocks.append(csr_array((scores * np.sqrt(restored), (pairs.pairs, pairs.units)), shape))
    table = vstack(blocks or [csr_array(shape)], format="csr")
    sums = [observed]
    for count in draws.batches(int(tested.sum()), max(shape)):
        sums += (constant + ((table @ _signs(units.counts, count, rng)) ** 2).sum(axis=0)).tolist()
    unit = float(totals @ totals) or 1.0
    return TestedShare.of([each / unit for each in sums], variance / unit, 1e-20)


class _PairwiseFit:
    """Weighted least squares for every pair at once, by Gram–Schmidt over the stated entries."""

    def __init__(self, pairs: StatedPairs, design: Design) -> None:
        self._pairs = pairs.pairs
        self._basis = list[Floats]()
        self.weights = design.units.weights[pairs.units]
        self.mass = design.units.mass[pairs.units]
        self._cells = pairs.pairs
        if design.strata.any():
            codes = pairs.pairs * (design.strata.max() + 1) + design.strata[pairs.units]
            self._cells = np.unique(codes, return_inverse=True)[1]
        self._totals = np.bincount(self._cells, self.mass)[self._cells]
        means = 1 / np.bincount(self._cells)[self._cells]  # adds up to one for each cell
        self.freedom = self.by_pair(design.units.counts[pairs.units] - means).round()
        # The share of an entry's variance that its residual keeps.
        self.kept = 1 + (self._means(self.weights) - 2 * self.weights) / self._totals

    def by_pair(self, values: Floats) -> Floats:
        return np.bincount(self._pairs, values).astype(np.float64, copy=False)

    def _means(self, values: Floats) -> Floats:
        return np.bincount(self._cells, self.mass * values)[self._cells] / self._totals

    def residuals(self, values: Floats) -> Floats:
        values = values - self._means(values)
        for vector in self._basis:
            values -= vector * self.by_pair(self.mass * vector * values)[self._pairs]
        return values

    def add(self, column: Floats) -> None:
        vector = self.residuals(column)
        lengths = self.by_pair(self.mass * vector**2)
        vector /= np.sqrt(np.where(lengths > 1e-12, lengths, np.inf))[self._pairs]
        spread = self.by_pair(self.mass * self.weights * vector**2)[self._pairs]
        self.kept += vector**2 * (spread - 2 * self.weights)
        self.freedom -= lengths > 1e-12
        self._basis.append(vector)


def _signs(counts: Ints, draws: int, rng: np.random.Generator) -> Floats:
    """By [unit, draw], the sum of a fair sign for each of the unit's people."""
    heads = rng.integers(2, size=(draws, len(counts)), dtype=np.int8).astype(np.float64)
    several = np.flatnonzero(counts > 1)
    heads[:, several] = rng.binomial(counts[several], 0.5, (draws, len(several)))
    return np.ascontiguousarray((2 * heads - counts).T)


def holm(p_values: Floats, count: int | None = None) -> Floats:
    """Corrected for `count` tests, of which any that are not given count as p = 1."""
    order = np.argsort(p_values, kind="stable")
    corrected = np.empty(len(p_values))
    factors = (count or len(p_values)) - np.arange(len(p_values))
    corrected[order] = np.maximum.accumulate(p_values[order] * factors).clip(max=1)
    return corrected
