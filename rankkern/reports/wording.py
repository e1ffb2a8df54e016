"""Phrases that the results of exploring share."""

from collections.abc import Mapping, Sequence
from typing import Any

from rankkern.kernels.base import format_options
from rankkern.operators import STATED_PAIRS
from rankkern.rankings.notation import quote
from rankkern.rankings.unnamed import NUMBERED
from rankkern.readers.report import Problem
from rankkern.reports.blocks import Block, Table
from rankkern.support.units import counted

_MOST_PROBLEMS = 10


def format_order(names: Sequence[str], room: int = 160) -> str:
    """As much of the order as fits in so many characters, and at least its first three items."""
    words: list[str] = []
    for name in names:
        word = name if name == "*" or NUMBERED.fullmatch(name) else quote(name)
        if (room := room - len(word) - 3) < 0 and len(words) >= 3 and len(words) < len(names) - 1:
            return " > ".join([*words, "…"])
        words.append(word)
    return " > ".join(words)


def basis(data: Mapping[str, Any], kernel: Mapping[str, Any]) -> str:
    note = f" {kernel['note']}" if "note" in kernel else ""
    return f"{describe_people(data)}; {describe_kernel(kernel)}.{note}"


def describe_kernel(kernel: Mapping[str, Any]) -> str:
    if kernel["name"] == STATED_PAIRS["name"]:
        return "on the pairs that each person stated"
    return f"{format_options(kernel['name'], kernel['options'])}, on the {kernel['scale']} scale"


def reading_blocks(notes: Sequence[str], problems: Sequence[Problem]) -> list[Block]:
    """What the reader assumed, skipped and repaired."""
    blocks: list[Block] = list(notes)
    for action in "skipped", "repaired":
        rows = [[each.page_place, each.cause] for each in problems if each.action == action]
        title = f"{counted(len(rows), 'invalid ranking was', 'invalid rankings were')} {action}"
        if len(rows) > _MOST_PROBLEMS:
            title += f"; these are the first {_MOST_PROBLEMS}"
        if rows:
            blocks.append(Table(title, ["Where", "Why"], rows[:_MOST_PROBLEMS]))
    return blocks


def describe_people(data: Mapping[str, Any]) -> str:
    """Who answered, from a result's `data`."""
    people = counted(data["people"], "person", "people")
    if "effective_size" in data:
        people += f" (weighted; an effective sample size of {data['effective_size']:,.0f})"
    unnamed = f" ({data['unnamed']:,} unnamed, shown as *)" if "unnamed" in data else ""
    if data["sites"]:
        people += f" at {counted(data['sites'], 'site')}"
    if data["answers"] == data["people"]:
        answers = f"with {counted(data['distinct'], 'distinct ranking')} of"
    else:
        answers = f"with {counted(data['answers'], 'answer')} on"
    return f"{people} {answers} {data['n_items']:,} items{unnamed}"


def number(value: float | None, form: str) -> str:
    return "–" if value is None else format(value, form)


def format_p(p_value: float) -> str:
    return "<0.001" if p_value < 0.001 else f"{p_value:.{3 if p_value < 0.1 else 2}f}"


def p_is(p_value: float) -> str:
    return "p < 0.001" if p_value < 0.001 else f"p = {format_p(p_value)}"


def with_full_stop(sentence: str) -> str:
    """With a full stop, unless it ends in a name that has its own."""
    return sentence if sentence.endswith((".", "…")) else f"{sentence}."


def listing(names: Sequence[str], most: int = 4) -> str:
    """Such as `a, b and c`."""
    names = [*names[: most - 1], f"{len(names) - most + 1:,} more"] if len(names) > most else names
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def of_all(shown: int, count: int, which: str) -> str:
    return f" (the {which} {shown:,} of {count:,})" if shown < count else ""


def the_variance(kernel: Mapping[str, Any]) -> str:
    """Few landmarks keep little of it, so a share of theirs would flatter the result."""
    kept = " that the landmarks keep" if "landmarks" in kernel["options"] else ""
    return f"the variance{kept}"
