"""Warn when a diffusion's β leaves rankings that share items all alike or all unrelated."""

import warnings

import numpy as np

from rankkern.errors import ContrastWarning
from rankkern.kernels.base import Evaluator, Job, Kernel, spell_options
from rankkern.kernels.overlaps import Holders
from rankkern.matrices.alternatives import scale_flags, settings_for
from rankkern.rankings.canonical import identities
from rankkern.support.arrays import Floats

FEWEST_ITEMS = 30  # among fewer, any β of a sensible size serves every shape
_FEWEST_PAIRS, _MOST_PAIRS = 5, 100
_NEARLY = 0.01
_SHARE = 0.9


def warn_of_low_contrast(kernel: Kernel, job: Job, evaluator: Evaluator, memory: int) -> None:
    if job.n < FEWEST_ITEMS or "beta" not in (options := kernel.options(job.n)):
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
    starts, holders, _ = Holders.of(pool, job.columns)
    own = np.arange(*pool.offsets[[job.rows.start, job.rows.stop]])
    own = rng.choice(own, min(len(own), 50 * _MOST_PAIRS), replace=False)
    own = own[np.diff(starts)[pool.members[own]] > 0]
    columns = holders[rng.integers(starts[pool.members[own]], starts[pool.members[own] + 1])]
    rows = np.searchsorted(pool.offsets, own, "right") - 1
    kinds = np.sort(identities(pool.take(np.r_[rows, columns])).reshape(2, -1), axis=0)
    firsts = np.sort(np.unique(kinds, axis=1, return_index=True)[1])
    kept = firsts[kinds[0, firsts] != kinds[1, firsts]][:_MOST_PAIRS]
    return list(zip(rows[kept].tolist(), columns[kept].tolist(), strict=True))
