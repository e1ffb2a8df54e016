"""Who is drawn for each repeat, and how they are split into folds."""

import warnings
from dataclasses import dataclass
from numbers import Integral
from typing import NamedTuple

import numpy as np
from sklearn.model_selection import GroupKFold, KFold, StratifiedGroupKFold, StratifiedKFold

from rankkern.errors import DataError, OptionError
from rankkern.rankings.collection import MAX_EXPANDED_ROWS
from rankkern.support.arrays import Ints
from rankkern.support.units import counted, flag


@dataclass(frozen=True)
class Protocol:
    folds: int = 5
    repeats: int = 1
    inner_folds: int = 5
    holdout: bool = False  # test only the first fold of each repeat
    sample: int | None = None
    balance: bool = False
    seed: int = 0
    landmarks: int | None = None

    def __post_init__(self) -> None:
        least = {"folds": 2, "repeats": 1, "inner_folds": 2, "sample": 2, "seed": 0, "landmarks": 1}
        for name, bound in least.items():
            value = getattr(self, name)
            if (value is not None or name not in ("sample", "landmarks")) and not (
                isinstance(value, Integral) and int(value) >= bound
            ):
                raise OptionError(
                    f"{flag(name)} must be a whole number of at least {bound}: {value!r}"
                )

    def random(self, *purpose: int) -> np.random.Generator:
        """A stream of its own for each purpose, so that no draw depends on the order of work."""
        return np.random.default_rng([self.seed, len(purpose), *purpose])


class Split(NamedTuple):
    train: Ints
    test: Ints


def draw_people(counts: Ints, size: int, rng: np.random.Generator) -> Ints:
    """The rows of `size` different people, where a row stands for `counts` of them."""
    if size > MAX_EXPANDED_ROWS:
        raise DataError(f"{size:,} people are too many to draw, a row each; take a --sample")
    ends = np.cumsum(counts)
    people = np.sort(rng.choice(int(ends[-1]), size, replace=False))
    return np.searchsorted(ends, people, side="right")


def make_splits(
    rows: Ints, folds: int, strata: Ints | None, groups: Ints | None, rng: np.random.Generator
) -> list[Split]:
    """As many of `folds` as these rows allow. A group never straddles two."""
    classes = np.zeros(len(rows), dtype=np.int64) if strata is None else strata[rows]
    members = None if groups is None else groups[rows]
    units = len(rows) if members is None else len(np.unique(members))
    folds = min(folds, units, int(np.bincount(classes).max()))
    if folds < 2:
        raise DataError(
            f"{counted(len(rows), 'training row')} cannot be split again to choose the settings; "
            "give one value for each of --penalty and the kernel's options, or more rows"
        )
    kinds = (KFold, GroupKFold) if strata is None else (StratifiedKFold, StratifiedGroupKFold)
    splitter = kinds[groups is not None](folds, shuffle=True, random_state=rng.integers(2**32))
    with warnings.catch_warnings():  # a class may well be absent from an inner fold
        warnings.simplefilter("ignore", UserWarning)
        pairs = list(splitter.split(rows, classes, members))
    return [Split(rows[train], rows[test]) for train, test in pairs if len(train) and len(test)]
