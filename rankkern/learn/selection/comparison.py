"""Compare two methods that were tested on the same folds."""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr, stdtrit

from rankkern.support.arrays import Floats


@dataclass(frozen=True)
class PairedTest:
    """The mean difference with its 95% interval and two-sided p-value, given two folds or more."""

    against: str
    difference: float
    low: float | None = None
    high: float | None = None
    p_value: float | None = None


def compare(against: str, differences: Floats, test_share: float) -> PairedTest:
    """The corrected resampled t-test (Nadeau & Bengio, 2003).

    Folds share training rows, so their scores are not independent. The variance of the mean is
    taken as s² (1/J + `test_share`), where `test_share` is test rows over training rows.
    """
    mean = float(differences.mean())
    count = len(differences)
    if count < 2:
        return PairedTest(against, mean)
    error = float(np.sqrt(differences.var(ddof=1) * (1 / count + test_share)))
    if error == 0:
        return PairedTest(against, mean, mean, mean, float(mean == 0))
    reach = error * float(stdtrit(count - 1, 0.975))
    p_value = 2 * float(stdtr(count - 1, -abs(mean) / error))
    return PairedTest(against, mean, mean - reach, mean + reach, p_value)
