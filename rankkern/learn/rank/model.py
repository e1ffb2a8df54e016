"""A fitted model of rankings: its answers for new rows, and its part of a model file."""

import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Unpack

import numpy as np
from scipy.special import expit

from rankkern.errors import ContrastWarning, OptionError, RowError, ZeroLengthWarning
from rankkern.learn import model_file as files
from rankkern.learn.model_file import SavedModel, load_arrays, require
from rankkern.learn.queries import item_numbers, quoted_names, without
from rankkern.learn.rank.columns import FAMILIES, ColumnKernel, ColumnMatrix, ColumnRidge, Targets
from rankkern.learn.rank.costs import answer_seconds, vote_price
from rankkern.learn.rank.logits import OutputLayout, PairLogits
from rankkern.learn.rank.predictors import FromRankings, ItemRidge, PairRidge, input_count
from rankkern.learn.rank.stacking import KNOTS, Kind, Stacker
from rankkern.learn.rank.training import Ranker, predictor_count, rows_at_once
from rankkern.learn.rank.training_set import DistinctRankings, first_others
from rankkern.learn.settings import ItemNames
from rankkern.people.column_kernel import ScaledColumn
from rankkern.preferences.stated import Stated
from rankkern.rankings.collection import Rankings, align
from rankkern.rankings.rows import Rows
from rankkern.rankings.unnamed import item_names
from rankkern.spelling import option
from rankkern.support.arrays import Array, Flags, Ints, chunks
from rankkern.support.checks import positive_whole
from rankkern.support.notices import announce
from rankkern.support.parallel import serial_blas
from rankkern.support.resources import Resources, RunOptions, make_resources
from rankkern.support.results import Tabular, plain
from rankkern.support.units import counted

_PAIR_BYTES = 200  # a line of the table of pairs, as Python objects
_NAME_BYTES = 16
_WITH_UNSEEN_ITEMS = 256  # rows at once, if they may bring items of their own


@contextmanager
def voting() -> Iterator[None]:
    """Votes are standardised, so a kernel's low contrast does them no harm."""
    with serial_blas(), warnings.catch_warnings(action="ignore", category=ContrastWarning):
        warnings.simplefilter("ignore", ZeroLengthWarning)
        yield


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


