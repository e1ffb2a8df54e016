"""The one table of people: who gave which answers, with what weight, and at which site."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from rankkern.errors import DataError
from rankkern.people.columns import Column
from rankkern.people.points import Points
from rankkern.people.weights import as_counts, as_weights, effective_size
from rankkern.rankings.answers import Answers
from rankkern.rankings.canonical import canonical, identities
from rankkern.rankings.collection import MAX_EXPANDED_ROWS, Rankings, align
from rankkern.rankings.rows import Rows
from rankkern.rankings.unnamed import item_names
from rankkern.spelling import option
from rankkern.support.arrays import Array, Flags, Floats, Ints, ranges

MOST_UNNAMED = 100  # beyond so many, the items that no row names are listed as one, `*`

Sparse = Any  # a `scipy.sparse.csr_array`


class Cells(NamedTuple):
    """Sets of people whom an analysis cannot tell apart."""

    kinds: Ints  # which distinct answer they gave, if everyone gave one
    counts: Ints
    weights: Floats  # of one of them
    rows: Ints  # one of their rows in the data

    @property
    def mass(self) -> Floats:
        return self.counts * self.weights

    def take(self, chosen: Array) -> "Cells":
        return Cells._make(each[chosen] for each in self)


@dataclass(frozen=True)
class Population:
    """Row r of the data is `row_counts[r]` people who gave the same answers.

    Each different answer is held once. A counted row and its repeats make the same population,
    and so the same results.
    """

    # For each distinct answer.
    rankings: Rankings  # as first written, with the id of the person who gave it
    rows: Rows  # the same, canonical: there a tie may have become the unnamed items
    screens: Flags  # whether it is a best-worst screen
    # For each answer as given, row by row.
    answer_rows: Ints
    answer_kinds: Ints  # which distinct answer it is
    answer_counts: Ints  # how often one person of that row gave it
    # For each row.
    ids: Array
    row_counts: Ints  # 0 where the weight is 0
    row_weights: Floats  # the survey weight of one of its people; they average 1
    sites: Ints | None
    named: Ints  # the items that some answer names, and those asked about
    columns: Mapping[str, Column] = field(default_factory=dict)

    @classmethod
    def of(
        cls,
        data: Rankings,
        survey_weights: Any = None,
        asked: ArrayLike = (),
        *,
        counts: ArrayLike | None = None,
        sites: Column | None = None,
        columns: Mapping[str, Column] | None = None,
    ) -> "Population":
        """The people of `data`. `counts` and `sites` take the place of its own."""
        data = align(data, None)
        people = data.counts if counts is None else as_counts(counts, len(data))
        if not people.any():
            raise DataError("every count is 0" if len(data) else "there are no rankings")
        if data.n_items < 2:
            raise DataError(
                f"a ranking needs at least 2 items, but n is {data.n_items}; "
                f"see {option('n_items')}"
            )
        weights = as_weights(survey_weights, data.ids, people)
        if sites is None and data.sites is not None:
            sites = Column.of("site", data.sites, data.ids, categorical=True)
        if sites is not None and not sites.present.all():
            raise DataError(f"{data.place(int(sites.present.argmin()))} has no {sites.name!r}")
        given = data.given
        firsts, kinds = _distinct_answers(given, data.n_items)
        written = given.rows.take(firsts)
        rows = canonical(written, data.n_items)
        named = np.concatenate([written.members, rows.members, np.asarray(asked, np.int32)])
        rankings = replace(data.with_rows(written), ids=data.ids[given.person[firsts]])
        return cls(
            rankings=Points.of(rankings).take(np.arange(len(firsts))).ranked,
            rows=rows,
            screens=given.screens[firsts],
            answer_rows=given.person,
            answer_kinds=kinds,
            answer_counts=given.counts,
            ids=data.ids,
            row_counts=people * (weights > 0),
            row_weights=weights,
            sites=None if sites is None else sites.as_categories().codes,
            named=np.unique(named),
            columns=columns or {},
        )

    # Other populations. Each keeps the distinct answers, some of which nobody may then give.

    def with_counts(self, row_counts: Ints) -> "Population":
        """The same rows, with so many people in each: a group, a fold or a sample."""
        return replace(self, row_counts=row_counts * (self.row_weights > 0))

    def with_answers(self, chosen: Flags) -> "Population":
        """Only these of the answers as given. A row that is left with none counts nobody."""
        answer_counts = self.answer_counts * chosen
        answered = np.bincount(self.answer_rows, answer_counts, len(self.ids)) > 0
        return replace(self, answer_counts=answer_counts, row_counts=self.row_counts * answered)

    def take(self, rows: Ints) -> "Population":
        """These rows, which may repeat."""
        starts = np.searchsorted(self.answer_rows, rows)
        lengths = np.searchsorted(self.answer_rows, rows, side="right") - starts
        chosen = ranges(starts, lengths)
        return replace(
            self,
            answer_rows=np.repeat(np.arange(len(rows)), lengths),
            answer_kinds=self.answer_kinds[chosen],
            answer_counts=self.answer_counts[chosen],
            ids=self.ids[rows],
            row_counts=self.row_counts[rows],
            row_weights=self.row_weights[rows],
            sites=None if self.sites is None else self.sites[rows],
            columns={name: column.take(rows) for name, column in self.columns.items()},
        )

    def draw(self, size: int, rng: "np.random.Generator") -> "Population":
        """So many different people, drawn at random."""
        drawn = draw_people(self.row_counts, size, rng)
        return self.with_counts(np.bincount(drawn, minlength=len(self.ids)))

    # The people.

    @cached_property
    def people(self) -> int:
        return int(self.row_counts.sum(dtype=np.float64))

    @cached_property
    def row_mass(self) -> Floats:
        """The summed weight of each row's people."""
        return self.row_counts * self.row_weights

    @cached_property
    def weighted(self) -> bool:
        return bool(np.ptp(self.row_weights[self.row_counts > 0]) > 0)

    @cached_property
    def effective_size(self) -> float:
        return effective_size(self.row_weights, self.row_counts)

    @cached_property
    def effective_weights(self) -> Floats:
        """The rows' weights, scaled so that the people's add up to `effective_size`."""
        return np.asarray(self.row_weights * (self.effective_size / self.row_mass.sum()))

    @cached_property
    def one_each(self) -> bool:
        """Whether each person gave just one answer, so that `answer_kinds` is by row."""
        return np.array_equal(self.answer_rows, np.arange(len(self.ids))) and bool(
            (self.answer_counts[self.row_counts > 0] == 1).all()
        )

    @cached_property
    def answers(self) -> Sparse:
        """At [row, distinct answer], how often one person of that row gave it."""
        from scipy.sparse import csr_array

        cells = self.answer_rows, self.answer_kinds
        return csr_array((self.answer_counts, cells), (len(self.ids), len(self)), np.float64)

    @cached_property
    def by_row(self) -> Cells:
        """A cell for each row. Where people gave several answers, each is a kind of their own."""
        rows = np.arange(len(self.ids))
        kinds = self.answer_kinds if self.one_each else rows
        return Cells(kinds, self.row_counts, self.row_weights, rows)

    def cells(self, *columns: Array) -> Cells:
        """Those who count, merged where answer, weight, site and these numbers by row are equal."""
        live = self.by_row.take(self.row_counts > 0)
        by_row = columns if self.sites is None else (*columns, self.sites)
        keys = [*(column[live.rows] for column in by_row), live.weights, live.kinds]
        order = np.lexsort(keys)
        starts = np.flatnonzero(np.any([np.diff(k[order], prepend=np.nan) for k in keys], axis=0))
        return live.take(order[starts])._replace(counts=np.add.reduceat(live.counts[order], starts))

    # The distinct answers.

    def __len__(self) -> int:
        return len(self.rows)

    def by_answer(self, by_row: Array) -> Floats:
        """From a value for each row to a sum for each distinct answer, as often as it was given."""
        values = self.answer_counts * np.asarray(by_row, np.float64)[self.answer_rows]
        return np.bincount(self.answer_kinds, values, len(self)).astype(np.float64, copy=False)

    @cached_property
    def counts(self) -> Floats:
        """How often each distinct answer was given."""
        return self.by_answer(self.row_counts)

    @cached_property
    def weights(self) -> Floats:
        """The `counts` under the survey weights."""
        return self.by_answer(self.row_mass)

    @cached_property
    def shares(self) -> Floats:
        return np.asarray(self.weights / self.weights.sum())

    @cached_property
    def drawn(self) -> Flags:
        """Whether each distinct answer states a tie. A list's tail and a screen's middle do not."""
        written = self.rankings.rows
        tied = np.array([shape.tied for shape in written.shapes], np.bool_)
        return tied[written.shape_ids] & ~self.screens

    @property
    def distinct(self) -> int:
        """How many of them somebody gave: a row can be counted 0 times."""
        return int(np.count_nonzero(self.weights))

    @cached_property
    def partial(self) -> bool:
        """Whether some answer leaves open how two items compare, as if they were not shown."""
        shapes = np.unique(self.rows.shape_ids[self.weights > 0]).tolist()
        return not all(self.rows.shapes[shape].complete for shape in shapes)

    @property
    def points(self) -> Points:
        """The distinct answers, as a kernel takes them."""
        return Points.of(self.rankings)

    # The items.

    @property
    def n(self) -> int:
        return self.rankings.n_items

    @cached_property
    def listed(self) -> Ints:
        """The items that results speak of. They number them as this array does."""
        named = self.named
        if self.n - len(named) <= MOST_UNNAMED:
            return np.arange(self.n)
        return np.union1d(named, np.setdiff1d(np.arange(len(named) + 1), named)[:1])

    @cached_property
    def multiples(self) -> Floats:
        """How many items each listed one stands for."""
        return np.where(np.isin(self.listed, self.named), 1.0, 1.0 + self.n - len(self.listed))

    @cached_property
    def listed_rows(self) -> Rows:
        """The canonical answers, among the `listed` items."""
        return self._among_listed(self.rows)

    @cached_property
    def listed_written(self) -> Rows:
        """The answers as written, among the `listed` items. Only these show every draw."""
        return self._among_listed(self.rankings.rows)

    def _among_listed(self, rows: Rows) -> Rows:
        return replace(rows, members=np.searchsorted(self.listed, rows.members).astype(np.int32))

    @cached_property
    def names(self) -> list[str]:
        """Of the `listed` items."""
        names = item_names(self.rankings.items, self.listed.tolist())
        if len(names) < self.n and "*" not in names:
            names[int(self.multiples.argmax())] = "*"
        return names

    def names_of(self, order: Ints) -> list[str]:
        return [self.names[item] for item in order.tolist()]

    def about(self) -> dict[str, Any]:
        """The `data` of a result."""
        sites = () if self.sites is None else np.unique(self.sites[self.row_counts > 0])
        about: dict[str, Any] = {
            "rows": len(self.ids),
            "people": self.people,
            "answers": int(self.counts.sum()),
            "draws": int(self.counts[self.drawn].sum()),
            "sites": len(sites) or None,
            "distinct": self.distinct,
            "n_items": self.n,
        }
        if self.weighted:
            about["effective_size"] = self.effective_size
        if len(self.listed) < self.n:
            about["unnamed"] = int(self.multiples.max())
        if self.partial:
            about["partial"] = True
        return about


