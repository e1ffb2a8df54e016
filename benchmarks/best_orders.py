"""How good an order `Search` finds, beside random search and local search.

    python -m benchmarks.best_orders simulated
    python -m benchmarks.best_orders published FOLDER [RUNS]
    python -m benchmarks.best_orders drugs FILE
    python -m benchmarks.best_orders loops FOLDER

The data is other people's, and is not kept here:

- published: github.com/valentinosantucci/LowBudgetPermutationOptimization, the problems and results
  of Santucci and Baioletti, "A Fast Randomized Local Search for Low Budget Optimization in
  Black-Box Permutation Problems".
- drugs: paper-reproduction/data/case_studies/four_drug_oofaexp_0.1.0.csv in
  github.com/Issac001/Kendall-tau, measured by Wang, Xu and Ding (2020).
- loops: github.com/odgaard/bacobench_data.

Every problem here is to be minimised, and is a function of an array of items, first to last.
"""

import csv
import math
import sys
import warnings
from collections import defaultdict
from pathlib import Path

import numpy as np
from scipy.optimize import quadratic_assignment

from rankkern.operators.blend import read_places
from rankkern.optimize.search import Search

BUDGETS = (100, 200, 400)


def linear_ordering(weights):
    """With the diagonal, as the published results have it."""
    return lambda order: float(np.tril(weights[np.ix_(order, order)]).sum())


def assignment(distances, flows):
    return lambda order: float((distances * flows[np.ix_(order, order)]).sum())


def flow_shop(times):
    def makespan(order):
        ends = np.zeros(len(order))
        for machine in times[order].T:
            busy = np.cumsum(machine)
            ends = busy + np.maximum.accumulate(ends - busy + machine)
        return float(ends[-1])

    return makespan


