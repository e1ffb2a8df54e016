"""`Search`: ask for an order, measure it, and tell the value."""

import math
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice
from numbers import Real
from typing import Any, overload

import numpy as np

from rankkern.errors import (
    DataError,
    ExhaustedError,
    OptionError,
    PartialResultWarning,
    ReachError,
    RowError,
)
from rankkern.operators.blend import MOST_ITEMS, Component, Explanation, Places, read_places
from rankkern.optimize.surrogate import Surrogate
from rankkern.rankings.collection import Rankings
from rankkern.rankings.from_arrays import name_of
from rankkern.rankings.notation import quote
from rankkern.search.climb import REVERSAL, climb, neighbourhood
from rankkern.search.kemeny import obeying
from rankkern.spelling import option
from rankkern.support.arrays import Flags, Floats, Ints
from rankkern.support.checks import as_whole
from rankkern.support.parallel import serial_blas
from rankkern.support.results import Plotted, plain
from rankkern.support.units import counted

MOST_TRIALS = 2500
LARGEST_VALUE = 1e300  # in size, so that differences and sums of values stay finite

_FIRST_DESIGN = 10  # well-spread orders before any is chosen for its value; fewer among few items
_MOST_LISTED = 720  # if there are no more orders, each is valued
_ROUNDS, _BATCH = 16, 40  # of a climb. A short one also keeps a trial near what is known.
_SPAN_POWER = 0.4  # a move is tried more seldom as this power of the pairs that it turns round
# Expected improvement looks one trial ahead, and so explores too little among many items. These
# multiply the SD, by turns; the last one cashes in what the others have learned.
_BOLDNESS = (3.0, 3.0, 3.0, 0.3)

Order = tuple[int, ...]


@dataclass(frozen=True)
class Trial:
    ranking: list[Any]  # first to last
    value: float


@dataclass(frozen=True)
class Suggestion:
    ranking: list[Any]
    predicted: float | None  # None until two trials have differed
    sd: float | None


