"""`rankkern.inspect`."""

import warnings
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from numpy.typing import DTypeLike

from rankkern.errors import RankkernError
from rankkern.inspection.result import Inspection
from rankkern.jobs.memory import reserve_for
from rankkern.kernels.base import Kernel
from rankkern.kernels.registry import KERNELS
from rankkern.matrices.estimates import estimate
from rankkern.readers.containers import source_name
from rankkern.readers.errors import Offers, ReadError
from rankkern.readers.options import Options
from rankkern.readers.reading import reader_of
from rankkern.readers.report import Reading


def inspect(
    source: Any,
    layout: str | None = None,
    *,
    kernel: Kernel | None = None,
    dtype: DTypeLike = "float64",
    max_memory: int | str = "2GB",
    **options: Any,
) -> Inspection:
    """Show how a source is understood, its invalid rows, and what each kernel would cost.

    `source`, `layout` and the other options are those of `read`. Each kernel is priced with its
    defaults, or as the object `kernel` sets it, for a matrix of `dtype` within `max_memory`.
    """
    return priced(examine(source, layout=layout, **options), kernel, dtype, max_memory)


def examine(source: Any, **options: Any) -> Inspection:
    """The reading alone. Invalid rows do not stop it, so that all of them can be listed."""
    strict = options.get("on_invalid") in (None, "error")
    read = reader_of(source, Options.of(**options | ({"on_invalid": "skip"} if strict else {})))
    with warnings.catch_warnings(record=True, action="always") as caught:
        try:
            reading = read()
        except ReadError as error:
            error.readings = list(_readings(read, {}, error.offers))
            raise
    warned = tuple(own.message for own in caught or () if isinstance(own.message, UserWarning))
    return Inspection(source_name(source), reading, warned, strict)


def priced(
    found: Inspection, kernel: Kernel | None, dtype: DTypeLike, max_memory: int | str
) -> Inspection:
    data = found.reading.rankings
    if data.n_items < 2:
        return found
    kernels = [kernel if kernel and kernel.name == name else name for name in KERNELS]
    costs = estimate(
        data, kernels=kernels, dtype=dtype, max_memory=max_memory, reserve=reserve_for(data)
    )
    return replace(found, kernels=tuple(costs))


def _readings(
    read: Callable[..., Reading], chosen: Mapping[str, Any], offers: Offers
) -> Iterator[dict[str, Any]]:
    for options in ({**chosen, **offer} for offer in offers):
        try:
            data = read(**options).rankings
        except RankkernError as error:
            further = error.offers if isinstance(error, ReadError) else ()
            if further := [offer for offer in further if options.keys().isdisjoint(offer)]:
                yield from _readings(read, options, further)
            else:
                yield {"options": options, "error": str(error)}
        else:
            facts = {"rows": len(data), "n_items": data.n_items, "first": data[:3].to_text()}
            yield {"options": options, **facts}
