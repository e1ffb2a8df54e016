"""Diffusions between rankings that sort all the items into ordered groups, by way of their words.

An entry is the mean of one ranking's diffused words over those that the other one allows.
Those words put the same letters into each group of the other ranking, in any order. Tables of all
such means could outnumber the entries, so each is found when it is needed, and remembered.
"""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from rankkern.kernels.base import Evaluator, Job, Route, tile_for
from rankkern.kernels.spectral.spectrum import KernelSpec
from rankkern.kernels.spectral.word_walks import (
    Numbering,
    WordWalk,
    count_states,
    count_words,
    group_starts,
)
from rankkern.support.arrays import Floats, Ints, offsets_of
from rankkern.support.cache import Key
from rankkern.support.compiled import compiled_no_refcount, inlined
from rankkern.support.parallel import in_order
from rankkern.support.prices import FETCH, STEP
from rankkern.support.resources import Resources

_MOST_WORDS = 2**31 - 1
_MOST_NAMED = 32  # no shape with more has so few words
_MOST_ITEMS = 5000
_MOST_SHAPES = 3000
MOST_REMEMBERED = 2**21
_PROBES = 4
_SCATTER = np.uint64(0x9E3779B97F4A7C15)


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
        memory=held + sizes.max(),
        setup_seconds=seconds.sum(),
        entry_seconds=entry_seconds,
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


class WordMeans(Evaluator):
    def __init__(
        self, job: Job, numberings: Sequence[Numbering], diffused: Iterator[Floats], divisor: float
    ) -> None:
        pool = job.pool
        shapes = job.pool.shapes
        n = job.n
        self._kinds = max(len(shape.sizes) for shape in shapes) + 1
        self._longest = max(shape.k for shape in shapes) + 1
        firsts = offsets_of([count_words(shape, n) for shape in shapes])
        values = np.empty(firsts[-1])
        for first, words in zip(firsts[:-1], diffused, strict=True):
            values[first : first + len(words)] = words
        strides, starts = np.zeros((2, len(shapes), self._kinds + 1), np.int64)
        letters = np.zeros((len(shapes), self._longest), np.int64)
        for at, (shape, numbering) in enumerate(zip(shapes, numberings, strict=True)):
            kinds = len(shape.sizes)
            strides[at, :kinds] = numbering.strides
            starts[at, : kinds + 2] = group_starts(shape, n)
            letters[at, : shape.k] = np.repeat(np.arange(kinds), shape.size_array)
        terms = [numbering.terms for numbering in numberings]
        facts = [(*each.shape[1:], shape.above) for each, shape in zip(terms, shapes, strict=True)]
        bases = offsets_of([each.size for each in terms])[:-1]
        self._shapes = np.column_stack([bases, facts]), strides, starts, letters
        self._words = firsts, values, np.concatenate([each.ravel() for each in terms])
        self._rankings = pool.offsets, pool.members, pool.shape_ids
        self._items = pool.item_bound
        self._memory = np.zeros(
            (min(MOST_REMEMBERED, 2 ** job.entries.bit_length() * 16), 2), np.uint64
        )
        self.divisor = divisor
        self.diagonal = pool.per_shape(self.length_of)

    def fill(self, rows: slice, columns: slice, out: Floats) -> None:
        scratch = (
            np.full((2, self._items), -1, np.int8),
            np.zeros((self._kinds, self._kinds), np.int64),
            np.zeros((6, self._longest), np.int64),
        )
        corner = (rows.start, columns.start)
        tables = (self._rankings, self._shapes, self._words)
        _fill(*tables, self._memory, scratch, corner, rows == columns, out)


