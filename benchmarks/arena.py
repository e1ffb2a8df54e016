"""A whole `consensus` run on simulated arena battles, against a whole script with evalica.

rankkern gives intervals by judge, and the script only the worths. Both read the same CSV file.
"""

import resource
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import Result, measured

_BATTLES = 1_700_000
_MODELS = 130
_JUDGES = 300_000


def write_battles(path: Path) -> None:
    """A third are draws. A few judges give many of the votes, and a few models get many."""
    import numpy as np
    import pandas as pd

    rng = np.random.default_rng(0)
    worths = rng.normal(0, 0.7, _MODELS)
    activity = rng.lognormal(0, 1.5, _JUDGES)
    others = rng.choice(_JUDGES, _BATTLES - _JUDGES, p=activity / activity.sum())
    judges = rng.permutation(np.r_[:_JUDGES, others])
    popularity = rng.lognormal(0, 1, _MODELS)
    left = rng.choice(_MODELS, _BATTLES, p=popularity / popularity.sum())
    right = (left + rng.integers(1, _MODELS, _BATTLES)) % _MODELS
    won = worths[left] - worths[right] > rng.logistic(size=_BATTLES)
    winners = np.where(rng.random(_BATTLES) < 1 / 3, "tie", np.where(won, "model_a", "model_b"))
    names = np.array([f"model-{at}" for at in range(_MODELS)])
    columns = {"model_a": names[left], "model_b": names[right], "winner": winners}
    pd.DataFrame(columns | {"judge": np.char.add("user-", judges.astype(str))}).to_csv(
        path, index=False
    )


def evalica_script(path: str, output: str) -> None:
    import evalica
    import pandas as pd

    battles = pd.read_csv(path)
    codes = {"model_a": evalica.Winner.X, "model_b": evalica.Winner.Y, "tie": evalica.Winner.Draw}
    fit = evalica.bradley_terry(
        battles["model_a"], battles["model_b"], battles["winner"].map(codes)
    )
    fit.scores.to_csv(output)


def _timed(module: str, *arguments: object) -> tuple[float, int]:
    """The least processor time of three runs, and the peak memory."""
    seconds = []
    for _ in range(3):
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        _, peak = measured(module, *arguments)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        seconds.append(after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime)
    return min(seconds), peak


def run() -> Iterator[Result | str]:
    import numpy as np
    import pandas as pd

    with tempfile.TemporaryDirectory() as folder:
        battles, ours, theirs = (Path(folder, f"{name}.csv") for name in ("in", "ours", "theirs"))
        write_battles(battles)
        seconds, peak = _timed("rankkern", "consensus", battles, "--id-column", "judge", "-o", ours)
        baseline, _ = _timed("benchmarks.arena", battles, theirs)
        scores = np.log(pd.read_csv(theirs, index_col=0).iloc[:, 0])
        gaps = pd.read_csv(ours, index_col="name")["worth"] - (scores - scores.mean())
    yield Result(
        work=f"{_BATTLES:,} battles among {_MODELS} models by {_JUDGES:,} judges, processor time",
        seconds=seconds,
        baseline="evalica without intervals",
        baseline_seconds=baseline,
        at_most=0.5,
        note=f"{peak / 1e6:,.0f} MB (target 1,000); the worths differ by {gaps.abs().max():.4f}",
    )


if __name__ == "__main__":
    evalica_script(*sys.argv[1:])
