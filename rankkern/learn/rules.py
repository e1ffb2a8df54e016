"""The item pairs that weigh most in a fitted model.

The weights are the coefficients of the best fit to the model's score, over all total orders, by a
sum of signs such as "a is above b". Under the Kendall kernel the score is exactly such a sum.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rankkern.errors import OptionError, ReachError
from rankkern.kernels.base import Resources
from rankkern.kernels.registry import make_kernel
from rankkern.learn.inputs import from_numbered
from rankkern.learn.similarity import Similarity
from rankkern.matrices.planning import make_job, memory_need
from rankkern.rankings.collection import Rankings
from rankkern.support.arrays import Floats, chunks

_MOST_PROBED_ITEMS = 300


@dataclass(frozen=True)
class Rule:
    above: str
    below: str
    favours: str
    weight: float  # as a share of the strongest rule's


def strongest_pairs(
    support: Rankings,
    parts: Sequence[tuple[Similarity, Floats]],
    sides: Sequence[tuple[str, str]],
    count: int,
    resources: Resources,
) -> list[Rule]:
    """Each rule is turned so that it speaks for the positive side of its output."""
    if count < 1:
        raise OptionError(f"--rules must be at least 1, not {count}")
    weights = np.hstack([pair_weights(support, *part, resources) for part in parts])
    firsts, seconds = np.triu_indices(support.n_items, 1)
    sizes = np.abs(weights) * (seconds < len(support.items))[:, None]  # nameless items make no rule
    strongest = np.argsort(-sizes, axis=None, kind="stable")[:count]
    rules = []
    for pair, output in zip(*np.unravel_index(strongest, sizes.shape), strict=True):
        if sizes[pair, output] > 0:
            names = [support.items[firsts[pair]], support.items[seconds[pair]]]
            above, below = names if weights[pair, output] > 0 else names[::-1]
            share = float(sizes[pair, output] / sizes.flat[strongest[0]])
            rules.append(Rule(above, below, sides[output][1], share))
    return rules


def pair_weights(
    support: Rankings, similarity: Similarity, coefficients: Floats, resources: Resources
) -> Floats:
    """[pair, output], with the pairs a < b in row order, up to a common factor."""
    assert not isinstance(similarity.kernel, np.ndarray)
    kernel, n = make_kernel(similarity.kernel, **similarity.options), support.n_items
    embedding = kernel.embedding(n)  # refuses a kernel outside the Kendall family
    if kernel.name == "kendall":  # its features are the pairs themselves
        job = make_job(support, None, kernel, similarity.scale)
        needed = embedding.cost(job)[1] + 40.0 * embedding.dimension * coefficients.shape[1]
        if needed > resources.memory:
            raise ReachError(f"rules on {n:,} items need {memory_need(needed, resources.memory)}")
        weights = np.zeros((embedding.dimension, coefficients.shape[1]))
        for rows in chunks(slice(0, len(support)), max(1, 2**23 // embedding.dimension)):
            features, factors = embedding.embed(job.pool.take(np.r_[rows])), coefficients[rows]
            if similarity.scale == "cosine":
                lengths = np.linalg.norm(features, axis=1)
                factors = factors / np.where(lengths > 0, lengths, np.inf)[:, None]
            weights += features.T @ factors
        return weights
    if n > _MOST_PROBED_ITEMS:
        raise ReachError(
            f"{kernel.name} gives rules for up to {_MOST_PROBED_ITEMS} items; kendall for more"
        )
    pairs = np.column_stack(np.triu_indices(n, 1)).tolist()
    blocks = []
    for span in chunks(slice(0, len(pairs)), max(1, 2**22 // len(support))):
        texts = [text for a, b in pairs[span] for text in (f"{a} > {b}", f"{b} > {a}")]
        values = similarity.of_rankings(from_numbered(texts, support.items, n), support, resources)
        blocks.append((values[::2] - values[1::2]) @ coefficients)
    # `a > b` also makes a likelier above, and b below, each third item; take that share back out.
    gains, totals = np.vstack(blocks), np.zeros((n, coefficients.shape[1]))
    firsts, seconds = np.triu_indices(n, 1)
    np.add.at(totals, firsts, gains)
    np.subtract.at(totals, seconds, gains)
    return np.asarray(gains - (totals[firsts] - totals[seconds]) / (n + 1))
