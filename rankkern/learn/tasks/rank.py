"""Cross-validate or fit `--task rank`: each kernel's model and baseline, on the same queries."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from rankkern.errors import DataError, OptionError, ReachError
from rankkern.learn.experiment import Experiment, Outcome
from rankkern.learn.folds import Fold
from rankkern.learn.grids import KernelGrid, make_grids, named_kernels
from rankkern.learn.queries import Queries, Question, among, quoted_names, written_out
from rankkern.learn.rank import baselines
from rankkern.learn.rank.columns import centre_count
from rankkern.learn.rank.costs import Cost, answer_seconds, training_cost, trees_cost
from rankkern.learn.rank.logits import OutputLayout, PairLogits
from rankkern.learn.rank.model import RankModel, voting
from rankkern.learn.rank.scoring import Scorer, Scores, outcome_of
from rankkern.learn.rank.training import Ranker, Training, held_out_count, rows_at_once
from rankkern.learn.rank.training_set import TrainingSet, modelled_answers
from rankkern.learn.settings import QUESTION_KEYWORDS, Protocol, Settings, Stream
from rankkern.operators import DEFAULT_KERNELS, ScaledKernel, kernel_note
from rankkern.rankings.collection import Rankings
from rankkern.rankings.rows import Rows
from rankkern.rankings.unnamed import item_names
from rankkern.spelling import option
from rankkern.support.arrays import Array, Ints, chunks
from rankkern.support.checks import positive_whole
from rankkern.support.notices import announce
from rankkern.support.parallel import in_order
from rankkern.support.resources import Resources, no_progress

_QUERIES_PER_HELD_OUT = 13  # which makes about 40,000 test queries
_MOST_DRAWS = 20
_MOST_VOTERS = 30_000  # different rankings; with more, no kernel is chosen unasked
_NEIGHBOUR_SECONDS = 3e-8  # for one query and one training person
_MOST_NEIGHBOUR_SECONDS = 300.0

_Chosen = dict[str, Any]


class RankExperiment(Experiment[TrainingSet]):
    task_name = "rank"
    metric = "tau"

    def __init__(
        self,
        data: Rankings,
        settings: Settings,
        protocol: Protocol,
        resources: Resources,
        for_model: bool,
    ) -> None:
        asking = [name for name in QUESTION_KEYWORDS if getattr(settings, name) is not None]
        if asking and for_model:
            raise OptionError(
                f"one model answers every question, so fitting it takes no {option(asking[0])}: "
                f"what a new row states is its condition, and predict takes {option('order')} "
                f"and {option('top')}"
            )
        if settings.join:
            raise OptionError(
                f"{option('task', 'rank')} takes no {option('combine', settings.join)}"
            )
        if settings.answers == "all":
            data = replace(data, written=data.rows, answers=None)
        super().__init__(data, settings, protocol, resources)
        self._question = question = Question.parse(data, settings, data.n_items) if asking else None
        shows_part = bool(question and question.uses_rankings)
        if shows_part and not self.people.one_each and settings.answers is None:
            raise OptionError(
                "people gave several answers, so say what a test person shows: with "
                f"{option('combine', 'all')} part of one ranking that joins them, or with "
                f"{option('combine', 'mean')} only the rest of the answer that is asked"
            )
        self._conditioned = for_model or shows_part
        self._known = replace(data.with_rows(Rows.blank(0)), source=data.source)
        asked = question.targets + question.given if question else ()
        self._answers, self._placeholders = modelled_answers(self.people, asked)
        self._leave_out_silent()
        self._queries: dict[int, Queries] = {}  # by repeat

        # Random items add noise to a score, and more queries take it out again.
        enough = _QUERIES_PER_HELD_OUT * held_out_count(self._answers.n) / len(self.draw(0))
        at_random = question and (question.chains or not question.targets)
        usual = min(_MOST_DRAWS, math.ceil(enough)) if at_random else 1
        draws = usual if settings.draws is None else settings.draws
        self._queries_each = positive_whole(draws, option("draws"))

        self.grids: list[KernelGrid] = []
        if (specs := named_kernels(settings, "votes")) is not None:
            self.grids = make_grids(specs, settings.kernel_options, self._answers.n, settings.scale)
            if not all(isinstance(grid.method, ScaledKernel) for grid in self.grids):
                raise OptionError(f"{option('task', 'rank')} has no label to learn weights from")
        elif self._conditioned:
            self._choose_kernel()
        self._add_notes()

    def _leave_out_silent(self) -> None:
        people = self.people
        speaks = (self._answers.pair_counts() > 0)[people.answer_kinds]
        self.people = people.with_answers(speaks)
        if not self.people.people:
            raise DataError("no training row states any pair: none puts one item above another")
        noun = "row" if people.one_each else "answer"
        self._note_left_out("stating no pair", people.answer_rows[~speaks], noun)
        if not people.one_each:
            self.notes.append(
                "Each answer is taken as it was given, and none is used to predict another. "
                f"{option('combine', 'all')} would join them into one ranking."
            )

    def _choose_kernel(self) -> None:
        """Any row may be a condition, so it is a kernel that takes every shape."""
        few, many = DEFAULT_KERNELS["votes"]
        name = few if OutputLayout(self._answers.n).by_pair else many
        voters = min(len(self.draw(0).distinct.mass), self.protocol.landmarks or math.inf)
        why = f"{voters:,} different rankings would vote on every prediction"
        if voters <= _MOST_VOTERS:
            self._cost()  # a refusal that is not the kernel's
            try:
                self.grids = make_grids(name, {}, self._answers.n)
                self._cost()
                self.notes.append(kernel_note(name))
                return
            except ReachError:
                self.grids = []
                why = f"{name} is out of reach"
        self.notes.append(
            f"The model has no kernel on rankings, since {why}; {option('kernel')} names one."
        )

    def _add_notes(self) -> None:
        people = len(self.draw(0))
        landmarks = self.protocol.landmarks
        if not self._conditioned:
            advice = f"; see {option('shape')} and {option('with_columns')}"
            self.notes.append(
                "Nothing of a test person's ranking is shown, so no kernel on rankings takes part"
                f"{'' if self.people.columns else advice}."
            )
        if self.settings.penalty is not None:
            self.notes.append(f"{option('penalty')} is not used: this task sets its own.")
        if self.people.columns and (size := centre_count(people, landmarks)) < people:
            self.notes.append(
                f"The ridge on the columns fits everyone through up to {size:,} of them as "
                f"centres; {option('landmarks')} sets the number."
            )
        if self._kernels and landmarks and landmarks < people:
            self.notes.append(f"The kernel's votes are those of {landmarks:,} people.")

    def _draw(self, repeat: int) -> TrainingSet:
        return TrainingSet.of(self._people_of(repeat), self._answers)

    def _queries_of(self, repeat: int) -> Queries:
        """Everyone's, since the baselines are tuned on those of the training people."""
        if repeat not in self._queries:
            rng = self.protocol.rng(Stream.QUERIES, repeat)
            stated = self.draw(repeat).stated
            self._queries[repeat] = Queries.draw(stated, self._question, self._queries_each, rng)
        return self._queries[repeat]

    def _tests(self, fold: Fold[TrainingSet]) -> Queries:
        queries = self._queries_of(fold.repeat)
        return queries.take(np.isin(queries.people, fold.test))

    def can_test(self, fold: Fold[TrainingSet]) -> bool:
        return bool(np.isin(fold.test, self._queries_of(fold.repeat).people).any())

    def _settings_of(self, grid: KernelGrid) -> list[tuple[ScaledKernel, _Chosen]]:
        """Only those that the user named: the votes find their own width."""
        return [
            (point.method, point.tuned)
            for point in grid.points
            if self._conditioned and isinstance(point.method, ScaledKernel) and not point.optional
        ]

    @property
    def _kernels(self) -> list[ScaledKernel]:
        return [kernel for grid in self.grids for kernel, _ in self._settings_of(grid)]

    def _cost(self, folds: int = 1, tests: int = 0) -> Cost:
        about = self._conditioned, self._kernels, self.protocol, self.resources
        return training_cost(self.draw(0), *about, folds, tests)

    def _announce(self, work: str, seconds: float) -> None:
        people = len(self.draw(0))
        approximable = (self._kernels or self.people.columns) and not self.protocol.landmarks
        slow = {each.kernel.name for each in self._kernels} - set(DEFAULT_KERNELS["votes"])
        ways = {
            f"fewer {option('repeats')}": self.protocol.repeats > 1,
            option("kernel", "spearman"): slow,
            f"{option('landmarks', 256)}, an approximation": approximable,
            option("sample", 5000): people > 10_000,
        }
        announce(f"{work} on {people:,} people", seconds, filter(ways.get, ways))

    def prepare_folds(self) -> None:
        sample, n = self.draw(0), self._answers.n
        folds = self.protocol.tested_folds
        tests = len(sample) * self._queries_each * folds // self.protocol.folds
        seconds, needed, batch = self._cost(folds, tests)
        trees = trees_cost(sample)
        seconds += 3 * answer_seconds(n, tests) + folds * trees.seconds
        needed += trees.memory
        self._with_neighbours = bool(self._conditioned or sample.columns)
        searching = _NEIGHBOUR_SECONDS * len(sample) * tests if self._with_neighbours else 0
        if searching > _MOST_NEIGHBOUR_SECONDS:
            self._with_neighbours = False
            self.notes.append("Among so many people the neighbours are out of reach as a baseline.")
        else:
            seconds += searching
        asked = self._question.size if self._question else min(n, 20)
        each = 200.0 + 4 * asked * (7 + len(self.grids)) + 16 * sample.stated.rows.lengths.mean()
        advice = f"Raise it, or lower {option('draws')} or {option('sample')}."
        cost = Cost(seconds, needed + tests * each, batch)
        cost.require(self.resources, f"testing {tests:,} questions", advice)
        needed += min(batch, self.resources.memory / 4)
        self._workers = min(folds, self.resources.workers_within(tests * each, needed))
        self._announce(f"{folds:,} folds", seconds / self._workers)

    def score(self, folds: Sequence[Fold[TrainingSet]]) -> tuple[list[Outcome], list[Outcome]]:
        everyone, queries = folds[0].draw, self._queries_of(folds[0].repeat)
        if silent := len(everyone) - len(np.unique(queries.people)):
            self.notes.append(
                f"{silent:,} of the {len(everyone):,} rankings state too little to be tested. "
                "They train."
            )
        smoothings = []
        if self._conditioned and queries.asked.shape[1] == 2:
            rows = everyone.distinct.stated.rows
            smoothings = baselines.smoothings(self.grids, queries, rows, len(folds), self.resources)
            if not smoothings:
                self.notes.append("The smoothed density is out of reach, so it is no baseline.")

        workers = max(1, self.resources.workers // self._workers)
        resources = replace(self.resources, workers=workers, progress=no_progress)
        scored = []
        with voting():
            for each in in_order(partial(self._score, smoothings, resources), folds, self._workers):
                scored.append(each)
                self.resources.progress("Folds", len(scored), len(folds))

        results = []
        for name, grid in self._candidates.items():
            chosen = [choices[name] for _, choices in scored]
            usual = Counter(tuple(each.items()) for each in chosen).most_common(1)[0][0]
            options = grid.options if grid else {}
            outcome = replace(
                outcome_of(name, [scores[name] for scores, _ in scored], calibration=True),
                kernel=grid.kernel if grid else name,
                scale=grid.scale if grid else None,
                options={key: value for key, value in options.items() if key not in chosen[0]},
                chosen=chosen,
                usual_choice=dict(usual),
            )
            results.append(outcome)
        others = [name for name in scored[0][0] if name not in self._candidates]
        return results, [outcome_of(x, [scores[x] for scores, _ in scored]) for x in others]

    def _score(
        self, smoothings: list[ScaledKernel], resources: Resources, fold: Fold[TrainingSet]
    ) -> tuple[dict[str, Scores], dict[str, _Chosen]]:
        """Each method's scores on one fold, and what each kernel's model chose."""
        everyone, queries = fold.draw, self._queries_of(fold.repeat)
        rng = self.protocol.rng(Stream.BASELINES, fold.repeat, fold.number)
        step = rows_at_once(everyone.n, resources.memory)
        training = everyone.take(fold.train)
        shared = Training(training, self._conditioned, self.protocol, resources)
        best = {name: self._best(shared, grid) for name, grid in self._candidates.items()}
        models = {name: ranker for name, (ranker, _) in best.items()}
        if self._kernels:
            models["no-kernel"] = shared.without_kernel

        simple = baselines.from_rankings(shared.without_kernel.rankings)
        if self._with_neighbours:
            simple["neighbours"] = baselines.Neighbours(fold, training, queries, rng, step)
        if everyone.columns:
            simple["extra-trees"] = baselines.ExtraTrees(fold, training, rng)
        if smoothings:
            simple["density"] = baselines.Density.tuned(smoothings, fold, queries, resources, rng)

        scores = {name: Scores() for name in (*models, *simple)}
        tests = self._tests(fold)
        for span in chunks(slice(0, len(tests.people)), step):
            some = tests.take(span)
            scorer = Scorer(some, everyone.stated, everyone.test_weights, rng)
            columns = {name: column.take(some.people) for name, column in everyone.columns.items()}
            for name, ranker in models.items():
                scorer.add(ranker.logits(some.conditions, columns, resources), scores[name])
            for name, method in simple.items():
                odds = method(some)
                scorer.add(PairLogits(some.conditions, odds, odds), scores[name])
        return scores, {name: chosen for name, (_, chosen) in best.items()}

    @property
    def _candidates(self) -> dict[str, KernelGrid | None]:
        return {grid.name: grid for grid in self.grids} or {"none": None}

    def _best(self, shared: Training, grid: KernelGrid | None) -> tuple[Ranker, _Chosen]:
        """The grid's model with the least held-out loss, and all that was chosen for it."""
        voters = shared.without_kernel.rankings.voters.stated
        tried = []
        for kernel, tuned in self._settings_of(grid) if grid else ():
            rankings = Rankings.of_rows(voters.rows, voters.n)
            settled = kernel.with_widths(rankings, replace(self.resources, progress=no_progress))
            widths = {k: x for k, x in settled.options.items() if x is not kernel.options.get(k)}
            tried.append((shared.with_kernel(settled), tuned | widths))
        default: tuple[Ranker, _Chosen] = shared.without_kernel, {}
        ranker, tuned = min(tried, key=lambda each: each[0].stacker.loss, default=default)
        return ranker, tuned | ranker.chosen

    def table(
        self, fold: Fold[TrainingSet], answers: dict[str, Array]
    ) -> tuple[Ints, dict[str, Any]]:
        tests, n = self._tests(fold), self._answers.n
        names = tuple(item_names(self._known.items, self._answers.items.tolist()))
        truth = fold.draw.stated.rows.take(tests.people)
        if tests.asked.size:
            truth = written_out(truth, n)
            truth = truth.restricted(among(truth, tests.asked, n), stars=True)
        shown = {"given": tests.conditions.rows, "truth": truth}
        columns = {
            x: Rankings.of_rows(rows, self.people.n, names).to_text() for x, rows in shown.items()
        }
        for name, orders in answers.items():
            rest = ["*"] if not tests.asked.size and orders.shape[1] < n else []
            columns[name] = [" > ".join(x + rest) for x in quoted_names(names)[orders].tolist()]
        return tests.people, columns

    def fit(self) -> RankModel:
        self._announce("fitting", self._cost().seconds)
        with voting():
            shared = Training(self.draw(0), True, self.protocol, self.resources)
            tried = [(*self._best(shared, grid), name) for name, grid in self._candidates.items()]
        ranker, chosen, name = min(tried, key=lambda each: each[0].stacker.loss)
        return RankModel(
            task="rank",
            name=name,
            chosen=chosen,
            _known=self._known,
            _columns=ranker.scales,
            _placeholders=self._placeholders,
            _ranker=ranker,
        )