def blend_search(cost, n, budget, seed, batch=1, **options):
    """The trials, as (order, value)."""
    search = Search(range(n), seed=seed, **options)
    for _ in range(budget // batch):
        for order in search.ask(batch):
            search.tell(order, cost(np.array(order)))
    return [(np.array(trial.ranking), trial.value) for trial in search.trials]


def random_search(cost, n, budget, seed, **_):
    rng = np.random.default_rng(seed)
    orders = {}
    while len(orders) < budget:
        order = rng.permutation(n)
        orders[tuple(order)] = order
    return [(order, cost(order)) for order in orders.values()]


def local_search(cost, n, budget, seed, **_):
    """Try a new order a random insertion, swap or reversal away, and keep it if no worse."""
    rng = np.random.default_rng(seed)
    trials = {}
    best, lowest = rng.permutation(n).tolist(), math.inf
    while len(trials) < budget:
        order = list(best)
        while tuple(order) in trials:
            i, j = rng.choice(n, 2, replace=False)
            low, high = sorted((i, j))
            if (kind := rng.integers(3)) == 0:
                order.insert(j, order.pop(i))
            elif kind == 1:
                order[i], order[j] = order[j], order[i]
            else:
                order[low : high + 1] = order[low : high + 1][::-1]
        trials[tuple(order)] = value = cost(np.array(order))
        if value <= lowest:
            best, lowest = order, value
    return [(np.array(order), value) for order, value in trials.items()]


METHODS = {"rankkern": blend_search, "local search": local_search, "random": random_search}


def chosen(trials):
    """The order with the lowest measured value."""
    return trials[np.nan_to_num([value for _, value in trials], nan=np.inf).argmin()][0]


def read_problem(path):
    family = path.parent.name
    words = path.read_text().split("\n", 1)[1] if family == "pfsp" else path.read_text()
    numbers = np.array(words.split(), dtype=float)
    n = int(numbers[0])
    if family == "lop":
        return n, linear_ordering(numbers[1:].reshape(n, n))
    if family == "qap":
        return n, assignment(*numbers[1:].reshape(2, n, n))
    return n, flow_shop(numbers[2:].reshape(n, -1)[:, 1::2])


def published(folder, runs="5"):
    """The mean per cent above the best value in the authors' results, so far after each run."""
    paths = {
        path.name if path.parent.name == "lop" else path.stem: path
        for path in sorted(Path(folder, "instances_test").glob("*/*"))
    }
    reached = defaultdict(lambda: defaultdict(list))  # by method and budget, then by problem
    for name in ("test_results.csv", "umm_cego_results.csv"):
        with open(Path(folder, "results", name)) as stream:
            for row in csv.DictReader(stream, delimiter=";"):
                key = f"published {row['algorithm']}", int(row["budget"])
                reached[key][row["instance"]].append(float(row["fitness"]))
    best = {name: min(min(each[name]) for each in reached.values()) for name in paths}
    for seed in range(int(runs)):
        for name, path in paths.items():
            n, cost = read_problem(path)
            for method, search in METHODS.items():
                values = [value for _, value in search(cost, n, max(BUDGETS), seed)]
                for budget in BUDGETS:
                    reached[method, budget][name].append(min(values[:budget]))
        print(f"After {seed + 1} runs, at {BUDGETS} evaluations:")
        for family in ("lop", "pfsp", "qap", "all"):
            names = [name for name, path in paths.items() if family in ("all", path.parent.name)]
            for method in dict.fromkeys(method for method, _ in reached):
                ratios = [
                    [np.mean(reached[method, b][x]) / best[x] for x in names] for b in BUDGETS
                ]
                shown = (f"{100 * (np.mean(each) - 1):6.1f}" for each in ratios)
                print(f"  {family:5} {method:20}", *shown, flush=True)


def simulated_tour(seed, n=14):
    """Towns in a square, and the length of the shortest round trip, by Held and Karp."""
    towns = np.random.default_rng(seed).random((n, 2))
    roads = np.linalg.norm(towns[:, None] - towns, axis=2)
    bits = 1 << np.arange(n - 1)
    shortest = np.full((1 << n - 1, n - 1), np.inf)  # from the last town, through a set, to one
    shortest[bits, np.arange(n - 1)] = roads[-1, :-1]
    for visited in range(1, 1 << n - 1):
        onward = (shortest[visited][:, None] + roads[:-1, :-1]).min(axis=0)
        new = np.flatnonzero(visited & bits == 0)
        shortest[visited | bits[new], new] = onward[new]
    best = (shortest[-1] + roads[:-1, -1]).min()
    return lambda order: float(roads[order, np.roll(order, 1)].sum()), best


def simulated_assignment(places, n, seed):
    """Sparse flows on a grid, and the best cost that SciPy finds in 300 starts, given both."""
    rng = np.random.default_rng(seed)
    flows = np.triu(rng.choice([0, 0, 0, 1, 2, 2, 5, 10], size=(n, n)), 1).astype(float)
    distances = read_places(places, n)
    options = {"P0": "randomized", "rng": rng}
    best = min(
        quadratic_assignment(distances, flows + flows.T, options=options).fun for _ in range(300)
    )
    return assignment(distances, flows + flows.T), best


def simulated():
    with_places()
    with_noise_and_batches()


def with_places():
    tours = [simulated_tour(seed) for seed in range(100, 110)]
    for method, search in METHODS.items():
        found = [
            cost(chosen(search(cost, 14, 120, seed, places="ring"))) / best - 1
            for seed, (cost, best) in enumerate(tours)
        ]
        hits = sum(excess < 1e-9 for excess in found)
        print(f"tour of 14, 120 trials, {method}: best in {hits} of 10, {np.mean(found):.1%} above")
    for places, n in (("grid:3x4", 12), ("grid:4x4", 16), ("grid:4x5", 20), ("grid:2x11", 22)):
        problems = [simulated_assignment(places, n, seed) for seed in range(100, 103)]
        for method, search in METHODS.items():
            found = [
                cost(chosen(search(cost, n, 220, seed, places=places))) / best - 1
                for seed, (cost, best) in enumerate(problems)
            ]
            shown = f"{np.mean(found):.1%} above, at worst {max(found):.1%}"
            print(f"assignment on {places}, 220 trials, {method}: {shown}", flush=True)


def with_noise_and_batches():
    rng = np.random.default_rng(100)
    families = {
        "linear ordering": linear_ordering(rng.exponential(size=(15, 15))),
        "flow shop": flow_shop(rng.integers(1, 100, size=(15, 5))),
        "assignment": simulated_assignment("grid:3x5", 15, 100)[0],
    }
    print("15 items, 100 trials, no places: the chosen order's true gain on the mean order, in SDs")
    for family, cost in families.items():
        values = [cost(rng.permutation(15)) for _ in range(2000)]
        mean, sd = np.mean(values), np.std(values)
        for noise, batch in ((0, 1), (sd / 3, 1), (0, 5)):

            def measure(order, cost=cost, noise=noise):
                return cost(order) + noise * rng.normal()

            gains = {
                method: np.mean(
                    [
                        mean - cost(chosen(search(measure, 15, 100, s, batch=batch)))
                        for s in range(5)
                    ]
                )
                for method, search in METHODS.items()
            }
            shown = ", ".join(f"{method} {gain / sd:.2f}" for method, gain in gains.items())
            print(f"{family}, noise {noise / sd:.2f} SD, batches of {batch}: {shown}", flush=True)
        covered = [coverage(cost, 15, sd / 3, seed) for seed in range(3)]
        print(f"{family}: {np.mean(covered):.0%} of noisy values lie within 1.96 sd of predicted")


def coverage(cost, n, noise, seed):
    rng = np.random.default_rng(seed)
    search = Search(range(n), seed=seed)
    within = []
    for _ in range(100):
        (asked,) = search.suggest()
        search.tell(asked.ranking, value := cost(np.array(asked.ranking)) + noise * rng.normal())
        if asked.sd is not None:
            within.append(abs(value - asked.predicted) <= 1.96 * asked.sd)
    return np.mean(within)


def replay(measurements, n, budgets, runs):
    """For each method and budget, the rank of the order that it chooses, among the true values.

    A trial draws one of its order's real measurements, and fails if there is none. An order's true
    value is their median.
    """
    truth = {order: np.median(values) for order, values in measurements.items()}
    ranks = {
        order: 1 + sum(other < value for other in truth.values()) for order, value in truth.items()
    }
    rng = np.random.default_rng(0)

    def measure(order):
        return rng.choice(measurements.get(tuple(order), [math.nan]))

    for method, search in METHODS.items():
        runs_trials = [search(measure, n, max(budgets), seed) for seed in range(runs)]
        yield (
            method,
            np.array(
                [
                    [ranks.get(tuple(chosen(trials[:b])), len(ranks) + 1) for b in budgets]
                    for trials in runs_trials
                ]
            ),
        )


def drugs(path):
    """Higher responses are taken as better, and each order has three of them."""
    with open(path) as stream:
        rows = [row for row in csv.DictReader(stream) if row["step.1"] != "0"]
    measurements = {
        tuple(int(row[f"step.{at}"]) - 1 for at in "1234"): [-float(row[f"y.{at}"]) for at in "123"]
        for row in rows
    }
    for method, ranks in replay(measurements, 4, (8, 12), 100):
        print(
            f"{method}: the best of 24 after 8 and 12 trials in",
            (ranks == 1).mean(axis=0),
            "of runs; mean rank",
            ranks.mean(axis=0),
        )


def loops(folder):
    """The other tuning parameters vary from row to row, and so act as noise.

    Rows without a time are left out. So are those with no iterations, whose columns are in another
    order than the header's.
    """
    ranks = defaultdict(list)
    for path in sorted(Path(folder).glob("*_2630.csv")):
        measurements = defaultdict(list)
        with open(path) as stream:
            for row in csv.DictReader(stream):
                if float(row["compute_time"] or 0) > 0 and float(row["iterations"] or 0) > 0:
                    order = tuple(map(int, row["permutation"].strip("()").split(",")))
                    measurements[order].append(float(row["compute_time"]))
        n = len(next(iter(measurements)))
        for method, found in replay(measurements, n, (15, 30), 20):
            ranks[method].append(found.mean(axis=0))
            print(
                f"{path.stem}, {len(measurements)} orders, {method}: mean rank at 15 and 30",
                found.mean(axis=0).round(1),
                flush=True,
            )
    for method, means in ranks.items():
        print(f"in all, {method}:", np.mean(means, axis=0).round(1))


if __name__ == "__main__":
    warnings.simplefilter("ignore", FutureWarning)
    {each.__name__: each for each in (simulated, published, drugs, loops)}[sys.argv[1]](
        *sys.argv[2:]
    )
