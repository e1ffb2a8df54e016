"""Do the segments follow taste? Simulated people follow Thurstone's or Mallows's model.

The mixture fits neither. `python -m benchmarks.segments FILE` scores it on a PrefLib file of total
orders instead, such as Kamishima's sushi (00014-00000001.soc), which may not be passed on.
"""

import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import product

import numpy as np
from sklearn.metrics import adjusted_rand_score

import rankkern
from benchmarks.harness import Result
from rankkern import Rankings
from rankkern.people.population import Population
from rankkern.preferences.mixture import MixtureSearch
from rankkern.rankings.answers import Answers
from rankkern.rankings.rows import Rows
from rankkern.rankings.shapes import Shape
from rankkern.support.arrays import Floats, Ints
from rankkern.support.resources import make_resources

Random = np.random.Generator
# From each person's utilities to their answers, and what the questionnaire was for each.
Design = Callable[[Floats, Random], tuple[Rankings, Ints]]


def thurstone(people: int, groups: int, rng: Random, n: int = 10) -> tuple[Floats, Ints]:
    """Utilities, and each person's group: a shared popularity, the group's taste and noise."""
    labels = rng.integers(groups, size=people)
    tastes = rng.normal(scale=0.7, size=n) + rng.normal(size=(groups, n))
    return tastes[labels] + rng.normal(size=(people, n)), labels


def mallows(people: int, rng: Random, n: int = 10) -> Floats:
    """Minus each item's position, by repeated insertion about one order."""
    dispersion = rng.uniform(0.2, 0.8)
    positions = np.zeros((people, n))
    for item in range(1, n):
        chances = np.exp(dispersion * np.arange(item + 1))
        at = rng.choice(item + 1, people, p=chances / chances.sum())
        positions[:, :item] += positions[:, :item] >= at[:, None]
        positions[:, item] = at
    return -positions[:, rng.permutation(n)]


def _shown(
    utilities: Floats, size: int, versions: bool, rng: Random, times: int = 1
) -> tuple[Ints, Ints]:
    """By [person, answer, place], some random items in order; and each person's version."""
    people, n = utilities.shape
    version = rng.integers(2, size=people) if versions else np.zeros(people, np.int64)
    offered = np.arange(6 if versions else n) + 4 * version[:, None, None]
    items = rng.permuted(offered.repeat(times, axis=1), axis=2)[:, :, :size]
    order = np.argsort(-np.take_along_axis(utilities[:, None], items, axis=2), axis=2)
    return np.take_along_axis(items, order, axis=2), version


def total(utilities: Floats, rng: Random) -> tuple[Rankings, Ints]:
    return Rankings.from_orders(np.argsort(-utilities, axis=1)), np.zeros(len(utilities), np.int64)


def lists(utilities: Floats, rng: Random) -> tuple[Rankings, Ints]:
    lengths = rng.integers(1, 8, size=len(utilities))
    orders = [order[:k] for order, k in zip(np.argsort(-utilities).tolist(), lengths, strict=True)]
    return Rankings.from_orders(orders, items=range(utilities.shape[1]), unranked="last"), lengths


def chains(utilities: Floats, rng: Random, versions: bool = False) -> tuple[Rankings, Ints]:
    items, version = _shown(utilities, 5, versions, rng)
    every = range(utilities.shape[1])
    return Rankings.from_orders(items[:, 0], items=every, unranked="unknown"), version


def screens(
    utilities: Floats, rng: Random, versions: bool = False, times: int = 3
) -> tuple[Rankings, Ints]:
    people = len(utilities)
    items, version = _shown(utilities, 4, versions, rng, times)
    count = people * times
    answers = Answers(
        rows=Rows.of([Shape((1, 2, 1))], np.zeros(count, np.int32), items.ravel()),
        person=np.arange(people).repeat(times),
        counts=np.ones(count, np.int64),
        screens=np.ones(count, np.bool_),
    )
    return replace(total(utilities, rng)[0], written=None, answers=answers), version


DESIGNS: dict[str, Design] = {
    "total orders": total,
    "top-1 to top-7": lists,
    "chains of 5": chains,
    "chains, two versions": partial(chains, versions=True),
    "best-worst": screens,
    "best-worst, two versions": partial(screens, versions=True),
}


def run() -> Iterator[Result | str]:
    yield from planted_groups(24)
    yield from one_population(5)
    yield two_camps()
    yield maxdiff()
    yield ten_times_the_people()


