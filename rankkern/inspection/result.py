"""What `inspect` finds."""

from collections import Counter
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from rankkern.matrices.estimates import Estimate
from rankkern.rankings.canonical import canonical, identities
from rankkern.rankings.collection import Rankings
from rankkern.rankings.notation import spell_rows
from rankkern.rankings.shapes import Shape
from rankkern.readers.report import Reading
from rankkern.support.arrays import Ints
from rankkern.support.results import Result, plain

REPORT_VERSION = 1

_FIRST_ROWS = 5
_LONGEST_SPELLED = 8


@dataclass(frozen=True, repr=False)
class Inspection(Result):
    """A source's `reading`, the `warnings` that it gave, and an `Estimate` for each of `kernels`.

    With `strict`, nobody asked for rows to be skipped, so `rankkern.read` would refuse a source
    that has `reading.problems`. `to_dict()` is what `rankkern inspect --json` prints.
    """

    source: str
    reading: Reading
    warnings: tuple[Warning, ...]
    strict: bool
    kernels: tuple[Estimate, ...] = ()
    combine: str | None = None  # how the `kernels` were priced for people with several answers

    def __repr__(self) -> str:
        return f"<Inspection of {self.source}: {self.reading!r}>"

    def to_dict(self) -> dict[str, Any]:
        reading = self.reading
        data = self.reading.rankings
        given = data.given
        times = data.counts[given.person] * given.counts
        distinct, shapes = _shapes(data, times)
        return {
            "version": REPORT_VERSION,
            "source": self.source,
            "container": reading.container,
            "layout": reading.layout,
            "columns": list(reading.columns),
            "other_columns": list(reading.other_columns),
            "rows": len(data),
            "distinct_rows": distinct,
            "total_count": sum(data.counts.tolist()),
            "people": sum(data.counts.tolist()),
            "answers": sum(times.tolist()),
            "draws": sum(times[given.draws].tolist()),
            "screens": sum(times[given.screens].tolist()),
            "sites": None if data.sites is None else len(set(data.sites.tolist())),
            "combine": self.combine,
            "n_items": data.n_items,
            "items": list(data.items),
            "shapes": shapes,
            "first_rows": [
                {"id": name, "ranking": text, "count": count}
                for name, text, count in first_answers(data, _FIRST_ROWS)
            ],
            "notes": list(reading.notes),
            "warnings": list(map(str, self.warnings)),
            "problems": [
                asdict(problem) | ({"action": "invalid"} if self.strict else {})
                for problem in reading.problems
            ],
            "kernels": [plain(each) | {"in_reach": each.in_reach} for each in self.kernels],
        }


def first_answers(data: Rankings, count: int) -> list[tuple[str, str, int]]:
    """The person's id, the notation and the count of each of the first answers."""
    given = data.given
    first = np.arange(min(count, len(given)))
    people = given.person[first]
    texts = spell_rows(given.rows.take(first), data.items)
    times = (data.counts[people] * given.counts[first]).tolist()
    return list(zip(map(str, data.ids[people]), texts, times, strict=True))


def _shapes(data: Rankings, times: Ints) -> tuple[int, list[dict[str, Any]]]:
    """The number of distinct answers, and the shapes from the commonest down."""
    pool = canonical(data.given.rows, data.n_items)
    labels = [_shape_name(shape, data.n_items) for shape in pool.shapes]
    rows: Counter[str] = Counter()
    people: Counter[str] = Counter()
    for shape_id, count in zip(pool.shape_ids.tolist(), times.tolist(), strict=True):
        rows[labels[shape_id]] += 1
        people[labels[shape_id]] += count
    shapes = [{"shape": name, "rows": n, "count": people[name]} for name, n in rows.most_common()]
    return len(np.unique(identities(pool))), shapes


def _shape_name(shape: Shape, n: int) -> str:
    """Long shapes with no short name are grouped: each row of scores has ties of its own."""
    if shape.k > _LONGEST_SPELLED and shape.tied and shape.layered:
        return "complete, with ties" if shape.complete else f"chain-{shape.k} with ties"
    label = shape.label(n)
    if " " in label and shape.k > _LONGEST_SPELLED:
        return f"partial order of {shape.k:,} items"
    return label
