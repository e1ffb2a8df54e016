"""One job for each way to cut a matrix."""

from pathlib import Path

import numpy as np
import pytest

import rankkern
from rankkern import Rankings


def totals(count, n):
    return Rankings.from_scores(np.random.default_rng([count, n]).random((count, n)))


JOBS = {
    "rows": lambda: {"data": totals(200, 9), "kernel": "kendall"},
    "distances": lambda: {"data": totals(200, 9), "kernel": "kendall", "distance": True},
    "tiles": lambda: {"data": totals(1100, 12), "kernel": "spearman", "dtype": "float32"},
    "against": lambda: {"data": totals(1100, 12), "against": totals(30, 12), "kernel": "spearman"},
    "repeats": lambda: {"data": totals(1100, 12)[np.r_[:900, :50, 900:1100]], "kernel": "spearman"},
    "features": lambda: {"data": totals(300, 9), "kernel": "kendall", "features": True},
}
CASES = [(job, "npy") for job in JOBS] + [
    (job, form) for job in ("rows", "against", "features") for form in ("parquet", "csv", "libsvm")
]


def written(output, **job):
    rankkern.write_gram(output=output, **job)
    return Path(output).read_bytes()


def interrupt(output, after=1, **job):
    """Run until a block has been written and `after` reports of progress have come."""
    reports = []

    def progress(*report):
        if list(Path().glob("*.progress")):
            reports.append(report)
        if len(reports) == after:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        rankkern.write_gram(output=output, progress=progress, **job)