def _verdict(met: bool) -> str:
    return "met" if met else "MISSED"


def explained_by(design: Ints, probabilities: Floats) -> float:
    """The share of the variance of the people's probabilities that lies between the designs."""
    centred = probabilities - probabilities.mean(axis=0)
    parts = (centred[design == each] for each in np.unique(design))
    between = sum(len(part) * np.sum(part.mean(axis=0) ** 2) for part in parts)
    return float(between / np.sum(centred**2))


def planted_groups(sets: int) -> Iterator[str]:
    indices = []
    for number, (name, design) in enumerate(DESIGNS.items()):
        scores = []
        explained = []
        for seed in range(sets):
            rng = np.random.default_rng([1, number, seed])
            groups = 2 + seed % 3
            utilities, labels = thurstone(300, groups, rng)
            data, asked = design(utilities, rng)
            result = rankkern.cluster(data)
            scores.append((adjusted_rand_score(labels, result.labels), result.k == groups))
            if result.k > 1:
                explained.append(explained_by(asked, np.asarray(result.probabilities)))
        index, right = np.mean(scores, axis=0)
        indices.append(index)
        yield (
            f"{name}: adjusted Rand index {index:.2f}, k right in {right:.0%} of {sets} sets; the "
            f"design explains {np.mean(explained):.1%} of the segments "
            f"(target under 5%, {_verdict(np.mean(explained) < 0.05)})"
        )
    mean = np.mean(indices)
    yield f"mean adjusted Rand index {mean:.3f} (target 0.44, {_verdict(mean >= 0.44)})"


def one_population(sets: int) -> Iterator[str]:
    for people in 300, 1_000, 5_000:
        splits = []
        for (number, design), model, seed in product(
            enumerate(DESIGNS.values()), (0, 1), range(sets)
        ):
            rng = np.random.default_rng([2, people, number, model, seed])
            utilities = mallows(people, rng) if model else thurstone(people, 1, rng)[0]
            splits.append(rankkern.cluster(design(utilities, rng)[0]).k > 1)
        yield (
            f"one population of {people:,} is split in {sum(splits)} of {len(splits)} sets "
            f"(target 5%, {_verdict(np.mean(splits) <= 0.05)})"
        )


def two_camps() -> str:
    found = []
    for number, design in enumerate(DESIGNS.values()):
        rng = np.random.default_rng([3, number])
        found.append(rankkern.cluster(design(thurstone(10_000, 2, rng)[0], rng)[0]).k)
    return f"two camps among 10,000 people: k is {found} ({_verdict(set(found) == {2})})"


def maxdiff() -> str:
    outcomes = []
    for groups in 1, 3:
        rng = np.random.default_rng([4, groups])
        utilities, labels = thurstone(1_000, groups, rng, 30)
        began = time.process_time()
        result = rankkern.cluster(screens(utilities, rng, times=18)[0])
        index = adjusted_rand_score(labels, result.labels)
        seconds = time.process_time() - began
        outcomes.append(f"{groups} planted, {result.k} found (index {index:.2f}, {seconds:.1f} s)")
    return f"MaxDiff, 1,000 people, 30 items and 18 screens: {'; '.join(outcomes)}"


def ten_times_the_people() -> Result:
    seconds = []
    for people in 1_000, 10_000, 100_000:  # the first only loads and compiles
        rng = np.random.default_rng(5)
        tastes = thurstone(100_000, 3, rng, 14)[0]
        data = lists(tastes[:people], rng)[0]
        began = time.process_time()
        rankkern.report(data, n_jobs=1).to_html()
        seconds.append(time.process_time() - began)
    work = "report, 100,000 simulated lists of 14 items"
    return Result(work, seconds[2], "10,000 lists", seconds[1], at_most=12)


def held_out_losses(path: str) -> Iterator[str]:
    population = Population.of(rankkern.read(path))
    search = MixtureSearch(population, 10, np.random.default_rng(0), make_resources(), folds=5)
    chosen = search.best_k(8)
    search.fit_up_to(20)
    for k in sorted({1, chosen, 8, 20}):
        default = ", the default's choice" if k == chosen else ""
        yield f"k = {k}{default}: {-search.log_likelihood(k):.2f} nats a ranking, in five folds"


if __name__ == "__main__":
    for line in held_out_losses(sys.argv[1]) if sys.argv[1:] else run():
        print(line, flush=True)
