"""`evaluate` and `fit`: the learning commands as Python functions."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from rankkern.errors import DataError, OptionError
from rankkern.kernels.base import Progress
from rankkern.kernels.registry import DEFAULT_KERNEL
from rankkern.learn import COMBINATIONS, TASKS
from rankkern.learn.cases import Task
from rankkern.learn.conditional import Conditional, Question
from rankkern.learn.contenders import Contender, KernelSpec, Setting, make_contenders, parse_grid
from rankkern.learn.evaluation import Evaluation, Result, add_comparisons
from rankkern.learn.inputs import Inputs
from rankkern.learn.labelled import Labelled
from rankkern.learn.model import Model
from rankkern.learn.protocol import Protocol
from rankkern.learn.search import Workshop, solving
from rankkern.learn.similarity import Similarity, check_gram
from rankkern.learn.training import fit_best
from rankkern.learn.validation import make_folds, run_trials
from rankkern.learn.weights import Learning
from rankkern.matrices.planning import make_resources
from rankkern.rankings.collection import Rankings
from rankkern.storage.contents import StoredMatrix
from rankkern.support.units import counted, flag

_PEOPLE_IN_A_REPEAT = 500  # of conditional prediction, as in Kondor & Barbosa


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
    **settings: Any,
) -> Evaluation:
    """Compare kernels with each other and with baselines, by repeated nested cross-validation.

    `settings` are those of `fit`. With `gram`, an array or what `rankkern.load` returns, that
    matrix is the only kernel, and `data` may be None.
    """
    protocol = Protocol(folds, repeats, inner_folds, holdout, sample, balance, seed, landmarks)
    study = _Study(_cut(data, truncate), labels, gram, protocol, **settings)
    task, contenders, penalties = study.task, study.contenders, study.penalties
    if isinstance(task, Conditional):
        protocol = task.affordable(protocol, _PEOPLE_IN_A_REPEAT)
    correlation = []
    if data is not None:
        only = Setting({}, Similarity("spearman", {}, "cosine", study.combine))
        correlation = [Contender("correlation", "spearman", "cosine", {}, (only,))]
    nested = len(penalties) * max(len(each.settings) for each in contenders) > 1
    outer = make_folds(task, protocol, nested)
    with solving():
        trials = run_trials(contenders + correlation, outer, penalties, study.workshop)
    found = [Result.of(each, outer) for each in trials]
    guesses = [task.plain_guess(fold.cases, fold.split) for fold in outer]
    scores = [fold.score(guess) for fold, guess in zip(outer, guesses, strict=True)]
    results = found[: len(contenders)]
    baselines = [Result(task.plain_name, scores, guesses), *found[len(contenders) :]]
    add_comparisons(results, baselines, outer)
    resources, seconds = study.workshop.resources, study.workshop.gram_seconds
    return Evaluation(task, protocol, penalties, outer, results, baselines, resources, seconds)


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
    **settings: Any,
) -> Model:
    """Fit a model of `labels`, or of the `order` in which people put some items.

    Cross-validation chooses among the kernels, their grids and the values of `penalty`.
    `settings` are the command line's options, which docs/learning.md explains: `kernel`, `scale`,
    `penalty`, `task`, `groups`, `columns`, `second`, `combine`, `shape`, `order`, `given`, `draws`,
    `skip_unlabelled`, the kernels' own, and `n_jobs`, `max_memory`, `cache_dir` and `progress`.
    Sentences on any rows that were left out are appended to `notes`. With `truncate`, the model
    cuts new rankings as it cuts these.
    """
    protocol = Protocol(folds, sample=sample, balance=balance, seed=seed, landmarks=landmarks)
    study = _Study(_cut(data, truncate), labels, None, protocol, **settings)
    if isinstance(study.task, Conditional):
        if not study.task.question.targets:
            raise OptionError("a model orders certain items; name them with --order a,b,c")
        protocol = study.task.affordable(protocol)
    if notes is not None:
        notes += study.task.notes
    with solving():
        model = fit_best(study.task, study.contenders, study.penalties, protocol, study.workshop)
    return replace(model, truncate=None if truncate is None else int(truncate))


def _cut(data: Rankings | None, length: int | None) -> Rankings | None:
    return data if data is None or length is None else data.truncate(length)


class _Study:
    """The settings that `evaluate` and `fit` share, checked against each other and the data."""

    def __init__(
        self,
        data: Rankings | None,
        labels: Any,
        gram: Any,
        protocol: Protocol,
        *,
        kernel: KernelSpec | Sequence[KernelSpec] | None = None,
        scale: str | None = None,
        penalty: Any = None,
        task: str | None = None,
        groups: Any = None,
        counts: Any = None,
        columns: Mapping[str, Any] | None = None,
        second: Rankings | None = None,
        combine: str | None = None,
        shape: str | None = None,
        order: str | Sequence[Any] | None = None,
        given: str | Sequence[Any] | None = None,
        draws: int | None = None,
        skip_unlabelled: bool = False,
        n_jobs: int | None = None,
        max_memory: int | str = "2GB",
        cache_dir: str | os.PathLike[str] | None = None,
        progress: Progress | None = None,
        **options: Any,
    ) -> None:
        asked = {"shape": shape, "order": order, "given": given, "draws": draws}
        task = _task_name(task, labels is not None, asked)
        self.combine = combine or ("product" if task == "conditional" else "sum")
        if self.combine not in COMBINATIONS:
            raise OptionError(f"--combine must be sum or product, not {combine!r}")
        self.workshop = Workshop(
            make_resources(n_jobs, max_memory, True, cache_dir, progress), protocol
        )

        if gram is not None:
            unused = {
                "kernel": kernel,
                "scale": scale,
                "second_ranking": second,
                **options,
                **asked,
            }
            for name in (name for name, value in unused.items() if value is not None):
                raise OptionError(f"--gram is the kernel already, so it takes no {flag(name)}")
            stored = gram if isinstance(gram, StoredMatrix) else StoredMatrix(np.asarray(gram), "")
            self.contenders = [_stored_contender(stored, len(labels), self.combine)]
            ids = stored.ids or [str(row + 1) for row in range(len(labels))]
            inputs = replace(Inputs.of(data, None, columns, ids), stored=np.arange(len(labels)))
            counts = stored.about.get("counts") if counts is None and data is None else counts
        elif data is None:
            raise OptionError("give rankings, or a Gram matrix")
        else:
            inputs = Inputs.of(data, second, columns)
            specs = DEFAULT_KERNEL if kernel is None else kernel
            self.contenders = make_contenders(
                specs, options, data.n_items, scale or "cosine", self.combine
            )
        if counts is None:
            counts = np.ones(len(inputs), dtype=np.int64) if data is None else data.counts
        counts = np.asarray(counts)
        if counts.shape != (len(inputs),) or counts.dtype.kind not in "iu" or (counts < 0).any():
            raise DataError("the counts must be whole numbers of at least 0, one for each row")

        joined = bool(inputs.columns) or second is not None
        self.task: Task
        if task == "conditional":
            assert data is not None
            if joined and self.combine == "sum":
                raise OptionError("a sum adds the same to every order; use --combine product")
            inputs = replace(inputs, rankings=replace(data, counts=counts))
            question = Question.parse(data, shape, order, given)
            self.task = Conditional(inputs, question, groups, 1 if draws is None else draws)
        else:
            self.task = Labelled(inputs, labels, counts, groups, task, skip_unlabelled)
        if any(isinstance(each.settings[0].method, Learning) for each in self.contenders):
            if self.task.name != "classify" or joined:
                raise OptionError("weights are learned from classes and one ranking alone")
            if scale not in (None, "raw"):
                self.task.notes.append("Learned weights set their own scale, which is raw.")
        if protocol.landmarks:
            most = counted(protocol.landmarks, "landmark")
            self.task.notes.append(f"The kernels are approximated from up to {most}.")
        grid = self.task.default_penalties if penalty is None else penalty
        self.penalties: list[float] = parse_grid(grid, "--penalty")
        if not all(1e-30 <= each <= 1e30 for each in self.penalties):
            raise OptionError(f"each --penalty must be from 1e-30 to 1e30, not {penalty!r}")


def _task_name(task: str | None, labelled: bool, asked: Mapping[str, Any]) -> str | None:
    """None leaves the choice to the labels."""
    conditional = [flag(name) for name, value in asked.items() if value is not None]
    if task is not None and task not in TASKS:
        raise OptionError(f"there is no --task {task!r}; choose from {', '.join(TASKS)}")
    if labelled and (task == "conditional" or conditional):
        raise OptionError(f"choose either --label or {[*conditional, '--task conditional'][0]}")
    if not labelled and task is None and conditional:
        return "conditional"
    if not labelled and task != "conditional":
        raise OptionError("say what to predict: --label COL, --order a,b,c or --shape 3+2")
    return task


def _stored_contender(stored: StoredMatrix, count: int, combine: str) -> Contender:
    about = stored.about
    if about.get("kind", "gram") != "gram":
        raise DataError(f"the matrix was written with --{about['kind']}, so it is no Gram matrix")
    check_gram(stored.values, count)
    name = str(about.get("kernel", "precomputed"))
    only = Setting({}, Similarity(stored.values, combine=combine))
    return Contender(name, name, about.get("scale"), about.get("options", {}), (only,))
