"""The likelihood of log-worths θ, given each answer as it was written.

Lists and chains follow Plackett–Luce, best-worst screens two of its choices, and the rest
Bradley–Terry. All say that a is above b with probability σ(θ_a − θ_b). Each term gives its loss
(minus the log-likelihood) with the gradient and the Hessian's diagonal, the whole Hessian, and for
each answer by itself the gradient and that diagonal.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import expit, log_expit

from rankkern.preferences.choices import Choices, bytes_needed, is_list
from rankkern.preferences.stated import CELLS, Stated, above, reach, tied
from rankkern.rankings.rows import with_unnamed
from rankkern.rankings.shapes import Shape
from rankkern.support.arrays import Flags, Floats, Ints, chunks

# The unnamed items' worth is the total less that of the named. Under this share of the total,
# the subtraction loses too many digits, and the row is written out in full.
_LEAST_REST = 1e-4
# Among few items, many lists share their pools, and `Choices` holds each of those once.
_MOST_POOLED_ITEMS = 32
_FEWEST_POOLED_LISTS = 500
_MOST_POOLED_BYTES = 50e6


def _log_cumsum(logs: Floats) -> Floats:
    """Along each row. Plain sums are several times as quick, where nothing can overflow."""
    if np.abs(logs).max(initial=0) < 600:
        return np.asarray(np.log(np.exp(logs).cumsum(axis=1)))
    return np.logaddexp.accumulate(logs, axis=1)


@dataclass(frozen=True)
class _Lists:
    """Lists of one length, read as choices: the first of all, the next of the others, and so on."""

    rows: Ints
    members: Ints
    worths: Floats  # θ of the members, times `sign`
    count: int  # of choices in a row
    pools: Floats  # at [row, t], the log of the summed worth from which choice t was made
    with_rest: bool  # whether the unnamed items are in every pool
    sign: int  # -1 where the worst item is chosen

    def exposure(self, power: int) -> Floats:
        """At [row, slot], the log of Σ pool^-power over the choices that the slot took part in."""
        sums = _log_cumsum(-power * self.pools)
        return sums[:, np.minimum(np.arange(self.members.shape[1]), self.count - 1)]

    def chances(self, power: int) -> tuple[Floats, Floats]:
        """Σ (chance of being chosen)^power over a row's choices, in two parts that add up.

        The first is for each slot. The second is for each row, and times worth^power for any item.
        """
        exposure = self.exposure(power)
        named = np.exp(power * self.worths + exposure)
        if not self.with_rest:
            return named, np.zeros(len(named))
        return named - np.exp(power * self.worths + exposure[:, -1:]), np.exp(exposure[:, -1])

    def slopes(self) -> Iterator[tuple[Floats, Floats, int]]:
        """The gradient, then the two parts of the diagonal, each as `chances` and its power."""
        named, common = self.chances(1)
        yield self.sign * (named - (np.arange(named.shape[1]) < self.count)), common, 1
        yield named, common, 1
        named, common = self.chances(2)
        yield -named, -common, 2


class PlackettLuce:
    """Top-k lists, total orders and chains. A row costs k, and k² for the whole Hessian."""

    def __init__(self, stated: Stated, weights: Floats) -> None:
        self.stated = stated
        self.weights = weights
        self._groups = list(stated.rows.by_shape())

    def _choices(self, theta: Floats) -> Iterator[_Lists]:
        """θ must be at most 0, so that no worth overflows."""
        n = len(theta)
        worths = np.exp(theta)
        for shape, rows, members in self._groups:
            if reach(shape, n) == shape.k:
                yield _chosen(rows, members, theta, shape.k - 1)
                continue
            rest = worths.sum() - worths[members].sum(axis=1)
            safe = rest >= _LEAST_REST * worths.sum()
            if safe.any():
                yield _chosen(rows[safe], members[safe], theta, shape.k, np.log(rest[safe]))
            unsafe = np.flatnonzero(~safe)
            for span in chunks(slice(0, len(unsafe)), max(1, CELLS // n)):
                some = unsafe[span]
                yield _chosen(rows[some], with_unnamed(members[some], n), theta, shape.k)

    @cached_property
    def _pooled(self) -> Choices | None:
        stated = self.stated
        worthwhile = stated.n <= _MOST_POOLED_ITEMS and len(stated) >= _FEWEST_POOLED_LISTS
        if worthwhile and stated.can_draw.all() and bytes_needed(stated) <= _MOST_POOLED_BYTES:
            return Choices.of(stated)
        return None

    def loss(self, theta: Floats) -> tuple[float, Floats, Floats]:
        theta = theta - theta.max()
        if self._pooled is not None and theta.min() > -300:
            stages = len(self._pooled.signs)
            values, counts = self._pooled.evaluate(np.tile(theta[:, None], (stages, 1, 1)))
            observed, expected = np.sum(counts(self.weights[:, None]), axis=(1, 3))
            squares = counts(self.weights[:, None], 2)[1].sum(axis=(0, 2))
            return -float(self.weights @ values[:, 0]), expected - observed, expected - squares
        loss = 0.0
        sums = np.zeros((3, len(theta)))
        for each in self._choices(theta):
            weights = self.weights[each.rows]
            loss += weights @ (each.pools - each.worths[:, : each.count]).sum(axis=1)
            for total, (named, common, power) in zip(sums, each.slopes(), strict=True):
                amounts = (weights[:, None] * named).ravel()
                total += np.bincount(each.members.ravel(), amounts, len(theta))
                total += weights @ common * np.exp(power * theta)
        return loss, sums[0], sums[1] + sums[2]

    def by_row(self, theta: Floats) -> tuple[Floats, Floats]:
        theta = theta - theta.max()
        parts = np.zeros((3, len(self.stated), len(theta)))
        for each in self._choices(theta):
            for part, (named, common, power) in zip(parts, each.slopes(), strict=True):
                if each.with_rest:
                    part[each.rows] = np.outer(common, np.exp(power * theta))
                part[each.rows[:, None], each.members] += named
        return parts[0], parts[1] + parts[2]

    def links(self, theta: Floats) -> Floats:
        """L, where L + Lᵀ is minus the Hessian off its diagonal."""
        theta = theta - theta.max()
        n = len(theta)
        worths = np.exp(theta)
        links = np.zeros((n, n))
        with_any = np.zeros(n)
        for each in self._choices(theta):
            weights = self.weights[each.rows, None]
            exposure = each.exposure(2)
            if each.with_rest:
                # Two items share the choices up to the earlier one's. Start from two unnamed
                # items, correct for each named one, and below for each two named ones.
                shared = np.exp(exposure)
                spared = weights * (shared - shared[:, -1:])
                with_any += np.bincount(each.members.ravel(), spared.ravel(), n)
                with_any += weights[:, 0] @ shared[:, -1] / 2
            for slot in range(each.members.shape[1] - 1):
                both = each.worths[:, slot, None] + each.worths[:, slot + 1 :]
                if each.with_rest:
                    amounts = -spared[:, slot + 1 :] * np.exp(both)
                else:
                    amounts = weights * np.exp(both + exposure[:, slot, None])
                cells = each.members[:, slot, None] * np.int64(n) + each.members[:, slot + 1 :]
                np.add.at(links.reshape(-1), cells.ravel(), amounts.ravel())
        links += np.outer(with_any * worths, worths)
        return links


class BestWorst(PlackettLuce):
    """A choice of the best item shown, then of the worst among the others, with θ negated."""

    def _choices(self, theta: Floats) -> Iterator[_Lists]:
        n = len(theta)
        for shape, rows, members in self._groups:
            sizes = shape.sizes
            if reach(shape, n) > shape.k:
                members = with_unnamed(members, n, shape.zones.top)
                sizes = tuple(shape.layers(n).tolist())
            if sizes[0] == 1:
                yield _chosen(rows, members, theta, 1)
                members = members[:, 1:]
            if sizes[-1] == 1 and members.shape[1] > 1:
                yield _chosen(rows, members[:, ::-1], theta, 1, sign=-1)


def _chosen(
    rows: Ints, members: Ints, theta: Floats, count: int, rest: Floats | None = None, sign: int = 1
) -> _Lists:
    worths = sign * theta[members]
    pools = _log_cumsum(worths[:, ::-1])[:, ::-1][:, :count]
    if rest is not None:
        pools = np.logaddexp(pools, rest[:, None])
    return _Lists(
        rows, members, worths, count=count, pools=pools, with_rest=rest is not None, sign=sign
    )


class BradleyTerry:
    """Votes, ties and partial orders, as if each pair were a comparison of its own.

    Two tied items have drawn, which is half a win each way. An answer that ranks m items with
    ties, or against all unnamed ones, counts 2/m for each pair. At equal worths `a > *` then pulls
    as hard as it does in Plackett–Luce, so that a ballot gains no say from holding a tie.
    """

    def __init__(self, stated: Stated, weights: Floats) -> None:
        shares = [
            2 / reach(shape, stated.n) if shape.layered or shape.zones.free < shape.k else 1.0
            for shape in stated.rows.shapes
        ]
        self.stated = stated
        self.weights = weights
        self._shares = np.array(shares)[stated.rows.shape_ids]

    @cached_property
    def _pairs(self) -> tuple[Ints, Ints, Floats]:
        weights = self.weights * self._shares
        wins = self.stated.wins(weights) + self.stated.draws(weights) / 2
        higher, lower = np.nonzero(wins)
        return higher, lower, wins[higher, lower]

    def loss(self, theta: Floats) -> tuple[float, Floats, Floats]:
        higher, lower, wins = self._pairs
        n = len(theta)
        gaps = theta[higher] - theta[lower]
        upset = expit(-gaps)
        pull = wins * upset
        bend = wins * upset * (1 - upset)
        gradient = np.subtract(np.bincount(lower, pull, n), np.bincount(higher, pull, n))
        diagonal = np.add(np.bincount(lower, bend, n), np.bincount(higher, bend, n))
        return -float(wins @ log_expit(gaps)), gradient, diagonal

    def by_row(self, theta: Floats) -> tuple[Floats, Floats]:
        n = len(theta)
        gradient, diagonal = np.zeros((2, len(self.stated), n))
        for shape, rows, members in self.stated.rows.by_shape():
            table = np.ogrid[: shape.k + 1, : shape.k + 1]
            outcomes = above(shape, *table) + tied(shape, *table) / 2
            slots = np.arange(shape.k)
            if reach(shape, n) > shape.k:
                members = with_unnamed(members, n)
                slots = np.minimum(np.arange(n), shape.k)
            met = (outcomes + outcomes.T > 0)[: shape.k, slots]
            firsts, seconds = np.nonzero(np.triu(met, 1))
            for span in chunks(slice(0, len(firsts)), max(1, CELLS // len(rows))):
                ones, others = members[:, firsts[span]], members[:, seconds[span]]
                chance = expit(theta[ones] - theta[others])
                shortfall = (chance - outcomes[firsts[span], slots[seconds[span]]]).ravel()
                for items, pull in (ones, shortfall), (others, -shortfall):
                    cells = (rows[:, None] * np.int64(n) + items).ravel()
                    np.add.at(gradient.reshape(-1), cells, pull)
                    np.add.at(diagonal.reshape(-1), cells, (chance * (1 - chance)).ravel())
        return gradient * self._shares[:, None], diagonal * self._shares[:, None]

    def links(self, theta: Floats) -> Floats:
        higher, lower, wins = self._pairs
        links = np.zeros((len(theta), len(theta)))
        gaps = theta[higher] - theta[lower]
        links[higher, lower] = wins * expit(gaps) * expit(-gaps)
        return links


def _orders_a_pair(shape: Shape, n: int) -> bool:
    among_named = len(shape.sizes) > 1 if shape.layered else bool(shape.edges)
    return among_named or reach(shape, n) > shape.k


Term = PlackettLuce | BradleyTerry


class Likelihood:
    """Of some answers, each with a weight."""

    def __init__(self, stated: Stated, weights: Floats) -> None:
        self.stated = stated
        self.weights = weights
        # A chain of two is the same in both models. Among few items, Bradley–Terry sums them first.
        least = 3 if stated.n**2 <= 8 * len(stated) else 0
        shapes = stated.rows.shapes
        lists = [is_list(shape) and reach(shape, stated.n) >= least for shape in shapes]
        listed = np.array(lists, np.bool_)[stated.rows.shape_ids]
        screens = ~stated.can_draw
        ordered = np.array([_orders_a_pair(shape, stated.n) for shape in shapes], np.bool_)
        drawn = (
            np.array([shape.tied for shape in shapes], np.bool_)[stated.rows.shape_ids] & ~screens
        )
        self.speaks = (ordered[stated.rows.shape_ids] | drawn) & (weights > 0)  # or is in no term
        kinds: dict[type[Term], Flags] = {
            BestWorst: self.speaks & screens,
            PlackettLuce: self.speaks & ~screens & listed,
            BradleyTerry: self.speaks & ~screens & ~listed,
        }
        self._terms = [
            (rows, kind(stated[rows], weights[rows])) for kind, rows in kinds.items() if rows.any()
        ]

    @property
    def needs_all_pairs(self) -> bool:
        """Whether the loss holds n × n numbers. That of lists, chains and screens does not."""
        return any(isinstance(term, BradleyTerry) for _, term in self._terms)

    def loss(self, theta: Floats) -> tuple[float, Floats, Floats]:
        """Minus the log-likelihood, its gradient, and the diagonal of its Hessian."""
        total = 0.0
        slopes = np.zeros((2, len(theta)))
        for _, term in self._terms:
            value, *derivatives = term.loss(theta)
            total += value
            slopes += derivatives
        return total, slopes[0], slopes[1]

    def hessian(self, theta: Floats) -> Floats:
        links = np.zeros((len(theta), len(theta)))
        for _, term in self._terms:
            links -= term.links(theta)
        links += links.T
        links[np.diag_indices_from(links)] -= links.sum(axis=1)
        return links

    def by_answer(self, theta: Floats) -> Floats:
        """Each answer's unweighted gradient, and its Hessian's diagonal, by [answer, item]."""
        slopes = np.zeros((2, len(self.stated), len(theta)))
        for rows, term in self._terms:
            slopes[0, rows], slopes[1, rows] = term.by_row(theta)
        return slopes
