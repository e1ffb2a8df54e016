"""From riffle matrices to riffled blocks to look-up tables, through the cache at each stage."""

import math
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from rankkern.fourier.diagrams import Partition, count_tableaux, partitions
from rankkern.fourier.patterns import Patterns
from rankkern.fourier.riffles import riffle_matrices, top_columns
from rankkern.fourier.transform import Blocks, to_tables
from rankkern.kernels.spectral.spectrum import KernelSpec, Spectrum
from rankkern.rankings.shapes import Shape
from rankkern.support.arrays import Floats, chunks, offsets_of
from rankkern.support.cache import Key
from rankkern.support.parallel import in_order
from rankkern.support.prices import CALL, FETCH, STEP
from rankkern.support.resources import Resources

Pair = tuple[Shape, Shape]

_BATCH_ENTRIES = 2**18  # small tables are inverted together
_INVERSION_BYTES = 72  # per table entry: two levels, their indices, and the patterns


def ordered(a: Shape, b: Shape) -> Pair:
    """The one of (a, b) and (b, a) that is stored."""
    first, second = sorted((a, b), key=lambda s: (s.k, s.sizes, s.above, s.below, s.edges or ()))
    return first, second


def patterns_of(pair: Pair, n: int) -> Patterns:
    return Patterns(n, pair[0].k, pair[1].k)


class Price(NamedTuple):
    """What tables cost from an empty cache."""

    seconds: float
    delivering: float  # peak bytes while the evaluator's own arrays exist too
    before: float = 0.0  # peak bytes of any earlier stage, with one worker
    shared: float = 0.0  # bytes of all riffle matrices and blocks
    per_partition: float = 0.0  # bytes for one worker, at the largest partition


