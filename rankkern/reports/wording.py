"""Phrases that the results of exploring share."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from rankkern.kernels.base import spell_options
from rankkern.rankings.notation import quote
from rankkern.spaces.population import NUMBERED
from rankkern.support.units import counted

if TYPE_CHECKING:
    pass


def spell_order(names: Sequence[str], room: int = 160) -> str:
    """As much of the order as fits in so many characters, and at least its first three items."""
    words: list[str] = []
    for name in names:
        word = name if NUMBERED.fullmatch(name) else quote(name)
        if (room := room - len(word) - 3) < 0 and len(words) >= 3 and len(words) < len(names) - 1:
            return " > ".join([*words, "…"])
        words.append(word)
    return " > ".join(words)


def basis(data: Mapping[str, Any], kernel: Mapping[str, Any]) -> str:
    return (
        f"{counted(data['people'], 'person', 'people')} with "
        f"{counted(data['distinct'], 'distinct ranking')} of {data['n_items']:,} items; "
        f"{spell_options(kernel['name'], kernel['options'])}, on the {kernel['scale']} scale."
    )


def of_all(shown: int, count: int, which: str) -> str:
    return f" (the {which} {shown:,} of {count:,})" if shown < count else ""


def the_variance(kernel: Mapping[str, Any]) -> str:
    """Few landmarks keep little of it, so a share of theirs would flatter the result."""
    kept = " that the landmarks keep" if "landmarks" in kernel["options"] else ""
    return f"the variance{kept}"
