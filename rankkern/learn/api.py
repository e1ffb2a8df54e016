"""`evaluate` and `fit`: the learning commands as Python functions."""

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal, Unpack, cast, overload

import numpy as np

from rankkern.errors import OptionError
from rankkern.learn.evaluation import Evaluation, Outcome, add_comparisons
from rankkern.learn.model import Model
from rankkern.learn.protocol import Protocol
from rankkern.learn.rank.evaluation import evaluate_ranking
from rankkern.learn.rank.model import RankModel, fit_ranking
from rankkern.learn.rank.result import RankEvaluation
from rankkern.learn.rank.study import RankStudy
from rankkern.learn.selection.attempts import solving
from rankkern.learn.selection.costs import announce_trials
from rankkern.learn.selection.grids import KernelGrid
from rankkern.learn.selection.trainers import TrainerFactory
from rankkern.learn.selection.validation import make_folds, run_trials
from rankkern.learn.spread import bind_for_spread
from rankkern.learn.study import Settings, Study
from rankkern.learn.tasks.base import Cases
from rankkern.learn.training import best_choice, calibrate, fit_choice
from rankkern.operators.kernel import ScaledKernel
from rankkern.rankings.collection import Rankings
from rankkern.spelling import spelled
from rankkern.support.job_files import one_job
from rankkern.support.resources import Progress, make_resources, no_progress

_UNEVEN = 1.5  # the largest class over the smallest


class _Shared(Settings, total=False):
    """For the overloads, by which a type checker knows what each task returns."""

    folds: int
    sample: int | None
    balance: bool
    landmarks: int | None
    truncate: int | None
    seed: int
    n_jobs: int | None
    max_memory: int | str
    cache: bool
    cache_dir: str | os.PathLike[str] | None
    progress: Progress | None


@overload
def evaluate(data: Rankings, *, task: Literal["rank"], **options: Any) -> RankEvaluation: ...  # type: ignore[overload-overlap]
@overload
def evaluate(
    data: Rankings | None,
    labels: Any = None,
    *,
    gram: Any = None,
    repeats: int = 1,
    inner_folds: int = 5,
    holdout: bool = False,
    **options: Unpack[_Shared],
) -> Evaluation: ...
@one_job()  # type: ignore[misc]
def evaluate(
    data: Rankings | None,
    labels: Any = None,
    *,
    gram: Any = None,
    folds: int = 5,
    repeats: int = 1,
    inner_folds: int = 5,
    holdout: bool = False,
    sample: int | None = None,
    balance: bool = False,
    landmarks: int | None = None,
    truncate: int | None = None,
    seed: int = 0,
    n_jobs: int | None = None,
    max_memory: int | str = "2GB",
    cache: bool = True,
    cache_dir: str | os.PathLike[str] | None = None,
    progress: Progress | None = None,
    **settings: Unpack[Settings],
) -> Evaluation | RankEvaluation:
    """Compare kernels with each other and with baselines, by repeated nested cross-validation.

    Each of `repeats` cuts the rows into `folds`, and tests them all or, with `holdout`, the first.
    Within each, `inner_folds` choose from the grids. With `gram`, an array or what `rankkern.load`
    returns, that matrix is the only kernel, and `data` may be None.

    `labels`, `sample`, `balance`, `landmarks`, `truncate`, `seed` and the settings are those of
    `fit`; `n_jobs`, `max_memory`, `cache`, `cache_dir` and `progress` those of `gram`.
    """
    protocol = Protocol(folds, repeats, inner_folds, holdout, sample, balance, seed, landmarks)
    resources = make_resources(n_jobs, max_memory, cache, cache_dir, progress)
    if settings.get("task") == "rank":
        given = {"labels": labels, "gram": gram, **settings}
        return evaluate_ranking(RankStudy(data, truncate, protocol, given, resources, False))
    study = Study(data, labels, gram, truncate, protocol, settings, resources, for_model=False)
    dataset = study.dataset
    grids = study.grids
    penalties = study.penalties
    trainers = TrainerFactory(resources, protocol := study.protocol)
    spearman = ScaledKernel("spearman", {}, "cosine", study.combine)
    correlation = [] if data is None else [KernelGrid.only("correlation", "spearman", {}, spearman)]
    if correlation and not trainers.reaches(spearman, dataset.draw(protocol, 0)):
        dataset.notes.append("The correlation baseline is out of reach, and is left out.")
        correlation = []
    announce_trials(grids + correlation, dataset, len(penalties), trainers)
    outer = make_folds(dataset, protocol, len(penalties) * max(len(g.points) for g in grids) > 1)
    guesses = [dataset.plain_guess(fold.cases, fold.split) for fold in outer]
    scores = [fold.score(guess) for fold, guess in zip(outer, guesses, strict=True)]
    with solving():
        trials = run_trials(grids + correlation, outer, penalties, trainers)
    found = [Outcome.of(each, outer) for each in trials]
    results = found[: len(grids)]
    baselines = [Outcome(dataset.task.plain_name, scores, guesses), *found[len(grids) :]]
    add_comparisons(results, baselines, outer)
    costs = replace(resources, progress=no_progress), trainers.gram_seconds
    about = dataset.notes + _uneven_classes(outer[0].cases, settings), dataset.inputs.ids
    return Evaluation(dataset.task, protocol, penalties, outer, results, baselines, *costs, *about)


