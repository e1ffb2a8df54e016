"""`evaluate`, `fit` and `load_model`."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import fields, replace
from typing import Any, Literal, Unpack, overload

from rankkern.errors import OptionError
from rankkern.learn import TASKS
from rankkern.learn.evaluation import Evaluation, cross_validate
from rankkern.learn.experiment import Experiment, solving
from rankkern.learn.machines.labels import load_label_machine
from rankkern.learn.machines.model import Model
from rankkern.learn.model_file import SavedModel, read_model
from rankkern.learn.rank.model import RankModel
from rankkern.learn.settings import (
    KERNEL_KEYWORDS,
    LABEL_KEYWORDS,
    QUESTION_KEYWORDS,
    EvaluateOptions,
    FitOptions,
    Protocol,
    Settings,
)
from rankkern.learn.tasks.conditional import ConditionalExperiment, Ordering
from rankkern.learn.tasks.labels import LabelExperiment
from rankkern.learn.tasks.rank import RankExperiment
from rankkern.rankings.collection import Rankings
from rankkern.spelling import either, option
from rankkern.support.job_files import one_job
from rankkern.support.resources import split_run_options


@one_job()
def evaluate(
    data: Rankings | None, labels: Any = None, **options: Unpack[EvaluateOptions]
) -> Evaluation:
    """An `Evaluation` of kernels and baselines by repeated, nested cross-validation.

    It predicts `labels`, or with `task="rank"` whole rankings. Each of `repeats` cuts the rows into
    `folds`, and tests them all or, with `holdout`, the first. Within each, `inner_folds` choose
    from the grids. With `gram`, an array or what `rankkern.load` returns, that matrix is the only
    kernel, and `data` may be None. The other keywords are those of `fit`.
    """
    return cross_validate(make_experiment(data, {"labels": labels, **options}, for_model=False))


@overload
def fit(data: Rankings, *, task: Literal["rank"], **options: Any) -> RankModel: ...  # type: ignore[overload-overlap]
@overload
def fit(data: Rankings, labels: Any = None, **options: Unpack[FitOptions]) -> Model: ...
@one_job()  # type: ignore[misc]
def fit(data: Rankings, labels: Any = None, **options: Unpack[FitOptions]) -> SavedModel:
    """A `Model` of `labels` or of the `order` of some items; with `task="rank"`, a `RankModel`.

    Cross-validation in `folds` chooses among the kernels, their grids and the values of `penalty`.
    With `probabilities` the model also predicts each class's probability, and with `sd` a number's
    SD. Keywords are the options of `rankkern predict`, which docs/learning.md explains, with
    `groups`, `counts`, `survey_weights`, `columns` and `second` as values for each row.
    """
    experiment = make_experiment(data, {"labels": labels, **options}, for_model=True)
    with solving():
        model = experiment.fit()
    # A pandas Series names its column, which is then no item in a file of new rows.
    beside = labels, options.get("groups"), options.get("survey_weights")
    names = (getattr(each, "name", None) for each in beside)
    aside = tuple(name for name in names if isinstance(name, str) and name)
    return replace(model, notes=tuple(experiment.notes))._reading_with(unranked_columns=aside)


def load_model(path: str | os.PathLike[str]) -> Model | RankModel:
    """The model that `save` or `rankkern predict --save-model` wrote to `path`."""

    def build(record: dict[str, Any]) -> Model | RankModel:
        if record["task"] == "rank":
            return RankModel.load(record)
        load_machine = Ordering.load if record["task"] == "conditional" else load_label_machine
        return Model.load(record, load_machine(record))

    return read_model(path, build)


def make_experiment(
    data: Rankings | None, options: Mapping[str, Any], for_model: bool
) -> Experiment[Any]:
    """The experiment that the keywords of `fit`, or else of `evaluate`, describe."""
    known = (FitOptions if for_model else EvaluateOptions).__optional_keys__
    for name in sorted(options.keys() - known - {"labels", *KERNEL_KEYWORDS}):
        raise TypeError(f"{'fit' if for_model else 'evaluate'}() has no keyword {name!r}")
    resources, others = split_run_options(options)
    given = {name: value for name, value in others.items() if value is not None}
    named = [each.name for each in fields(Protocol) if each.name in given]
    protocol = Protocol(**{name: given.pop(name) for name in named})
    given = {name: value for name, value in given.items() if value is not False}

    if data is None and "gram" not in given:
        raise OptionError("give rankings, or a Gram matrix")
    if data is not None and not isinstance(data, Rankings):
        raise TypeError(f"expected Rankings, not {type(data).__name__}")
    if data is not None and "truncate" in given:
        data = data.truncate(given["truncate"])

    kernel_options = {name: given.pop(name) for name in list(given) if name in KERNEL_KEYWORDS}
    settings = Settings(kernel_options=kernel_options, **given)

    def refuse(names: Sequence[str], what: str) -> None:
        flags = {"labels": "label", "second": "second_ranking"}
        for name in sorted(given.keys() & names):
            raise OptionError(f"{what} takes no {either(option(flags.get(name, name)), name)}")

    task = settings.task
    if task is not None and task not in TASKS:
        raise OptionError(f"there is no {option('task', task)}; choose from {', '.join(TASKS)}")
    if "labels" in given and task not in ("conditional", "rank"):
        refuse(QUESTION_KEYWORDS, "predicting a label")
        return LabelExperiment(data, settings, protocol, resources)
    if task in ("classify", "regress") or not given.keys() & {"task", "shape", "order", "given"}:
        raise OptionError(
            f"say what to predict: {either(option('label', 'COL'), 'labels')}, "
            f"{option('order', 'a,b,c')} or {option('task', 'rank')}"
        )
    if protocol.balance:
        raise OptionError(f"{option('balance')} draws equally from each class, so it needs classes")
    if task == "rank":
        refuse([*LABEL_KEYWORDS, "second"], option("task", "rank"))
    else:
        refuse(LABEL_KEYWORDS, "predicting an order")
    assert data is not None
    kind = RankExperiment if task == "rank" else ConditionalExperiment
    return kind(data, settings, protocol, resources, for_model)
