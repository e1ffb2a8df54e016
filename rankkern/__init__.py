"""Exact kernel matrices for total, partial and tied rankings.

The names in `__all__` are public, with those in the `__all__` of `rankkern.kernels` and
`rankkern.fourier`. Each loads on first use.
"""

from typing import TYPE_CHECKING

from rankkern.errors import (
    DataError,
    OptionError,
    OutputError,
    RankkernError,
    RankkernWarning,
    ReachError,
)
from rankkern.support.lazy import lazy_names

if TYPE_CHECKING:
    from rankkern import fourier, kernels
    from rankkern.matrices.api import Features, features, gram, precompute
    from rankkern.matrices.estimates import Estimate, estimate
    from rankkern.rankings.collection import Rankings
    from rankkern.readers.reading import read, read_with_report
    from rankkern.readers.report import Problem, Reading
    from rankkern.storage.contents import StoredMatrix
    from rankkern.storage.formats import load

__version__ = "0.1.0"

__all__ = [
    "DataError",
    "Estimate",
    "Features",
    "OptionError",
    "OutputError",
    "Problem",
    "Rankings",
    "RankkernError",
    "RankkernWarning",
    "ReachError",
    "Reading",
    "StoredMatrix",
    "estimate",
    "features",
    "fourier",
    "gram",
    "kernels",
    "load",
    "precompute",
    "read",
    "read_with_report",
]

__getattr__ = lazy_names(
    __name__,
    {
        "Estimate": "matrices.estimates",
        "Features": "matrices.api",
        "Problem": "readers.report",
        "Rankings": "rankings.collection",
        "Reading": "readers.report",
        "StoredMatrix": "storage.contents",
        "estimate": "matrices.estimates",
        "features": "matrices.api",
        "fourier": "fourier",
        "gram": "matrices.api",
        "kernels": "kernels",
        "load": "storage.formats",
        "precompute": "matrices.api",
        "read": "readers.reading",
        "read_with_report": "readers.reading",
    },
)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
