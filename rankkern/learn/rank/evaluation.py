"""Cross-validate `--task rank`: each kernel's model and each baseline, on the same questions."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from rankkern.errors import DataError, ReachError
from rankkern.learn.protocol import Split
from rankkern.learn.rank import baselines
from rankkern.learn.rank.costs import answer_seconds
from rankkern.learn.rank.density import Density, smoothings
from rankkern.learn.rank.exam import Exam, Marker, Marks
from rankkern.learn.rank.forecast import Forecast, Outputs
from rankkern.learn.rank.result import RankEvaluation, RankFold, RankOutcome
from rankkern.learn.rank.sample import Sample
from rankkern.learn.rank.study import RankStudy, voting
from rankkern.learn.rank.training import Training, rows_at_once, splits_of
from rankkern.learn.selection.comparison import compare
from rankkern.operators.kernel import ScaledKernel
from rankkern.support.arrays import chunks
from rankkern.support.parallel import in_order
from rankkern.support.resources import Resources, memory_need, no_progress


class _Round(NamedTuple):
    """One outer fold."""

    repeat: int
    number: int
    everyone: Sample
    exam: Exam  # for everyone
    split: Split

    @property
    def tested(self) -> Exam:
        return self.exam.take(np.isin(self.exam.people, self.split.test))


class _Answers(NamedTuple):
    marks: dict[str, Marks]  # the models' first
    chosen: list[dict[str, Any]]


def evaluate_ranking(study: RankStudy) -> RankEvaluation:
    protocol = study.protocol
    resources = study.resources
    notes = list(study.notes)
    count = protocol.repeats * (1 if protocol.holdout else protocol.folds)
    tests = len(study.sample) * study.draws * count // protocol.folds
    workers = _check_cost(study, count, tests, notes)
    rounds = list(_rounds(study))
    everyone, exam = rounds[0].everyone, rounds[0].exam
    if silent := len(everyone) - len(np.unique(exam.people)):
        notes.append(
            f"{silent:,} of the {len(everyone):,} people state too little to be tested. They train."
        )
    smooth: list[ScaledKernel] = []
    if study.conditioned and exam.asked.shape[1] == 2:
        smooth = smoothings(study.grids, exam, everyone.voters, len(rounds), resources.memory)
        notes += (
            ["The smoothed density is out of reach, so it is no baseline."] if not smooth else []
        )

    own = replace(resources, workers=max(1, resources.workers // workers), progress=no_progress)
    answers = []
    with voting():
        for each in in_order(partial(_answer, study, smooth, own), rounds, workers):
            answers.append(each)
            resources.progress("Folds", len(answers), len(rounds))

    outcomes = [
        RankOutcome(name, [each.marks[name] for each in answers]) for name in answers[0].marks
    ]
    results = [
        replace(outcome, grid=grid, chosen=[each.chosen[at] for each in answers])
        for at, (outcome, grid) in enumerate(zip(outcomes, study.candidates.values(), strict=False))
    ]
    others = outcomes[len(results) :]
    best = max(results, key=lambda result: result.mean)
    share = sum(len(x.split.test) for x in rounds) / sum(len(x.split.train) for x in rounds)
    for result in results:
        for other in others if result is best else [*others, best]:
            differences = np.subtract(result.scores, other.scores)
            result.comparisons.append(compare(other.name, differences, share))
    folds = [RankFold(x.repeat, x.number, x.everyone, x.tested) for x in rounds]
    return RankEvaluation(protocol, results, others, notes, folds, study.respondents.inputs.ranked)


def _check_cost(study: RankStudy, folds: int, tests: int, notes: list[str]) -> int:
    """Refuse or announce. Returns the number of folds that can run at once."""
    sample, resources = study.sample, study.resources
    n = sample.stated.n
    (seconds, needed) = study.cost(folds, tests)
    pool = min(len(sample), baselines.MOST_SEARCHED)
    width = min(200, len(Outputs(n)))
    seconds += 3 * answer_seconds(n, tests) + 3e-8 * pool * tests
    if sample.columns:
        inputs = sample.columns.numbers.shape[1] // 2 + 5 * sample.columns.codes.shape[1]
        seconds += folds * baselines.TREES * (2e-3 + 2e-8 * pool * (inputs + 2) * (width + 5))
        needed += 4.0 * baselines.TREES * len(sample) + 48.0 * pool * (width + baselines.TREES)
    asked = study.question.size if study.question else min(n, 20)
    kept = tests * (
        200.0 + 4 * asked * (7 + len(study.grids)) + 16 * sample.stated.rows.lengths.mean()
    )
    if needed + kept > resources.memory:
        need = memory_need(needed + kept, resources.memory)
        raise ReachError(
            f"{tests:,} test questions need {need}; raise it, or lower --draws or --sample"
        )
    if len(sample) > pool and (study.conditioned or sample.columns):
        notes.append(f"The neighbours and the trees learn from up to {pool:,} training people.")
    workers = min(folds, resources.workers_within(kept, needed))
    study.announce(f"{folds:,} folds", seconds / workers)
    return workers


def _rounds(study: RankStudy) -> Iterator[_Round]:
    protocol = study.protocol
    everyone = study.sample
    found = False
    for repeat in range(protocol.repeats):
        if repeat and protocol.sample:
            everyone = study.respondents.draw(protocol, repeat)
        if (units := len(np.unique(everyone.groups))) < protocol.folds:
            raise DataError(
                f"{protocol.folds} folds need as many people or groups, but there are {units}"
            )
        exam = Exam.draw(everyone.stated, study.question, study.draws, protocol.random(repeat, 1))
        splits = splits_of(everyone, protocol.folds, protocol.random(repeat, 0))
        for number, split in enumerate(splits[:1] if protocol.holdout else splits):
            if np.isin(split.test, exam.people).any():
                found = True
                yield _Round(repeat, number, everyone, exam, split)
    if not found:
        raise DataError("no ranking orders enough of the items that the question needs")


def _answer(
    study: RankStudy, smooth: list[ScaledKernel], resources: Resources, at: _Round
) -> _Answers:
    everyone = at.everyone
    train = at.split.train
    rng = study.protocol.random(at.repeat, 2 + at.number)
    step = rows_at_once(everyone.stated.n, resources.memory)
    shared = Training(everyone.take(train), study.conditioned, study.protocol, resources)
    best = {name: study.best(shared, grid) for name, grid in study.candidates.items()}
    models = {name: ranker for name, (ranker, _) in best.items()}
    if study.kernels:
        models["no-kernel"] = shared.linear

    fitted = shared.linear.rankings
    simple = baselines.from_rankings(fitted)
    if study.conditioned or everyone.columns:
        simple["neighbours"] = baselines.Neighbours(everyone, train, fitted.worths, rng).tuned(
            at.exam, rng, step
        )
    if everyone.columns:
        simple["extra-trees"] = baselines.ExtraTrees(everyone, train, fitted.worths, rng).grown(rng)
    if smooth:
        simple["density"] = Density.tuned(smooth, everyone, train, at.exam, resources, rng)

    marks = {name: Marks() for name in (*models, *simple)}
    tested = at.tested
    for span in chunks(slice(0, len(tested.people)), step):
        exam = tested.take(span)
        marker = Marker(exam, everyone.stated, everyone.weights, rng)
        columns = everyone.columns and everyone.columns.take(exam.people)
        for name, ranker in models.items():
            marker.mark(ranker.forecast(exam.conditions, columns, resources), marks[name])
        for name, method in simple.items():
            marker.mark(Forecast(exam.conditions, odds := method(exam), odds), marks[name])
    return _Answers(marks, [chosen for _, chosen in best.values()])
