"""Look-up tables that come from a formula of their own, not from Fourier blocks."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence

from rankkern.kernels.base import Resources
from rankkern.kernels.cache import Key
from rankkern.kernels.spectral.spectrum import KernelSpec
from rankkern.kernels.spectral.tables import Pair, patterns_of, table_key
from rankkern.support.arrays import Floats


class ComputedTables(ABC):
    """Finds tables in the cache, and stores those that it has to compute."""

    method: str  # part of the key, since another method would round otherwise

    def __init__(self, spec: KernelSpec, resources: Resources) -> None:
        self._spec, self._resources = spec, resources
        self._n = spec.n

    @abstractmethod
    def _compute(self, pairs: Sequence[Pair]) -> Floats:
        """One row for each of these pairs, which all have the same two lengths."""

    def tables(self, pairs: Sequence[Pair]) -> Iterator[tuple[Pair, Floats]]:
        cache = self._resources.cache
        missing: dict[tuple[int, int], list[Pair]] = {}
        for pair in pairs:
            table = cache.load(self._key(pair), patterns_of(pair, self._n).size)
            if table is None:
                missing.setdefault((pair[0].k, pair[1].k), []).append(pair)
            else:
                yield pair, table
        for done, alike in enumerate(missing.values()):
            self._resources.progress("Tables", done, len(missing))
            for pair, table in zip(alike, self._compute(alike), strict=True):
                if pair[0] == pair[1]:  # rounding alone tells K(R, R') from K(R', R)
                    table = (table + table[patterns_of(pair, self._n).seen_from_other()]) / 2
                cache.save(self._key(pair), [table])
                yield pair, table
            self._resources.progress("Tables", done + 1, len(missing))

    def ensure(self, pairs: Sequence[Pair]) -> None:
        for _ in self.tables(pairs):
            pass

    def _key(self, pair: Pair) -> Key:
        return table_key("table", self._spec, pair, method=self.method)
