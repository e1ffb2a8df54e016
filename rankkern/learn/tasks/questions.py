"""What conditional prediction asks of each person, and what it may know of them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from rankkern.errors import DataError, OptionError
from rankkern.learn.tasks.relations import Relations
from rankkern.rankings.collection import Rankings
from rankkern.rankings.from_arrays import name_of
from rankkern.rankings.relations import Parts

MOST_TARGETS = 5


@dataclass(frozen=True)
class Question:
    """Which items a person's condition covers, and which they are to order."""

    size: int  # how many to order
    chains: tuple[int, ...] | None  # the lengths of the random chains given; None for all others
    targets: tuple[int, ...] = ()  # empty when they are drawn at random
    given: tuple[int, ...] = ()  # a fixed condition, in place of `chains`

    @classmethod
    def parse(
        cls, data: Rankings, shape: str | None, order: Any, given: Any, *, most: int = MOST_TARGETS
    ) -> "Question":
        targets = item_numbers(data, order, "--order")
        known = item_numbers(data, given, "--given")
        if shape is None and not targets:
            raise OptionError("conditional prediction needs --shape, such as 3+2, or --order a,b")
        shape = shape or f"{len(known) or 'rest'}+{len(targets)}"
        if not re.fullmatch(r"(rest|\d+(\+\d+)*)\+\d+", shape):
            raise OptionError(
                f"--shape {shape!r} must be the condition and then the number of items to order, "
                "as in 3+2, rest+2 (all the other items) or 0+3 (none)"
            )
        *parts, last = shape.split("+")
        size = int(last)
        lengths = [int(part) for part in parts if part != "rest"]
        if not 2 <= size <= most:
            raise OptionError(f"from 2 to {most} items can be ordered, not {size}")
        if sum(lengths) + size > data.n_items:
            raise OptionError(f"--shape {shape} needs more than the {data.n_items} items there are")
        if (targets and len(targets) != size) or (known and lengths != [len(known)]):
            raise OptionError(f"--shape {shape} does not fit the numbers of --given and --order")
        if both := set(targets) & set(known):
            raise OptionError(f"{data.items[min(both)]!r} is in both --given and --order")
        chains = () if known else tuple(length for length in lengths if length)
        return cls(size, chains if lengths else None, targets, known)

    @property
    def uses_rankings(self) -> bool:
        return self.chains != () or bool(self.given)

    def draw(self, person: Relations, rng: np.random.Generator) -> tuple[Parts, list[int]] | None:
        """The condition's parts and the true order, unless the ranking cannot supply them."""
        lengths = [*([] if self.targets else [self.size]), *(self.chains or ())]
        chains = person.draw_chains(lengths, self.targets + self.given, rng)
        if chains is None:
            return None
        truth = person.order_of(self.targets) if self.targets else chains.pop(0)
        if truth is None:
            return None
        if self.chains:
            return [[[item] for item in chain] for chain in chains], truth
        return self.condition(person, truth), truth

    def condition(self, person: Relations, targets: Sequence[int]) -> Parts:
        """All that may be used of a person's ranking, which is nothing about the targets."""
        return person.restricted(self.given or None, targets) if self.uses_rankings else []


def item_numbers(data: Rankings, names: Any, option: str) -> tuple[int, ...]:
    if names is None:
        return ()
    if isinstance(names, str):  # a name that holds a comma goes in double quotes
        cells = re.findall(r'\s*(?:"((?:[^"]|"")*)"\s*|([^,]+))(?:,|\Z)', names)
        names = [quoted.replace('""', '"') or bare.strip() for quoted, bare in cells]
    wanted = [name_of(name) for name in names]
    for name in wanted:
        if name not in data.items:
            listed = ", ".join(data.items[:12]) + (", ..." if len(data.items) > 12 else "")
            raise DataError(f"{option}: no item is named {name!r}; the items are {listed}")
        if wanted.count(name) > 1:
            raise OptionError(f"{option} names {name!r} twice")
    return tuple(data.items.index(name) for name in wanted)