@compiled_no_refcount
def _fill(
    rankings: tuple[Ints, Ints, Ints],
    shapes: tuple[Ints, Ints, Ints, Ints],
    words: tuple[Ints, Floats, Ints],
    memory: Ints,
    scratch: tuple[Ints, Ints, Ints],
    corner: tuple[int, int],
    upper: bool,
    out: Floats,
) -> None:
    offsets, members, shape_ids = rankings
    facts, strides, starts, letters = shapes
    firsts, values, terms = words
    groups, cells, levels = scratch
    for down in range(len(out)):
        row = corner[0] + down
        _mark(rankings, shapes, row, groups[0], True)
        for across in range(down if upper else 0, out.shape[1]):
            column = corner[1] + across
            a, b = shape_ids[row], shape_ids[column]
            # The shape with fewer words has finer groups opposite, and so fewer words to a mean.
            turned = firsts[a + 1] - firsts[a] < firsts[b + 1] - firsts[b]
            finer, a, b = (row, a, b) if turned else (column, b, a)
            if turned:
                _mark(rankings, shapes, column, groups[1], True)
            k = offsets[finer + 1] - offsets[finer]
            for slot in range(k):
                group = groups[int(turned), members[offsets[finer] + slot]]
                cells[facts[b, 3] if group < 0 else group, letters[a, slot]] += 1
            if turned:
                _mark(rankings, shapes, column, groups[1], False)

            base = facts[a, 0]
            states = facts[a, 1]
            kinds = facts[a, 2]
            word = firsts[a]
            state = states - 1
            at = 0
            for group in range(facts[b, 2] + 1):
                place = starts[b, group]
                begun = at
                for letter in range(kinds):
                    for _ in range(cells[group, letter]):
                        word += terms[np.uint64(base + (place * states + state) * kinds + letter)]
                        state = state - strides[a, letter]
                        place += 1
                        levels[0, at] = group
                        at += 1
                for slot in range(begun, at):  # the last place that leaves room for the others
                    levels[1, slot] = starts[b, group + 1] - (at - slot)

            key = np.uint64(word * len(facts) + b + 1)
            cell, mean = _recall(memory, key)
            if mean < 0:
                numbering = terms[base:], states, kinds, strides[a]
                mean = _mean(numbering, values[firsts[a] :], starts[b], cells, levels, k)
                bits = np.float64(mean).view(np.uint64)
                memory[cell, 0] = key ^ bits
                memory[cell, 1] = bits
            out[down, across] = mean
            for group in range(facts[b, 2] + 1):
                for letter in range(kinds):
                    cells[group, letter] = 0
        _mark(rankings, shapes, row, groups[0], False)


@inlined
def _mark(
    rankings: tuple[Ints, Ints, Ints],
    shapes: tuple[Ints, Ints, Ints, Ints],
    row: int,
    group_of: Ints,
    on: bool,
) -> None:
    """Note each named item's group, counted with the unnamed one; or put back -1."""
    offsets = rankings[0]
    members = rankings[1]
    shape = rankings[2][row]
    for slot in range(offsets[row + 1] - offsets[row]):
        letter = shapes[3][shape, slot]
        group_of[members[offsets[row] + slot]] = (
            letter + (letter >= shapes[0][shape, 3]) if on else -1
        )


@inlined
def _recall(memory: Ints, key: np.uint64) -> tuple[int, float]:
    """A mean, or -1 and a cell for it.

    Threads share the cells without a lock. A key is stored under an exclusive or with its value,
    so a half-written cell matches nothing.
    """
    home = np.int64(key * _SCATTER >> np.uint64(32)) & (len(memory) - _PROBES)
    for cell in range(home, home + _PROBES):
        check, bits = memory[cell, 0], memory[cell, 1]
        if check ^ bits == key:
            return cell, float(np.uint64(bits).view(np.float64))
        if check == bits:
            return cell, -1.0
    return int(home + np.int64(key) % _PROBES), -1.0


@inlined
def _mean(
    numbering: tuple[Ints, int, int, Ints],
    values: Floats,
    starts: Ints,
    cells: Ints,
    levels: Ints,
    k: int,
) -> float:
    """Visit each word with `cells[group, letter]` of a letter in a group, depth first."""
    terms, states, kinds, strides = numbering
    groups = levels[0]
    lasts = levels[1]
    places = levels[2]
    letters = levels[3]
    numbers, lefts = levels[4], levels[5]
    if not k:
        return float(values[0])
    total, lost, count, at = 0.0, 0.0, 0, 0
    place = starts[groups[0]]
    letter = 0
    numbers[0] = 0
    lefts[0] = states - 1
    while True:
        while letter < kinds and not cells[np.uint64(groups[at]), np.uint64(letter)]:
            letter += 1
        if letter == kinds:
            place += 1
            letter = 0
            if place <= lasts[at]:
                continue
            if not at:
                return total / count
            at -= 1
            cells[groups[at], letters[at]] += 1
            place = places[at]
            letter = letters[at] + 1
            continue
        number = numbers[at] + terms[np.uint64((place * states + lefts[at]) * kinds + letter)]
        if at == k - 1:
            term = values[np.uint64(number)] - lost  # Kahan's sum, since there may be millions
            lost = (total + term - total) - term
            total += term
            count += 1
            letter = kinds
            continue
        cells[groups[at], letter] -= 1
        places[at], letters[at] = place, letter
        numbers[at + 1] = number
        lefts[at + 1] = lefts[at] - strides[letter]
        at += 1
        place = max(place + 1, starts[groups[at]])
        letter = 0
