"""An exact ridge on a million rankings, through the command, against 256 landmarks."""

from collections.abc import Iterator

from benchmarks.harness import Result
from benchmarks.million import against_landmarks


def run() -> Iterator[Result]:
    yield against_landmarks("evaluate --label y --penalty 1 --folds 3")
