"""Given what a person has ranked, choose among all the orders of a few other items.

Each order is joined to the condition as a multiranking. These are the person's twins, and the one
that scores highest is the answer.
"""

import functools
import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rankkern.errors import DataError, OptionError
from rankkern.learn.folds import Fold
from rankkern.learn.machines.base import Batch, Machine, Path, Prediction, Samples
from rankkern.learn.machines.hinge import solve_hinge
from rankkern.learn.machines.linear import FeatureMatrix, squared_hinge_path
from rankkern.learn.machines.selection import KernelExperiment
from rankkern.learn.machines.svm import svm_path, svm_seconds
from rankkern.learn.model_file import require
from rankkern.learn.queries import Question, has_star, side_by_side, written_out
from rankkern.learn.settings import Protocol, Settings, Stream
from rankkern.operators import GramOperator, LandmarkGram, Requirements, ScaledKernel
from rankkern.people.points import Points
from rankkern.preferences.stated import Stated
from rankkern.rankings.canonical import name_everyone
from rankkern.rankings.collection import Rankings
from rankkern.rankings.notation import quote
from rankkern.rankings.rows import Rows
from rankkern.rankings.shapes import Shape
from rankkern.rankings.unnamed import item_names
from rankkern.spelling import option
from rankkern.support.arrays import Array, Floats, Ints
from rankkern.support.checks import positive_whole
from rankkern.support.resources import Resources

_MOST_TARGETS = 5
_TWIN_BYTES = 400  # of a multiranking while it is built
_MEMBER_BYTES = 100  # and of each item that it names


@functools.cache
def _alternatives(size: int) -> Ints:
    """Every order of `size` things, as rows."""
    return np.array(list(itertools.permutations(range(size))))


def _twins(people: Points, conditions: Rows, items: Ints, apart: bool) -> Points:
    """For each person in turn, each order of their `items`: joined with their condition, or not."""
    size = items.shape[1]
    owners = np.repeat(np.arange(len(people)), len(_alternatives(size)))
    chains = [Shape((1,) * size)][: len(owners)]
    orders = Rows.of(chains, np.zeros(len(owners), np.int32), items[:, _alternatives(size)].ravel())
    repeated = people.take(owners)

    def rankings(*pieces: Rows) -> Rankings:
        return replace(
            repeated.ranked, written=side_by_side(pieces), answers=None, must_be_complete=False
        )

    if apart:
        return replace(
            repeated, rankings=rankings(orders), condition=rankings(conditions.take(owners))
        )
    return replace(repeated, rankings=rankings(conditions.take(owners), orders))


def _conditions(question: Question, rows: Rows, items: Ints, n: int) -> Rows:
    """A twin has no `*`, so a condition that reaches into one names its items."""
    reaches = question.chains is None or question.given
    return question.conditions(written_out(rows, n, always=True) if reaches else rows, items, n)


def _format_order(items: Sequence[str], order: Sequence[int]) -> str:
    names = zip(order, item_names(items, order), strict=True)
    return " > ".join(quote(name) if at < len(items) else name for at, name in names)


