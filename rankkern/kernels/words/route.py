"""The route through words: its price, and its cache entries."""

import math
from collections.abc import Iterator

import numpy as np

from rankkern.kernels.base import Evaluator, Job, Route, tile_for
from rankkern.kernels.spectral.spectrum import KernelSpec
from rankkern.kernels.words.means import MOST_REMEMBERED, WordMeans
from rankkern.kernels.words.numbering import Numbering, count_states, count_words
from rankkern.kernels.words.walks import WordWalk
from rankkern.support.arrays import Floats
from rankkern.support.cache import Key
from rankkern.support.parallel import in_order
from rankkern.support.prices import FETCH, STEP
from rankkern.support.resources import Resources

_MOST_WORDS = 2**31 - 1
_MOST_NAMED = 32  # no shape with more has so few words
_MOST_ITEMS = 5000
_MOST_SHAPES = 3000


def has_words(job: Job) -> bool:
    shapes = job.pool.shapes
    return (
        job.complete
        and job.n <= _MOST_ITEMS
        and len(shapes) <= _MOST_SHAPES
        and all(s.k <= _MOST_NAMED and count_words(s, job.n) <= _MOST_WORDS for s in shapes)
    )


def word_route(job: Job, spec: KernelSpec, walk: WordWalk) -> Route:
    n = job.n
    shapes = job.pool.shapes
    divisor = spec.divisor(job.scale)
    words = np.array([float(count_words(shape, n)) for shape in shapes])
    seconds, sizes = np.array([walk.price(shape) for shape in shapes]).T
    held = 8 * words.sum() + sum(8.0 * n * count_states(s) * len(s.sizes) for s in shapes)
    held += 16 * min(MOST_REMEMBERED, 32 * job.entries)

    def diffused(numberings: list[Numbering], resources: Resources) -> Iterator[Floats]:
        def one(at: int) -> Floats:
            shape = shapes[at]
            identity = spec.identity | {"shape": [shape.sizes, shape.above]}
            key = Key("words", identity, f"n={n} {spec.label}: {shape.label(n)}")
            values = resources.cache.load(key, int(words[at]))
            if values is None:
                resources.cache.save(key, [values := walk.diffused(shape, numberings[at])])
            return values

        workers = resources.workers_within(held, sizes.max())
        for done, values in enumerate(in_order(one, range(len(shapes)), workers, ahead=workers)):
            resources.progress("Words", done + 1, len(shapes))
            yield values

    def build(resources: Resources) -> Evaluator:
        numberings = [Numbering.of(shape, n) for shape in shapes]
        return WordMeans(job, numberings, diffused(numberings, resources), divisor)

    entry_seconds = _entry_seconds(job, words)
    return Route(
        "words",
        build,
        held + sizes.max(),
        seconds.sum(),
        entry_seconds,
        tile=tile_for(entry_seconds),
        precompute=build,
    )


def _entry_seconds(job: Job, words: Floats) -> float:
    """A mean has about the root of the orders that either ranking ties, and none is found twice."""
    pool = job.pool
    rows, columns = (
        np.bincount(pool.shape_ids[s], minlength=len(words)) for s in (job.rows, job.columns)
    )
    fewer, more = np.minimum.outer(words, words), np.maximum.outer(words, words)
    per_mean = np.exp((math.lgamma(min(job.n, 170) + 1) - np.log(more)) * 0.6)
    visits = np.minimum(np.outer(rows, columns) * per_mean, fewer * (1 + job.symmetric))
    each = 5 * FETCH + job.mean_length * 20 * STEP
    return float(each + visits.sum() / job.entries * 6 * FETCH)
