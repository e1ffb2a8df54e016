"""The items and pairs that each term moves: a regression for each, with errors by unit."""

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import special
from scipy.linalg import block_diag
from scipy.sparse import diags_array

from rankkern.explore.covariates import Design
from rankkern.explore.null_draws import holm
from rankkern.explore.residuals import ResidualRows, Residuals, indicators, sparse
from rankkern.people.population import Population, Sparse
from rankkern.preferences.stated import slot_tallies
from rankkern.preferences.statistics import LISTED, MOST_PAIRED, strongest
from rankkern.support.arrays import Array, Floats, Ints

CLEAR = 0.05  # the level of every test, and 1 less that of every interval

_LEAST_KEPT = 1e-6  # of a variance, by a fit that passes through the point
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


class Response(NamedTuple):
    """What each cell of a design says of an item or a pair, from -1 to 1."""

    values: Floats
    design: Design | None = None  # None for the comparison's own, where everyone has a value
    pairs: Floats | float = 1.0  # how many signs each value is the mean of, where that differs


class PlainResponses:
    """The responses where all faced the same question."""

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

    def item(self, item: int) -> Response:
        """Its mean sign against the other items."""
        return Response(self._unnamed + _column(self._excess, item))

    def pair(self, first: int, second: int) -> Response:
        return Response(np.sign(_column(self._excess, first) - _column(self._excess, second)))


class ResidualResponses:
    """The responses where questions differ. Each is compared only within its context."""

    def __init__(self, population: Population, design: Design, residuals: Residuals) -> None:
        self._design = design
        self._residuals = residuals
        self.places = residuals.n
        given = population.answers[design.cells.rows]
        # The residuals of lists already allow for depth, so all lists make one context here.
        self._lists = given @ residuals.is_list
        table, depths, means = residuals.rows().combined(
            given @ diags_array(1.0 * residuals.is_list)
        )
        self._signs = ResidualRows(table.tocsc(), depths, means.tocsc())
        net, mean_net = (residuals.net_wins(each).tocsc() for each in (table, means))
        self._net = ResidualRows(net, depths, mean_net)
        # By [cell, context that is a pair]: how often it was faced, and the sum of its signs.
        self._faced = (given @ residuals.pairs_faced()).tocsc()
        self._said = (given @ residuals.pairs_faced(signed=True)).tocsc()
        self._ends = residuals.pair_ends[residuals.pair_features].tocsc()
        self.mentions = np.diff(net.indptr) + np.diff(self._faced.indptr) @ abs(self._ends)

    def item(self, item: int) -> Response:
        """Its mean sign against its opponents."""
        return self._by_context(
            _residuals(self._net, item), self.places - 1, _column(self._ends, item)
        )

    def pair(self, first: int, second: int) -> Response:
        """`first` is the lower number."""
        residuals = self._residuals
        signs = _residuals(self._signs, first) - _residuals(self._signs, second)
        if (feature := int(residuals.feature_of(first, second))) >= 0:
            signs += _residuals(self._signs, feature)
        per_list = int(residuals.has_list_pairs)
        return self._by_context(signs, per_list, 1.0 * (residuals.pair_features == feature))

    def _by_context(self, list_sums: Floats, per_list: int, directions: Floats) -> Response:
        """From each cell's sum over so many pairs of each list, and the pairs with a direction."""
        list_pairs = per_list * self._lists
        listing = np.flatnonzero(list_pairs)
        contexts = np.flatnonzero(directions)
        if not len(contexts) and len(listing) == len(list_pairs):
            return Response(list_sums / list_pairs)
        faced = self._faced[:, contexts].tocoo()
        cells, columns = faced.coords
        sums = self._said[:, contexts][cells, columns] if len(cells) else np.zeros(0)
        pairs = np.r_[list_pairs[listing], faced.data]
        values = np.r_[list_sums[listing], sums * directions[contexts][columns]] / pairs
        within = np.r_[np.zeros_like(listing), 1 + columns]
        return Response(values, self._design.observed(np.r_[listing, cells], within, pairs), pairs)

    def questions(self, items: Ints) -> Iterator[Response]:
        """What each cell was asked: how many choices it made, and whether it saw each item."""
        yield Response(self._net.depths.sum(axis=1))
        if self._faced.nnz:
            for item in items.tolist():
                seen = self._lists + self._faced @ np.abs(_column(self._ends, item))
                yield Response(np.sign(seen))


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
        self._kept = (1 - leverage).clip(_LEAST_KEPT)
        spare = counts.sum() - kept.sum() - np.count_nonzero(strata)
        undetermined = ((vectors[:, ~kept].T @ contrasts) ** 2).sum(axis=0) > 1e-8
        self._blank = np.where(undetermined | (spare <= 0), np.nan, 0.0)
        self._squares = squares
        # Satterthwaite's degrees of freedom, from the units' unequal influence.
        copies = design.copies
        if design.sites is None:
            by_unit = self._influence**2
        else:
            self._sites = indicators(design.units, len(copies), counts / copies[design.units])
            self._site_kept = self._kept_by_site(strata)
            by_unit = self._sites @ self._influence**2 + (self._sites @ self._influence) ** 2
            spare = copies.sum() - 1
        freedom = (copies @ by_unit) ** 2 / (copies @ by_unit**2).clip(1e-300)
        self._freedom = freedom.clip(1, max(1, spare))

    def _kept_by_site(self, strata: Array) -> Floats:
        """By [site, contrast], the share of its variance that the fit leaves in the residuals."""
        design = self._design
        weights = design.cells.weights
        means = indicators(design.strata, len(strata), strata[design.strata] ** -0.5).T
        kept = np.empty((len(design.copies), self._influence.shape[1]))
        for at, influence in enumerate(self._influence.T):
            summing = self._sites * influence
            fitted = ((summing @ self._basis) ** 2).sum(axis=1)
            fitted += ((summing @ means) ** 2).sum(axis=1)
            kept[:, at] = 1 - fitted / (self._sites @ (influence**2 / weights)).clip(1e-300)
        return kept.clip(_LEAST_KEPT)

    def fit(self, values: Floats, pairs: Floats | float) -> Floats:
        """The contrasts, their errors, the degrees of freedom of those, and their precision.

        The error is the larger of the sandwich's and the pooled one. The sandwich alone is far
        too small for a few people who happen to agree.
        """
        cells = self._design.cells
        values = self._design.centred(values)
        slopes = (cells.counts * values) @ self._influence
        residuals = values - self._basis @ ((cells.mass * values) @ self._basis)
        squares = residuals**2 / self._kept
        noises = np.ones(len(values)) / pairs  # in units of one sign's variance
        informative = cells.mass * (self._kept > _LEAST_KEPT)  # not alone in their stratum
        pooled = squares @ informative / (noises @ informative or 1) * (noises @ self._squares)
        if self._design.sites is None:
            sandwich = squares @ self._squares
        else:
            scores = self._sites @ (residuals[:, None] * self._influence)
            sandwich = self._design.copies @ (scores**2 / self._site_kept)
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

    def _fitted(self, responses: Iterable[Response]) -> Floats:
        """By [response, statistic, contrast], each among the people who have a response."""
        fits = []
        blank = np.full((4, self._contrasts.shape[1]), np.nan)
        for values, design, pairs in responses:
            if design is None:
                fits.append(self._everyone.fit(values, pairs))
            elif len(values):
                fits.append(_Regression(design, self._contrasts).fit(values, pairs))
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
