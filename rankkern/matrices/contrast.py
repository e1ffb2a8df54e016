"""Find out whether a kernel leaves the rankings all alike, or all unrelated."""

import warnings
from collections.abc import Callable
from itertools import islice
from typing import Any

import numpy as np

from rankkern.errors import ContrastWarning
from rankkern.kernels.base import Evaluator, Job, Kernel, format_options
from rankkern.kernels.overlaps import Holders
from rankkern.kernels.registry import WIDTHS
from rankkern.matrices.advice import fitting, nearest, settings_for
from rankkern.matrices.people import PeopleJob
from rankkern.spelling import either, option
from rankkern.support.arrays import Floats, Ints, extent

_MANY_ITEMS = 30  # from here on a default can be at fault, so a few pairs are evidence
_FEWEST_PAIRS = 5
_USUAL_PAIRS = 100
_NEARLY = 0.01
_SHARE = 0.9

Cosine = Callable[[int, int], float]  # of two rows of the pool


def cosines_of(evaluator: Evaluator, rows: slice) -> Floats:
    """Among these rows, above the diagonal at least, with 0 for a ranking of zero length."""
    values = np.zeros((extent(rows), extent(rows)))
    evaluator.fill(rows, rows, values)
    roots = _roots(evaluator)[rows]
    return np.asarray(values / roots[:, None] / roots)


def _roots(evaluator: Evaluator) -> Floats:
    return np.sqrt(np.where(evaluator.diagonal > evaluator.negligible, evaluator.diagonal, np.inf))


def can_judge(job: Job) -> bool:
    """Whether the job has enough entries to show low contrast."""
    return job.n >= _MANY_ITEMS or job.entries > _USUAL_PAIRS


def one_by_one(evaluator: Evaluator) -> Cosine:
    """Computes each cosine when it is asked for."""
    roots = _roots(evaluator)
    return lambda a, b: evaluator.entry(a, b) / roots.item(a) / roots.item(b)


def low_contrast(kernel: Kernel, job: Job, cosine: Cosine, most: int = _USUAL_PAIRS) -> str | None:
    """The evidence, from at `most` so many pairs, that the kernel hardly tells rankings apart."""
    if not can_judge(job):
        return None
    has_width = any(name in WIDTHS for name in kernel.options(job.n))
    pairs, low, high = _extremes(job, cosine, _any_pairs(job, most), has_width, most)
    which = ""
    if low > high:  # as rankings with no item in common should be
        pairs, low, high = _extremes(job, cosine, _pairs_that_share(job, most), True, most)
        which = " that share items"
    if low + high < max(1, _SHARE * len(pairs)):
        return None
    if job.n < _MANY_ITEMS and len(pairs) < _USUAL_PAIRS:
        return None
    if len(pairs) < _FEWEST_PAIRS and all(_share(job, *pair) for pair in pairs):
        return None
    value = " or ".join(name for name, count in (("0", low), ("1", high)) if count)
    return f"the cosine is nearly {value} in {low + high} of {len(pairs)} sampled pairs{which}"


def warn_of_low_contrast(kernel: Kernel, job: Job, evaluator: Evaluator, memory: int) -> None:
    if evidence := low_contrast(kernel, job, one_by_one(evaluator)):
        name = format_options(kernel.name, kernel.options(job.n))
        message = f"{name} hardly tells these rankings apart: {evidence}."
        warnings.warn(message + _advice(kernel, job, memory), ContrastWarning, stacklevel=2)


def _advice(kernel: Kernel, job: Job, memory: int) -> str:
    options = kernel.options(job.n)
    widths = [name for name in WIDTHS if name in options]
    if kernel.name == "weighted-kendall" and not widths and "hyperbolic" not in options["weights"]:
        return f" {option('weights', 'additive:hyperbolic')} puts the weight on the first places."
    if not widths:
        gaussian = either(" ", ", ").join([option("outer", "gaussian"), option("gamma", "auto")])
        return f" {gaussian} would spread them out."
    if isinstance(job, PeopleJob) and widths == ["beta"]:  # short answers are much alike at any β
        return f" {option('kernel', 'kendall')} leaves out what all answers have in common."
    if job.n < _MANY_ITEMS or widths != ["beta"] or not kernel.averages:
        return f" {option(widths[-1], 'auto')} chooses a width from the rows."
    settings = [
        setting
        for setting in settings_for(job.n)
        # At that β, transposition sees only which items a ranking names at its ends.
        if (setting.name != "transposition" or job.starred)
        and not (setting.name == kernel.name and _is_near(setting.options["beta"], options["beta"]))
    ]
    offers = list(islice(fitting(settings, job, memory), None if job.starred else 1))
    offers += islice(fitting(nearest(kernel), job, memory), 1)
    if not offers:
        return ""
    return f" Put one of these in place of the kernel's options: {'; '.join(offers)}."


def _is_near(a: float, b: float) -> bool:
    return b / 1.5 <= a <= b * 1.5


def _extremes(
    job: Job, cosine_of: Cosine, drawn: Ints, zeros: bool, most: int
) -> tuple[list[tuple[int, int]], int, int]:
    """Some pairs, and how many of their cosines are nearly 0 and nearly 1; or none, once too many
    are neither. Without a width, 0 only means uncorrelated, and `zeros` is false.
    """
    pairs = []
    low = 0
    high = 0
    for row, column in _different(job, drawn)[:most].tolist():
        pairs.append((row, column))
        cosine = cosine_of(row, column)
        low += zeros and abs(cosine) < _NEARLY
        high += cosine > 1 - _NEARLY
        if len(pairs) - low - high > most - _SHARE * most:
            return [], 0, 0
    return pairs, low, high


def _members(job: Job, row: int) -> Any:
    return job.pool.members[job.pool.offsets[row] : job.pool.offsets[row + 1]]


def _share(job: Job, row: int, column: int) -> bool:
    return bool(np.isin(_members(job, row), _members(job, column)).any())


def _different(job: Job, pairs: Ints) -> Ints:
    """Those that are two different rankings, and each such two once."""
    low, high = np.sort(job.identities[pairs].astype(np.int64)).T
    firsts = np.sort(np.unique(low << 32 | high, return_index=True)[1])
    return np.asarray(pairs[firsts[low[firsts] < high[firsts]]])


def _any_pairs(job: Job, most: int) -> Ints:
    rng = np.random.default_rng(0)
    sides = [rng.integers(span.start, span.stop, 5 * most) for span in (job.rows, job.columns)]
    return np.column_stack(sides)


def _pairs_that_share(job: Job, most: int) -> Ints:
    pool = job.pool
    rng = np.random.default_rng(0)
    starts, holders, _ = Holders.of(pool, job.columns)
    chosen = np.arange(*pool.offsets[[job.rows.start, job.rows.stop]])
    chosen = rng.choice(chosen, 50 * most if len(chosen) else 0)
    chosen = chosen[np.diff(starts)[pool.members[chosen]] > 0]
    columns = holders[rng.integers(starts[pool.members[chosen]], starts[pool.members[chosen] + 1])]
    rows = np.searchsorted(pool.offsets, chosen, "right") - 1
    return np.column_stack([rows, columns])
