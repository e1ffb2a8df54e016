"""Whether `--task rank` depends on the samples that it takes inside one fit.

With many people, the seed draws the centres of the ridge on the columns, the people on whom its
kernel is chosen, and those who are held out for stacking. Everyone is simulated.
"""

import itertools
from collections.abc import Iterator

import numpy as np

import rankkern
from benchmarks.learning import pair_signs

PEOPLE, NEW, ITEMS, SEEDS = 12_000, 2_000, 8, 3


def run() -> Iterator[str]:
    rng = np.random.default_rng(0)
    columns = rng.normal(size=(PEOPLE + NEW, 4))
    tastes = 2 * np.sin(columns @ rng.normal(size=(4, ITEMS)) / 2)
    ranks = (tastes + rng.normal(size=tastes.shape)).argsort(axis=1).argsort(axis=1) + 1
    data = rankkern.Rankings.from_ranks(ranks[:PEOPLE], items=list(range(ITEMS)))
    signs = []
    for seed in range(SEEDS):
        model = rankkern.fit(data, task="rank", columns=columns[:PEOPLE], seed=seed, n_jobs=1)
        orders = [text.split(" > ") for text in model.predict(columns=columns[PEOPLE:]).values]
        signs.append(pair_signs(np.array(orders, dtype=int).argsort(axis=1)))
    taus = [(each * pair_signs(ranks[PEOPLE:])).mean(axis=1) for each in signs]
    agreed = min((one == other).mean() for one, other in itertools.combinations(signs, 2))
    yield (
        f"{SEEDS} seeds on {PEOPLE:,} people: τ on {NEW:,} others is "
        f"{', '.join(f'{each.mean():.4f}' for each in taus)}, with a standard error of "
        f"{taus[0].std() / np.sqrt(NEW):.4f}. Any two agree on at least {agreed:.1%} of the pairs."
    )
