"""Seeded random rankings in the notation."""

import numpy as np

from rankkern import Rankings
from tests.oracle import names

KINDS = ("total", "chain", "top", "bottom", "ends", "ties", "tied top", "parts", "partial order")


def random_ranking(rng, n, kind):
    items = [str(name) for name in rng.permutation(names(n))]
    some = items[: rng.integers(2, n + 1)]
    cut = rng.integers(1, len(some))

    def tied(chosen):
        return chosen[0] + "".join(rng.choice([" > ", " = "]) + name for name in chosen[1:])

    def chain(chosen):
        return " > ".join(chosen)

    def part():
        return chain(items[at] for at in sorted(rng.choice(n, 2, replace=False)))

    return {
        "total": lambda: chain(items),
        "chain": lambda: chain(some),
        "top": lambda: chain([*some[:cut], "*"]),
        "bottom": lambda: chain(["*", *some[:cut]]),
        "ends": lambda: chain([*some[:cut], "*", *some[cut:]]),
        "ties": lambda: tied(some),
        "tied top": lambda: tied(some) + " > *",
        "parts": lambda: f"{chain(some[:cut])} & {chain(some[cut:])}",
        "partial order": lambda: " & ".join(part() for _ in range(rng.integers(2, n + 2))),
    }[kind]()


def random_rankings(seed, n, count, kinds=KINDS):
    """The kinds in turn, so that a sample of `len(kinds)` has them all."""
    rng = np.random.default_rng(seed)
    return [random_ranking(rng, n, kinds[row % len(kinds)]) for row in range(count)]


def without_star(text, n):
    """The same ranking, with the items that each `*` stands for written out."""
    parts = []
    for part in text.split(" & "):
        others = " = ".join(name for name in names(n) if name not in part)
        parts.append(
            part.replace("*", others) if others else part.replace(" > *", "").lstrip("*> ")
        )
    return " & ".join(parts)


def parsed(texts, n):
    return Rankings.parse(texts, items=names(n))
