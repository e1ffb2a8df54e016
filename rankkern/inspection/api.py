"""`rankkern.inspect`."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from numpy.typing import DTypeLike

from rankkern.errors import RankkernError, RowError
from rankkern.inspection.result import Inspection, first_answers
from rankkern.kernels.base import Kernel
from rankkern.matrices.estimates import estimate_command
from rankkern.rankings.faults import Faults
from rankkern.readers.containers import source_name
from rankkern.readers.errors import Offer, ReadError
from rankkern.readers.options import Options
from rankkern.readers.reading import reader_of
from rankkern.readers.report import Reading

_MOST_JOINED = 50_000  # answers; joining more only to price them would keep the user waiting


def inspect(
    source: Any,
    layout: str | None = None,
    *,
    kernel: Kernel | None = None,
    dtype: DTypeLike = "float64",
    max_memory: int | str = "2GB",
    **options: Any,
) -> Inspection:
    """How a source is understood, its invalid rows, and what each kernel would cost.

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
    warned = tuple(each.message for each in caught or () if isinstance(each.message, UserWarning))
    return Inspection(source_name(source), reading, warned, strict, combine=options.get("combine"))


def priced(
    inspection: Inspection, kernel: Kernel | None, dtype: DTypeLike, max_memory: int | str
) -> Inspection:
    """With each kernel's cost. Answers that will not join are priced for their mean."""
    data = inspection.reading.rankings
    if data.n_items < 2:
        return inspection
    combine = inspection.combine
    if combine is None and len(data) < len(data.given) <= _MOST_JOINED:
        with suppress(RowError):
            joined = data.given.joined(len(data), data.items, data.n_items, Faults())
            data = replace(data, written=joined)
    if combine is None:
        combine = "mean" if data.written is None and len(data) < len(data.given) else "all"
    costs = estimate_command(data, kernel, combine, dtype, max_memory)
    return replace(inspection, kernels=tuple(costs), combine=combine)


def _readings(
    read: Callable[..., Reading], chosen: Offer, offers: Sequence[Offer]
) -> Iterator[dict[str, Any]]:
    for options in ({**chosen, **offer} for offer in offers):
        try:
            with warnings.catch_warnings(action="ignore"):
                data = read(**options).rankings
        except RankkernError as error:
            further = error.offers if isinstance(error, ReadError) else ()
            if further := [offer for offer in further if options.keys().isdisjoint(offer)]:
                yield from _readings(read, options, further)
            else:
                yield {"options": options, "error": str(error)}
        else:
            first = [text for _, text, _ in first_answers(data, 3)]
            facts = {"rows": len(data.given), "n_items": data.n_items, "first": first}
            yield {"options": options, **facts}
