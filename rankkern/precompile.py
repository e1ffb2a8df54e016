"""Compile every loop ahead of time, by running small jobs on simulated rankings.

A loop is compiled for the types of its arguments, which only a real call can supply.
"""

import warnings
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy.sparse import csr_array

import rankkern
from rankkern.errors import RankkernWarning, ReachError
from rankkern.kernels.registry import KERNELS, make_kernel
from rankkern.kernels.spectral.diffusion import Adjacent
from rankkern.kernels.spectral.long_lists import long_list_route
from rankkern.matrices.planning import make_job
from rankkern.operators.solving import weighted_gram
from rankkern.operators.subsets import subset_plan
from rankkern.optimize.search import Search
from rankkern.rankings.collection import Rankings
from rankkern.support.machine_code import writable_folder
from rankkern.support.resources import Progress, make_resources

_QUIETLY: dict[str, Any] = {"n_jobs": 1, "cache": False}
_RESOURCES = make_resources(**_QUIETLY)
_LONGEST_SETUP = 0.3  # seconds; a route that needs more has another example in which it is quick

_LISTS = ["{} > {} > *", "{} = {} > {} > *", "* > {}"]
_CHAINS = ["{} > {} > {}", "{} > {}"]
_PARTIAL_ORDERS = ["{} > {} & {} > {}", "{0} > {1} & {2} > {1} & {2} > {3}"]
_WEIGHTS = ("top:2", "additive:hyperbolic", "multiplicative:hyperbolic")
_SEARCHED = ("kendall", "spearman", "weighted-kendall", "high-order")
_OPTIONS: dict[str, list[dict[str, Any]]] = {
    "adjacent": [{"beta": 1}, {"beta": 1, "max_order": 2}],
    "diffusion": [{"steps": ["(1 2) 1", "(2 4) 1"]}],
    "high-order": [{}, {"weights": "ring"}],
    "spearman": [{}, {"outer": "gaussian"}, {"outer": "polynomial"}],
    "weighted-kendall": [{}, *({"weights": weights} for weights in _WEIGHTS)],
}


def compile_everything(progress: Progress | None = None) -> Path:
    """Returns the folder below which the machine code is kept."""
    folder = writable_folder()
    jobs = [*_kernels(), *_matrices(), *_analyses()]
    with warnings.catch_warnings(action="ignore", category=RankkernWarning):
        for done, job in enumerate(jobs, start=1):
            job()
            if progress:
                progress("Compiling", done, len(jobs))
    return folder


def _chain(length: int) -> str:
    return " > ".join(["{}"] * length)


def _simulated(n: int, forms: list[str], count: int = 12) -> Rankings:
    rng = np.random.default_rng(0)
    texts = [forms[row % len(forms)].format(*rng.permutation(n)) for row in range(count)]
    return Rankings.parse(texts, n_items=n)


def _kernels() -> Iterator[Callable[[], object]]:
    few = [[_chain(5)], _LISTS, _CHAINS, [_chain(5), *_CHAINS, *_PARTIAL_ORDERS]]
    examples = [_simulated(5, forms) for forms in few]
    examples += [_simulated(40, [_chain(40)]), _simulated(40, [_chain(36) + " > *"])]
    examples += [_simulated(40, [_chain(36)]), _simulated(3000, _CHAINS, 150)]
    for data in examples:
        for name in KERNELS:
            for options in _OPTIONS.get(name, [{}]):
                yield partial(_every_route, data, name, options)
    yield partial(_every_route, _simulated(8, [_chain(7)], 2), "adjacent-limit", {"beta": 60})
    yield partial(_every_route, _simulated(256, [_chain(256)]), "adjacent-independent", {})
    yield _long_lists
    # Approvals of half the items go through words.
    yield partial(
        _every_route, _simulated(16, [" = ".join(["{}"] * 8) + " > *"]), "transposition", {}
    )


def _long_lists() -> None:
    """This route is offered only where it takes many seconds."""
    kernel = Adjacent()
    job = make_job(_simulated(5, [_chain(5)]), None, kernel, "cosine")
    route = long_list_route(job, kernel.spectrum(5), np.ones(4))
    evaluator = route.build(_RESOURCES)
    evaluator.length_of(0)


def _every_route(data: Rankings, name: str, options: dict[str, Any]) -> None:
    """The planner would take most of them only for a large job."""
    kernel = make_kernel(name, **options)
    job = make_job(data, None, kernel, "cosine")
    routes = []
    with suppress(ReachError):
        routes = kernel.routes(job, _RESOURCES.memory)
    for route in routes:
        if route.fits(_RESOURCES.memory) and route.setup_seconds < _LONGEST_SETUP:
            route.build(_RESOURCES).fill(job.rows, job.columns, np.empty((len(data), len(data))))


def _matrices() -> Iterator[Callable[[], object]]:
    """What a small job would leave to NumPy: scaling, mirroring and copying repeats."""
    repeating = _simulated(10, _PARTIAL_ORDERS, 600)[np.arange(1800) % 600]
    for dtype in ("float64", "float32"):
        yield partial(rankkern.gram, repeating, kernel="kendall", dtype=dtype, **_QUIETLY)
    yield _subset_products


def _subset_products() -> None:
    kernel = Adjacent()
    job = make_job(data := _simulated(8, _CHAINS), None, kernel, "cosine")
    product = subset_plan(kernel, job, _RESOURCES).build(np.ones(len(data)))
    product.times(np.ones(len(data)))
    features = csr_array(np.eye(2))  # those of a preconditioner, with either type of index
    for kind in (np.int32, np.int64):
        features.indptr = np.arange(3, dtype=kind)
        features.indices = np.arange(2, dtype=kind)
        weighted_gram(features, np.ones((2, 1)))


def _analyses() -> Iterator[Callable[[], object]]:
    for method in ("kemeny", "density"):
        yield partial(rankkern.consensus, _simulated(5, _LISTS, 60), method=method, **_QUIETLY)
    searched = partial(rankkern.consensus, _simulated(12, _LISTS, 60), starts=1, **_QUIETLY)
    yield from (partial(searched, max_order=order) for order in (1, 2, 3))
    yield from (partial(searched, kernel=name) for name in _SEARCHED)
    yield lambda: Search(range(8), require="0 > 1").ask()
    opposed = Rankings.parse(["a > b", "b > a"])
    yield partial(rankkern.fit, opposed, ["u", "v"], kernel="kendall", penalty=1, **_QUIETLY)
    totals = _simulated(5, [_chain(5)], 30)
    yield partial(rankkern.fit, totals, order="0,1,2", kernel="kendall", penalty=1, **_QUIETLY)
    for n in (8, 30):
        yield partial(
            rankkern.evaluate,
            _simulated(n, _LISTS, 60),
            task="rank",
            shape="rest+2",
            folds=2,
            **_QUIETLY,
        )
