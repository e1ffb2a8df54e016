"""What every format is parsed into, and from that to `Rankings` over the declared items."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rankkern.errors import DataError
from rankkern.rankings.answers import Answers, JoinRule
from rankkern.rankings.collection import Rankings, check_complete, expansion, unique_names
from rankkern.rankings.faults import Faults
from rankkern.rankings.rows import Rows
from rankkern.readers.errors import check_limit, placed
from rankkern.readers.options import Options
from rankkern.readers.report import Problem, Reading
from rankkern.spelling import option
from rankkern.support.arrays import Array, Flags, Floats, Ints


@dataclass(frozen=True)
class Authorship:
    """Who gave each answer of a source, the skipped ones included."""

    person: Ints
    counts: Ints
    screens: Flags
    place_of_person: Callable[[int], str]
    unnamed_last: bool = False  # for the join, since the answers themselves do not say so


@dataclass(frozen=True)
class Parsed:
    """`rows` has the answers that were not skipped. `place` and the faults count them all.

    `ids`, `counts`, `weights` and `sites` are the people's. With no `authors`, each gave one.
    """

    layout: str
    rows: Rows
    names: list[str]
    ids: Array
    counts: Ints
    place: Callable[[int], str]
    needs_unranked: bool = True  # a row does not say where the items that it leaves out go
    columns: tuple[str, ...] = ()
    weights: Floats | None = None
    sites: Array | None = None
    authors: Authorship | None = None
    # The other columns, for some of the people and for some of the answers.
    others: Callable[[Ints], Mapping[str, Array]] = lambda people: {}
    answer_others: Callable[[Ints], Mapping[str, Array]] = lambda answers: {}


Parser = Callable[[Options, Faults, list[str]], Parsed]  # of a source that is no table


def assemble(parsed: Parsed, options: Options, faults: Faults) -> Reading:
    """The reading, but for its container and notes."""
    authors = parsed.authors
    person = np.arange(len(parsed.ids)) if authors is None else authors.person
    problems = _problems(faults, parsed.place, lambda answer: parsed.ids[person[answer]])
    answers = np.flatnonzero(faults.kept(len(person)))
    if not len(answers) and not faults.blank:
        raise _nothing_left(problems)
    _check_items(parsed, options)

    rows = parsed.rows
    if faults.blank:
        rows = rows.followed_by(Rows.blank(len(faults.blank)))
        answers = np.append(answers, sorted(faults.blank))
    if (np.diff(person[answers]) < 0).any():
        order = np.argsort(person[answers], kind="stable")
        rows = rows.take(order)
        answers = answers[order]
    data, people = _rankings(parsed, options, rows, answers, person[answers])

    def narrow(chosen: Ints) -> None:
        nonlocal data, people, answers
        answers = answers[data.given.positions_of(chosen)[0]]
        people = people[chosen]
        data = data[chosen]

    if authors is not None and options.combine == "all":
        joining = Faults(options.on_invalid)
        everyone = people
        with placed(place := lambda at: authors.place_of_person(int(everyone[at]))):
            joined = data.given.joined(len(data), data.items, data.n_items, joining)
        problems += _problems(joining, place, data.ids.__getitem__)
        if not len(joined):
            raise _nothing_left(problems)
        named = np.unique(data.given.rows.members)
        if joining.skipped:
            narrow(np.flatnonzero(joining.kept(len(data))))
        data = replace(data, written=joined)
        declared = options.items is not None or options.n_items
        if joining.skipped and not declared and parsed.layout not in ("ranks", "scores", "grid"):
            data = _without_items(data, np.setdiff1d(named, data.given.rows.members))
    if options.expand_counts:
        narrow(expansion(data))
        data = replace(data, counts=np.ones(len(data), np.int64), expanded=True)
        if not len(data):
            raise DataError("it holds no rankings, since every count is 0")
    return Reading(
        rankings=data,
        layout=parsed.layout,
        container="",
        columns=parsed.columns,
        notes=(),
        problems=problems,
        other_columns=parsed.others(people),
        survey_weights=None if parsed.weights is None else parsed.weights[people],
        answer_columns=parsed.answer_others(answers),
    )


def _rankings(
    parsed: Parsed, options: Options, rows: Rows, answers: Ints, person: Ints
) -> tuple[Rankings, Ints]:
    """The people who gave these of the source's answers, and which of its people they are."""
    is_first = np.diff(person, prepend=-1) > 0
    people = person[is_first]
    names = parsed.names or list(options.known_items or ())
    ids = parsed.ids if len(people) == len(parsed.ids) else parsed.ids[people]
    data = Rankings(
        written=rows,
        items=unique_names(names),
        n_items=len(names),
        ids=ids,
        counts=parsed.counts[people],
        sites=None if parsed.sites is None else parsed.sites[people],
    )
    place = parsed.place
    if (authors := parsed.authors) is not None:
        given = Answers(
            rows=rows,
            person=np.cumsum(is_first) - 1,
            counts=authors.counts[answers],
            screens=authors.screens[answers],
            rule=JoinRule(options.on_invalid == "repair", authors.unnamed_last),
        )
        data = replace(data, written=None, answers=given)
        place = authors.place_of_person
    items: Any = options.items
    with placed(lambda at: place(int(people[at]))):
        data = data.over(items, options.n_items)
    if options.unranked is None and parsed.needs_unranked:
        stated = np.flatnonzero(rows.lengths)  # for a model, a row may rank nothing
        offers = [{"unranked": "last"}, {"unranked": "unknown"}]
        with placed(lambda at: parsed.place(int(answers[stated[at]])), *offers):
            check_complete(rows.lengths[stated], data.n_items)
        data = replace(data, must_be_complete=len(stated) == len(rows))
    return data, people


def _without_items(data: Rankings, unused: Ints) -> Rankings:
    """A name that only skipped people gave is no item."""
    names = np.delete(np.array(data.items, dtype=object), unused).tolist()
    return replace(data.over(names, data.n_items), items=tuple(names), n_items=len(names))


def _check_items(parsed: Parsed, options: Options) -> None:
    check_limit("named items", len(parsed.names))
    if not (parsed.names or options.declared or options.n_items):
        raise DataError(
            f"it names no item; declare them with {option('items')} or {option('n_items')}"
        )


def _problems(
    faults: Faults, place: Callable[[int], str], id_of: Callable[[int], object]
) -> tuple[Problem, ...]:
    causes = faults.repaired | faults.skipped
    return tuple(
        Problem(
            place=place(row),
            id=str(id_of(row)),
            action="skipped" if row in faults.skipped else "repaired",
            cause=causes[row],
        )
        for row in sorted(causes)
        if causes[row]
    )


def _nothing_left(problems: tuple[Problem, ...]) -> DataError:
    first = "".join(f"; the first to be skipped was {p.place}: {p.cause}" for p in problems[:1])
    return DataError(f"it holds no rankings{first}")
