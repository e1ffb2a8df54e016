"""The share of the variance that a term explains, in the data and under the null.

People are shuffled among groups where they are exchangeable. With weights, strata, sites, other
terms or unequal questions they are not. Then the residuals of each unit, a site or else a person,
have their sign flipped at random.
"""

import time
from collections.abc import Callable, Iterator, Mapping
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from rankkern.explore.covariates import Design
from rankkern.explore.residuals import Parts, Residuals, indicators, sparse
from rankkern.operators import GramOperator
from rankkern.people.population import Population, Sparse
from rankkern.spelling import option
from rankkern.support.arrays import Array, Flags, Floats, Ints
from rankkern.support.notices import announce
from rankkern.support.resources import Resources

# The correlation that tests assume within a unit. With many units, their level does not rest on it.
WITHIN_UNIT = 0.2

_BATCH_VALUES = 2**22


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


def batch_width(size: int, resources: Resources) -> int:
    """How many vectors of this size to take at a time. A few cost little more than one."""
    return max(1, min(max(_BATCH_VALUES // size, 32), resources.memory // (64 * size)))


class Draws:
    """The null draws of several tests. The first batch's time tells what all will take."""

    def __init__(
        self, each: int, columns: int, rng: np.random.Generator, resources: Resources
    ) -> None:
        """`columns` counts the contrasts of all the tests."""
        resources.require(64 * each, option("permutations", each))
        self.each = each
        self.rng = rng
        self.resources = resources
        self._done = 0
        self._total = each * columns

    def batches(self, columns: int, size: int) -> Iterator[int]:
        """How many draws to make at a time for one test, whose contrasts are `size` long."""
        step = max(1, batch_width(size, self.resources) // columns)
        for start in range(0, self.each, step):
            count = min(step, self.each - start)
            began = time.perf_counter()
            yield count
            if not self._done:
                seconds = (time.perf_counter() - began) * self._total / (count * columns)
                advice = f"fewer {option('permutations')}"
                announce(f"{self.each:,} permutations", seconds, [advice])
            self._done += count * columns
            self.resources.progress("Permutations", min(self._done, self._total), self._total)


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
            flips = SignFlips(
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
        flips = SignFlips(self._residuals.parts, given, design, tested, self._draws.resources)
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


class _Flipped(NamedTuple):
    """What follows from the units' signs for one tested column, as matrices [..., unit]."""

    scores: Sparse  # by slot
    fit: Sparse  # of the flipped column, on the basis of the others
    # The covariance of its score with each basis vector's. None where that is `fit`, as it is
    # without weights and with one answer to a unit.
    crossed: Sparse | None


class SignFlips:
    """The score test of some columns after the others, with a regression in each context.

    The statistic is the squared length of Σ weight · column · part, once the other columns are
    taken out of the tested ones. A flipped column has them taken out again and is given its old
    variance, so that each draw expects the same statistic as the data. This standardised
    score holds with few units, and where few people state a pair.

    A kernel has one context, and each ranking is a part and a feature of its own.
    """

    def __init__(
        self, parts: Parts, given: Sparse, design: Design, tested: Flags, resources: Resources
    ) -> None:
        """`given` says how often one person of each cell gave each answer."""
        cells = design.cells
        # An observation is one part, as the people of one cell gave it.
        observed = (given @ indicators(parts.answers, given.shape[1])).tocoo()
        cell, part = observed.coords
        used, self._contexts = np.unique(parts.contexts[part], return_inverse=True)
        self._mass = cells.mass[cell] * observed.data
        self._copies = design.copies
        self._units = design.units[cell]
        entries = int(np.diff(parts.values.indptr)[part].sum())
        width = 1 + int((~tested).sum())
        resources.require(
            12 * (tested.sum() + 3) * (entries + 2 * width * len(cell)),
            f"testing {int(tested.sum()):,} columns on {len(cell):,} choices",
            "Fewer categories need less.",
        )
        others, term = (np.sqrt(cells.mass.sum()) * each[cell] for each in design.split(tested))
        self._basis, self._basis_contexts = self._orthonormal(design.strata[cell], others)
        self._sum_bases = indicators(self._basis_contexts, len(used))

        # A slot is one feature in one context.
        values = parts.values[part].tocoo()
        n_features = parts.values.shape[1]
        keys = self._contexts[values.row] * np.int64(n_features) + values.col
        slots, slot = np.unique(keys, return_inverse=True)
        self._slot_contexts, features = np.divmod(slots, n_features)
        self._sum_slots = indicators(features, n_features)
        by_slot = sparse(values.data, slot, values.row, (len(slots), len(cell)))
        self._fitted = by_slot @ (self._basis * self._mass[:, None])

        alone = self._mass * cells.weights[cell]
        noise, noise_contexts, noise_units = self._noise(alone)
        noisy_basis = noise @ self._basis
        self._noise_products = noisy_basis.T @ noisy_basis
        self._variances = np.zeros(len(used))
        self._columns = []
        for column in term.T:
            column = column - self._basis @ (self._basis.T @ (self._mass * column))
            flipping = self._by_unit(self._mass * column, self._units)
            noisy = noise @ column
            self._variances += np.bincount(noise_contexts, noisy**2, len(used))
            crossed = noisy_basis.T @ self._by_unit(noisy, noise_units)
            fit = self._basis.T @ flipping
            same = np.abs((crossed - fit).data).max(initial=0) < 1e-12
            self._columns.append(_Flipped(by_slot @ flipping, fit, None if same else crossed))
        self.informative = self._variances.sum() > 1e-12 * alone.sum()

    def _by_unit(self, values: Floats, units: Ints) -> Sparse:
        """The matrix that takes each unit's summed signs to these values, flipped."""
        return indicators(units, len(self._copies), values / self._copies[units]).T

    def _orthonormal(self, strata: Ints, others: Floats) -> tuple[Sparse, Ints]:
        """A basis of the strata and the other columns within each context; and those contexts."""
        contexts, mass = self._contexts, self._mass
        width = strata.max(initial=0) + 1
        keys, cells = np.unique(contexts * width + strata, return_inverse=True)
        totals = np.bincount(cells, mass)[cells]
        count = contexts.max(initial=-1) + 1
        vectors: list[Floats] = []
        for column in others.T:  # Gram–Schmidt in all contexts at once
            vector = column - np.bincount(cells, mass * column)[cells] / totals
            for earlier in vectors:
                vector -= earlier * np.bincount(contexts, mass * earlier * vector)[contexts]
            lengths = np.bincount(contexts, mass * vector**2)
            vectors.append(vector / np.sqrt(np.where(lengths > 1e-10, lengths, np.inf))[contexts])
        owners = np.concatenate([keys // width, np.tile(np.arange(count), len(vectors))])
        columns = [cells, *(len(keys) + at * count + contexts for at in range(len(vectors)))]
        rows = np.tile(np.arange(len(mass)), len(columns))
        values = np.concatenate([totals**-0.5, *vectors])
        return sparse(values, rows, np.concatenate(columns), (len(mass), len(owners))), owners

    def _noise(self, alone: Floats) -> tuple[Sparse, Ints, Ints]:
        """How each source of noise enters the observations; and its context and unit.

        Each answer has noise of its own, with the variance `alone`. Those of one unit share some.
        """
        from scipy.sparse import diags_array, vstack

        count = len(self._copies)
        keys, sources = np.unique(self._contexts * count + self._units, return_inverse=True)
        loadings = self._mass * np.sqrt(WITHIN_UNIT / self._copies[self._units])
        shared = indicators(sources, len(keys), loadings)
        noise = vstack([diags_array(np.sqrt((1 - WITHIN_UNIT) * alone)), shared], "csr")
        return noise, np.r_[self._contexts, keys // count], np.r_[self._units, keys % count]

    def sums(self, squared_lengths: Callable[[Floats], Floats], draws: Draws) -> list[float]:
        """The data's statistic, followed by the draws'."""
        scores = [column.scores @ self._copies[:, None] for column in self._columns]
        sums = [sum(float(squared_lengths(self._sum_slots @ each)[0]) for each in scores)]
        size = max(len(self._copies), *self._fitted.shape, self._sum_slots.shape[0])
        for count in draws.batches(len(scores) or 1, size):
            signs = _signs(self._copies, count, draws.rng)
            fits = [column.fit @ signs for column in self._columns]
            change = np.zeros((self._fitted.shape[1], count))
            for fit, column in zip(fits, self._columns, strict=True):
                crossed = fit if column.crossed is None else column.crossed @ signs
                change += fit * (self._noise_products @ fit - 2 * crossed)
            kept = 1 + self._sum_bases @ change / self._variances.clip(1e-300)[:, None]
            # Where the other columns absorb a flipped one whole, the data's score stands in.
            absorbed = (kept < 1e-7) | (self._variances[:, None] < 1e-18)
            scales = np.where(absorbed, np.inf, kept)[self._slot_contexts] ** -0.5
            total = np.zeros(count)
            for fit, score, column in zip(fits, scores, self._columns, strict=True):
                flipped = scales * (column.scores @ signs - self._fitted @ fit)
                total += squared_lengths(self._sum_slots @ np.where(scales > 0, flipped, score))
            sums += total.clip(0).tolist()
        return sums


def _signs(copies: Ints, draws: int, rng: np.random.Generator) -> Floats:
    """By [unit, draw], the sum of a fair sign for each of the unit's copies."""
    bits = rng.integers(256, size=(len(copies), draws), dtype=np.uint8)
    masks = (2 ** copies.clip(max=8) - 1).astype(np.uint8)
    heads = np.bitwise_count(bits & masks[:, None]).astype(np.float64)
    many = np.flatnonzero(copies > 8)  # too many for a bit each, and the binomial is far slower
    heads[many] = rng.binomial(copies[many, None], 0.5, (len(many), draws))
    return np.asarray(2 * heads - copies[:, None])
