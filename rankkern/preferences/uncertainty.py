"""How well the worths are known, with each site, or else each person, as one independent draw.

One unit's answers hang together, and people need not follow the model, so the covariance is the
jackknife's. With s and H_g a unit's gradient and Hessian, leaving it out moves the fit by about
d = (H − H_g)⁻¹ s. Over G units the covariance is (G − 1)/G · Σ d dᵀ, plus the prior's own share.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy import linalg, special
from scipy.sparse import csr_array, diags_array, vstack

from rankkern.people.population import Population, Sparse
from rankkern.preferences.likelihood import Likelihood
from rankkern.preferences.stated import CELLS
from rankkern.preferences.worths import Worths
from rankkern.support.arrays import Array, Floats, Ints, chunks, groups_of
from rankkern.support.checks import generator
from rankkern.support.compiled import compiled

LEVEL = 0.95
_NORMAL = special.ndtri((1 + LEVEL) / 2)
_DRAWS = 4000
# A unit with several answers and this share of all the information has its whole H_g taken out.
# For the others its diagonal is as good, and far cheaper.
_LARGE_SHARE = 0.02
_ALONE = 1.1  # effective units; with fewer, all that is known of an item comes from one
_MOST_FLIPPED = 50  # units; with more, a curve gives the p-value as well as random signs do
_FLIPS = 9999
_BATCH_CELLS = 2**18
_SPARSE_SHARE = 0.2  # of the items; a fuller vector is multiplied as a dense one


def bytes_needed(n: int) -> int:
    """The most that this module holds at once for n items."""
    return 8 * (6 * n * n + 2 * _DRAWS * n)


@dataclass(frozen=True)
class Sample:
    """The independent units behind some worths."""

    unit: str  # "site", "person" or "answer"
    copies: Ints  # how many equal units each line stands for
    mass: Sparse  # [line, answer of the likelihood]
    worths: Worths

    @classmethod
    def of(cls, population: Population, worths: Worths) -> "Sample":
        """One site cannot show how sites differ, so its people are the units; and so on down."""
        mass = population.answers
        if len(worths.answers) < len(population):
            mass = mass[:, worths.answers]
        weights = population.effective_weights
        if population.sites is None:
            copies = population.row_counts
            mass = _filled(mass, mass.data * weights.repeat(np.diff(mass.indptr)))
            if population.one_each:  # equal people share a line
                cells = population.cells()
                copies = np.bincount(cells.rows, cells.counts, len(copies)).astype(np.int64)
        else:
            places = population.sites, np.arange(len(weights))
            mass = csr_array((population.row_counts * weights, places)) @ mass
            copies = np.ones(mass.shape[0], np.int64)
        live = (copies > 0) & (mass.sum(axis=1) > 0)
        if copies[live].sum() > 1:
            unit = "person" if population.sites is None else "site"
            return cls(unit, copies[live], mass if live.all() else mass[live], worths)
        mass = mass[live]
        if population.sites is not None:
            return cls.of(replace(population, sites=None), worths)
        copies = population.counts[worths.answers].astype(np.int64)
        return cls("answer", copies, csr_array(diags_array(mass.sum(axis=0) / copies)), worths)

    @property
    def size(self) -> int:
        return int(self.copies.sum(dtype=np.float64))

    def sums(self, by_answer: Callable[[Ints], Array]) -> Iterator[tuple[slice, Sparse]]:
        """Some lines at a time, each with the sum over its answers of a table by [answer, item]."""
        stated = self.worths.likelihood.stated
        sizes = stated.reaches()

        def table(answers: Ints) -> Sparse:
            spans = chunks(slice(0, len(answers)), max(1, _BATCH_CELLS // stated.n))
            return vstack([csr_array(by_answer(answers[span])) for span in spans])

        whole = table(np.arange(len(stated))) if sizes.sum() <= CELLS else None
        cells = (_filled(self.mass, np.ones(self.mass.nnz, np.int64)) @ sizes).clip(max=stated.n)
        for _, lines in groups_of(np.cumsum(cells) // max(_BATCH_CELLS, stated.n**2)):
            span = slice(lines[0], lines[-1] + 1)
            mass = self.mass[span]
            if whole is None:
                used = np.unique(mass.indices)
                yield span, mass[:, used] @ table(used)
            else:
                yield span, mass @ whole


def _filled(pattern: Sparse, values: Array) -> Sparse:
    """Other values in the same cells. SciPy's own arithmetic would first sort each row."""
    return csr_array((values, pattern.indices, pattern.indptr), shape=pattern.shape)


