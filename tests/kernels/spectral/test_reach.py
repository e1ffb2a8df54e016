import re
import tracemalloc

import numpy as np
import pytest

import rankkern
from rankkern import Rankings, ReachError
from rankkern.kernels import make_kernel
from rankkern.matrices.planning import choose_route, make_job
from rankkern.support.resources import make_resources
from tests.samples import parsed, random_rankings

KERNELS = ["adjacent", "transposition", "mallows"]
TABLES = ("table", "window", "patterns")


def chain(k):
    return " > ".join(["{}"] * k)


def rankings(forms, n, count=40):
    rng = np.random.default_rng(0)
    texts = [forms[row % len(forms)].format(*rng.permutation(n)) for row in range(count)]
    return Rankings.parse(texts, n)


def route_of(data, kernel, memory="2GB"):
    kernel = make_kernel(kernel)
    usable = make_resources(1, memory, False, None, None).memory
    return choose_route(kernel, make_job(data, None, kernel, "cosine"), usable)


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize(
    ("n", "forms"),
    [
        (10, [f"{chain(8)} & {chain(2)}"]),
        (10, [chain(k) + end for k in range(1, 11) for end in ("", " > *")]),
        (14, [chain(7)]),
        (30, [f"{chain(3)} & {chain(2)}"]),
        (100, ["{} = {} > {}"]),
    ],
)
def test_the_promised_jobs_are_planned_on_tables(kernel, n, forms):
    assert route_of(rankings(forms, n), kernel).name in TABLES


def test_a_mix_of_many_shapes_among_seven_items_needs_no_tables():
    assert route_of(parsed(random_rankings(0, 7, 1000), 7), "adjacent").name == "product"


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize(("n", "k"), [(12, 11), (20, 9), (60, 30), (1000, 9), (3000, 2500)])
def test_a_refusal_gives_the_size_and_the_longest_shape_that_fits(kernel, n, k, cache_dir):
    with pytest.raises(ReachError, match=r"needs .*(B|bytes), and --max-memory is 2 GB") as refusal:
        rankkern.gram(rankings([chain(2), chain(k)], n, 4), kernel=kernel)
    assert f"In row 2 the ranking names {k:,} items" in str(refusal.value)
    assert not list(cache_dir.iterdir())
    most = int(re.search(r"names up to (\d+) would fit", str(refusal.value))[1])
    for form in (chain(most), f"* > {chain(most)}", f"{chain(most)} > *"):
        route = route_of(rankings([form], n, 4), kernel)
        assert route.name in TABLES or (kernel == "mallows" and ("*" in form or most == 1))
    with pytest.raises(ReachError):
        route_of(rankings([chain(most + 1)], n, 4), kernel)


def test_what_is_said_to_fit_stays_within_the_memory():
    rankkern.gram(rankings([chain(3)], 20), cache=False)  # load the compiled code first
    with pytest.raises(ReachError, match="names up to 4 would fit"):
        rankkern.gram(rankings([chain(6)], 20), max_memory="25MB")
    tracemalloc.start()
    try:
        rankkern.gram(rankings([chain(4)], 20), max_memory="25MB", n_jobs=1)
        assert tracemalloc.get_traced_memory()[1] < 25e6
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("data", "options", "advice"),
    [
        (lambda: rankings([chain(12)], 12), {}, "orders all 12 items"),
        (lambda: rankings([chain(2)], 200_000, 2), {}, "names up to 1 would fit"),
        (
            lambda: rankings([chain(7), f"* > {chain(7)}", "{} = " + chain(6)], 14),
            {"max_memory": "500MB"},
            "mixes 3 shapes; the longest would fit by itself",
        ),
        (
            lambda: Rankings.parse([f"{item % 300} > *" for item in range(200_000)]),
            {"max_memory": "8MB"},
            "use fewer rankings at once",
        ),
        (
            lambda: rankings([chain(4)], 16),
            {"beta": 1e15, "swap_weights": [0] + [1] * 14},
            "before its first entry",
        ),
    ],
)
def test_each_kind_of_refusal_has_its_advice(data, options, advice):
    with pytest.raises(ReachError, match=advice):
        rankkern.gram(data(), kernel="adjacent", **options)
