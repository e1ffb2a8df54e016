"""Whether `evaluate` and `predict` can be trusted where they test or sample. All is simulated."""

import itertools
from collections.abc import Iterator

import numpy as np

import rankkern
from benchmarks.learning import pair_signs

PEOPLE, NEW, ITEMS, SEEDS = 12_000, 2_000, 8, 3


def rank_seeds() -> str:
    """The seed draws the centres of the ridge on the columns, the people on whom its kernel is
    chosen, and those who are held out for stacking."""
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
    return (
        f"{SEEDS} seeds on {PEOPLE:,} people: τ on {NEW:,} others is "
        f"{', '.join(f'{each.mean():.4f}' for each in taus)}, with a standard error of "
        f"{taus[0].std() / np.sqrt(NEW):.4f}. Any two agree on at least {agreed:.1%} of the pairs."
    )


def blend_seeds() -> str:
    """The seed draws the rows from which a blend's weights are learned."""
    rng = np.random.default_rng(0)
    places = rng.random((3000, ITEMS)).argsort(axis=1)
    values = np.abs(places[:, 0] - places[:, 1]) + places[:, 2] / 2 + rng.normal(size=3000)
    data = rankkern.Rankings.from_ranks(places + 1)
    scores = []
    for seed in range(SEEDS):
        model = rankkern.fit(data[:2000], values[:2000], kernel="blend", penalty=3, seed=seed)
        errors = model.predict(data[2000:]).values - values[2000:]
        scores.append(f"{1 - errors.var() / values[2000:].var():.3f}")
    return f"A blend of 2,000 rows under {SEEDS} seeds: R² on 1,000 others is {', '.join(scores)}."


def paired_tests(sets: int = 200) -> str:
    """Rankings and labels each follow the site, and have nothing else in common."""
    rng = np.random.default_rng(0)
    rejected = {"by site": 0, "by row": 0}
    for _ in range(sets):
        sites = np.repeat(np.arange(15), rng.integers(4, 30, 15))
        scores = 2 * rng.normal(size=(15, 5))[sites] + rng.normal(size=(len(sites), 5))
        labels = rng.normal(size=15)[sites] + 2 * rng.normal(size=len(sites)) > 0
        for name, groups in zip(rejected, (sites, None), strict=True):
            evaluation = rankkern.evaluate(
                rankkern.Rankings.from_scores(scores),
                labels,
                groups=groups,
                kernel="kendall",
                penalty=1,
                machine="least-squares",
                metric="auc",
                repeats=3,
                n_jobs=1,
            )
            rejected[name] += evaluation.best.comparisons[0].p_value < 0.05
    shares = " and ".join(f"{count / sets:.1%} with folds {x}" for x, count in rejected.items())
    return f"In {sets} null sets of 15 sites, the AUC differs from 0.5 at the 5% level in {shares}."


def blend_sites(sets: int = 60) -> str:
    """Rankings and values each follow the site. In some sets, one pair also moves the value."""
    rng = np.random.default_rng(0)
    claims = {"noise, by site": 0, "noise, by row": 0, "an effect, by site": 0}
    for _ in range(sets):
        sites = np.repeat(np.arange(15), rng.integers(2, 15, 15))
        scores = 2 * rng.normal(size=(15, 5))[sites] + rng.normal(size=(len(sites), 5))
        noise = rng.normal(size=15)[sites] + rng.normal(size=len(sites)) / 2
        effect = noise + 4 * (scores[:, 0] > scores[:, 1])
        data = rankkern.Rankings.from_scores(scores)
        cases = (noise, sites), (noise, None), (effect, sites)
        for name, (values, groups) in zip(claims, cases, strict=True):
            model = rankkern.fit(data, values, groups=groups, kernel="blend", penalty=1, n_jobs=1)
            claims[name] += bool(model.explanation and model.explanation.components)
    shares = "; ".join(f"{count / sets:.0%} with {name}" for name, count in claims.items())
    return f"In {sets} sets of 15 sites, a blend names what matters in {shares}."


def run() -> Iterator[str]:
    yield paired_tests()
    yield rank_seeds()
    yield blend_seeds()
    yield blend_sites()
