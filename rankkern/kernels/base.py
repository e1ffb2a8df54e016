"""What a kernel must provide. Chunking, workers, scales and output are written once, above this."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np

from rankkern.errors import OptionError
from rankkern.rankings.canonical import identities
from rankkern.rankings.rows import Rows
from rankkern.rankings.shapes import Shape
from rankkern.spelling import option
from rankkern.support.arrays import Flags, Floats, Ints, extent
from rankkern.support.prices import STEP
from rankkern.support.resources import Resources

LONGEST_SETUP = 3600  # seconds; a route whose estimate is longer is out of reach
_FEW_ENTRIES = 512**2


@dataclass(frozen=True)
class Job:
    """The entries between two spans of one pool of canonical rankings."""

    pool: Rows
    n: int
    rows: slice
    columns: slice
    scale: str
    place: Callable[[int], str]  # how to name a ranking of the pool to the user
    starred: str | None = None  # the first row that needs its `*`, as `place` names it

    @property
    def symmetric(self) -> bool:
        return self.rows == self.columns

    @property
    def entries(self) -> int:
        return extent(self.rows) * extent(self.columns)

    @property
    def small(self) -> bool:
        """NumPy would finish a pass over the matrix long before numba had loaded."""
        return self.entries <= _FEW_ENTRIES

    @cached_property
    def identities(self) -> Ints:
        return identities(self.pool)

    @cached_property
    def mean_length(self) -> float:
        return len(self.pool.members) / len(self.pool)

    @cached_property
    def complete(self) -> bool:
        return all(shape.complete for shape in self.pool.shapes)

    @cached_property
    def total(self) -> bool:
        return all(shape.is_total(self.n) for shape in self.pool.shapes)

    def take(self, rows: Ints, columns: Ints | None = None) -> "Job":
        """The job between these rankings of the pool, or among `rows` alone."""
        kept = rows if columns is None else np.concatenate([rows, columns])
        return replace(
            self,
            pool=self.pool.take(kept),
            rows=slice(0, len(rows)),
            columns=slice(0 if columns is None else len(rows), len(kept)),
            place=lambda index: self.place(int(kept[index])),
        )

    def features(self, embedding: "Embedding", span: slice) -> Floats:
        """The unscaled features of some rows of the pool."""
        is_whole = extent(span) == len(self.pool)
        return embedding.embed(self.pool if is_whole else self.pool.take(np.r_[span]))

    def features_cost(self, embedding: "Embedding") -> tuple[float, float]:
        """Seconds to embed the whole pool, and the bytes needed beside the features."""
        return embedding.cost(self)

    def place_of(self, shape: Shape) -> str:
        """The first ranking of this shape."""
        return self.place(int(np.argmax(self.pool.shape_ids == self.pool.shapes.index(shape))))


class Evaluator(ABC):
    """Computes blocks of entries. Several threads may call `fill` at once."""

    diagonal: Floats  # each ranking of the pool against itself
    divisor: float = 1.0  # turns values into the job's raw or relative scale
    negligible: float = 0.0  # a diagonal this small is a zero that rounding has touched
    scaled: bool = False  # the values are on the job's scale already, even if that is cosine
    empty: Flags | None = None  # the rankings of zero length, if `diagonal` does not show them

    @abstractmethod
    def fill(self, rows: slice, columns: slice, out: Floats) -> None:
        """Write a C-contiguous block. A tile with `rows == columns` needs only its upper half."""

    def entry(self, row: int, column: int) -> float:
        """The value between two rankings of the pool."""
        out = np.zeros((1, 1))
        self.fill(slice(row, row + 1), slice(column, column + 1), out)
        return out.item()

    def length_of(self, row: int) -> float:
        """One ranking of the pool against itself."""
        return self.entry(row, row)


@dataclass(frozen=True)
class Route:
    """One way to do a job, with a rough price. The price never depends on the machine, the cache
    or the number of workers, so neither does the choice, nor the rounding that follows from it.
    """

    name: str
    build: Callable[[Resources], Evaluator]
    memory: float
    _: KW_ONLY
    setup_seconds: float = 0.0
    entry_seconds: float = 0.0
    scratch: float = 0.0  # bytes for each worker
    # The side of a square block. 0 asks for whole rows, and promises that `fill` writes every
    # entry, whose bits depend only on its two rankings, taken in either order.
    tile: int = 0
    steady: bool = False  # although it has tiles, an entry's bits depend only on its two rankings
    cached: bool = False  # later jobs reuse the set-up, so it does not count against the route
    precompute: Callable[[Resources], object] | None = None  # caches what `build` would read

    def fits(self, memory: int) -> bool:
        return self.memory + self.scratch <= memory and self.setup_seconds <= LONGEST_SETUP

    def seconds(self, job: Job) -> float:
        entries = job.entries / 2 if job.symmetric and self.tile else job.entries
        mirroring = job.entries * STEP if self.tile else 0.0
        return (0 if self.cached else self.setup_seconds) + entries * self.entry_seconds + mirroring


def unreachable(memory: float) -> Route:
    """A job that is too large even to price."""

    def build(_: Resources) -> Evaluator:
        raise AssertionError("a route with an endless set-up was chosen")

    return Route("table", build, memory, setup_seconds=math.inf)


def tile_for(entry_seconds: float) -> int:
    """Blocks that stay in the processor's cache, and short enough to share out evenly."""
    return int(np.clip(2 ** round(math.log2(0.02 / entry_seconds) / 2), 4, 256))


