"""How near `adjacent-independent` is to `adjacent` on real data, in values and in accuracy."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

import rankkern

_DATA = Path(__file__).parents[2] / "shared" / "data"
_KERNELS = "adjacent", "adjacent-independent"
_VALUES: dict[str, dict[str, Any]] = {
    "preflib/00001-00000002.soi": {"unranked": "last"},
    "preflib/00026-00000001.cat": {},
    "tables/dublin_west_3+2.csv": {},
}
_LABELLED: dict[str, dict[str, Any]] = {
    "tables/eurobarometer.csv": {"label": "age40plus", "columns": "1-6"},
    "tables/starwars.csv": {"label": "fan", "columns": "Episode*", "unranked": "unknown"},
}


def run() -> Iterator[str]:
    if not _DATA.exists():
        yield "skipped: there is no ../shared folder"
        return
    for name, options in _VALUES.items():
        data = rankkern.read(_DATA / name, **options)
        data = data[np.random.default_rng(0).permutation(len(data))[:300]]
        for share in 20, 5:
            exact, own = (
                rankkern.gram(data, kernel=kernel, beta=data.n_items**2 / share)[
                    np.triu_indices(len(data), 1)
                ]
                for kernel in _KERNELS
            )
            correlation, gap = np.corrcoef(exact, own)[0, 1], np.abs(exact - own).max()
            yield f"{name}, β = n²/{share}: correlation {correlation:.3f}, largest gap {gap:.2f}"
    for name, options in _LABELLED.items():
        reading = rankkern.read_with_report(_DATA / name, layout="ranks", **options)
        found = rankkern.evaluate(
            reading.rankings,
            reading.other_columns[options["label"]],
            kernel=list(_KERNELS),
            sample=600,
            repeats=3,
            n_jobs=1,
        )
        scores = (f"{each.name} {each.mean:.3f}" for each in [*found.results, *found.baselines])
        yield f"{name}, accuracy: {', '.join(scores)}"
