"""Null draws for units that are not exchangeable: the sign of each one's residuals is flipped."""

import time
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import diags_array, vstack

from rankkern.explore.covariates import Design
from rankkern.explore.residuals import Parts, indicators, sparse
from rankkern.people.population import Sparse
from rankkern.spelling import option
from rankkern.support.arrays import Flags, Floats, Ints, chunks
from rankkern.support.notices import announce
from rankkern.support.resources import Resources

# The correlation that tests assume within a unit. With many units, their level does not rest on it.
WITHIN_UNIT = 0.2
FEWEST_SITES = 6  # the flips of fewer cannot give a p-value under 0.05

_MOST_SHUFFLED_SITES = 1000  # each costs as much as a draw
_BATCH_VALUES = 2**22

Lengths = Callable[[Floats], Floats]  # from columns by [feature, draw] to their squared lengths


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


def flips_for(
    parts: Parts, given: Sparse, design: Design, tested: Flags, resources: Resources
) -> "SignFlips":
    """The draws for these columns. Those that describe whole sites are also shuffled among them."""
    if design.sites is not None and FEWEST_SITES <= len(design.copies) <= _MOST_SHUFFLED_SITES:
        columns = design.columns[:, tested]
        firsts = np.unique(design.units, return_index=True)[1]
        if (columns == columns[firsts][design.units]).all():
            return SiteShuffles(parts, given, design, tested, resources)
    return SignFlips(parts, given, design, tested, resources)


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
        self._by_slot = sparse(values.data, slot, values.row, (len(slots), len(cell)))
        self._fitted = self._by_slot @ (self._basis * self._mass[:, None])

        alone = self._mass * cells.weights[cell]
        self._noise, self._noise_contexts, self._noise_units = self._noise_sources(alone)
        self._noisy_basis = self._noise @ self._basis
        self._noise_products = self._noisy_basis.T @ self._noisy_basis
        term -= self._basis @ (self._basis.T @ (self._mass[:, None] * term))
        self._columns = [self._flipped(column) for column in term.T]
        noisy = ((self._noise @ term) ** 2).sum(axis=1)
        self._variances: Floats = (indicators(self._noise_contexts, len(used)) @ noisy)[:, None]
        self.informative = self._variances.sum() > 1e-12 * alone.sum()
        self._scores = [column.scores @ self._copies[:, None] for column in self._columns]
        self._size = max(len(self._copies), *self._fitted.shape, n_features)

    def _flipped(self, column: Floats) -> _Flipped:
        flipping = self._by_unit(self._mass * column, self._units)
        crossed = self._noisy_basis.T @ self._by_unit(self._noise @ column, self._noise_units)
        fit = self._basis.T @ flipping
        same = np.abs((crossed - fit).data).max(initial=0) < 1e-12
        return _Flipped(self._by_slot @ flipping, fit, None if same else crossed)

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

    def _noise_sources(self, alone: Floats) -> tuple[Sparse, Ints, Ints]:
        """How each source of noise enters the observations; and its context and unit.

        Each answer has noise of its own, with the variance `alone`. Those of one unit share some.
        """
        count = len(self._copies)
        keys, sources = np.unique(self._contexts * count + self._units, return_inverse=True)
        loadings = self._mass * np.sqrt(WITHIN_UNIT / self._copies[self._units])
        shared = indicators(sources, len(keys), loadings)
        noise = vstack([diags_array(np.sqrt((1 - WITHIN_UNIT) * alone)), shared], "csr")
        return noise, np.r_[self._contexts, keys // count], np.r_[self._units, keys % count]

    def sums(self, lengths: Lengths, draws: Draws) -> list[float]:
        """The data's statistic, followed by the draws'."""
        sums = [sum(float(lengths(self._sum_slots @ each)[0]) for each in self._scores)]
        for count in draws.batches(len(self._columns) or 1, self._size):
            sums += self._drawn(lengths, count, draws.rng).clip(0).tolist()
        return sums

    def _drawn(self, lengths: Lengths, count: int, rng: np.random.Generator) -> Floats:
        signs = _signs(self._copies, count, rng)
        variances = self._variances.repeat(count, axis=1)
        return self._statistics(lengths, [(each, signs) for each in self._columns], variances)

    def _statistics(
        self, lengths: Lengths, columns: Sequence[tuple[_Flipped, Floats]], variances: Floats
    ) -> Floats:
        """For columns with factors by [unit, draw], and their variances by [context, draw]."""
        fits = [column.fit @ factors for column, factors in columns]
        change = np.zeros((self._fitted.shape[1], variances.shape[1]))
        for fit, (column, factors) in zip(fits, columns, strict=True):
            crossed = fit if column.crossed is None else column.crossed @ factors
            change += fit * (self._noise_products @ fit - 2 * crossed)
        kept = (variances + self._sum_bases @ change) / self._variances.clip(1e-18)
        # Where the other columns absorb a flipped one whole, the data's score stands in.
        absorbed = (kept < 1e-7) | (self._variances < 1e-18)
        scales = np.where(absorbed, np.inf, kept)[self._slot_contexts] ** -0.5
        total = np.zeros(variances.shape[1])
        for fit, score, (column, factors) in zip(fits, self._scores, columns, strict=True):
            flipped = scales * (column.scores @ factors - self._fitted @ fit)
            total += lengths(self._sum_slots @ np.where(scales > 0, flipped, score))
        return total


class SiteShuffles(SignFlips):
    """For columns with one value in each site. The sites exchange those values, and flip them.

    Three sites that stand against twelve have too few signs to flip. But shuffling takes all sites
    to be equally noisy, so each draw is studentised by the noise of the sites that it rests on.
    """

    def __init__(
        self, parts: Parts, given: Sparse, design: Design, tested: Flags, resources: Resources
    ) -> None:
        super().__init__(parts, given, design, tested, resources)
        mass = design.cells.mass
        shares = mass / np.bincount(design.units, mass)[design.units]
        means = indicators(design.units, len(self._copies), shares)
        self._values = np.sqrt(mass.sum()) * (means @ design.split(tested)[1]).T  # [column, site]
        # A column that is 1 at one site, in the contexts that bear on the test.
        bears = (self._variances[self._contexts, 0] >= 1e-18).astype(np.float64)
        self._site = self._flipped(bears)
        self._site_mass = np.bincount(self._units, self._mass * bears, len(self._copies))
        places = self._noise_contexts, self._noise_units
        shape = len(self._variances), len(self._copies)
        self._site_variances = sparse((self._noise @ bears) ** 2, *places, shape)
        # The variance of a site's summed residuals, as the assumed noise has it.
        context_mass = sparse(self._mass, self._contexts, self._units, shape)
        leverages = (self._sum_bases @ self._site.fit**2) * context_mass.power(-1)
        self._assumed = (self._site_variances - self._site_variances * leverages).sum(axis=0)
        self._assumed[self._assumed < 1e-9 * self._site_variances.sum(axis=0)] = 0

    def sums(self, lengths: Lengths, draws: Draws) -> list[float]:
        spans = chunks(slice(0, len(self._copies)), batch_width(self._size, draws.resources))
        site = self._site
        residuals = (site.scores[:, at] - self._fitted @ site.fit[:, at] for at in spans)
        found = np.hstack([lengths(self._sum_slots @ each.toarray()) for each in residuals])
        self._ratios = found / np.where(self._assumed > 0, self._assumed, np.inf)
        self._own_noisiness = self._noisiness(self._values[:, :, None])
        return super().sums(lengths, draws)

    def _drawn(self, lengths: Lengths, count: int, rng: np.random.Generator) -> Floats:
        order = rng.permuted(np.tile(np.arange(len(self._copies)), (count, 1)), axis=1).T
        values = self._values[:, order] * _signs(self._copies, count, rng)
        variances = self._site_variances @ (values**2).sum(axis=0)
        statistics = self._statistics(lengths, [(self._site, x) for x in values], variances)
        return np.asarray(statistics * self._own_noisiness / self._noisiness(values))

    def _noisiness(self, values: Floats) -> Floats:
        """For values by [column, site, draw], the sites' mean ratio of found to assumed noise."""
        fit = self._site.fit
        mass = self._site_mass.clip(1e-300)[:, None]
        weights = np.zeros(values.shape[1:])
        for column in values:
            weights += (column - fit.T @ (fit @ column) / mass) ** 2
        weights *= self._site_variances.sum(axis=0)[:, None]
        ratios = self._ratios @ weights / weights.sum(axis=0).clip(1e-300)
        return np.asarray(ratios.clip(1e-12 * self._ratios.max() or 1.0))


def _signs(copies: Ints, draws: int, rng: np.random.Generator) -> Floats:
    """By [unit, draw], the sum of a fair sign for each of the unit's copies."""
    bits = rng.integers(256, size=(len(copies), draws), dtype=np.uint8)
    masks = (2 ** copies.clip(max=8) - 1).astype(np.uint8)
    heads = np.bitwise_count(bits & masks[:, None]).astype(np.float64)
    many = np.flatnonzero(copies > 8)  # too many for a bit each, and the binomial is far slower
    heads[many] = rng.binomial(copies[many, None], 0.5, (len(many), draws))
    return np.asarray(2 * heads - copies[:, None])