class Search(Plotted):
    """A search for the order of `items` whose measured value is lowest, or else highest.

    `places` says how far apart the places are: "line", "ring", "grid:RxC", or an n × n matrix or
    its file. `require` is a ranking that every order must agree with, such as "a > b & c > d".
    """

    def __init__(
        self,
        items: Iterable[Any],
        minimize: bool = True,
        places: Places | None = None,
        require: str | None = None,
        seed: int = 0,
    ) -> None:
        if isinstance(items, str):
            raise TypeError("items must list the items, not be one text")
        self.items = list(islice(items, MOST_ITEMS + 1))
        self.minimize = minimize
        self.require = require
        self._n = n = len(self.items)
        if n > MOST_ITEMS:
            raise ReachError(f"a search takes up to {MOST_ITEMS} items, and there are more")
        if n < 2:
            raise DataError(f"an order needs at least 2 items, but there are {n}")
        names = Rankings.parse([], items=self.items).items
        self._numbers = {name: number for number, name in enumerate(names)}
        self._ahead = _required(require, names)
        self._seed = as_whole(seed, option("seed"), 0)
        self._surrogate = Surrogate(n, read_places(places, n))
        self._moves = neighbourhood(n)
        kinds, first, last = self._moves.T
        self._rarities = np.abs(first - last) ** (_SPAN_POWER * np.where(kinds == REVERSAL, 2, 1))
        listed = list(islice(_agreeing(self._ahead), _MOST_LISTED + 1))
        self._listed = listed if len(listed) <= _MOST_LISTED else None
        self._told: list[tuple[Order, float]] = []
        self._under_way: list[Order] = []
        self._rows: dict[Order, Ints] = {}  # every order above, as an array

    def __repr__(self) -> str:
        return f"<Search: {counted(len(self._told), 'trial')} of {self._n} items>"

    @overload
    def ask(self) -> list[Any]: ...
    @overload
    def ask(self, batch: int) -> list[list[Any]]: ...
    def ask(self, batch: int | None = None) -> list[Any]:
        """The next order to try, or a list of `batch` of them. Each is under way until told."""
        orders = [each.ranking for each in self.suggest(1 if batch is None else batch)]
        return orders[0] if batch is None else orders

    def suggest(self, batch: int = 1) -> list[Suggestion]:
        """As `ask`, with each order's predicted value. There are fewer if no more are left."""
        batch = as_whole(batch, option("batch"), 1)
        self._check_room(batch if self._listed is None else min(batch, len(self._listed)))
        suggestions: list[Suggestion] = []
        with serial_blas():
            while len(suggestions) < batch and (order := self._next()) is not None:
                prediction = self._surrogate.predict(np.array(order))
                if prediction and self.minimize:
                    prediction = -prediction[0], prediction[1]
                suggestions.append(Suggestion(self._named(order), *prediction or (None, None)))
                self._add(order, None)
        if not suggestions:
            agreeing = f" that agree with {option('require')}" if self.require else ""
            raise ExhaustedError(f"no untried order is left: all{agreeing} are tried or under way")
        if len(suggestions) < batch:
            message = f"only {counted(len(suggestions), 'untried order')} of the {batch} were left"
            warnings.warn(message, PartialResultWarning, stacklevel=2)
        return suggestions

    def tell(self, order: Iterable[Any], value: float | None) -> None:
        """Record a trial of any order, asked for or not. NaN is a failure, and None under way."""
        names = [order] if isinstance(order, str) else [name_of(item) for item in order]
        if unknown := [name for name in names if name not in self._numbers]:
            raise DataError(f"{unknown[0]!r} is not one of the items; an order is a list of them")
        if missing := sorted(self._numbers.keys() - names):
            raise DataError(f"a trial is a total order, but this one leaves out {missing[0]!r}")
        if len(names) > self._n:
            raise DataError(f"{max(names, key=names.count)!r} is in the order twice")
        if value is not None and (not isinstance(value, Real) or abs(float(value)) > LARGEST_VALUE):
            raise DataError(f"a value is a finite number, or nan for a failure, not {value!r}")
        numbers = tuple(self._numbers[name] for name in names)
        if value is not None and numbers in self._under_way:
            self._under_way.remove(numbers)
        self._check_room(1)
        self._add(numbers, value)

    @property
    def trials(self) -> list[Trial]:
        """The finished and the failed trials, as they were told."""
        return [Trial(self._named(order), value) for order, value in self._told]

    @property
    def best(self) -> Trial | None:
        """The best finished order that agrees with `require`. Repeats of it are averaged."""
        means = {order: mean for order, mean in self._running_means() if not math.isnan(mean)}
        ranked = sorted(means, key=means.__getitem__, reverse=not self.minimize)
        best = next(filter(self._agrees, ranked), None)
        return None if best is None else Trial(self._named(best), means[best])

    @property
    def best_so_far(self) -> list[float]:
        """The value of `best` after each of the `trials`, or NaN while there was none."""
        choose = min if self.minimize else max
        means = {}
        values = []
        for order, mean in self._running_means():
            if not math.isnan(mean) and self._agrees(order):
                means[order] = mean
            values.append(choose(means.values(), default=math.nan))
        return values

    @property
    def explanation(self) -> Explanation:
        """What in the order predicts the value. Its `str` says so in plain words."""
        with serial_blas():
            return self._surrogate.explanation(*self._update())

    @property
    def components(self) -> list[Component]:
        """Each component's `name` and `share`, the largest first. Empty if it cannot tell."""
        return self.explanation.components

    def to_dict(self) -> dict[str, Any]:
        """The best order in the notation, the shares, and the number of trials of each kind."""
        best, explanation = self.best, self.explanation
        failed = sum(math.isnan(value) for _, value in self._told)
        return {
            "best": best and {"ranking": self.to_text(best.ranking), "value": best.value},
            "components": plain(explanation.components),
            "explained": explanation.explained,
            "finished": len(self._told) - failed,
            "failed": failed,
        }

    def to_text(self, order: Iterable[Any]) -> str:
        """An order in the notation."""
        return " > ".join(quote(name_of(item)) for item in order)

    def _named(self, order: Order) -> list[Any]:
        return [self.items[number] for number in order]

    def _agrees(self, order: Order) -> bool:
        return not np.tril(self._ahead[np.ix_(order, order)]).any()

    def _running_means(self) -> Iterator[tuple[Order, float]]:
        """Each trial's order, and the mean of its finished repeats so far, or NaN with none."""
        repeats: dict[Order, list[float]] = {}
        for order, value in self._told:
            values = repeats.setdefault(order, [])
            if not math.isnan(value):
                values.append(value)
            yield order, math.fsum(values) / len(values) if values else math.nan

    def _check_room(self, more: int) -> None:
        check_trials(len(self._told) + len(self._under_way) + more)

    def _add(self, order: Order, value: float | None) -> None:
        self._rows[order] = np.array(order)
        if value is None:
            self._under_way.append(order)
        else:
            self._told.append((order, float(value)))

    def _update(self) -> tuple[Ints, Floats]:
        """The surrogate's rows and the finished ones' values, once it has taken them."""
        finished = [trial for trial in self._told if not math.isnan(trial[1])]
        failed = [order for order, value in self._told if math.isnan(value)]
        rows = [*(order for order, _ in finished), *failed, *self._under_way]
        orders = np.array([self._rows[order] for order in rows], np.int64).reshape(-1, self._n)
        values = np.array([-value if self.minimize else value for _, value in finished])
        self._surrogate.update(orders, values, len(failed))
        return orders, values

    def _next(self) -> Order | None:
        orders, values = self._update()
        rng = np.random.default_rng([self._seed, len(orders)])
        guided = len(orders) >= min(_FIRST_DESIGN, self._n + 1) and len(set(values.tolist())) > 1
        boldness = 1.0 if self._listed else _BOLDNESS[len(orders) % len(_BOLDNESS)]
        surrogate = self._surrogate
        merit = partial(surrogate.promise, boldness=boldness) if guided else surrogate.novelty
        if self._listed is not None:
            if not (left := [order for order in self._listed if order not in self._rows]):
                return None
            candidates = rng.permutation(np.array(left))  # so that the seed breaks ties
            return tuple(candidates[merit(candidates).argmax()].tolist())

        # Sorted hashes find tried orders quickly. A collision only passes over one candidate.
        salt = rng.integers(2**48, size=self._n)
        tried = np.sort(np.r_[orders @ salt, 2**63 - 1])

        def merit_if_new(candidates: Ints) -> Floats:
            hashes = candidates @ salt
            new = tried[np.searchsorted(tried, hashes)] != hashes
            return np.where(new, merit(candidates), -np.inf)

        starts = [rng.permutation(self._n)]
        if guided:
            leaders = np.argsort(-surrogate.fitted[: len(values)])[:10]
            starts = [orders[leaders[0]], orders[rng.choice(leaders)], *starts]
        # A climb that cannot try every move is best spent near the best order.
        starts = starts if len(self._moves) <= _ROUNDS * _BATCH else starts[:1]
        chosen = np.argsort(rng.exponential(self._rarities))[: _ROUNDS * _BATCH]
        peaks, merits = climb(
            merit_if_new,
            np.array([obeying(start, self._ahead) for start in starts]),
            self._ahead,
            moves=self._moves[rng.permutation(chosen)],
            batch=_BATCH,
            rounds=_ROUNDS,
        )
        if np.isfinite(merits.max()):
            return tuple(peaks[merits.argmax()].tolist())
        return next((order for order in _agreeing(self._ahead) if order not in self._rows), None)


