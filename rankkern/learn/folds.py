"""Cut people into folds. A site or a group never straddles two."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np
from sklearn.model_selection import KFold, StratifiedKFold

from rankkern.errors import DataError
from rankkern.learn.settings import Protocol, Stream
from rankkern.spelling import option
from rankkern.support.arrays import Floats, Ints
from rankkern.support.units import counted

_TRIES = 50  # to cut folds that no earlier repeat had


@dataclass(frozen=True, eq=False, kw_only=True)
class Draw:
    """The samples of one repeat."""

    rows: Ints  # where in the data each came from
    weights: Floats
    units: Ints  # samples that must be held out together share a number

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def classes(self) -> Ints | None:
        """Each sample's class, if the folds are to be stratified."""
        return None

    @property
    def test_weights(self) -> Floats:
        """What each sample weighs in a score."""
        return self.weights

    def unit_count(self, chosen: Ints | slice = slice(None)) -> int:
        return int(np.count_nonzero(np.bincount(self.units[chosen])))

    def check_folds(self, protocol: Protocol) -> None:
        if (units := self.unit_count()) < (folds := protocol.folds):
            what = "rows" if units == len(self) else "people or groups"
            raise DataError(f"{folds} folds need at least {folds} {what}, but there are {units}")


Drawn = TypeVar("Drawn", bound=Draw)


@dataclass(frozen=True, eq=False)
class Split:
    train: Ints
    test: Ints


@dataclass(frozen=True, eq=False)
class Fold(Split, Generic[Drawn]):
    repeat: int
    number: int
    draw: Drawn


def make_splits(draw: Draw, chosen: Ints, folds: int, rng: np.random.Generator) -> list[Split]:
    """As many of `folds` as the chosen samples allow, cut by shuffling their units.

    A unit that holds several classes is stratified by the rarest of them.
    """
    units, unit_of = np.unique(draw.units[chosen], return_inverse=True)
    strata = np.zeros(len(units), dtype=np.int64)
    if draw.classes is not None:
        holds = np.zeros((len(units), draw.classes.max() + 1), dtype=np.bool_)
        holds[unit_of, draw.classes[chosen]] = True
        rarest_first = np.argsort(holds.sum(axis=0), kind="stable")
        strata = rarest_first[holds[:, rarest_first].argmax(axis=1)]
    folds = min(folds, len(units))
    if folds < 2:
        raise DataError(
            f"{counted(len(chosen), 'training row')} cannot be split again to choose the settings; "
            f"give one value for each of {option('penalty')} and the kernel's options, or more rows"
        )
    stratified = draw.classes is not None and np.bincount(strata).max() >= folds
    kind = StratifiedKFold if stratified else KFold
    splitter = kind(folds, shuffle=True, random_state=rng.integers(2**32))
    fold_of = np.empty(len(units), dtype=np.int64)
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # of a small stratum
        for number, (_, test) in enumerate(splitter.split(units, strata)):
            fold_of[test] = number
    fold_of = fold_of[unit_of]
    return [Split(chosen[fold_of != at], chosen[fold_of == at]) for at in range(folds)]


def make_folds(draw_for: Callable[[int], Drawn], protocol: Protocol) -> list[Fold[Drawn]]:
    """The outer folds of every repeat. They end early where a repeat would add nothing new."""
    folds: list[Fold[Drawn]] = []
    tested: set[tuple[Drawn, frozenset[bytes]]] = set()
    for repeat in range(protocol.repeats):
        draw = draw_for(repeat)
        draw.check_folds(protocol)
        rng = protocol.rng(Stream.FOLDS, repeat)
        for _ in range(_TRIES):
            splits = make_splits(draw, np.arange(len(draw)), protocol.folds, rng)
            splits = splits[:1] if protocol.holdout else splits
            key = draw, frozenset(split.test.tobytes() for split in splits)
            if key not in tested:
                break
        else:
            break
        tested.add(key)
        folds += [Fold(x.train, x.test, repeat, number, draw) for number, x in enumerate(splits)]
    return folds