@dataclass(frozen=True, kw_only=True)
class Request:
    """New rows, on the items of training, and what is wanted for them."""

    data: Rankings
    wanted: Ints  # the items to order; none for all
    top: int | None
    pairs: bool

    @classmethod
    def of(cls, data: Rankings, order: ItemNames, top: int | None, pairs: bool) -> "Request":
        wanted = np.sort(np.array(item_numbers(data, order, "order"), dtype=np.int64))
        top = None if top is None else positive_whole(top, option("top"))
        if order is not None and len(wanted) < 2:
            raise OptionError(f"{option('order')} needs at least two items")
        if top and 0 < len(wanted) < top:
            ordered = f"the {len(wanted)} items of {option('order')}"
            raise OptionError(f"{option('top', top)} is more than {ordered}")
        try:
            data = replace(data, written=data.rows, answers=None)
        except RowError as error:
            cause = f"no order can keep all its answers; see {option('on_invalid', 'repair')}"
            raise RowError(error.row, cause) from None
        request = cls(data=data, wanted=wanted, top=top, pairs=pairs)
        request.check_top(data.n_items - data.rows.lengths)
        return request

    def check_top(self, left: Ints) -> None:
        """Refuse a `top` past the items that are `left` to rank in some row."""
        if self.top and not len(self.wanted) and (short := left < self.top).any():
            items = counted(int(left[short][0]), "item")
            cause = f"{option('top', self.top)} is more than the {items} left to rank"
            raise RowError(int(short.argmax()), cause)

    def rows_that_fit(self, least: int, n: int, resources: Resources) -> int:
        """The number of rows whose answers fit the memory. Refuses if it is under `least`."""
        size = self.top or len(self.wanted) or n
        each = 2 * _NAME_BYTES * size + (_PAIR_BYTES * size * (size - 1) if self.pairs else 0)
        resources.require(
            least * each,
            f"listing the {'pairs' if self.pairs else 'orders'} of {size:,} items "
            f"for {counted(least, 'row')}",
            f"Raise it, or ask for fewer items with {option('top')} or {option('order')}.",
        )
        return resources.memory // each


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class RankModel(SavedModel):
    """Made by `rankkern.fit(data, task="rank")` or `rankkern.load_model`."""

    _placeholders: Ints  # for the items that training did not see, if those are too many to list
    _ranker: Ranker

    def __repr__(self) -> str:
        return f"<RankModel of {counted(self._known.n_items, 'item')}: kernel {self.name}>"

    @property
    def _items(self) -> Ints:
        return self._ranker.rankings.voters.stated.items

    @cached_property
    def _seen(self) -> Ints:
        return np.setdiff1d(self._items, self._placeholders)

    def predict(
        self,
        data: Rankings | None = None,
        *,
        columns: Any = None,
        order: ItemNames = None,
        top: int | None = None,
        pair_probabilities: bool = False,
        **options: Unpack[RunOptions],
    ) -> RankPrediction:
        """For each row, a total order that keeps what its ranking in `data` states, if it has one.

        `columns` are needed if training had them. `order` asks for those items alone and ignores
        what the row says of them; `top` asks for so many of the items that it does not name.
        `pair_probabilities` adds each wanted pair that the row leaves open.
        """
        resources = make_resources(**options)
        if data is None:
            cells = list(self._given_columns(columns).values())
            data = self._known.with_rows(Rows.blank(len(cells[0]) if cells else 1))
        data = align(data, self._known, "the training data")
        request = Request.of(data, order, top, pair_probabilities)
        request.rows_that_fit(len(data), len(self._items), resources)
        whole = RankPrediction([], [])
        for batch in self.batches(request, columns, resources):
            whole.ids.extend(batch.ids)
            whole.values.extend(batch.values)
            for name, values in batch.pairs.items():
                whole.pairs.setdefault(name, []).extend(values)
        return whole

    def batches(
        self, request: Request, columns: Any, resources: Resources
    ) -> Iterator[RankPrediction]:
        """`predict` for consecutive rows, so few at a time that they fit the memory."""
        data, n = request.data, len(self._items)
        measured = self._measured(self._given_columns(columns), data.ids)
        seen = np.isin(data.rows.members, self._seen)
        request.check_top(len(self._seen) - np.diff(np.r_[0, seen.cumsum()][data.rows.offsets]))
        step = min(rows_at_once(n, resources.memory), request.rows_that_fit(1, n, resources))
        step = step if seen.all() else min(step, _WITH_UNSEEN_ITEMS)
        self._announce(data, resources)
        for span in chunks(slice(0, len(data)), step) or [slice(0, 0)]:
            some = replace(request, data=data[span])
            with voting():
                logits = self._logits(
                    some, {x: c.take(span) for x, c in measured.items()}, resources
                )
            yield self._prediction(some, logits)
            resources.progress("Predictions", span.stop, len(data))

    def _announce(self, data: Rankings, resources: Resources) -> None:
        seconds = answer_seconds(len(self._items), len(data))
        quicker = []
        conditions = self._conditions(Stated.of(data))
        if self._ranker.kernel and len(speaking := conditions[conditions.pair_counts() > 0]):
            voters = self._ranker.rankings.voters.stated
            setup, each, _ = vote_price(self._ranker.kernel, speaking, voters, resources)
            seconds += setup + each * len(speaking) * len(voters)
            quicker.append(f"a model fitted with {option('landmarks', 256)}, an approximation")
        announce(f"predicting {counted(len(data), 'row')}", seconds, quicker)

    def _conditions(self, stated: Stated) -> Stated:
        """What the rows say of the items that training saw, numbered as the model has them."""
        rows = replace(stated.rows, members=stated.items[stated.rows.members])
        if not (seen := np.isin(rows.members, self._seen)).all():
            rows = rows.restricted(seen, stars=True)
        members = np.searchsorted(self._items, rows.members).astype(np.int32)
        return Stated(replace(rows, members=members), self._items)

    def _logits(
        self, request: Request, columns: Mapping[str, ScaledColumn], resources: Resources
    ) -> PairLogits:
        """Among the model's items, those that these rows add, and one that none of them names."""
        data = request.data
        items = np.union1d(data.rows.members, np.r_[self._items, request.wanted])
        stated = Stated.of(data, np.r_[items, first_others(items, int(len(items) < data.n_items))])
        if len(request.wanted):
            wanted = np.searchsorted(stated.items, request.wanted)
            stated = replace(stated, rows=without(stated.rows, wanted, stated.n))
        logits = self._ranker.logits(self._conditions(stated), columns, resources)
        if not len(self._placeholders):
            return replace(logits, conditions=stated)
        like = np.where(np.isin(stated.items, self._seen), stated.items, self._placeholders[0])
        like = np.searchsorted(self._items, like)
        return PairLogits(stated, logits.unnamed[:, like], logits.named[:, like])

    def _prediction(self, request: Request, logits: PairLogits) -> RankPrediction:
        items = logits.conditions.items
        unseen = ~np.isin(items, np.r_[self._seen, request.wanted])
        if len(request.wanted):
            orders = logits.orders(np.searchsorted(items, request.wanted))[:, : request.top]
        elif request.top:
            orders = logits.best_unnamed(request.top, np.flatnonzero(unseen))
        else:
            orders = logits.orders()
        unlisted = unseen[orders] & ~np.take_along_axis(logits.is_named, orders, 1)
        names = np.array(item_names(request.data.items, items.tolist()), dtype=object)
        ids = np.array(list(map(str, request.data.ids.tolist())), dtype=object)
        pairs = _open_pairs(logits, orders, unlisted, ids, names) if request.pairs else {}
        cells = np.where(unlisted, "*", quoted_names(names)[orders])
        shown = ~unlisted | (unlisted.cumsum(axis=1) == 1)
        texts = [" > ".join(row[kept].tolist()) for row, kept in zip(cells, shown, strict=True)]
        return RankPrediction(ids.tolist(), texts, pairs)

    @property
    def _saved_voters(self) -> DistinctRankings:
        """Only a kernel and the co-occurrences of many items need any."""
        voters = self._ranker.rankings.voters
        kept = slice(None if self._ranker.kernel or not self._ranker.rankings.by_pair else 0)
        return DistinctRankings(voters.stated[kept], voters.mass[kept], voters.squares[kept])

    @property
    def personal_data(self) -> str:
        held = []
        if count := len(self._saved_voters.mass):
            held.append(counted(count, "different training ranking"))
        if self._ranker.columns:
            rows = counted(len(self._ranker.columns.coefficients), "training row")
            held.append(f"the columns {', '.join(map(repr, self._columns))} of {rows}")
        return " and ".join(held)

    def _contents(self) -> dict[str, Any]:
        ranker, voters = self._ranker, self._saved_voters
        fitted = ranker.rankings
        rows = replace(voters.stated.rows, members=self._items[voters.stated.rows.members])
        by_columns = None
        if ridge := ranker.columns:
            by_columns = plain(ridge)
            for part in ("kernel", "centres", "targets"):  # a file has their fields side by side
                by_columns |= by_columns.pop(part)
            del by_columns["by_pair"]
        return {
            "rankings": files.dump_rankings(self._known.with_rows(rows)),
            "mass": voters.mass,
            "squares": voters.squares,
            "modelled_items": self._items,
            "stand_ins": self._placeholders,
            **{x: getattr(fitted, x) for x in ("worths", "majority", "by_item", "by_pair")},
            "by_columns": by_columns,
            "kernel": ranker.kernel and files.dump_kernel(ranker.kernel, len(self._items)),
            "blend": ranker.stacker,
        }

    @classmethod
    def load(cls, record: Mapping[str, Any]) -> "RankModel":
        """From the record of a file of any version."""
        common = cls._common_fields(record)
        rankings, scales = common["_known"], common["_columns"]
        items, placeholders = (
            np.array(record[x], np.int64) for x in ("modelled_items", "stand_ins")
        )
        stated = Stated.of(rankings, items)
        layout = OutputLayout(len(items))
        require(np.array_equal(stated.items, items), "items")
        require(items[0] >= 0 and items[-1] < rankings.n_items, "items")
        require(bool(np.isin(placeholders, items).all()), "items")
        listed = len(items) == rankings.n_items
        require(listed != bool(len(placeholders)) and (listed or not layout.by_pair), "items")
        columns = record["by_columns"] and _load_by_columns(record["by_columns"], scales, layout)
        kernel = record["kernel"] and files.load_kernel(record["kernel"], layout.n)
        require(len(rankings) > 0 or (layout.by_pair and not kernel), "rankings")
        shape = len(Kind), KNOTS, predictor_count(bool(columns), True, bool(kernel))
        stacked = load_arrays(record["blend"], weights=shape, largest=shape[:1])
        ranker = Ranker(
            rankings=_load_from_rankings(record, stated),
            scales=scales,
            columns=columns,
            kernel=kernel,
            stacker=Stacker(**stacked, loss=float(record["blend"]["loss"])),
        )
        return cls(**common, _placeholders=placeholders, _ranker=ranker)


