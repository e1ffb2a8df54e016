"""`blend`: a sum of kernels that each see one aspect of an order, with weights learned from values.

Each component's features are centred over all orders, and scaled so that a total order has length
1. So its weight is the variance that it adds.
"""

import math
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtrit

from rankkern.errors import DataError, OptionError, ReachError
from rankkern.kernels.base import Evaluator, Job, Kernel, Route
from rankkern.kernels.registry import make_kernel
from rankkern.kernels.weights import check_weights, fingerprint, load_weights
from rankkern.matrices.planning import choose_route
from rankkern.operators import ScaledKernel
from rankkern.operators.posterior import (
    MEAN_VARIANCE,
    Covariance,
    fit_covariance,
    held_out_parts,
    log_likelihood,
)
from rankkern.people.points import Points
from rankkern.spelling import option
from rankkern.support.arrays import Array, Floats, Ints, groups_of
from rankkern.support.checks import generator
from rankkern.support.resources import Resources, no_progress

Places = str | os.PathLike[str] | ArrayLike

MEANINGS = {
    "trend": "whether items come early or late",
    "precedence": "which item comes before which",
    "place": "roughly where each item is",
    "assignment": "exactly where each item is",
    "adjacency": "which items are adjacent",
    "geometry": "how far apart items are",
}
DISTANCES = {"place": "footrule", "assignment": "hamming"}  # the components that have a width

MOST_ITEMS = 200  # four components have n² features
_MOST_ROWS = 800  # to learn the weights from; each step of the fit takes their cube
_LEAST_ORDERS = 20  # different ones, to name shares from
_LEAST_EVIDENCE = 3.0  # the log likelihood ratio to noise; benchmarks/blend.py calibrates it
_LEAST_NOISE = 0.1  # in that ratio, or two equal rankings with close labels would settle it
_SITE_LEVEL = 0.05  # one-sided; benchmarks/learning_checks.py measures what it comes to
_LEAST_SHARE = 0.1  # that a sentence mentions


def read_places(places: Places | None, n: int) -> Floats | None:
    """The distances between n places, from line, ring, grid:RxC, a file or a matrix."""
    if places is None:
        return None
    index = np.arange(n, dtype=np.float64)
    text = places if isinstance(places, str) else ""
    if text in ("line", "ring"):
        steps = np.abs(index[:, None] - index)
        return steps if text == "line" else np.minimum(steps, n - steps)
    if grid := re.fullmatch(r"grid:(\d{1,9})x(\d{1,9})", text):
        if (size := int(grid[1]) * int(grid[2])) != n:
            raise OptionError(f"{option('places', text)} has {size:,} places for {n:,} items")
        return np.asarray(sum(np.abs(axis[:, None] - axis) for axis in divmod(index, int(grid[2]))))
    if text and not os.path.exists(text):
        raise OptionError(
            f"{option('places', text)} is no file; write line, ring, grid:RxC such as grid:3x4, "
            "or the path of an n x n matrix"
        )
    try:
        return check_weights(load_weights(places), (n, n), f"the distances between {n} places")
    except DataError as error:
        raise DataError(f"{option('places')}: {error}") from None


def pair_weights(n: int, places: Floats | None) -> dict[str, Floats]:
    """U for `adjacency` and `geometry`, centred and of length 1. One that is constant is left out.

    Two places are adjacent if one is the other's nearest, which by default is along a line.
    """
    distinct = ~np.eye(n, dtype=bool)
    along_a_line = np.abs(np.arange(n)[:, None] - np.arange(n))
    apart = np.where(distinct, along_a_line if places is None else places, np.inf)
    nearest = np.isclose(apart, apart.min(axis=1, keepdims=True), atol=0)
    tensors = {"adjacency": (nearest | nearest.T).astype(np.float64), "geometry": places}
    weights = {}
    for name, tensor in tensors.items():
        if tensor is not None and np.ptp(tensor[distinct]) > 0:
            centred = (tensor - tensor[distinct].mean()) * distinct / np.ptp(tensor[distinct])
            weights[name] = centred / np.linalg.norm(centred)
    return weights


def _kernels(n: int, places: Floats | None, widths: Mapping[str, float]) -> dict[str, Kernel]:
    if n > MOST_ITEMS:
        raise ReachError(f"blend takes up to {MOST_ITEMS} items, not {n:,}; kendall takes any")
    unrelated = {"place": (n * n - 1) / 3, "assignment": n - 1}  # the mean distances
    kernels = {"trend": make_kernel("spearman"), "precedence": make_kernel("kendall")}
    for name, kernel in DISTANCES.items():
        kernels[name] = make_kernel(kernel, gamma=widths[name] / max(unrelated[name], 1))
    for name, tensor in pair_weights(n, places).items():
        kernels[name] = make_kernel("high-order", weights=tensor)
    return kernels


