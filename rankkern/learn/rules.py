"""The item pairs that weigh most in a fitted model.

The weights are the coefficients of the best fit to the model's score, over all total orders, by a
sum of signs such as "a is above b". Under the Kendall kernel the score is exactly such a sum.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rankkern.errors import OptionError, ReachError
from rankkern.operators.kernel import Expansion, ScaledKernel
from rankkern.people.points import Points
from rankkern.rankings.collection import Rankings
from rankkern.rankings.rows import Rows
from rankkern.rankings.shapes import Shape
from rankkern.support.arrays import Floats
from rankkern.support.resources import Resources, memory_need

_MOST_PROBED_ITEMS = 300


@dataclass(frozen=True)
class Rule:
    above: str
    below: str
    favours: str
    weight: float  # as a share of the strongest rule's


def strongest_pairs(
    support: Rankings,
    parts: Sequence[Expansion],
    sides: Sequence[str],
    count: int,
    resources: Resources,
) -> list[Rule]:
    """Each rule is turned so that it speaks for the positive side of its output."""
    if count < 1:
        raise OptionError(f"--rules must be at least 1, not {count}")
    weights = np.hstack([pair_weights(support, *part[:2], resources) for part in parts])
    firsts, seconds = np.triu_indices(support.n_items, 1)
    sizes = np.abs(weights) * (seconds < len(support.items))[:, None]  # nameless items make no rule
    strongest = np.argsort(-sizes, axis=None, kind="stable")[:count]
    rules = []
    for pair, output in zip(*np.unravel_index(strongest, sizes.shape), strict=True):
        if sizes[pair, output] > 0:
            names = [support.items[firsts[pair]], support.items[seconds[pair]]]
            above, below = names if weights[pair, output] > 0 else names[::-1]
            share = float(sizes[pair, output] / sizes.flat[strongest[0]])
            rules.append(Rule(above, below, sides[output], share))
    return rules


def pair_weights(
    support: Rankings, scaled: ScaledKernel, coefficients: Floats, resources: Resources
) -> Floats:
    """[pair, output], with the pairs a < b in row order, up to a common factor."""
    kernel, n = scaled.kernel, support.n_items
    embedding = kernel.embedding(n)  # refuses a kernel outside the Kendall family
    if kernel.name == "kendall":  # its features are the pairs themselves
        if (needed := 40.0 * embedding.dimension * coefficients.shape[1]) > resources.memory:
            raise ReachError(f"rules on {n:,} items need {memory_need(needed, resources.memory)}")
        return scaled.slopes(Points.of(support), coefficients, resources)
    if n > _MOST_PROBED_ITEMS:
        raise ReachError(
            f"{kernel.name} gives rules for up to {_MOST_PROBED_ITEMS} items; kendall for more"
        )
    firsts, seconds = np.triu_indices(n, 1)
    both_ways = np.column_stack([firsts, seconds, seconds, firsts]).ravel()
    probes = support.with_rows(Rows.of([Shape((1, 1))], [0] * 2 * len(firsts), both_ways))
    values = scaled.times(Points.of(probes), Points.of(support), coefficients, resources)
    # `a > b` also makes a likelier above, and b below, each third item; take that share back out.
    gains = values[::2] - values[1::2]
    totals = np.zeros((n, coefficients.shape[1]))
    np.add.at(totals, firsts, gains)
    np.subtract.at(totals, seconds, gains)
    return np.asarray(gains - (totals[firsts] - totals[seconds]) / (n + 1))