def _open_pairs(
    logits: PairLogits, orders: Ints, unlisted: Flags, ids: Array, names: Array
) -> dict[str, list[Any]]:
    """Each pair that its row leaves open, the way round that the order has it."""
    upper, lower = np.triu_indices(orders.shape[1], 1)
    above, below = orders[:, upper], orders[:, lower]
    kept = ~(unlisted[:, upper] | unlisted[:, lower])
    kept &= logits.conditions.signs(above, below) == 0
    return {
        "id": ids[np.nonzero(kept)[0]].tolist(),
        "above": names[above[kept]].tolist(),
        "below": names[below[kept]].tolist(),
        "probability": expit(logits.log_odds(above, below)[kept]).tolist(),
    }


def _load_from_rankings(record: Mapping[str, Any], stated: Stated) -> FromRankings:
    n = stated.n
    width = input_count(n)
    size = len(OutputLayout(n))
    weights = load_arrays(record, mass=(len(stated),), squares=(len(stated),))
    require(bool((weights["mass"] > 0).all() and (weights["squares"] >= 0).all()), "weights")
    by_pair = None
    if OutputLayout(n).by_pair:
        by_pair = PairRidge(**load_arrays(record["by_pair"], expected=(size,), slopes=(size, size)))
    return FromRankings(
        **load_arrays(record, worths=(n,), majority=(size,)),
        voters=DistinctRankings(stated, **weights),
        by_item=ItemRidge(
            **load_arrays(record["by_item"], directions=(n, width), slopes=(width, n))
        ),
        by_pair=by_pair,
    )


def _load_by_columns(
    record: Mapping[str, Any], scales: Mapping[str, ScaledColumn], layout: OutputLayout
) -> ColumnRidge:
    count = len(record["coefficients"])
    size = len(layout)
    numeric = sum(each.centre is not None for each in scales.values())
    centres = load_arrays(
        record, numbers=(count, 2 * numeric), codes=(count, len(scales) - numeric)
    )
    arrays = load_arrays(record, expected=(size,), scales=(size,), mean=(size,))
    ridge = ColumnRidge(
        kernel=ColumnKernel(record["family"], float(record["rate"])),
        relative_rate=float(record["relative_rate"]),
        penalty=float(record["penalty"]),
        centres=ColumnMatrix(**centres),
        targets=Targets(**arrays, by_pair=layout.by_pair),
        **load_arrays(record, coefficients=(count, size)),
    )
    least = min(ridge.kernel.rate, ridge.penalty, arrays["scales"].min())
    require(record["family"] in FAMILIES and least > 0 and bool(scales), "columns")
    return ridge