class Blend(Kernel):
    """The sum that a `Covariance` describes, without its constant and its noise."""

    name = "blend"
    averages = False

    def __init__(self, covariance: Covariance, places: Floats | None = None) -> None:
        self.covariance = covariance
        self.places = places

    def record(self) -> dict[str, Any]:
        """All that `from_record` needs, fit for JSON."""
        return vars(self.covariance) | {
            "places": None if self.places is None else self.places.tolist()
        }

    @classmethod
    def from_record(cls, record: Mapping[str, Any], n: int) -> "Blend":
        """Raises `ValueError`, `TypeError` or `KeyError` if the record is damaged."""
        places = None if record["places"] is None else read_places(np.array(record["places"]), n)
        widths = {name: float(record["widths"][name]) for name in DISTANCES}
        weights = {name: float(record["weights"][name]) for name in _kernels(n, places, widths)}
        noise = float(record["noise"])
        if not all(
            0 < number < math.inf for number in (*weights.values(), *widths.values(), noise)
        ):
            raise DataError("a blend's weights and widths must be positive numbers")
        return cls(Covariance(weights, widths, noise), places)

    def options(self, n: int) -> dict[str, Any]:
        return self.record() | {"places": None if self.places is None else fingerprint(self.places)}

    def routes(self, job: Job, memory: int) -> list[Route]:
        kernels = _kernels(job.n, self.places, self.covariance.widths)
        raw = replace(job, scale="raw")
        routes = [choose_route(kernel, raw, memory // len(kernels)) for kernel in kernels.values()]
        factors = [self.covariance.factor(name) for name in kernels]
        tile = min(route.tile or 256 for route in routes)
        route = Route(
            "sum",
            lambda resources: _Sum([route.build(resources) for route in routes], factors),
            memory=sum(route.memory for route in routes),
            setup_seconds=sum(route.setup_seconds for route in routes),
            entry_seconds=sum(route.entry_seconds for route in routes),
            scratch=max(route.scratch for route in routes) + 16 * tile**2,
            tile=tile,
        )
        return [route]


class _Sum(Evaluator):
    def __init__(self, parts: list[Evaluator], factors: list[float]) -> None:
        self._terms = [(p, factor / p.divisor) for p, factor in zip(parts, factors, strict=True)]
        self.diagonal = np.sum([factor * part.diagonal for part, factor in self._terms], axis=0)

    def fill(self, rows: slice, columns: slice, out: Floats) -> None:
        out[:] = 0.0
        for part, factor in self._terms:
            block = np.zeros_like(out)
            part.fill(rows, columns, block)
            out += factor * block


@dataclass(frozen=True)
class Component:
    name: str
    share: float  # of what the order explains; the shares add up to 1

    @property
    def meaning(self) -> str:
        return MEANINGS[self.name]


@dataclass(frozen=True)
class Explanation:
    """What predicts each row from the others. There are no `components` if it cannot tell."""

    components: list[Component]  # the largest share first
    explained: float  # R²
    rows: int  # with different orders
    squashed: bool = False  # whether the worst values were first drawn in towards the rest

    @classmethod
    def of(
        cls,
        covariance: Covariance,
        matrices: Mapping[str, Floats],
        values: Floats,
        sites: Ints | None = None,
        weights: Floats | None = None,
    ) -> "Explanation":
        """From standardised `values` [row, output].

        A row is predicted without its whole site, or else without the repeats of its order, for
        which the narrowest component would take the credit.
        """
        rows, outputs = values.shape
        distinct, twins = np.unique(matrices["place"].round(9), axis=0, return_inverse=True)
        orders = len(distinct)
        if orders < _LEAST_ORDERS or not values.any():
            return cls([], 0.0, orders)
        if sites is None or len(np.unique(sites)) == rows:
            sites = twins
        by_site = [members for _, members in groups_of(sites)]
        shared = [members for members in by_site if len(members) > 1]
        parts, errors = held_out_parts(covariance, matrices, values, shared)
        weights = np.ones(rows) if weights is None else weights
        centred = values - np.average(values, axis=0, weights=weights)
        before, after = (weights * np.square(each).sum(axis=1) for each in (centred, errors))
        explained = max(0.0, 1 - float(after.sum() / before.sum()))
        if shared and not _holds_across([(before - after)[members].sum() for members in by_site]):
            return cls([], explained, orders)
        # Of values that are noise about the shared constant.
        of_noise = -(values.size + outputs * math.log1p(rows * MEAN_VARIANCE)) / 2
        least_noise = _LEAST_NOISE + _chance_of_a_tie(values) / 2
        cautious = replace(covariance, noise=max(covariance.noise, least_noise))
        evidence = log_likelihood(cautious, matrices, values)[0] - of_noise
        weighted = weights[:, None] * centred
        gains = {name: max(0.0, float(np.vdot(part, weighted))) for name, part in parts.items()}
        if evidence < _LEAST_EVIDENCE or not explained or not any(gains.values()):
            return cls([], explained, orders)
        ranked = sorted(gains, key=gains.__getitem__, reverse=True)
        shares = [Component(name, gains[name] / sum(gains.values())) for name in ranked]
        return cls(shares, explained, orders)

    def __str__(self) -> str:
        if not self.components:
            why = "the values could be noise"
            if self.rows < _LEAST_ORDERS:
                why = f"it needs {_LEAST_ORDERS} different orders"
            return f"The blend cannot tell what matters in the order: {why}."
        shares = "; ".join(
            f"{each.meaning} explains {each.share:.0%}"
            for each in self.components
            if each.share >= _LEAST_SHARE
        )
        once = ", once the worst values are drawn in" if self.squashed else ""
        return f"The order explains {self.explained:.0%} of the variance{once}. Of that, {shares}."


def _chance_of_a_tie(values: Floats) -> float:
    """Between two rows. Classes often tie by chance, which a Gaussian takes for an exact fit."""
    counts = np.unique(values.round(9), axis=0, return_counts=True)[1]
    return float(counts @ (counts - 1) / (len(values) * (len(values) - 1)))


def _holds_across(gains: Sequence[float]) -> bool:
    """Whether the sites' gains are above 0, by a t-test. The likelihood takes no heed of sites."""
    if len(gains) < 2:
        return False
    error = np.std(gains, ddof=1) / math.sqrt(len(gains))
    return bool(np.mean(gains) > stdtrit(len(gains) - 1, 1 - _SITE_LEVEL) * error)


def standardised(values: Floats) -> Floats:
    """Each column about its mean, and all of them together with a variance of 1 or 0."""
    values = values / (np.abs(values).max() or 1.0)  # so that no square overflows
    centred = (values - values.mean(axis=0)) * (np.ptp(values, axis=0) > 0)
    return np.asarray(centred / (centred.std() or 1.0))


def _contrasts(labels: Array) -> Floats:
    """Classes coded ±1, in one uncorrelated column fewer than there are classes."""
    signs = np.where(labels[:, None] == np.unique(labels), 1.0, -1.0)
    axes = np.linalg.svd(signs - signs.mean(axis=0), full_matrices=False)[0]
    return np.asarray(axes[:, : signs.shape[1] - 1]) if signs.shape[1] > 1 else signs


def learn_blend(
    points: Points,
    labels: Array,
    resources: Resources,
    *,
    classes: bool = False,
    places: Floats | None = None,
    sites: Ints | None = None,
    weights: Floats | None = None,
    seed: int = 0,
) -> tuple[Blend, Explanation]:
    """The blend of highest marginal likelihood for these rows' numbers or classes, and its shares.

    Among many rows it rests on a random sample. The rows' `sites` and `weights` enter the shares.
    """
    rows = np.sort(generator(seed).choice(len(points), min(len(points), _MOST_ROWS), replace=False))
    values = standardised(_contrasts(labels[rows]) if classes else labels[rows][:, None])
    sample = replace(points.take(rows), second=None, columns={}, condition=None)
    quiet = replace(resources, progress=no_progress)
    widths = dict.fromkeys(DISTANCES, 1.0)
    matrices = {
        name: ScaledKernel(kernel, scale="raw").between(sample, None, quiet)
        for name, kernel in _kernels(points.ranked.n_items, places, widths).items()
    }
    # A mean over several answers is no exponential of one distance, so its width stays at 1.
    fitted = DISTANCES if np.allclose(matrices["place"].diagonal(), 1.0) else {}
    for name in DISTANCES:
        matrices[name] = -np.log(matrices[name]) if fitted else matrices[name] / -np.expm1(-1.0)
    covariance, _ = fit_covariance(matrices, fitted, values)
    blend = Blend(replace(covariance, widths=widths | covariance.widths), places)
    sites = None if sites is None else sites[rows]
    weights = None if weights is None else weights[rows]
    return blend, Explanation.of(covariance, matrices, values, sites, weights)