class Embedding(ABC):
    """Explicit features: K(R, R') = Σ features(R) · features(R') · signs / divisor."""

    dimension: int
    divisor: float = 1.0
    negligible: float = 0.0
    signs: Floats | None = None

    @abstractmethod
    def cost(self, job: Job) -> tuple[float, float]:
        """Seconds to embed the pool, and bytes needed beside the features."""

    @abstractmethod
    def embed(self, rows: Rows) -> Floats:
        """One row of features for each canonical ranking."""


class NamedEmbedding(Embedding):
    @abstractmethod
    def names(self, items: Sequence[str]) -> list[str]:
        """A name for each feature, from the names of all n items."""


class Kernel(ABC):
    """A right-invariant kernel on rankings."""

    name: str
    scales: tuple[str, ...] = ("cosine", "raw")
    averages = True  # between two rankings it is the mean over both sets
    has_features = False  # `embedding` gives them, with names
    has_spectrum = False  # it is given by Fourier matrices, so `LowOrder` can project it
    most_interacting: int | None = None  # an entry is a sum of terms in up to so many shared items
    smooths = False  # its relative scale spreads a ranking into a density on the total orders

    @abstractmethod
    def options(self, n: int) -> dict[str, Any]:
        """The options in force among n items, defaults included, fit for JSON."""

    @abstractmethod
    def routes(self, job: Job, memory: int) -> list[Route]:
        """Every way to do the job."""

    def advice(self, job: Job, memory: int) -> str:
        """What would fit, for a job that does not."""
        return "Fewer items or fewer distinct shapes would fit."

    def embedding(self, n: int) -> NamedEmbedding:
        raise OptionError(
            f"{self.name} has no explicit features; kendall, spearman, weighted-kendall and "
            f"high-order do, and {option('landmarks')} approximates them for any kernel"
        )


class AutoWidthKernel(Kernel):
    """A kernel with `auto` for some widths, which `resolve_widths` takes from the training rows."""

    def __init__(self, with_defaults: Kernel, given: dict[str, Any], open: list[str]) -> None:
        """`given` holds the options, with None for each width that is still `open`."""
        self.with_defaults = with_defaults
        self.given = given
        self.open = open
        self.name = with_defaults.name
        self.scales = with_defaults.scales
        self.smooths = with_defaults.smooths
        self.averages = with_defaults.averages

    def options(self, n: int) -> dict[str, Any]:
        return self.with_defaults.options(n) | dict.fromkeys(self.open, "auto")

    def routes(self, job: Job, memory: int) -> list[Route]:
        auto = option(self.open[0], "auto")
        raise OptionError(f"{auto} has no training rows here; give a number")


def non_negative(value: Any, name: str) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 <= float(value) < math.inf:
        raise OptionError(f"{name} must be a finite number of at least 0, not {value!r}")
    return float(value) + 0.0


def format_options(name: str, options: dict[str, Any]) -> str:
    """`adjacent beta=5`, for messages."""
    shown = (f"{key}={_brief(value)}" for key, value in options.items() if value is not None)
    return " ".join([name, *shown])


def _brief(value: Any) -> str:
    text = ",".join(map(_brief, value)) if isinstance(value, list) else str(value)
    text = f"{value:g}" if isinstance(value, float) else text
    return text if len(text) <= 28 else text[:25] + "..."