class Ordering(Machine):
    task = "conditional"
    default_penalties = (0.01, 0.1, 1.0, 10.0)

    def __init__(self, question: Question) -> None:
        self.question = question
        self.uses_rankings = question.uses_rankings

    @property
    def cells(self) -> int:
        return 16 * len(_alternatives(self.question.size))

    def needs(self, rows: int) -> Requirements:
        whole = self.question.size > 2
        return Requirements(rows, whole=whole, direct=True, instead=option("task", "rank"))

    def seconds(self, rows: float, linear: float) -> float:
        return svm_seconds(rows, linear)

    def solve(self, gram: GramOperator, batch: Batch, penalties: Sequence[float]) -> Path:
        """A pair is an SVM of true rankings against their twins; more need the joint hinge."""
        if self.question.size == 2:
            true = (np.arange(2) == batch.targets[:, None]).ravel()
            for solution, intercept in svm_path(gram, true, batch.weights.repeat(2), penalties):
                yield solution[:, None], np.array([intercept])
            return
        matrix = gram.whole()
        start = None
        for penalty in penalties:
            start = solve_hinge(matrix, batch.targets, penalty * batch.weights, start)
            yield start.reshape(-1, 1), np.zeros(1)

    def solve_linear(self, gram: LandmarkGram, batch: Batch, penalties: Sequence[float]) -> Path:
        """Each true order must beat each of its twins by a margin."""
        points, truths, weights = batch
        samples, wrong = np.nonzero(np.arange(points.shape[1]) != truths[:, None])
        true = points[samples, truths[samples]]
        false = points[samples, wrong]
        design = FeatureMatrix(
            width=gram.features.shape[1],
            rows=lambda at: gram.features_of(true[at]) - gram.features_of(false[at]),
            times=lambda slopes: (scores := gram.features_times(slopes))[true] - scores[false],
            intercept=False,
        )
        path = squared_hinge_path(design, np.ones(len(true)), weights[samples], penalties)
        return ((slopes[:, None], np.zeros(1)) for slopes in path)

    def decide(self, scores: Floats) -> Array:
        return np.asarray(scores.argmax(axis=1))

    def points_of(self, new: Points, support: Points) -> Points:
        """Where training showed random chains, a new row shows all that it says of other items."""
        question = replace(self.question, chains=None) if self.question.chains else self.question
        items = np.tile(question.targets + question.given, (len(new), 1))
        conditions = _conditions(question, new.ranked.rows, items, new.ranked.n_items)
        return _twins(new, conditions, items[:, : question.size], support.condition is not None)

    def predict(self, scores: Floats, items: Sequence[str]) -> Prediction:
        orders = np.array(self.question.targets)[_alternatives(self.question.size)].tolist()
        scores = scores.reshape(-1, len(orders))
        names = [_format_order(items, order) for order in orders]
        return Prediction([names[at] for at in self.decide(scores)], scores, names)

    def to_dict(self) -> dict[str, Any]:
        return {"question": self.question}

    @classmethod
    def load(cls, record: Mapping[str, Any]) -> "Ordering":
        """The machine of a model file."""
        saved = record["question"]
        lists = {x: None if saved[x] is None else tuple(saved[x]) for x in saved if x != "size"}
        question = Question(size=saved["size"], **lists)  # type: ignore[arg-type]
        items = range(record["rankings"]["n_items"])
        require(2 <= len(question.targets) == question.size <= _MOST_TARGETS, "items to order")
        require(
            all(type(x) is int and x in items for x in question.targets + question.given), "items"
        )
        return cls(question)


@dataclass(frozen=True, eq=False, kw_only=True)
class Twins(Samples):
    items: Ints  # [sample, place]: the items to order, as the first alternative has them
    apart: "Twins | None" = None  # the same samples, with each condition beside its order

    def seen_by(self, kernel: ScaledKernel) -> Samples:
        """A kernel that is linear in pairs or places would add a condition to its order, and so
        learn no link between the two. It multiplies them."""
        order = kernel.kernel.options(self.inputs.ranked.n_items).get("max_order")
        linear = kernel.kernel.has_features or order in (1, 2)
        return self.apart if linear and self.apart is not None else self

    def _answer_keys(self) -> Ints:
        return np.asarray(self.points[np.arange(len(self)), self.targets])


