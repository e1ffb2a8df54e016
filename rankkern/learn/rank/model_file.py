"""A model of rankings as one JSON object."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from rankkern.learn import model_parts as shared
from rankkern.learn.model_parts import numbers_of, require
from rankkern.learn.rank.blend import KNOTS, Blend, Kind
from rankkern.learn.rank.column_kernel import FAMILIES, Coded, Coding, ColumnKernel
from rankkern.learn.rank.column_ridge import ColumnRidge
from rankkern.learn.rank.conditions import blanks
from rankkern.learn.rank.forecast import Outputs
from rankkern.learn.rank.item_ridge import ItemRidge, input_count
from rankkern.learn.rank.pair_ridge import PairRidge
from rankkern.learn.rank.predictors import FromRankings, Targets
from rankkern.learn.rank.sample import Voters
from rankkern.learn.rank.training import Ranker, predictor_count
from rankkern.preferences.stated import Stated
from rankkern.rankings.collection import Rankings
from rankkern.support.arrays import Ints

VERSION = 3


@dataclass(frozen=True, repr=False, eq=False)
class StoredRankModel:
    name: str  # of the kernel on rankings
    chosen: dict[str, Any]
    known: Rankings  # no rows, but the items
    stand_ins: Ints  # for the items that training did not see, if those are too many to list
    coding: Coding
    ranker: Ranker
    unranked_columns: tuple[str, ...]  # of the training file: its group, count and weight

    def record(self) -> dict[str, Any]:
        fitted = self.ranker.rankings
        kernel = self.ranker.kernel
        blend = self.ranker.blend
        stated = fitted.voters.stated
        rows = replace(stated.rows, members=stated.items[stated.rows.members])
        return shared.heading("rank", self.name, self.chosen, VERSION) | {
            "unranked_columns": self.unranked_columns,
            "rankings": shared.dump_rankings(self.known.with_rows(rows)),
            "mass": fitted.voters.mass,
            "squares": fitted.voters.squares,
            "modelled_items": stated.items,
            "stand_ins": self.stand_ins,
            "worths": fitted.worths,
            "majority": fitted.majority,
            "by_item": _fields(fitted.by_item, "directions", "slopes"),
            "by_pair": _fields(fitted.by_pair, "expected", "slopes"),
            "columns": shared.dump_columns(self.coding.columns),
            "by_columns": self.ranker.columns and _dump_by_columns(*self.ranker.columns),
            "kernel": kernel and shared.dump_kernel(kernel, stated.n),
            "blend": _fields(blend, "weights", "largest", "loss"),
        }

    def dumped(self) -> bytes:
        return shared.as_json(self.record())

    @classmethod
    def of(cls, record: dict[str, Any]) -> Self:
        rankings = shared.load_rankings(record["rankings"])
        items, stand_ins = (np.array(record[x], np.int64) for x in ("modelled_items", "stand_ins"))
        stated = Stated.of(rankings, items)
        require(np.array_equal(stated.items, items) and len(rankings) > 0, "items")
        require(items[0] >= 0 and items[-1] < rankings.n_items, "items")
        require(bool(np.isin(stand_ins, items).all()), "items")
        listed = len(items) == rankings.n_items
        require(
            listed != bool(len(stand_ins)) and (listed or not Outputs(len(items)).by_pair), "items"
        )
        coding = Coding({name: shared.load_column(x) for name, x in record["columns"].items()})
        columns = record["by_columns"] and _by_columns(record["by_columns"], coding, stated.n)
        kernel = record["kernel"] and shared.load_kernel(record["kernel"])
        shape = len(Kind), KNOTS, predictor_count(bool(columns), True, bool(kernel))
        weights, largest, loss = _arrays(record["blend"], weights=shape, largest=shape[:1], loss=())
        blend = Blend(weights, largest, float(loss))
        ranker = Ranker(_from_rankings(record, stated), columns, kernel, blend)
        known = rankings.with_rows(blanks(0))
        aside = tuple(map(str, record["unranked_columns"]))
        return cls(
            str(record["name"]), dict(record["chosen"]), known, stand_ins, coding, ranker, aside
        )


def _fields(part: Any, *names: str) -> dict[str, Any] | None:
    return part and {name: getattr(part, name) for name in names}


def _arrays(record: dict[str, Any], **shapes: tuple[int, ...]) -> list[Any]:
    return [numbers_of(record[name], shape, f"{name} values") for name, shape in shapes.items()]


def _from_rankings(record: dict[str, Any], stated: Stated) -> FromRankings:
    n = stated.n
    rows = len(stated)
    outputs = Outputs(stated.n)
    width = input_count(stated.n)
    size = len(outputs)
    worths, majority, mass, squares = _arrays(
        record, worths=(n,), majority=(size,), mass=(rows,), squares=(rows,)
    )
    require(mass.min() > 0 and squares.min() >= 0, "weights")
    by_item = ItemRidge(*_arrays(record["by_item"], directions=(n, width), slopes=(width, n)))
    by_pair = None
    if outputs.by_pair:
        by_pair = PairRidge(*_arrays(record["by_pair"], expected=(size,), slopes=(size, size)))
    return FromRankings(worths, majority, Voters(stated, mass, squares), by_item, by_pair)


def _dump_by_columns(targets: Targets, ridge: ColumnRidge) -> dict[str, Any]:
    return {
        **ridge.kernel._asdict(),
        **ridge.centres._asdict(),
        **{name: getattr(ridge, name) for name in ("relative_rate", "penalty", "coefficients")},
        **{name: getattr(targets, name) for name in ("expected", "scales", "mean")},
    }


def _by_columns(record: dict[str, Any], coding: Coding, n: int) -> tuple[Targets, ColumnRidge]:
    outputs = Outputs(n)
    count = len(record["coefficients"])
    size = len(outputs)
    numeric = sum(each.centre is not None for each in coding.columns.values())
    expected, scales, mean = _arrays(record, expected=(size,), scales=(size,), mean=(size,))
    rate, relative, penalty = map(float, _arrays(record, rate=(), relative_rate=(), penalty=()))
    numbers, codes, coefficients = _arrays(
        record,
        numbers=(count, 2 * numeric),
        codes=(count, len(coding.columns) - numeric),
        coefficients=(count, size),
    )
    require(record["family"] in FAMILIES and min(rate, penalty, scales.min()) > 0, "columns")
    require(bool(coding.columns), "columns")
    kernel = ColumnKernel(record["family"], rate)
    ridge = ColumnRidge(kernel, relative, penalty, Coded(numbers, codes), coefficients)
    return Targets(expected, scales, mean, outputs.by_pair), ridge
