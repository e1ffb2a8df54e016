"""New rows and what is wanted for them: an order, the best few, and the pairs' probabilities."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from scipy.special import expit

from rankkern.errors import DataError, OptionError, ReachError, RowError
from rankkern.learn.rank.column_kernel import Coded
from rankkern.learn.rank.conditions import blanks, quoted_names, restricted, without
from rankkern.learn.rank.costs import answer_seconds, vote_price
from rankkern.learn.rank.forecast import Forecast
from rankkern.learn.rank.model_file import StoredRankModel
from rankkern.learn.rank.sample import first_others
from rankkern.learn.rank.study import voting
from rankkern.learn.rank.training import rows_at_once
from rankkern.learn.tasks.questions import item_numbers
from rankkern.people.labels import as_labels
from rankkern.preferences.stated import Stated
from rankkern.rankings.collection import Rankings, align
from rankkern.rankings.unnamed import item_names
from rankkern.support.arrays import Array, Flags, Ints, chunks
from rankkern.support.checks import positive_whole
from rankkern.support.notices import announce
from rankkern.support.resources import Resources, memory_need
from rankkern.support.results import Tabular
from rankkern.support.units import counted

_PAIR_BYTES = 200  # a line of the table of pairs, as Python objects
_NAME_BYTES = 16
_WITH_STRANGERS = 256  # rows at once, if they may bring items of their own


@dataclass(frozen=True, repr=False)
class RankPrediction(Tabular):
    """An order for each row, in the notation.

    If they were asked for, `pairs` has the columns `id`, `above`, `below` and `probability`.
    """

    ids: list[str]
    values: list[str]
    pairs: dict[str, list[Any]] = field(default_factory=dict)

    def __repr__(self) -> str:
        return f"<RankPrediction for {counted(len(self.values), 'row')}>"

    def to_columns(self) -> dict[str, list[Any]]:
        return {"id": self.ids, "prediction": self.values}


class Request:
    """It is checked against the model at once."""

    def __init__(
        self,
        model: StoredRankModel,
        data: Rankings | None,
        columns: Mapping[str, Any],
        order: str | Sequence[Any] | None,
        top: int | None,
    ) -> None:
        self._model = model
        self._items = model.ranker.rankings.voters.stated.items
        self._seen = np.setdiff1d(self._items, model.stand_ins)
        if absent := [name for name in model.coding.columns if name not in columns]:
            raise DataError(f"the model was trained with the column {absent[0]!r}, which is absent")
        if data is None:
            count = len(columns[next(iter(model.coding.columns))]) if model.coding.columns else 1
            data = model.known.with_rows(blanks(count))
        self.data = data = align(data, model.known, "the training data")
        self._coded: Coded | None = None
        if cells := {
            name: column.like(as_labels(columns[name], data.ids, f"the column {name!r}"), name)
            for name, column in model.coding.columns.items()
        }:
            self._coded = model.coding.coded(cells)
        self._wanted = np.sort(np.array(item_numbers(data, order, "--order"), dtype=np.int64))
        self._top = top if top is None else positive_whole(top, "--top")
        check_wishes(data, self._seen, order, top)

    def check_room(self, rows: int, pairs: bool, memory: int) -> int:
        """That the answers for so many rows fit. Returns the number that do."""
        size = self._top or len(self._wanted) or len(self._items)
        each = _NAME_BYTES * size + pairs * _PAIR_BYTES * size * (size - 1) // 2
        if rows * each > memory / 2:
            raise ReachError(
                f"{'the pairs' if pairs else 'the orders'} of {size:,} items for "
                f"{counted(rows, 'row')} need {memory_need(2 * rows * each, memory)}; raise it, "
                "or ask for fewer items with --top or --order"
            )
        return memory // (2 * each)

    def answers(self, pairs: bool, resources: Resources) -> Iterator[RankPrediction]:
        """Consecutive rows, so few at a time that they fit the memory."""
        step = rows_at_once(len(self._items), resources.memory)
        step = min(step, self.check_room(1, pairs, resources.memory))
        if not np.isin(self.data.rows.members, self._seen).all():
            step = min(step, _WITH_STRANGERS)
        self._announce(resources.memory)
        for span in chunks(slice(0, len(self.data)), step) or [slice(0, 0)]:
            with voting():
                answer = self._answer(span, pairs, resources)
            yield answer
            resources.progress("Predictions", span.stop, len(self.data))

    def _announce(self, memory: int) -> None:
        ranker = self._model.ranker
        count = len(self.data)
        seconds = answer_seconds(len(self._items), count)
        quicker = []
        conditions = self._conditions(Stated.of(self.data))
        if ranker.kernel and len(speaking := conditions[conditions.pair_counts() > 0]):
            voters = ranker.rankings.voters.stated
            setup, each, _ = vote_price(ranker.kernel, speaking, voters, memory)
            seconds += setup + each * len(speaking) * len(voters)
            quicker.append("a model fitted with --landmarks 256, an approximation")
        announce(f"predicting {counted(count, 'row')}", seconds, quicker)

    def _conditions(self, stated: Stated) -> Stated:
        """What the rows say of the items that training saw, numbered as the model has them."""
        rows = replace(stated.rows, members=stated.items[stated.rows.members])
        if not (seen := np.isin(rows.members, self._seen)).all():
            rows = restricted(rows, seen, stars=True)
        members = np.searchsorted(self._items, rows.members).astype(np.int32)
        return Stated(replace(rows, members=members), self._items)

    def _forecast(self, span: slice, resources: Resources) -> Forecast:
        """Among the model's items, those that these rows add, and one that none of them names."""
        data = self.data[span]
        items = np.union1d(data.rows.members, np.r_[self._items, self._wanted])
        stated = Stated.of(data, np.r_[items, first_others(items, len(items) < data.n_items)])
        if len(self._wanted):
            wanted = np.searchsorted(stated.items, self._wanted)
            stated = replace(stated, rows=without(stated.rows, wanted, stated.n))
        columns = self._coded and self._coded.take(span)
        found = self._model.ranker.forecast(self._conditions(stated), columns, resources)
        if not len(stand_ins := self._model.stand_ins):
            return replace(found, conditions=stated)
        like = np.where(np.isin(stated.items, self._seen), stated.items, stand_ins[0])
        like = np.searchsorted(self._items, like)
        return Forecast(stated, found.unnamed[:, like], found.named[:, like])

    def _answer(self, span: slice, pairs: bool, resources: Resources) -> RankPrediction:
        forecast = self._forecast(span, resources)
        items = forecast.conditions.items
        unseen = ~np.isin(items, np.r_[self._seen, self._wanted])
        if len(self._wanted):
            orders = forecast.orders(np.searchsorted(items, self._wanted))[:, : self._top]
        elif self._top:
            orders = forecast.best_unnamed(self._top, np.flatnonzero(unseen))
        else:
            orders = forecast.orders()
        unlisted = unseen[orders] & ~np.take_along_axis(forecast.is_named, orders, 1)
        names = np.array(item_names(self.data.items, items.tolist()), dtype=object)
        ids = np.array(list(map(str, self.data.ids[span].tolist())), dtype=object)
        table = _pairs(forecast, orders, unlisted, ids, names) if pairs else {}
        cells = np.where(unlisted, "*", quoted_names(names)[orders])
        shown = ~unlisted | (unlisted.cumsum(axis=1) == 1)
        texts = [" > ".join(row[kept].tolist()) for row, kept in zip(cells, shown, strict=True)]
        return RankPrediction(ids.tolist(), texts, table)


