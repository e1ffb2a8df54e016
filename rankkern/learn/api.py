"""`evaluate` and `fit`: the learning commands as Python functions."""

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Unpack

from rankkern.kernels.base import Progress
from rankkern.learn.evaluation import Evaluation, Outcome, add_comparisons
from rankkern.learn.model import Model
from rankkern.learn.protocol import Protocol
from rankkern.learn.selection.attempts import solving
from rankkern.learn.selection.grids import KernelGrid
from rankkern.learn.selection.trainers import TrainerFactory
from rankkern.learn.selection.validation import make_folds, run_trials
from rankkern.learn.study import Settings, Study
from rankkern.learn.training import best_choice, fit_choice
from rankkern.matrices.blocks import no_progress
from rankkern.matrices.planning import make_resources
from rankkern.rankings.collection import Rankings
from rankkern.spaces.kernel import ScaledKernel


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
) -> Evaluation:
    """Compare kernels with each other and with baselines, by repeated nested cross-validation.

    Each of `repeats` cuts the rows into `folds`, and tests them all or, with `holdout`, the first.
    Within each, `inner_folds` choose from the grids. With `gram`, an array or what `rankkern.load`
    returns, that matrix is the only kernel, and `data` may be None.

    `labels`, `sample`, `balance`, `landmarks`, `truncate`, `seed` and the settings are those of
    `fit`; `n_jobs`, `max_memory`, `cache`, `cache_dir` and `progress` those of `gram`.
    """
    protocol = Protocol(folds, repeats, inner_folds, holdout, sample, balance, seed, landmarks)
    resources = make_resources(n_jobs, max_memory, cache, cache_dir, progress)
    study = Study(data, labels, gram, truncate, protocol, settings)
    dataset, grids, penalties = study.dataset, study.grids, study.penalties
    trainers = TrainerFactory(resources, protocol := dataset.affordable(protocol, for_model=False))
    spearman = ScaledKernel("spearman", {}, "cosine", study.combine)
    correlation = [] if data is None else [KernelGrid.only("correlation", "spearman", {}, spearman)]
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
    about = dataset.notes, dataset.inputs.ids
    return Evaluation(dataset.task, protocol, penalties, outer, results, baselines, *costs, *about)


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
    notes: list[str] | None = None,
    unranked_columns: Sequence[str] | None = None,
    second_ranking: str | None = None,
    n_jobs: int | None = None,
    max_memory: int | str = "2GB",
    cache: bool = True,
    cache_dir: str | os.PathLike[str] | None = None,
    progress: Progress | None = None,
    **settings: Unpack[Settings],
) -> Model:
    """Fit a model of `labels`, or of the `order` in which people put some items.

    Cross-validation in `folds` chooses among the kernels, their grids and the values of `penalty`.
    `sample` draws so many people by `seed`, and `balance` equally many from each class. `landmarks`
    approximates the kernel. With `truncate`, the model cuts new rankings as it cuts these.
    Sentences on any rows that were left out are appended to `notes`.

    For `rankkern predict --model`, the model remembers the names of the file's `unranked_columns`
    (by default those of `labels` and `groups`, if they are pandas Series) and `second_ranking`.

    The settings, which docs/learning.md explains, are `kernel`, `scale`, `penalty`, `task`,
    `groups`, `counts`, `columns`, `second`, `combine`, `shape`, `order`, `given`, `draws`,
    `skip_unlabelled`, `weight_order` and the kernels' own. `n_jobs`, `max_memory`, `cache`,
    `cache_dir` and `progress` are those of `gram`.
    """
    protocol = Protocol(folds, sample=sample, balance=balance, seed=seed, landmarks=landmarks)
    resources = make_resources(n_jobs, max_memory, cache, cache_dir, progress)
    study = Study(data, labels, None, truncate, protocol, settings)
    trainers = TrainerFactory(resources, study.dataset.affordable(protocol, for_model=True))
    if notes is not None:
        notes += study.dataset.notes
    if unranked_columns is None:
        names = (getattr(each, "name", None) for each in (labels, settings.get("groups")))
        unranked_columns = [name for name in names if isinstance(name, str) and name]
    with solving():
        cases = study.dataset.draw(trainers.protocol, 0)
        return fit_choice(
            cases,
            *best_choice(study.dataset, cases, study.grids, study.penalties, trainers),
            trainers,
            truncate=None if truncate is None else int(truncate),
            unranked_columns=tuple(unranked_columns),
            second_ranking=second_ranking,
        )
