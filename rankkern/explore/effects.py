"""The items and pairs that each term moves: a regression for each, with errors by unit."""

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy import special
from scipy.linalg import block_diag

from rankkern.explore.covariates import Design
from rankkern.explore.null_draws import holm
from rankkern.explore.residuals import ResidualRows, Residuals, indicators, sparse
from rankkern.people.population import Population, Sparse
from rankkern.preferences.stated import slot_tallies
from rankkern.preferences.statistics import LISTED, MOST_PAIRED, strongest
from rankkern.support.arrays import Array, Floats, Ints

CLEAR = 0.05  # the level of every test, and 1 less that of every interval

_MOST_MOVED = 15  # the items whose pairs are examined
_MOST_VALUES = 2 * 10**8  # cells times columns times the items examined, beyond the first 60


@dataclass(frozen=True)
class ItemEffect:
    item: str
    level: str | None  # against everyone else; None for one standard deviation more
    effect: float  # in places gained
    low: float
    high: float
    p_value: float  # corrected for all the term's items and levels


@dataclass(frozen=True)
class PairEffect:
    above: str
    below: str
    level: str | None
    effect: float  # on the share who order them so
    low: float
    high: float
    p_value: float  # corrected for all the term's pairs and levels


class PlainResponses:
    """What each cell says of an item or a pair, from -1 to 1, where all faced the same question."""

    def __init__(self, population: Population, design: Design) -> None:
        rows = population.listed_rows.take(design.cells.kinds)
        self.places = population.n
        self._unnamed = np.empty(len(rows))
        excess = np.empty(len(rows.members))
        for shape, numbers, _ in rows.by_shape():
            net = np.subtract(*slot_tallies(shape, self.places)) / (self.places - 1)
            self._unnamed[numbers] = net[-1]
            excess[rows.offsets[numbers, None] + np.arange(shape.k)] = net[:-1] - net[-1]
        cells = np.arange(len(rows)).repeat(rows.lengths)
        size = len(rows), len(population.listed)
        self._excess = sparse(excess, cells, rows.members, size).tocsc()
        self.mentions = np.diff(self._excess.indptr)

    def item(self, item: int) -> Floats:
        """Its mean sign against the other items."""
        return self._unnamed + _column(self._excess, item)

    def pair(self, first: int, second: int) -> Floats:
        return np.asarray(np.sign(_column(self._excess, first) - _column(self._excess, second)))


class ResidualResponses:
    """The same, less what others said who faced the same question. NaN where a cell faced none."""

    def __init__(self, residuals: Residuals, given: Sparse) -> None:
        """`given` says how often one person of each cell gave each answer."""
        self._residuals = residuals
        self.places = residuals.n
        table, depths, means = residuals.rows().combined(given)
        self._signs = ResidualRows(table.tocsc(), depths, means.tocsc())
        net, mean_net = (residuals.net_wins(each).tocsc() for each in (table, means))
        self._net = ResidualRows(net, depths, mean_net)
        self._lists = given @ residuals.is_list
        faced = residuals.pairs_faced()
        self._pairs = (given @ faced).tocsc()
        # A residual falls short by the answer's own share in the mean of its pair.
        others = 1 - 1 / (residuals.weights @ faced).clip(1)
        self._opponents = ((self._pairs * others) @ abs(residuals.pair_ends)).tocsc()
        self.mentions = np.diff(net.indptr)

    def item(self, item: int) -> Floats:
        """How much better it did against its opponents than it does for others."""
        opponents = self._lists * (self.places - 1) + _column(self._opponents, item)
        return _residuals(self._net, item) / np.where(opponents > 1e-9, opponents, np.nan)

    def pair(self, first: int, second: int) -> Floats:
        """`first` is the lower number."""
        signs = _residuals(self._signs, first) - _residuals(self._signs, second)
        faced = self._lists
        if (feature := self._residuals.pair_feature(first, second)) is not None:
            signs += _residuals(self._signs, feature)
            faced = faced + _column(self._pairs, feature)
        return np.asarray(signs / np.where(self._residuals.has_list_pairs * faced, faced, np.nan))

    def questions(self, items: Ints) -> Iterator[Floats]:
        """What each cell was asked: how many choices it made, and whether it saw each item."""
        yield self._net.depths.sum(axis=1)
        if self._pairs.nnz:
            yield from (1.0 - np.isnan(self.item(item)) for item in items.tolist())


