"""A fitted function as weights on explicit features, and the item pairs that weigh most in it.

Weights stand in for the training rows, so a file of them holds nobody's ranking or columns.
"""

import math
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from rankkern.errors import OptionError, ReachError, ZeroLengthWarning
from rankkern.learn.experiment import Rule
from rankkern.operators import Expansion, ScaledKernel
from rankkern.operators.posterior import PredictiveSD
from rankkern.people.column_kernel import SERIES_ERROR, ColumnBasis, row_products
from rankkern.people.columns import FEWEST_SHOWN
from rankkern.people.points import Points
from rankkern.rankings.rows import Rows
from rankkern.rankings.shapes import Shape
from rankkern.spelling import option
from rankkern.support.arrays import Floats, chunks
from rankkern.support.resources import Resources, no_progress

_MOST_WEIGHTS = 2**18  # about 5 MB of JSON, and the pairs of 700 items
_MOST_CELLS = 1e10  # training rows × features, to turn one into the other
_MOST_PROBED_ITEMS = 300


@dataclass(frozen=True)
class FeatureMap:
    """The features whose inner product is `kernel.between`, for rows with any other inputs."""

    kernel: ScaledKernel
    bases: dict[str, ColumnBasis]

    @classmethod
    def of(cls, part: Expansion, support: Points, sd: bool) -> "FeatureMap | None":
        """None if weights cannot stand in for these training rows."""
        if part.kernel.stored or not part.kernel.kernel.has_features or (sd and support.columns):
            return None
        count = len(support.columns)
        bases = {name: ColumnBasis.of(column, count) for name, column in support.columns.items()}
        if None in bases.values():
            return None
        features = cls(part.kernel, {name: basis for name, basis in bases.items() if basis})
        width = features.width(support)
        small = width * (len(part.intercepts) + (width if sd else 0)) <= _MOST_WEIGHTS
        return features if small and width * len(support) <= _MOST_CELLS else None

    def _multiplies(self, points: Points) -> bool:
        return self.kernel.join == "product" or points.condition is not None

    def width(self, points: Points) -> int:
        sides = [(points.rankings, 0), (points.second, 0), (points.condition, 1)]
        embedding = self.kernel.kernel.embedding
        widths = [embedding(x.n_items).dimension + more for x, more in sides if x is not None]
        widths += [math.prod(basis.width for basis in self.bases.values())] if self.bases else []
        return math.prod(widths) if self._multiplies(points) else sum(widths)

    def blocks(
        self, points: Points, resources: Resources, training: bool = False
    ) -> Iterator[tuple[slice, Floats]]:
        """Runs of rows with their features."""
        step = max(1, min(2**24, resources.memory // 64) // self.width(points))
        for span in chunks(slice(0, len(points)), step):
            some = points.take(np.r_[span])
            parts = [self.kernel.features(some, resources).to_array()]
            if some.second is not None:
                second = replace(some, rankings=some.second)
                parts.append(self.kernel.features(second, resources).to_array())
            if some.condition is not None:
                parts.append(self._likeness(Points.of(some.condition), resources))
            if count := len(self.bases):
                each = (b.features(some.columns[x], count, training) for x, b in self.bases.items())
                parts.append(reduce(row_products, each))
            yield span, reduce(row_products, parts) if self._multiplies(some) else np.hstack(parts)

    def _likeness(self, conditions: Points, resources: Resources) -> Floats:
        """The features of (1 + cosine) / 2. A condition may well say nothing."""
        cosine = replace(self.kernel, scale="cosine")
        with warnings.catch_warnings(action="ignore", category=ZeroLengthWarning):
            features = cosine.features(conditions, resources).to_array()
        features[conditions.ranked.rows.lengths < 2] = 0
        return np.asarray(np.c_[np.ones(len(features)), features] / np.sqrt(2))


@dataclass(frozen=True)
class Weights:
    """What an `Expansion` and its training rows come to."""

    features: FeatureMap
    weights: Floats  # [feature, output]
    intercepts: Floats
    covariance: Floats | None = None  # of the weights, for an SD
    noise: float = 0.0  # the variance about the function

    @classmethod
    def of(
        cls,
        features: FeatureMap,
        part: Expansion,
        support: Points,
        sd: PredictiveSD | None,
        resources: Resources,
    ) -> "Weights":
        width = features.width(support)
        weights = np.zeros((width, len(part.intercepts)))
        precision = np.eye(width if sd else 0)
        with warnings.catch_warnings(action="ignore", category=ZeroLengthWarning):  # given before
            for span, block in features.blocks(support, resources, training=True):
                weights += block.T @ part.coefficients[span]
                if sd:
                    precision += sd.penalty * (block.T * sd.weights[span]) @ block
        if features.bases:  # these change no prediction, but tell of the outermost people
            weights[np.abs(weights) < SERIES_ERROR * np.abs(weights).max()] = 0
        if sd is None:
            return cls(features, weights, part.intercepts)
        covariance = sd.variance * np.linalg.inv(precision)
        return cls(features, weights, part.intercepts, covariance, sd.variance / sd.penalty)

    @property
    def kernel(self) -> ScaledKernel:
        return self.features.kernel

    def at(self, new: Points, support: Points, resources: Resources) -> Floats:
        blocks = [block @ self.weights for _, block in self.features.blocks(new, resources)]
        return np.concatenate([self.weights[:0], *blocks]) + self.intercepts

    def sds(self, new: Points, resources: Resources) -> Floats:
        assert self.covariance is not None
        blocks = self.features.blocks(new, resources)
        variances = [np.vecdot(block @ self.covariance, block) for _, block in blocks]
        return np.asarray(np.sqrt(np.concatenate([[], *variances]).clip(0) + self.noise))


def as_weights(
    parts: Sequence[Expansion],
    support: Points,
    people: Points,
    sd: PredictiveSD | None,
    resources: Resources,
) -> list[Weights]:
    """Each part as weights, or nothing if the model needs its training rows.

    `people` has a point for each person behind the `support`. The weights of a mix of categories
    that only a few of them have would give those away.
    """
    mixes = Counter(zip(*(column.categories for column in people.columns.values()), strict=True))
    maps = [each for part in parts if (each := FeatureMap.of(part, support, sd is not None))]
    if len(maps) < len(parts) or min(mixes.values(), default=len(people)) < FEWEST_SHOWN:
        return []
    quiet = replace(resources, progress=no_progress)
    return [Weights.of(x, part, support, sd, quiet) for x, part in zip(maps, parts, strict=True)]


def strongest_pairs(
    support: Points,
    parts: Sequence[Expansion | Weights],
    sides: Sequence[str],
    count: int,
    resources: Resources,
) -> list[Rule]:
    """The pairs that weigh most, each turned so that it speaks for its output's positive side."""
    if count < 1:
        raise OptionError(f"{option('rules')} must be at least 1, not {count}")
    support = replace(support, second=None, columns={})
    items = support.ranked.items
    weights = np.hstack([_pair_weights(part, support, resources) for part in parts])
    firsts, seconds = np.triu_indices(support.ranked.n_items, 1)
    sizes = np.abs(weights) * (seconds < len(items))[:, None]  # nameless items make no rule
    strongest = np.argsort(-sizes, axis=None, kind="stable")[:count]
    rules = []
    for pair, output in zip(*np.unravel_index(strongest, sizes.shape), strict=True):
        if sizes[pair, output] > 0:
            names = [items[firsts[pair]], items[seconds[pair]]]
            above, below = names if weights[pair, output] > 0 else names[::-1]
            share = float(sizes[pair, output] / sizes.flat[strongest[0]])
            rules.append(Rule(above, below, sides[output], share))
    return rules


def _pair_weights(part: Expansion | Weights, support: Points, resources: Resources) -> Floats:
    """[pair a < b, output], up to a common factor.

    They give the best fit to the score, over all total orders, by a sum of signs such as "a is
    above b". Under the Kendall kernel the score is exactly such a sum.
    """
    kernel = part.kernel.kernel
    n = support.ranked.n_items
    if not kernel.has_features:
        raise OptionError(f"{kernel.name} has no explicit features, as the Kendall family has")
    width = kernel.embedding(n).dimension
    features = FeatureMap(part.kernel, {})
    if isinstance(part, Weights):
        part = replace(part, features=features, weights=part.weights[:width])
    elif kernel.name == "kendall":
        resources.require(40.0 * width * len(part.intercepts), f"finding rules on {n:,} items")
        part = Weights.of(features, part, support, None, resources)
    if isinstance(part, Weights) and kernel.name == "kendall":  # its features are the pairs
        return part.weights
    if n > _MOST_PROBED_ITEMS:
        raise ReachError(
            f"{kernel.name} gives rules for up to {_MOST_PROBED_ITEMS} items; kendall for more"
        )
    firsts, seconds = np.triu_indices(n, 1)
    both_ways = np.column_stack([firsts, seconds, seconds, firsts]).ravel()
    probes = support.ranked.with_rows(Rows.of([Shape((1, 1))], [0] * 2 * len(firsts), both_ways))
    values = part.at(Points.of(probes, combine=support.combine), support, resources)
    # `a > b` also makes a likelier above, and b below, each third item; take that share back out.
    gains = values[::2] - values[1::2]
    totals = np.zeros((n, len(part.intercepts)))
    np.add.at(totals, firsts, gains)
    np.subtract.at(totals, seconds, gains)
    return np.asarray(gains - (totals[firsts] - totals[seconds]) / (n + 1))
