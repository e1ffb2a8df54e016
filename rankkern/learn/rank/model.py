"""A fitted model of rankings, and its answers for new rows."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from rankkern.learn.rank.conditions import blanks
from rankkern.learn.rank.model_file import StoredRankModel
from rankkern.learn.rank.request import RankPrediction, Request
from rankkern.learn.rank.study import RankStudy, voting
from rankkern.learn.rank.training import Training
from rankkern.people.labels import named_columns
from rankkern.rankings.collection import Rankings
from rankkern.storage.destination import opened
from rankkern.support.resources import Progress, make_resources
from rankkern.support.results import Result, plain
from rankkern.support.units import counted


@dataclass(frozen=True, repr=False, eq=False)
class RankModel(StoredRankModel, Result):
    """Made by `rankkern.fit(data, task="rank")` or `rankkern.load_model`."""

    task = "rank"

    def __repr__(self) -> str:
        return f"<RankModel of {counted(self.known.n_items, 'item')}: kernel {self.name}>"

    def predict(
        self,
        data: Rankings | None = None,
        *,
        columns: Any = None,
        order: str | Sequence[Any] | None = None,
        top: int | None = None,
        pair_probabilities: bool = False,
        n_jobs: int | None = None,
        max_memory: int | str = "2GB",
        cache: bool = True,
        cache_dir: str | os.PathLike[str] | None = None,
        progress: Progress | None = None,
    ) -> RankPrediction:
        """For each row, a total order that keeps what its ranking in `data` states, if it has one.

        `columns` are needed if training had them. `order` asks for those items alone and ignores
        what the row says of them; `top` asks for so many of the items that it does not name.
        `pair_probabilities` adds each wanted pair that the row leaves open.
        `n_jobs`, `max_memory`, `cache`, `cache_dir` and `progress` are those of `gram`.
        """
        resources = make_resources(n_jobs, max_memory, cache, cache_dir, progress)
        request = Request(self, data, named_columns(columns), order, top)
        request.check_room(len(request.data), pair_probabilities, resources.memory)
        whole = RankPrediction([], [])
        for batch in request.answers(pair_probabilities, resources):
            whole.ids.extend(batch.ids)
            whole.values.extend(batch.values)
            for name, cells in batch.pairs.items():
                whole.pairs.setdefault(name, []).extend(cells)
        return whole

    def to_dict(self) -> dict[str, Any]:
        """What `save` writes."""
        return dict(plain(self.record()))

    def save(self, path: str | os.PathLike[str]) -> None:
        """As JSON, which holds the training rankings and columns."""
        with opened(os.fspath(path)) as stream:
            stream.write(self.dumped())


def fit_ranking(study: RankStudy, unranked_columns: Sequence[str], notes: list[str]) -> RankModel:
    """With the kernel whose model does best on the held-out people."""
    notes += study.notes
    study.announce("fitting", study.cost().seconds)
    with voting():
        shared = Training(study.sample, True, study.protocol, study.resources)
        tried = [(*study.best(shared, grid), name) for name, grid in study.candidates.items()]
    ranker, chosen, name = min(tried, key=lambda each: each[0].blend.loss)
    people = study.respondents
    known = people.inputs.ranked.with_rows(blanks(0))
    about = people.stand_ins, people.coding, ranker, tuple(unranked_columns)
    return RankModel(name, chosen, known, *about)
