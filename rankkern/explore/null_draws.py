"""The share of the variance that a term explains, in the data and under the null.

People are shuffled among groups where they are exchangeable. With weights, strata, sites, other
terms or unequal questions they are not. Then the residuals of each unit, a site or else a person,
have their sign flipped at random.
"""

from collections.abc import Iterator, Mapping
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from rankkern.explore.covariates import Design
from rankkern.explore.residuals import Parts, Residuals, indicators, sparse
from rankkern.explore.sign_flips import Draws, flips_for
from rankkern.operators import GramOperator
from rankkern.people.population import Population
from rankkern.support.arrays import Array, Flags, Floats, Ints


class TestedShare(NamedTuple):
    explained: float
    null: Floats
    variance: float
    rounding: float  # a draw that lies only so far below the data is a tie
    informative: bool = True  # whether the tested columns vary within any context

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


def holm(p_values: Floats, count: int | None = None) -> Floats:
    """The p-values corrected for `count` tests, of which any that are not given count as p = 1."""
    order = np.argsort(p_values, kind="stable")
    corrected = np.empty(len(p_values))
    factors = (count or len(p_values)) - np.arange(len(p_values))
    corrected[order] = np.maximum.accumulate(p_values[order] * factors).clip(max=1)
    return corrected


Outcomes = Mapping[tuple[int, int], TestedShare]  # by pair of groups


class KernelTests:
    """Tests on a kernel among people. Row r of the data is its point `of_row[r]`."""

    def __init__(self, gram: GramOperator, of_row: Ints, draws: Draws, shuffling: bool) -> None:
        self._gram = gram
        self._of_row = of_row
        self._draws = draws
        self.shuffling = shuffling

    def _by_group(self, design: Design, values: Array) -> Floats:
        """From a value for each cell to sums by [point, group]."""
        groups, codes = np.unique(design.codes, return_inverse=True)
        points = self._of_row[design.cells.rows]
        return np.asarray(sparse(values, points, codes, (len(self._gram), len(groups))).toarray())

    def outcome(self, design: Design, tested: Flags) -> TestedShare:
        """tr(H K) as a share of the variance, where H projects on the tested columns."""
        gram = self._gram
        points = self._of_row[design.cells.rows]
        people = float(design.cells.mass.sum())
        shares = np.bincount(points, design.cells.mass, len(gram)) / people
        if self.shuffling:
            counts = self._by_group(design, design.cells.counts)
            sums = _between(gram, shares, counts[:, None]).tolist()
            for batch in _shuffled(counts, self._draws):
                sums += _between(gram, shares, batch).tolist()
        else:
            each = np.arange(len(gram))
            parts = Parts(each, np.zeros_like(each), indicators(each, len(gram)))
            flips = flips_for(
                parts, indicators(points, len(gram)).T, design, tested, self._draws.resources
            )
            sums = [total / people**2 for total in flips.sums(gram.squared_lengths, self._draws)]
        return TestedShare.of(sums, gram.variance(shares), gram.negligible / people)

    def mmd_squares(self, design: Design, _: Outcomes) -> dict[tuple[int, int], float]:
        """Between each two groups, with nobody compared with themselves."""
        cells = design.cells
        weights = self._by_group(design, cells.mass)
        squared = self._by_group(design, cells.mass * cells.weights)
        sizes = weights.sum(axis=0)
        sums = weights.T @ self._gram.times(weights)
        couples = (sizes**2 - squared.sum(axis=0)).clip(1e-300)
        within = (sums.diagonal() - self._gram.diagonal @ squared) / couples
        squares = within[:, None] + within - 2 * sums / np.outer(sizes, sizes)
        return {pair: float(squares[pair]) for pair in combinations(range(len(sizes)), 2)}


class ResidualTests:
    """Tests on the residuals. A context weighs as many as faced it, as it does in the score."""

    shuffling = False

    def __init__(self, residuals: Residuals, population: Population, draws: Draws) -> None:
        self._residuals = residuals
        self._population = population
        self._draws = draws
        rows = residuals.rows(np.sqrt(residuals.exposures))
        self._variance = residuals.sum_of_squares(rows, residuals.weights)

    def outcome(self, design: Design, tested: Flags) -> TestedShare:
        given = self._population.answers[design.cells.rows]
        flips = flips_for(self._residuals.parts, given, design, tested, self._draws.resources)
        sums = flips.sums(self._residuals.squared_lengths, self._draws)
        share = TestedShare.of(sums, self._variance, 1e-20 * self._variance)
        return share._replace(informative=flips.informative)

    def mmd_squares(self, design: Design, outcomes: Outcomes) -> dict[tuple[int, int], float]:
        """The mean squared difference in a pair's sign, between the groups that were tested."""
        residuals = self._residuals
        lists = residuals.weights @ residuals.is_list
        by_pair = np.bincount(residuals.pair_features, residuals.weights @ residuals.pairs_faced())
        unit = by_pair @ by_pair + lists**2 * residuals.n * (residuals.n - 1) / 2
        shares = np.bincount(design.codes, design.cells.mass) / design.cells.mass.sum()
        return {
            (a, b): float((each.explained - each.null.mean()) * each.variance)
            / (unit * shares[a] * shares[b])
            for (a, b), each in outcomes.items()
        }


def _shuffled(counts: Floats, draws: Draws) -> Iterator[Floats]:
    """The counts by [ranking, draw, group] when the people are dealt out afresh."""
    totals = counts.sum(axis=1).astype(np.int64)
    sizes = counts.sum(axis=0).astype(np.int64)
    # Picking people is quicker until a ranking has many; then its count is drawn at once.
    method: Any = "count" if totals.sum() < 10 * len(totals) else "marginals"
    for count in draws.batches(len(sizes) - 1, len(totals)):
        batch = np.empty((count, len(sizes), len(totals)))
        for dealt in batch:
            left: Ints = totals
            for group, size in enumerate(sizes[:-1].tolist()):
                hand = draws.rng.multivariate_hypergeometric(left, size, method=method)
                dealt[group] = hand
                left = left - hand
            dealt[-1] = left
        yield batch.transpose(2, 0, 1)


def _between(gram: GramOperator, shares: Floats, counts: Floats) -> Floats:
    """Σ share of the group · MMD²(the group, everyone), for counts by [ranking, draw, group]."""
    sizes = counts[:, 0].sum(axis=0)
    people = sizes.sum()
    factors = 1 / sizes
    if len(sizes) == 2:  # one group's excess over its fair share is the other's lack
        counts = counts[:, :, :1]
        sizes = sizes[:1]
        factors = factors.sum(keepdims=True)
    excess = counts - shares[:, None, None] * sizes
    lengths = gram.squared_lengths(excess.reshape(len(excess), -1))
    return np.asarray(np.maximum(lengths.reshape(-1, len(sizes)) @ factors, 0.0) / people)