def _column(table: Sparse, at: int) -> Floats:
    span = slice(*table.indptr[at : at + 2])
    column = np.zeros(table.shape[0])
    column[table.indices[span]] = table.data[span]
    return column


def _residuals(rows: ResidualRows, at: int) -> Floats:
    return np.asarray(_column(rows.table, at) - rows.depths @ _column(rows.means, at))


class _Regression:
    """Some contrasts of the slopes on a design's columns. One that is undetermined is NaN."""

    def __init__(self, design: Design, contrasts: Floats) -> None:
        self._design = design
        _, counts, weights, _ = design.cells
        mass = design.cells.mass
        columns = design.centred(design.columns)
        values, vectors = np.linalg.eigh((columns.T * mass) @ columns)
        kept = values > 1e-10 * mass.sum()
        whitening = vectors[:, kept] / np.sqrt(values[kept])
        self._basis = columns @ whitening
        # How much one person's response moves each contrast.
        self._influence = weights[:, None] * (self._basis @ (whitening.T @ contrasts))
        squares = counts[:, None] * self._influence**2
        self._precision = squares.sum(axis=0).clip(1e-300) ** -0.5
        strata = np.bincount(design.strata, mass)
        leverage = weights * (np.vecdot(self._basis, self._basis) + 1 / strata[design.strata])
        self._kept = (1 - leverage).clip(1e-6)
        spare = counts.sum() - kept.sum() - np.count_nonzero(strata)
        undetermined = ((vectors[:, ~kept].T @ contrasts) ** 2).sum(axis=0) > 1e-8
        self._blank = np.where(undetermined | (spare <= 0), np.nan, 0.0)
        self._squares = squares
        # Satterthwaite's degrees of freedom, from the units' unequal influence.
        if design.sites is None:
            fourths = (squares * self._influence**2).sum(axis=0)
        else:
            self._sites = indicators(design.units, len(design.copies), counts)
            self._site_kept = self._kept_by_site(strata)
            squares = self._sites @ self._influence**2 + (self._sites @ self._influence) ** 2
            fourths = (squares**2).sum(axis=0)
            spare = len(design.copies) - 1
        self._freedom = (squares.sum(axis=0) ** 2 / fourths.clip(1e-300)).clip(1, max(1, spare))

    def _kept_by_site(self, strata: Array) -> Floats:
        """By [site, contrast], the share of its variance that the fit leaves in the residuals."""
        design = self._design
        weights = design.cells.weights
        means = indicators(design.strata, len(strata), strata[design.strata] ** -0.5).T
        kept = np.empty((len(design.copies), self._influence.shape[1]))
        for at, influence in enumerate(self._influence.T):
            summing = self._sites * influence
            fitted = ((summing @ self._basis) ** 2).sum(axis=1) + ((summing @ means) ** 2).sum(
                axis=1
            )
            kept[:, at] = 1 - fitted / (self._sites @ (influence**2 / weights)).clip(1e-300)
        return kept.clip(1e-6)

    def fit(self, values: Floats) -> Floats:
        """The contrasts, their errors, the degrees of freedom of those, and their precision.

        The error is the larger of the sandwich's and the pooled one. The sandwich alone is far
        too small for a few people who happen to agree.
        """
        cells = self._design.cells
        values = self._design.centred(values)
        slopes = (cells.counts * values) @ self._influence
        residuals = values - self._basis @ ((cells.mass * values) @ self._basis)
        squares = residuals**2 / self._kept
        pooled = np.average(squares, weights=cells.mass) * self._squares.sum(axis=0)
        if self._design.sites is None:
            sandwich = squares @ self._squares
        else:
            scores = self._sites @ (residuals[:, None] * self._influence)
            sandwich = (scores**2 / self._site_kept).sum(axis=0)
        errors = np.sqrt(np.maximum(sandwich, pooled))
        return np.array([slopes + self._blank, errors, self._freedom, self._precision])


