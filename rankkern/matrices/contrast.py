"""Warn when a diffusion's β leaves rankings that share items all alike or all unrelated."""

import warnings

import numpy as np

from rankkern.errors import ContrastWarning
from rankkern.kernels.base import Evaluator, Job, Kernel, spell_options
from rankkern.matrices.alternatives import scale_flags, settings_for
from rankkern.support.arrays import Floats

_FEWEST_ITEMS = 30  # among fewer, any β of a sensible size serves every shape
_FEWEST_PAIRS, _MOST_PAIRS = 5, 100
_NEARLY = 0.01
_SHARE = 0.9


def warn_of_low_contrast(kernel: Kernel, job: Job, evaluator: Evaluator, memory: int) -> None:
    if job.n < _FEWEST_ITEMS or "beta" not in (options := kernel.options(job.n)):
        return
    cosines = _sampled_cosines(job, evaluator)
    low, high = (np.abs(cosines) < _NEARLY).sum(), (cosines > 1 - _NEARLY).sum()
    if len(cosines) < _FEWEST_PAIRS or low + high < _SHARE * len(cosines):
        return
    advice = [
        f"{setting}{scale}"
        for setting in settings_for(job.n)
        # At that β, transposition sees only which items a ranking names at its ends.
        if (setting.name != "transposition" or job.starred)
        and not (setting.name == kernel.name and _is_near(setting.options["beta"], options["beta"]))
        and (scale := scale_flags(setting.kernel, job, memory)) is not None
    ]
    advice = advice if job.starred else advice[:1]  # kendall is only second best for chains
    value = " or ".join(name for name, count in (("0", low), ("1", high)) if count)
    message = (
        f"{spell_options(kernel.name, options)} hardly tells these rankings apart: the cosine is "
        f"nearly {value} in {low + high} of {len(cosines)} sampled pairs that share items."
    )
    if advice:
        message += f" Put one of these in place of the kernel's options: {'; '.join(advice)}."
    warnings.warn(message, ContrastWarning, stacklevel=2)


def _is_near(a: float, b: float) -> bool:
    return b / 1.5 <= a <= b * 1.5


def _sampled_cosines(job: Job, evaluator: Evaluator) -> Floats:
    cosines, value = [], np.empty((1, 1))
    for row, column in _pairs_that_share(job):
        evaluator.fill(slice(row, row + 1), slice(column, column + 1), value)
        roots = np.sqrt(evaluator.diagonal[[row, column]])
        cosines.append(value[0, 0] / roots[0] / roots[1])
    return np.array(cosines)


def _pairs_that_share(job: Job) -> list[tuple[int, int]]:
    """A seeded sample of rows and columns that differ but name a common item."""
    pool, rng = job.pool, np.random.default_rng(0)
    own, theirs = (np.arange(*pool.offsets[[s.start, s.stop]]) for s in (job.rows, job.columns))
    theirs = theirs[np.argsort(pool.members[theirs], kind="stable")]
    own = rng.choice(own, min(len(own), 50 * _MOST_PAIRS), replace=False)
    first, stop = (
        np.searchsorted(pool.members[theirs], pool.members[own], s) for s in ("left", "right")
    )
    own, theirs = own[stop > first], theirs[rng.integers(first[stop > first], stop[stop > first])]
    rows, columns = (np.searchsorted(pool.offsets, at, "right") - 1 for at in (own, theirs))

    def content(row: int) -> tuple[int, bytes]:
        return int(pool.shape_ids[row]), pool.members[
            pool.offsets[row] : pool.offsets[row + 1]
        ].tobytes()

    apart = rows != columns
    pairs: dict[frozenset[tuple[int, bytes]], tuple[int, int]] = {}
    for row, column in zip(rows[apart].tolist(), columns[apart].tolist(), strict=True):
        if len(both := frozenset([content(row), content(column)])) == 2:
            pairs[both] = row, column
        if len(pairs) == _MOST_PAIRS:
            break
    return list(pairs.values())
