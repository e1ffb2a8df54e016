"""The keywords of `evaluate` and `fit`, sorted into the protocol and the settings."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from numbers import Integral
from typing import Any

import numpy as np

from rankkern.errors import OptionError
from rankkern.kernels.base import Kernel
from rankkern.kernels.registry import OPTIONS
from rankkern.learn import ANSWERS, JOINS
from rankkern.rankings.collection import Rankings
from rankkern.spelling import option
from rankkern.support.resources import RunOptions

Grid = float | str | Sequence[float] | None
KernelSpec = str | Kernel | tuple[str, Mapping[str, Any]]
ItemNames = str | Sequence[Any] | None

KERNEL_KEYWORDS = (*OPTIONS, "weight_order", "places")
_MACHINE_KEYWORDS = ("metric", "class_weights", "machine", "probabilities", "sd")
LABEL_KEYWORDS = ("labels", "gram", "skip_unlabelled", *_MACHINE_KEYWORDS)
QUESTION_KEYWORDS = ("shape", "order", "given", "draws")


class LearningOptions(RunOptions, total=False):
    """The keywords that `evaluate` and `fit` share. docs/learning.md explains them."""

    task: str | None
    folds: int
    sample: int | None
    balance: bool
    landmarks: int | None
    seed: int
    truncate: int | None
    groups: Any
    counts: Any
    survey_weights: Any
    columns: Any
    second: Rankings | None
    combine: str | Sequence[str] | None
    skip_unlabelled: bool
    metric: str | None
    class_weights: str | None
    machine: str | None
    shape: str | None
    order: ItemNames
    given: ItemNames
    draws: int | None
    kernel: KernelSpec | Sequence[KernelSpec] | None
    scale: str | None
    penalty: Grid
    # The kernels' own options, where a number may be a grid.
    beta: Grid
    dispersion: Grid
    max_order: Grid
    weight_order: Grid
    gamma: Grid
    degree: Grid
    swap_weights: Any
    steps: Any
    weights: Any
    places: Any
    outer: str | None


class EvaluateOptions(LearningOptions, total=False):
    gram: Any
    repeats: int
    inner_folds: int
    holdout: bool


class FitOptions(LearningOptions, total=False):
    probabilities: bool
    sd: bool


class Stream(IntEnum):
    """What random numbers are drawn for."""

    SAMPLE = 1
    FOLDS = 2
    INNER_FOLDS = 3
    QUERIES = 4
    CALIBRATION = 5
    CENTRES = 6
    VOTERS = 7
    BASELINES = 8


@dataclass(frozen=True)
class Protocol:
    """Who is drawn for each repeat, and how they are cut into folds."""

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
            if value is not None and not (isinstance(value, Integral) and int(value) >= bound):
                raise OptionError(
                    f"{option(name)} must be a whole number of at least {bound}: {value!r}"
                )

    @property
    def tested_folds(self) -> int:
        return self.repeats * (1 if self.holdout else self.folds)

    def rng(self, stream: Stream, *place: int) -> np.random.Generator:
        """A generator of its own for each use, so that no draw depends on the order of work."""
        return np.random.default_rng([self.seed, stream, *place])


@dataclass(frozen=True, kw_only=True)
class Settings:
    """What is to be predicted, from what, and by which kernels."""

    task: str | None = None
    kernel: KernelSpec | Sequence[KernelSpec] | None = None
    kernel_options: Mapping[str, Any] = field(default_factory=dict)
    scale: str | None = None
    penalty: Grid = None
    truncate: int | None = None
    groups: Any = None
    counts: Any = None
    survey_weights: Any = None
    columns: Any = None
    second: Rankings | None = None
    combine: str | Sequence[str] = ()
    labels: Any = None
    gram: Any = None
    skip_unlabelled: bool = False
    metric: str | None = None
    class_weights: str | None = None
    machine: str | None = None
    probabilities: bool = False
    sd: bool = False
    shape: str | None = None
    order: ItemNames = None
    given: ItemNames = None
    draws: int | None = None

    @property
    def answers(self) -> str | None:
        return self._combined_by(ANSWERS)

    @property
    def join(self) -> str | None:
        return self._combined_by(JOINS)

    def _combined_by(self, ways: tuple[str, ...]) -> str | None:
        given = [self.combine] if isinstance(self.combine, str) else self.combine
        words = {word.strip() for each in given for word in each.split(",")}
        if not words <= {*ANSWERS, *JOINS} or len(words & set(ways)) > 1:
            raise OptionError(
                f"{option('combine')} takes all or mean, sum or product, or one of each, "
                f"not {','.join(given)!r}"
            )
        return next((way for way in ways if way in words), None)