class ConditionalExperiment(KernelExperiment):
    join = "product"

    def __init__(
        self,
        data: Rankings,
        settings: Settings,
        protocol: Protocol,
        resources: Resources,
        for_model: bool,
    ) -> None:
        super().__init__(data, settings, protocol, resources)
        self._question = question = Question.parse(data, settings, _MOST_TARGETS)
        self._questions_each = positive_whole(
            1 if settings.draws is None else settings.draws, option("draws")
        )
        self.machine = Ordering(question)
        self.grids = self._named_grids()
        if for_model and not question.targets:
            raise OptionError(
                f"a model orders certain items; name them with {option('order', 'a,b')}"
            )
        if self.inputs.joined and settings.join == "sum":
            raise OptionError(
                f"a sum adds the same to every order; use {option('combine', 'product')}"
            )
        if settings.answers == "mean":
            raise OptionError(
                f"a condition is one ranking, so it cannot be a mean; {option('task', 'rank')} "
                "takes each answer as it was given"
            )
        if not all(isinstance(grid.method, ScaledKernel) for grid in self.grids):
            raise OptionError("weights are learned from a label, and an order has none")

        self._stated = Stated.of(_with_last_named(data), question.targets + question.given)
        able = np.zeros(len(data), dtype=np.bool_)
        able[question.draw_items(self._stated, protocol.rng(Stream.QUERIES), strict=True)[0]] = True
        self.people = self.people.with_counts(self.people.row_counts * able)
        if not self.people.people:
            raise DataError("no ranking orders enough of the items that the prediction needs")
        self._note_left_out("ordering too few of the items", np.flatnonzero(~able))
        self._complete()

    @property
    def _is_random(self) -> bool:
        return bool(self._is_sampled or self._question.chains or not self._question.targets)

    def _draw(self, repeat: int) -> Twins:
        question = self._question
        draw = self._rows_of(repeat)
        self._check_room(draw.rows)
        rng = self.protocol.rng(Stream.QUERIES, repeat)
        person = np.repeat(np.arange(len(draw)), self._questions_each)
        asked, items = question.draw_items(self._stated[draw.rows[person]], rng, strict=True)
        person = person[asked]
        rows = draw.rows[person]

        truths = items[:, : question.size]
        truths = np.take_along_axis(truths, self._stated[rows].order_of(truths)[0], axis=1)
        # The alternatives start from a random order, so that a tie between scores tells nothing.
        orders = _alternatives(question.size)
        targets = rng.integers(len(orders), size=len(rows))
        ordered = self._stated.items[np.take_along_axis(truths, orders[targets].argsort(axis=1), 1)]
        stated = self._stated.rows.take(rows)
        stated = replace(stated, members=self._stated.items[stated.members].astype(np.int32))
        conditions = _conditions(question, stated, self._stated.items[items], self.people.n)

        def twins(apart: bool) -> Twins:
            inputs, points = _twins(self.inputs.take(rows), conditions, ordered, apart).distinct()
            return Twins(
                rows=rows,
                weights=draw.weights[person],
                units=draw.units[person],
                machine=self.machine,
                inputs=inputs,
                points=points.reshape(len(rows), -1),
                targets=targets,
                items=ordered,
            )

        return replace(twins(False), apart=twins(True) if question.uses_rankings else None)

    def _check_room(self, rows: Ints) -> None:
        question, n = self._question, self.people.n
        shown = self._stated.rows.take(rows)
        named = np.where(has_star(shown, n), n, shown.lengths).mean()
        named = named if question.chains is None or question.given else sum(question.chains)
        twins = len(rows) * self._questions_each * len(_alternatives(question.size))
        self.resources.require(
            twins * (_TWIN_BYTES + _MEMBER_BYTES * named),
            f"listing every order of {question.size} items, as {twins:,} multirankings of about "
            f"{named + question.size:,.0f} items,",
            f"{option('task', 'rank')} lists no orders. Or draw fewer with {option('sample')}.",
        )

    def _baseline(self, fold: Fold[Twins]) -> Array:
        """The order that agrees with most pairs in the training people's whole rankings."""
        twins = fold.draw
        items, asked = np.unique(twins.items[fold.test], return_inverse=True)
        voters = self._stated[twins.rows[fold.train]]
        wins = voters.wins(twins.weights[fold.train], np.searchsorted(voters.items, items))
        orders = asked.reshape(len(fold.test), -1)[:, _alternatives(self._question.size)]
        above, below = np.triu_indices(self._question.size, 1)
        return np.asarray(wins[orders[..., above], orders[..., below]].sum(axis=2).argmax(axis=1))

    def table(self, fold: Fold[Any], answers: dict[str, Array]) -> tuple[Ints, dict[str, Any]]:
        columns = {}
        for name, each in ({"truth": fold.draw.targets[fold.test]} | answers).items():
            places = _alternatives(self._question.size)[each]
            orders = np.take_along_axis(fold.draw.items[fold.test], places, axis=1).tolist()
            columns[name] = [_format_order(self.inputs.ranked.items, order) for order in orders]
        return fold.test, columns


def _with_last_named(data: Rankings) -> Rankings:
    """The rankings, where a `*` that stands for one item names it, so that it can be drawn."""
    all_but_one = data.rows.lengths == data.n_items - 1
    if not all_but_one.any():
        return data
    chosen, others = np.flatnonzero(all_but_one), np.flatnonzero(~all_but_one)
    rows = name_everyone(data.rows.take(chosen), data.n_items).followed_by(data.rows.take(others))
    return data.with_rows(rows.take(np.argsort(np.r_[chosen, others])))