def _outer_sum(vectors: Sparse, weights: Floats | Ints) -> Floats:
    """Σ weight · v vᵀ over the rows v."""
    n = vectors.shape[1]
    full = np.diff(vectors.indptr) > _SPARSE_SHARE * n
    total = np.zeros((n, n))
    starts, items = vectors.indptr.astype(np.int64), vectors.indices.astype(np.int32, copy=False)
    _add_half_products(total, starts, items, vectors.data, np.where(full, 0.0, weights))
    total += total.T
    rows = np.flatnonzero(full)
    for span in chunks(slice(0, len(rows)), max(1, CELLS // n)):
        dense = vectors[rows[span]].toarray() * np.sqrt(weights[rows[span], None])
        total += dense.T @ dense
    return total


@compiled
def _add_half_products(
    total: Floats, starts: Ints, items: Ints, values: Floats, weights: Floats
) -> None:
    """Add H, where H + Hᵀ is the `_outer_sum` of these sparse rows."""
    for row in range(len(weights)):
        if weights[row]:
            for one in range(starts[row], starts[row + 1]):
                line = total[items[one]]
                amount = weights[row] * values[one]
                line[items[one]] += amount * values[one] / 2
                for other in range(starts[row], one):
                    line[items[other]] += amount * values[other]


@dataclass(frozen=True)
class Uncertainty:
    worths: Floats  # log-worths, centred on 0
    covariance: Floats
    quantiles: Floats  # how many standard errors each interval reaches to either side

    @classmethod
    def of(cls, sample: Sample) -> "Uncertainty":
        likelihood = sample.worths.likelihood
        stated = likelihood.stated
        theta = sample.worths.values
        precision = sample.worths.precision
        n = len(theta)
        hessian = likelihood.hessian(theta)
        information = hessian.diagonal().copy()
        hessian[np.diag_indices(n)] += precision

        def slopes(answers: Ints) -> Array:
            """The gradient and the diagonal, as one complex number so that one sum does both."""
            gradient, diagonal = Likelihood(stated[answers], np.ones(len(answers))).by_answer(theta)
            return np.asarray(gradient + 1j * diagonal)

        # Σ (H d)(H d)ᵀ, and the sum of the squares of each unit's information on each item.
        spread = np.zeros((n, n))
        squares = np.zeros(n)
        several = np.diff(sample.mass.indptr) > 1
        for lines, sums in sample.sums(slopes):
            copies = sample.copies[lines]
            gradients, diagonals = sums.data.real, sums.data.imag
            squares += copies @ _filled(sums, diagonals**2)
            large = sums.sum(axis=1).imag > _LARGE_SHARE * information.sum()
            large &= several[lines]
            for at in np.flatnonzero(large).tolist():
                given = sample.mass[[lines.start + at]]
                without = hessian - Likelihood(stated[given.indices], given.data).hessian(theta)
                shift = hessian @ np.linalg.solve(without, sums[[at]].toarray()[0].real)
                spread += copies[at] * np.outer(shift, shift)
            left = (1 - diagonals / (information + precision)[sums.indices]).clip(1e-12)
            spread += _outer_sum(_filled(sums, gradients / left), copies * ~large)
        spread *= 1 - 1 / sample.size
        # The prior adds its own variance, and the square of the shift that it causes.
        spread[np.diag_indices(n)] += precision
        spread += np.outer(precision * theta, precision * theta)

        inverse = linalg.inv(hessian, overwrite_a=True)
        inverse -= inverse.mean(axis=0)
        covariance = inverse @ spread @ inverse.T
        # Satterthwaite: unequal units count as fewer, and the prior's share is known exactly.
        units = information**2 / squares.clip(1e-300)
        freedom = (units - 1).clip(1) * (1 + precision / information.clip(1e-12)) ** 2
        # One unit cannot show how units differ, so an item that only it saw is as open as in the
        # prior. And however few they are, they leave no item more open than that.
        variances = np.maximum(covariance.diagonal(), (units < _ALONE) / precision)
        np.fill_diagonal(covariance, variances)
        widest = _NORMAL * np.sqrt((1 / precision + theta**2) / variances).clip(1)
        return cls(theta, covariance, np.minimum(special.stdtrit(freedom, (1 + LEVEL) / 2), widest))

    def _margins_of_gaps(self, items: Ints) -> Floats:
        """At [a, b], half the interval of a's log-worth less that of the b-th of these items."""
        variances = self.covariance.diagonal()
        quantiles = self.quantiles
        spreads = variances[:, None] + variances[items] - 2 * self.covariance[:, items]
        return np.asarray(np.sqrt(spreads.clip(0)) * (quantiles[:, None] + quantiles[items]) / 2)

    def intervals(self, reference: int | None = None) -> tuple[Floats, Floats]:
        """The ends of a 95% interval for each log-worth, or for its gap to a `reference` item."""
        if reference is None:
            centres = self.worths
            margins = self.quantiles * np.sqrt(self.covariance.diagonal())
        else:
            centres = self.worths - self.worths[reference]
            margins = self._margins_of_gaps(np.array([reference]))[:, 0]
        return centres - margins, centres + margins

    def places(self) -> tuple[Ints, Ints]:
        """The best and worst place of each item, from 1, that the data leave open.

        An item is placed below each one that beats it in a two-sided test at 5%. These intervals
        cover 95% or more; quantiles of simulated places cover under 90% where noise is large.
        """
        n = len(self.worths)
        beats = self.worths[:, None] - self.worths > self._margins_of_gaps(np.arange(n))
        return 1 + beats.sum(axis=0), n - beats.sum(axis=1)

    def chances_of_first(self, seed: int = 0) -> Floats:
        """From normal draws of the worths that are as wide as `intervals`."""
        n = len(self.worths)
        values, vectors = linalg.eigh(self.covariance)
        widening = self.quantiles / _NORMAL
        root = (widening[:, None] * vectors * np.sqrt(values.clip(0))) @ vectors.T
        errors = generator(seed).standard_normal((_DRAWS // 2, n)) @ root.T
        firsts = [(self.worths + sign * errors).argmax(axis=1) for sign in (1, -1)]
        return np.bincount(np.concatenate(firsts), minlength=n) / _DRAWS


def all_equal(sample: Sample) -> float:
    """The p-value of "no item is preferred to another, on average".

    Let u be a unit's wins less losses for each item. Under the null it has mean 0, whatever was
    shown, and so has Σ uᵢ·uⱼ over pairs of different units. That sum is compared with its values
    when the units' signs flip at random: directly for a few units, and otherwise by the χ² curve
    of the same variance and skewness. It needs no inverse, so it holds with more items than units.
    """
    stated = sample.worths.likelihood.stated
    n = stated.n
    sizes = stated.reaches()
    # Items that many were asked about would drown the others.
    squared_mass = sample.copies @ _filled(sample.mass, sample.mass.data**2)
    exposure = np.zeros(n)
    for span, piece in stated.pieces(n):
        exposure += squared_mass[span] @ (np.add(*piece.tallies()) > 0)
    scales = np.divide(1, np.sqrt(exposure), out=np.zeros(n), where=exposure > 0)

    def net_wins(answers: Ints) -> Floats:
        wins, losses = stated[answers].tallies()
        return np.asarray((wins - losses) / sizes[answers, None] * scales)

    if sample.size <= _MOST_FLIPPED:
        nets = np.vstack([net.toarray() for _, net in sample.sums(net_wins)])
        return _share_of_flips(nets.repeat(sample.copies, axis=0))
    total = np.zeros(n)
    spread = np.zeros((n, n))
    tilted = np.zeros((n, n))
    moments = np.zeros(3)  # of the units' squared lengths
    for lines, net in sample.sums(net_wins):
        copies = sample.copies[lines]
        lengths = _filled(net, net.data**2).sum(axis=1)
        total += copies @ net
        spread += _outer_sum(net, copies)
        tilted += _outer_sum(net, copies * lengths)
        moments += [copies @ lengths**power for power in (1, 2, 3)]
    # Traces of the powers of the units' Gram matrix, with its diagonal set to 0.
    second = np.vdot(spread, spread) - moments[1]
    third = np.vdot(spread @ spread - 3 * tilted, spread) + 2 * moments[2]
    if second <= 1e-12 * moments[1]:  # no two units speak of the same items
        return 1.0
    score = (total @ total - moments[0]) / np.sqrt(2 * second)
    freedom = second**3 / max(third, 1e-3 * second**1.5) ** 2
    return float(special.chdtrc(freedom, max(0.0, freedom + score * np.sqrt(2 * freedom))))


def _share_of_flips(vectors: Floats) -> float:
    """How often random signs give the vectors a sum as long as their own, whatever their order."""
    vectors = vectors[np.lexsort(vectors.round(9).T)]
    products = vectors @ vectors.T
    signs = generator(0).choice([-1.0, 1.0], (_FLIPS, len(vectors)))
    reached = np.vecdot(signs @ products, signs) >= products.sum() - 1e-9 * products.trace()
    return float((1 + reached.sum()) / (1 + _FLIPS))
