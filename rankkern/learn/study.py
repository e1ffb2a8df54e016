"""The settings that `evaluate` and `fit` share, checked against each other and the data."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, TypedDict

import numpy as np

from rankkern.errors import DataError, OptionError
from rankkern.kernels.registry import DEFAULT_KERNEL, OPTIONS
from rankkern.learn import COMBINATIONS, TASKS
from rankkern.learn.protocol import Protocol
from rankkern.learn.selection.grids import KernelGrid, KernelSpec, make_grids, parse_grid, settled
from rankkern.learn.solvers.weights import Learning
from rankkern.learn.tasks.base import Dataset
from rankkern.learn.tasks.conditional import Conditional
from rankkern.learn.tasks.labelled import Labelled
from rankkern.operators.default import CANDIDATES, default_kernel_for
from rankkern.operators.kernel import ScaledKernel
from rankkern.operators.stored import check_gram
from rankkern.people.points import Points
from rankkern.people.weights import as_counts, as_weights, weight_notes
from rankkern.rankings.collection import Rankings
from rankkern.spelling import either, spelled
from rankkern.storage.contents import StoredMatrix
from rankkern.support.resources import Resources
from rankkern.support.units import counted, flag

Grid = float | str | Sequence[float] | None


class Settings(TypedDict, total=False):
    kernel: KernelSpec | Sequence[KernelSpec] | None
    scale: str | None
    penalty: Grid
    task: str | None
    groups: Any
    counts: Any
    survey_weights: Any
    columns: Any
    second: Rankings | None
    combine: str | None
    shape: str | None
    order: str | Sequence[Any] | None
    given: str | Sequence[Any] | None
    draws: int | None
    skip_unlabelled: bool
    metric: str | None
    class_weights: str | None
    machine: str | None
    # The kernels' own options.
    beta: Grid
    dispersion: Grid
    max_order: Grid
    weight_order: Grid
    swap_weights: Any
    steps: Any
    weights: Any
    outer: str | None
    gamma: Grid
    degree: Grid


_OWN = Settings.__optional_keys__ - {*OPTIONS, "weight_order"}
_MOST_DIFFUSED = 100  # among more items, adjacent's default β finds only equal lists alike


class Study:
    def __init__(
        self,
        data: Rankings | None,
        labels: Any,
        gram: Any,
        truncate: int | None,
        protocol: Protocol,
        settings: Mapping[str, Any],
        resources: Resources,
        for_model: bool,
        probabilities: bool = False,
    ) -> None:
        data = data if data is None or truncate is None else data.truncate(truncate)
        given = {name: value for name, value in settings.items() if value is not None}
        options = {name: value for name, value in given.items() if name not in _OWN}
        asked = [name for name in ("shape", "order", "given", "draws") if name in given]
        conditional = _is_conditional(given.get("task"), labels is not None, asked)
        self.combine: str = given.get("combine") or ("product" if conditional else "sum")
        if self.combine not in COMBINATIONS:
            raise OptionError(f"--combine must be sum or product, not {self.combine!r}")

        counts = given.get("counts")
        if gram is not None:
            for name in sorted(given.keys() & {"kernel", "scale", "second", *options, *asked}):
                raise OptionError(f"--gram is the kernel already, so it takes no {flag(name)}")
            stored = gram if isinstance(gram, StoredMatrix) else StoredMatrix(np.asarray(gram), "")
            self.grids = [_stored_grid(stored, len(labels), self.combine)]
            ids = stored.ids or [str(row + 1) for row in range(len(labels))]
            inputs = Points.of(data, None, given.get("columns"), ids, np.arange(len(labels)))
            counts = stored.about.get("counts") if counts is None and data is None else counts
        elif data is None:
            raise OptionError("give rankings, or a Gram matrix")
        else:
            inputs = Points.of(data, given.get("second"), given.get("columns"))
            specs = given.get("kernel", DEFAULT_KERNEL)
            scale = given.get("scale") or "cosine"
            grids = make_grids(specs, options, data.n_items, scale, self.combine)
            self.grids = [settled(grid, data, resources) for grid in grids]
        if counts is None:
            counts = np.ones(len(inputs), dtype=np.int64) if data is None else data.counts
        counts = as_counts(counts, len(inputs))

        weights = as_weights(given.get("survey_weights"), inputs.ids, counts)

        learning = any(isinstance(each.points[0].method, Learning) for each in self.grids)
        self.dataset: Dataset
        if conditional:
            if inputs.joined and self.combine == "sum":
                raise OptionError("a sum adds the same to every order; use --combine product")
            for name in sorted(given.keys() & {"metric", "class_weights", "machine"}):
                raise OptionError(f"{flag(name)} is for a label, and an order has none")
            inputs = replace(inputs, rankings=replace(inputs.ranked, counts=counts))
            self.dataset = Conditional(inputs, weights, given, resources.memory)
        else:
            if probabilities and not learning:  # an SVM's scores pile up on its margins
                given.setdefault("machine", "least-squares")
            self.dataset = Labelled(inputs, labels, counts, weights, given)
        task, notes = self.dataset.task, self.dataset.notes
        if "survey_weights" in given:
            notes += weight_notes(weights, counts)
        if learning:
            if not task.classes or inputs.joined:
                raise OptionError("weights are learned from classes and one ranking alone")
            if given.get("machine", "svm") != "svm":
                raise OptionError("weights are learned by an SVM, so they take no other --machine")
            if given.get("scale", "raw") != "raw":
                notes.append("Learned weights set their own scale, which is raw.")
        if protocol.landmarks:
            most = counted(protocol.landmarks, "landmark")
            notes.append(f"The kernels are approximated from up to {most}.")
        grid = given.get("penalty", task.default_penalties)
        self.penalties: list[float] = parse_grid(grid, "--penalty")
        if not all(1e-30 <= each <= 1e30 for each in self.penalties):
            raise OptionError(f"each --penalty must be from 1e-30 to 1e30, not {grid!r}")

        self.protocol = self.dataset.affordable(protocol, for_model)
        if gram is None and not options and "kernel" not in given and scale == "cosine":
            self._choose_kernel(resources)

    def _choose_kernel(self, resources: Resources) -> None:
        cases = self.dataset.draw(self.protocol, 0)
        use = replace(cases.task.use(cases.training_points), landmarks=self.protocol.landmarks)
        n = cases.inputs.ranked.n_items
        name, note = default_kernel_for(
            cases.inputs, resources, use, CANDIDATES[n > _MOST_DIFFUSED :]
        )
        self.grids = make_grids(name, {}, n, "cosine", self.combine)
        self.dataset.notes.append(spelled(note))


def _is_conditional(task: str | None, labelled: bool, asked: Sequence[str]) -> bool:
    if task is not None and task not in TASKS:
        raise OptionError(f"there is no --task {task!r}; choose from {', '.join(TASKS)}")
    signs = [*map(flag, asked), *(["--task conditional"] if task == "conditional" else [])]
    if labelled and signs:
        raise OptionError(f"choose either {either('--label', 'labels')} or {signs[0]}")
    if not labelled and (not signs or task not in (None, "conditional")):
        label = either("--label COL", "labels")
        raise OptionError(f"say what to predict: {label}, --order a,b,c or --shape 3+2")
    return not labelled


def _stored_grid(stored: StoredMatrix, count: int, combine: str) -> KernelGrid:
    about = stored.about
    if about.get("kind", "gram") != "gram":
        raise DataError(f"the matrix was written with --{about['kind']}, so it is no Gram matrix")
    check_gram(stored.values, count)
    name = str(about.get("kernel", "precomputed"))
    only = KernelGrid.only(
        name, name, about.get("options", {}), ScaledKernel(stored.values, combine=combine)
    )
    return replace(only, scale=about.get("scale"))