def check_trials(count: int) -> None:
    if count > MOST_TRIALS:
        raise ReachError(f"a search takes up to {MOST_TRIALS:,} trials, not {count:,}")


def _required(require: str | None, names: tuple[str, ...]) -> Flags:
    """Whether item a must come before item b, at [a, b]."""
    n = len(names)
    if require is None:
        return np.zeros((n, n), dtype=np.bool_)
    try:
        ranking = Rankings.parse([require])
        if unknown := [name for name in ranking.items if name not in names]:
            raise OptionError(f"{option('require')}: {unknown[0]!r} is not one of the items")
        ranking = ranking.over(names)
    except RowError as error:
        raise OptionError(f"{option('require')}: {error.cause}") from None
    shape = ranking.rows.shapes[0]
    above = shape.poset(n - shape.k).above
    of_slots = np.append(np.repeat(np.arange(len(shape.sizes)), shape.sizes), len(shape.sizes))
    groups = of_slots[ranking.rows.slots(n)[0]].tolist()
    return np.array([[above[late] >> early & 1 for late in groups] for early in groups], np.bool_)


def _agreeing(ahead: Flags) -> Iterator[Order]:
    """Every order that keeps to `ahead`."""
    before = [sum(1 << int(item) for item in np.flatnonzero(column)) for column in ahead.T]

    def completions(start: Order, left: list[int], placed: int) -> Iterator[Order]:
        if not left:
            yield start
        for at, item in enumerate(left):
            if not before[item] & ~placed:
                yield from completions(
                    (*start, item), left[:at] + left[at + 1 :], placed | 1 << item
                )

    return completions((), list(range(len(ahead))), 0)
