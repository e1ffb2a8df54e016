"""Say beforehand that a cross-validation will be long, and what would shorten it."""

import math
from collections.abc import Iterator, Sequence

from rankkern.learn.selection.grids import KernelGrid
from rankkern.learn.selection.trainers import TrainerFactory
from rankkern.learn.tasks.base import Cases, Dataset
from rankkern.support.notices import announce
from rankkern.support.units import counted


def search_seconds(
    grids: Sequence[KernelGrid], cases: Cases, trainers: TrainerFactory, draws: int, fits: int
) -> float:
    """For `fits` under each setting in each of `draws`, on one core."""
    prices = [(len(grid.points), *trainers.seconds(grid.points[0].method, cases)) for grid in grids]
    return sum(count * draws * (space + fits * fit) for count, space, fit in prices)


def announce_trials(
    grids: Sequence[KernelGrid], dataset: Dataset, penalties: int, trainers: TrainerFactory
) -> None:
    """Before the folds are cut, which itself takes long with very many repeats."""
    protocol = trainers.protocol
    first = dataset.draw(protocol, 0)
    draws = 1 if protocol.repeats == 1 or dataset.draw(protocol, 1) is first else protocol.repeats
    nested = penalties * max(len(grid.points) for grid in grids) > 1
    fits = (1 if protocol.holdout else protocol.folds) * (
        nested * protocol.inner_folds * penalties + 1
    )
    announce_search(grids, first, trainers, draws, fits * protocol.repeats // draws)


def announce_search(
    grids: Sequence[KernelGrid], cases: Cases, trainers: TrainerFactory, draws: int, fits: int
) -> None:
    protocol = trainers.protocol
    settings = sum(len(grid.points) for grid in grids)

    def quicker() -> Iterator[str]:
        if protocol.repeats > 1:
            yield "fewer --repeats"
        if draws * fits > protocol.folds * protocol.repeats:
            yield "one value for --penalty and for each of the kernel's options"
        if instead := cases.task.use(0).instead:
            yield instead
        yield "--sample, or --landmarks 256, an approximation"

    seconds = search_seconds(grids, cases, trainers, draws, fits) / trainers.resources.workers
    if math.isfinite(seconds):  # else a refusal follows
        announce(
            f"cross-validation with {counted(settings * draws * fits, 'fit')}", seconds, quicker()
        )