def check_wishes(data: Rankings, seen: Ints | None, order: Any, top: int | None) -> None:
    """That `order` and `top` ask for items that are left: of the `seen` ones, or of all."""
    wanted = item_numbers(data, order, "--order")
    if order is not None and len(wanted) < 2:
        raise OptionError("--order needs at least two items")
    if top and wanted and top > len(wanted):
        raise OptionError(f"--top {top} is more than the {len(wanted)} items of --order")
    if top and not wanted:
        left = data.n_items - data.rows.lengths
        if seen is not None:
            named = np.r_[0, np.isin(data.rows.members, seen).cumsum()][data.rows.offsets]
            left = len(seen) - np.diff(named)
        if (short := left < top).any():
            row = int(short.argmax())
            cause = f"--top {top} is more than the {counted(int(left[row]), 'item')} left to rank"
            raise RowError(row, cause)


def _pairs(
    forecast: Forecast, orders: Ints, unlisted: Flags, ids: Array, names: Array
) -> dict[str, list[Any]]:
    """Each open pair, the way round that the order has it."""
    upper, lower = np.triu_indices(orders.shape[1], 1)
    above, below = orders[:, upper], orders[:, lower]
    kept = ~(unlisted[:, upper] | unlisted[:, lower])
    kept &= forecast.conditions.signs(above, below) == 0
    return {
        "id": ids[np.nonzero(kept)[0]].tolist(),
        "above": names[above[kept]].tolist(),
        "below": names[below[kept]].tolist(),
        "probability": expit(forecast.log_odds(above, below)[kept]).tolist(),
    }