def _uneven_classes(cases: Cases, settings: Settings) -> list[str]:
    if not cases.task.classes or settings.get("metric"):
        return []
    shares = np.bincount(cases.targets, cases.weights) / cases.weights.sum()
    return (
        [
            f"The classes hold from {shares.min():.0%} to {shares.max():.0%} of the people. Accuracy "
            f"favours the large ones; {spelled('--metric balanced-accuracy')} does not."
        ]
        if shares.max() > _UNEVEN * shares.min()
        else []
    )


@overload
def fit(data: Rankings, *, task: Literal["rank"], **options: Any) -> RankModel: ...  # type: ignore[overload-overlap]
@overload
def fit(
    data: Rankings,
    labels: Any = None,
    *,
    probabilities: bool = False,
    sd: bool = False,
    notes: list[str] | None = None,
    unranked_columns: Sequence[str] | None = None,
    second_ranking: str | None = None,
    **options: Unpack[_Shared],
) -> Model: ...
@one_job()  # type: ignore[misc]
def fit(
    data: Rankings,
    labels: Any = None,
    *,
    folds: int = 5,
    sample: int | None = None,
    balance: bool = False,
    landmarks: int | None = None,
    truncate: int | None = None,
    seed: int = 0,
    probabilities: bool = False,
    sd: bool = False,
    notes: list[str] | None = None,
    unranked_columns: Sequence[str] | None = None,
    second_ranking: str | None = None,
    n_jobs: int | None = None,
    max_memory: int | str = "2GB",
    cache: bool = True,
    cache_dir: str | os.PathLike[str] | None = None,
    progress: Progress | None = None,
    **settings: Unpack[Settings],
) -> Model | RankModel:
    """Fit a model of `labels`, or of the `order` in which people put some items.

    With `task="rank"` it is one model of whole rankings; see docs/predicting-rankings.md.

    Cross-validation in `folds` chooses among the kernels, their grids and the values of `penalty`.
    `sample` draws so many people by `seed`, and `balance` equally many from each class. `landmarks`
    approximates the kernel. With `truncate`, the model cuts new rankings as it cuts these.
    With `probabilities` it also predicts each class's probability, and with `sd` a number's SD.
    Sentences on any rows that were left out are appended to `notes`.

    For `rankkern predict --model`, the model remembers the names of the file's `unranked_columns`
    (by default those of `labels` and `groups`, if they are pandas Series) and `second_ranking`.

    The settings, which docs/learning.md explains, are `kernel`, `scale`, `penalty`, `task`,
    `metric`, `class_weights`, `machine`, `groups`, `counts`, `survey_weights`, `columns`, `second`,
    `combine`, `shape`, `order`, `given`, `draws`, `skip_unlabelled`, `weight_order` and the
    kernels' own. `n_jobs`, `max_memory`, `cache`, `cache_dir` and `progress` are those of `gram`.
    """
    protocol = Protocol(folds, sample=sample, balance=balance, seed=seed, landmarks=landmarks)
    resources = make_resources(n_jobs, max_memory, cache, cache_dir, progress)
    if unranked_columns is None:
        beside = labels, settings.get("groups"), settings.get("survey_weights")
        names = (getattr(each, "name", None) for each in beside)
        unranked_columns = [name for name in names if isinstance(name, str) and name]
    if settings.get("task") == "rank":
        given = {"labels": labels, "probabilities": probabilities, "sd": sd, **settings}
        ranking = RankStudy(data, truncate, protocol, given, resources, True)
        return fit_ranking(ranking, unranked_columns, [] if notes is None else notes)
    study = Study(data, labels, None, truncate, protocol, settings, resources, True, probabilities)
    dataset = study.dataset
    trainers = TrainerFactory(resources, study.protocol)
    if probabilities and not dataset.task.classes:
        raise OptionError(
            "--probabilities is for classes; numbers have --sd, and orders --task rank"
        )
    if sd and (dataset.task.name != "regress" or landmarks):
        raise OptionError("--sd is for numbers, without --landmarks; classes have --probabilities")
    if notes is not None:
        notes += dataset.notes
    with solving():
        cases = dataset.draw(study.protocol, 0)
        for grid in study.grids if sd else ():
            bind_for_spread(cast(ScaledKernel, grid.points[0].method), cases.inputs, resources)
        grid, point, penalty = best_choice(dataset, cases, study.grids, study.penalties, trainers)
        calibration = None
        if probabilities:
            calibration = calibrate(dataset, cases, point, penalty, trainers)
        return fit_choice(
            cases,
            grid,
            point,
            penalty,
            trainers,
            sd,
            calibration=calibration,
            truncate=None if truncate is None else int(truncate),
            unranked_columns=tuple(unranked_columns),
            second_ranking=second_ranking,
        )