def table_price(spectrum: Spectrum, pairs: Sequence[Pair]) -> Price:
    n = spectrum.n
    shapes = {shape for pair in pairs for shape in pair}
    lengths = Counter(shape.k for shape in shapes)
    riffles = [(shape.k, float(math.perm(n, shape.k))) for shape in shapes if not shape.is_top]
    seconds = sum(
        size * (2 + n / (k + 1)) * 5 * STEP + n * (k + 1) ** 2 * 2 * CALL for k, size in riffles
    )

    per_partition = 0.0
    for partition in partitions(n, max(lengths)):
        size = float(count_tableaux(partition, 0))
        columns = sum(count * count_tableaux(partition, n - k) for k, count in lengths.items())
        seconds += spectrum.seconds(partition, columns) + n * 5 * CALL
        # A row's share of the swaps, of the sparse Laplacian and of three panels.
        row_bytes = 56 * min(n - partition[0], n // 2) + (400 if columns > 8 else 112)
        dense_bytes = spectrum.dense_bytes(partition)
        per_partition = max(per_partition, size * (16 * columns + row_bytes) + dense_bytes)

    sizes = Counter((a.k, b.k) for a, b in pairs)
    tables = [(count, k, float(Patterns(n, k, other).size)) for (k, other), count in sizes.items()]
    seconds += sum(count * (size * (k + 1) * 3 * FETCH + 100 * CALL) for count, k, size in tables)
    block_bytes = 8 * sum(count * size for count, _, size in tables)
    riffle_bytes = 8 * sum(size for _, size in riffles)
    shared = riffle_bytes + block_bytes
    riffling = riffle_bytes + 12 * max((size for _, size in riffles), default=0.0)
    inverting = block_bytes + _INVERSION_BYTES * max(size for _, _, size in tables)
    return Price(seconds, inverting, max(riffling, shared + per_partition), shared, per_partition)


class Tables(ABC):
    """Finds look-up tables in the cache, and stores those that it has to compute."""

    method: str | None = None  # part of the key, since another would round otherwise

    def __init__(self, spec: KernelSpec, resources: Resources, held: float = 0.0) -> None:
        """`held` bytes are taken by whoever gets the tables."""
        self.spec = spec
        self._n = spec.n
        self._held = held
        self._resources = resources
        self._cache = resources.cache

    @abstractmethod
    def _compute(self, pairs: Sequence[Pair]) -> Iterator[tuple[Pair, Floats]]: ...

    def tables(self, pairs: Sequence[Pair]) -> Iterator[tuple[Pair, Floats]]:
        """Each pair's values by overlap pattern, in no particular order."""
        missing = []
        for pair in pairs:
            table = self._cache.load(self._key("table", pair), patterns_of(pair, self._n).size)
            if table is None:
                missing.append(pair)
            else:
                yield pair, table
        for pair, table in self._compute(missing) if missing else ():
            if pair[0] == pair[1]:  # rounding alone tells K(R, R') from K(R', R)
                table = (table + table[patterns_of(pair, self._n).seen_from_other()]) / 2
            self._cache.save(self._key("table", pair), [table])
            yield pair, table

    def ensure(self, pairs: Sequence[Pair]) -> None:
        """Leave in the cache whatever `tables` would read."""
        for _ in self.tables(pairs):
            pass

    def _key(self, kind: str, pair: Pair) -> Key:
        identity = self.spec.identity | {"shapes": [_fields(shape) for shape in pair]}
        identity |= {"method": self.method} if self.method else {}
        first, second = (shape.label(self._n) for shape in pair)
        return Key(kind, identity, f"n={self._n} {self.spec.label}: {first} x {second}")


class FormulaTables(Tables):
    """Tables that come from a formula of their own, not from Fourier blocks."""

    @abstractmethod
    def _formula(self, pairs: Sequence[Pair]) -> Floats:
        """One row for each of these pairs, which all have the same two lengths."""

    def _compute(self, pairs: Sequence[Pair]) -> Iterator[tuple[Pair, Floats]]:
        batches = _by_patterns(pairs, self._n).values()
        for done, alike in enumerate(batches):
            self._resources.progress("Tables", done, len(batches))
            yield from zip(alike, self._formula(alike), strict=True)
        self._resources.progress("Tables", len(batches), len(batches))


def _by_patterns(pairs: Iterable[Pair], n: int) -> dict[Patterns, list[Pair]]:
    alike: dict[Patterns, list[Pair]] = {}
    for pair in pairs:
        alike.setdefault(patterns_of(pair, n), []).append(pair)
    return alike


class TableMaker(Tables):
    spec: Spectrum

    def ensure(self, pairs: Sequence[Pair]) -> None:
        """Leave every stage in the cache, intact, even where a later stage makes it needless."""
        super().ensure(pairs)
        for pair in pairs:
            if self._key("blocks", pair).file_name not in self._cache.used:
                self.blocks([pair])
        for shape in dict.fromkeys(shape for pair in pairs for shape in pair):
            if not shape.is_top and self._riffle_key(shape).file_name not in self._cache.used:
                self._riffle(shape)

    def whole_matrices(self) -> Blocks:
        """κ̂ itself, which is the riffled kernel of two total orders."""
        total = Shape.top(self._n - 1)
        return self.blocks([(total, total)])[total, total]

    def blocks(self, pairs: Sequence[Pair]) -> dict[Pair, Blocks]:
        """For each pair (a, b), the riffled blocks W_bᵀ κ̂ W_a."""
        cached = {}
        for a, b in pairs:
            layout = self._layout(self._n - b.k, self._n - a.k)
            if (blocks := self._load(self._key("blocks", (a, b)), layout)) is not None:
                cached[a, b] = blocks
        missing = [pair for pair in pairs if pair not in cached]
        return cached | self._build_blocks(missing) if missing else cached

    def _build_blocks(self, pairs: Sequence[Pair]) -> dict[Pair, Blocks]:
        n = self._n
        price = table_price(self.spec, pairs)
        shapes = list(dict.fromkeys(shape for pair in pairs for shape in pair))
        riffled = [shape for shape in shapes if not shape.is_top]
        riffles: dict[Shape, Blocks] = {}
        for shape in riffled:
            self._resources.progress("Riffle matrices", len(riffles), len(riffled))
            riffles[shape] = self._riffle(shape)
            self._resources.progress("Riffle matrices", len(riffles), len(riffled))

        def for_partition(partition: Partition) -> dict[Pair, Floats]:
            factorise = self.spec.factorise(partition)
            factors = {
                shape: factorise(
                    top_columns(partition, shape.k)
                    if shape.is_top
                    else riffles[shape].pop(partition)
                )
                for shape in shapes
                if n - partition[0] <= shape.k
            }
            return {(a, b): factors[b][0].T @ factors[a][1] for a, b in pairs if a in factors}

        # Largest first, so that the workers finish together.
        work = partitions(n, max(shape.k for shape in shapes))
        work.sort(key=lambda partition: -count_tableaux(partition, 0))
        workers = self._resources.workers_within(price.shared, price.per_partition)
        built: dict[Pair, Blocks] = {pair: {} for pair in pairs}
        self._resources.progress("Fourier blocks", 0, len(work))
        for done, products in enumerate(in_order(for_partition, work, workers)):
            for pair, block in products.items():
                built[pair][work[done]] = block
            self._resources.progress("Fourier blocks", done + 1, len(work))
        for pair, blocks in built.items():
            built[pair] = {partition: blocks[partition] for partition in partitions(n, pair[0].k)}
            self._cache.save(self._key("blocks", pair), list(built[pair].values()))
        return built

    def _compute(self, pairs: Sequence[Pair]) -> Iterator[tuple[Pair, Floats]]:
        blocks = self.blocks(pairs)
        alike = _by_patterns(blocks, self._n)
        batches = [
            pairs[part]
            for patterns, pairs in sorted(alike.items(), key=lambda item: -item[0].size)
            for part in chunks(slice(0, len(pairs)), max(1, _BATCH_ENTRIES // patterns.size))
        ]

        def invert(batch: list[Pair]) -> Floats:
            return to_tables([blocks.pop(pair) for pair in batch], patterns_of(batch[0], self._n))

        stored = 8 * sum(patterns.size * len(pairs) for patterns, pairs in alike.items())
        each = _INVERSION_BYTES * max(_BATCH_ENTRIES, *(patterns.size for patterns in alike))
        workers = self._resources.workers_within(self._held + stored, 1.5 * each)
        for done, tables in enumerate(in_order(invert, batches, workers, ahead=2 * workers)):
            yield from zip(batches[done], tables, strict=True)
            self._resources.progress("Tables", done + 1, len(batches))

    def _riffle(self, shape: Shape) -> Blocks:
        key = self._riffle_key(shape)
        matrices = self._load(key, self._layout(0, self._n - shape.k))
        if matrices is None:
            matrices = riffle_matrices(shape, self._n, self._resources.workers)
            self._cache.save(key, list(matrices.values()))
        return matrices

    def _layout(self, row_base: int, column_base: int) -> dict[Partition, tuple[int, int]]:
        return {
            partition: (count_tableaux(partition, row_base), count_tableaux(partition, column_base))
            for partition in partitions(self._n, self._n - max(row_base, column_base))
        }

    def _load(self, key: Key, layout: dict[Partition, tuple[int, int]]) -> Blocks | None:
        offsets = offsets_of([rows * columns for rows, columns in layout.values()])
        flat = self._cache.load(key, int(offsets[-1]))
        if flat is None:
            return None
        pieces = zip(layout.items(), np.split(flat, offsets[1:-1]), strict=True)
        return {partition: piece.reshape(shape) for (partition, shape), piece in pieces}

    def _riffle_key(self, shape: Shape) -> Key:
        identity = {"n": self._n, "shape": _fields(shape)}
        return Key("riffle", identity, f"n={self._n}: {shape.label(self._n)}")


def _fields(shape: Shape) -> list[Any]:
    return [shape.sizes, shape.above, shape.below, shape.edges]