def draw_people(counts: Ints, size: int, rng: "np.random.Generator") -> Ints:
    """The rows of `size` different people, where a row stands for `counts` of them."""
    if size > MAX_EXPANDED_ROWS:
        raise DataError(
            f"{size:,} people are too many to draw, a row each; take a {option('sample')}"
        )
    ends = np.cumsum(counts)
    people = np.sort(rng.choice(int(ends[-1]), size, replace=False))
    return np.searchsorted(ends, people, side="right")


def _distinct_answers(given: Answers, n: int) -> tuple[Ints, Ints]:
    """The first answer of each kind, and each answer's kind.

    Answers that admit the same total orders are of one kind, unless they differ in their draws
    or only one is a screen.
    """
    spellings = 2 * identities(given.rows) + given.screens
    # These numbers are small, so a table finds the first of each without a sort.
    firsts = np.full(spellings.max(initial=0) + 1, len(spellings))
    np.minimum.at(firsts, spellings, np.arange(len(spellings)))
    occurs = firsts < len(spellings)
    firsts, kinds = firsts[occurs], (np.cumsum(occurs) - 1)[spellings]
    rows = given.rows.take(firsts)  # repeats are gone, so what follows costs little
    ties = np.zeros(len(rows), dtype=np.int64)
    for number, (shape, chosen, members) in enumerate(rows.by_shape()):
        if shape.tied:
            offsets = np.repeat(np.arange(len(shape.sizes)) * n, shape.size_array)
            in_order = np.sort(members + offsets, axis=1) - offsets
            same = Rows.of([shape], np.zeros(len(chosen), np.int32), in_order.ravel())
            ties[chosen] = 1 + number + len(rows.shapes) * identities(same)
    ties = np.unique(ties, return_inverse=True)[1]
    keys = 2 * (identities(canonical(rows, n)) * len(rows) + ties) + given.screens[firsts]
    earliest = np.argsort(firsts)
    _, chosen, merged = np.unique(keys[earliest], True, True)
    return firsts[earliest[chosen]], merged[np.argsort(earliest)][kinds]
