"""The local search, run on groups small enough to list and then on larger ones."""

import itertools

import numpy as np
import pytest

import rankkern
from rankkern import ReachError
from rankkern.explore import density
from tests import oracle
from tests.explore.simulated import mallows, mixed, tops
from tests.explore.test_consensus import listed
from tests.samples import parsed, random_rankings
from tests.settings import EVERY_SETTING, N


def searched(monkeypatch, data, **options):
    with monkeypatch.context() as patch:
        patch.setattr(density, "MOST_LISTED", 1)
        found = rankkern.consensus(data, **options)
    assert found.method == "local search"
    return found


@pytest.mark.parametrize("setting", EVERY_SETTING)
@pytest.mark.filterwarnings("ignore:.*zero length")
def test_every_kernel_finds_what_listing_finds(setting, monkeypatch):
    kernel, options = EVERY_SETTING[setting]
    data = mixed(6, N, 5, kernel)[1]
    options = options | {"kernel": kernel, "scale": "cosine" if setting.endswith("1") else None}
    exact = rankkern.consensus(data, runners_up=200, **options)
    found, densities = searched(monkeypatch, data, **options), listed(exact)
    assert found.density == pytest.approx(exact.density, rel=1e-10)
    assert found.borda.density == pytest.approx(exact.borda.density, rel=1e-10)
    assert len(listed(found)) == 5
    assert listed(found) == pytest.approx({o: densities[o] for o in listed(found)}, rel=1e-10)
    assert 1 <= found.starts_at_best <= found.starts


@pytest.mark.parametrize("given", random_rankings(2, N, 9))
@pytest.mark.parametrize("kernel", ["kendall", "mallows"])
def test_a_condition_holds_throughout(kernel, given, monkeypatch):
    data = parsed(random_rankings(7, N, 9, ["total"]), N)
    exact = rankkern.consensus(data, kernel=kernel, given=given, runners_up=200)
    found = searched(monkeypatch, data, kernel=kernel, given=given)
    assert set(listed(found)) <= set(listed(exact))
    assert found.density == pytest.approx(exact.density)


@pytest.mark.parametrize(
    "options",
    [
        {"kernel": "kendall"},
        {"kernel": "weighted-kendall"},
        {"kernel": "high-order"},
        {"kernel": "adjacent", "max_order": 2},
        {"kernel": "mallows"},
    ],
    ids=str,
)
def test_twelve_items(options):
    rng, n = np.random.default_rng(1), 12
    centre = rng.permutation(oracle.names(n)).tolist()
    sample = parsed(tops(mallows(rng, centre, 0.9, 200), n), n)
    assert rankkern.consensus(sample, starts=3, **options).ranking == centre

    # Without a centre there are many peaks. The answer must be one, by the Gram matrix's account.
    data = parsed(random_rankings(0, n, 7, ["total"]), n)
    found = rankkern.consensus(data, starts=2, **options)
    moves = []
    for source, target in itertools.product(range(n), repeat=2):
        moves.append(order := list(found.ranking))
        order.insert(target, order.pop(source))
    gram = rankkern.gram(parsed(tops(moves, n), n), data, scale=found.kernel["scale"], **options)
    assert gram.mean(axis=1)[0] == pytest.approx(found.density, rel=1e-10)
    assert gram.mean(axis=1).max() == pytest.approx(found.density, rel=1e-10)


def test_the_seed_decides_and_the_workers_do_not():
    data = parsed(random_rankings(0, 26, 4, ["total"]), 26)
    one, two, other = (
        rankkern.consensus(data, kernel="kendall", seed=seed, n_jobs=jobs)
        for seed, jobs in ((3, 1), (3, 2), (4, 1))
    )
    assert one == two
    assert one != other


def test_a_search_that_would_never_end_is_refused():
    data = rankkern.Rankings.from_orders([range(3000)])
    with pytest.raises(ReachError, match="3,000 items would take about"):
        rankkern.consensus(data, kernel="mallows", scale="raw")