class Effects:
    """The effects of a design's terms on some responses."""

    def __init__(self, design: Design, responses: PlainResponses | ResidualResponses) -> None:
        self._design = design
        self._responses = responses
        self._contrasts = block_diag(*(term.contrasts for term in design.terms))
        self._everyone = _Regression(design, self._contrasts)
        count = max(MOST_PAIRED, _MOST_VALUES // design.columns.size)
        self._items = np.sort(strongest(responses.mentions, count))

    def by_term(self, names: list[str]) -> Iterator[tuple[list[ItemEffect], list[PairEffect]]]:
        """Each term's effects. Its pairs are drawn from the items that it moves most."""
        responses = self._responses
        by_item = self._fitted(map(responses.item, self._items.tolist()))
        by_pair: dict[tuple[int, int], Floats] = {}
        start = 0
        for term in self._design.terms:
            span = slice(start, start := start + len(term.levels))
            listed = _listed(by_item[:, :, span], len(names), (responses.places - 1) / 2)
            items = [
                ItemEffect(names[self._items[row]], term.levels[level], *numbers)
                for row, level, numbers in listed[: 4 * MOST_PAIRED]
            ]
            moved = self._items[list(dict.fromkeys(row for row, _, _ in listed))[:_MOST_MOVED]]
            chosen = list(itertools.combinations(sorted(moved.tolist()), 2))
            new = [pair for pair in chosen if pair not in by_pair]
            by_pair.update(zip(new, self._fitted(responses.pair(*p) for p in new), strict=True))
            table = np.array([by_pair[each] for each in chosen]).reshape(
                len(chosen), *by_item.shape[1:]
            )
            listed = _listed(table[:, :, span], len(names) * (len(names) - 1) // 2, 0.5)
            pairs = []
            for row, level, (effect, low, high, p_value) in listed[: 4 * LISTED]:
                above, below = (names[item] for item in chosen[row])
                if effect < 0:
                    above, below = below, above
                    effect, low, high = -effect, -high, -low
                pairs.append(
                    PairEffect(above, below, term.levels[level], effect, low, high, p_value)
                )
            yield items, pairs

    def questions_differ(self) -> bool:
        """Whether the columns tell which items people were shown, or how many they listed."""
        if isinstance(self._responses, PlainResponses):
            return False
        table = self._fitted(self._responses.questions(self._items))
        return any(numbers[-1] <= CLEAR for _, _, numbers in _listed(table, len(table), 1.0)[:1])

    def _fitted(self, responses: Iterable[Floats]) -> Floats:
        """By [response, statistic, contrast], each among the people who have a response."""
        fits = []
        blank = np.full((4, self._contrasts.shape[1]), np.nan)
        for values in responses:
            seen = ~np.isnan(values)
            if seen.all():
                fits.append(self._everyone.fit(values))
            elif seen.any():
                fits.append(_Regression(self._design.take(seen), self._contrasts).fit(values[seen]))
            else:
                fits.append(blank)
        return np.array(fits).reshape(len(fits), *blank.shape)


def _listed(table: Floats, count: int, unit: float) -> list[tuple[int, int, list[float]]]:
    """Each response and contrast with its effect, interval, and p corrected for `count` responses.

    The clear ones come first. Within that, an effect ranks by its size and by how many people it
    rests on. Its p-value would favour a fringe item, on which nearly everyone agrees.
    """
    slopes, errors, _, _ = table.transpose(1, 0, 2)
    rows, columns = np.nonzero(~np.isnan(slopes) & (np.abs(slopes) + errors > 1e-9))
    slopes, errors, freedom, precision = table[rows, :, columns].T
    tails = special.stdtr(freedom, -np.abs(slopes) / errors.clip(1e-12))
    p_values = holm(2 * tails, count * table.shape[2])
    half = special.stdtrit(freedom, 1 - CLEAR / 2) * errors
    numbers = np.c_[unit * np.c_[slopes, slopes - half, slopes + half], p_values]
    order = np.lexsort((-(np.abs(slopes) * precision).round(9), p_values > CLEAR))
    return list(zip(*(each[order].tolist() for each in (rows, columns, numbers)), strict=True))
