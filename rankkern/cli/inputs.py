"""Read a command's rankings, and say what was found."""

import warnings
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import click

from rankkern.cli.options import input_options
from rankkern.cli.reporting import say
from rankkern.errors import RankkernWarning
from rankkern.support.units import counted

if TYPE_CHECKING:
    from rankkern.readers.report import Reading


def read_input(
    path: str, arguments: dict[str, Any], sets_n: bool = True, aside: Sequence[tuple[str, str]] = ()
) -> "Reading":
    """Read the input that sets n first, since another's `--truncate` depends on it.

    That other input holds new rows, which may lack the first one's labels, counts and groups.
    `aside` pairs other options with the columns that they name, which are no items.
    """
    from rankkern.readers.containers import source_name
    from rankkern.readers.reading import read_with_report
    from rankkern.readers.shortening import shortened

    options = input_options.pick(arguments) | {"truncate": None}
    optional = () if sets_n else ("label", "count_column", "group", "model")
    reading = read_with_report(path, optional=optional, aside=aside, **options)
    remembered = click.get_current_context().meta
    if sets_n:
        remembered["rankkern.n_items"] = reading.rankings.n_items
    reading = shortened(reading, arguments["truncate"], remembered.get("rankkern.n_items", 0))
    data = reading.rankings
    name = source_name(path)
    message = f"Read {counted(len(data), 'ranking')} from {name}"
    if (people := int(data.counts.sum(dtype=float))) != len(data):
        message += f" (counted {people:,} times in all; each is one row)"
    if sets_n:
        declared = arguments["n_items"] is not None or arguments["items"] is not None
        origin = "as declared" if declared else "the number of distinct items"
        message += f"; n = {data.n_items:,}, {origin}"
    say(message + ".")
    for note in reading.notes:
        say(note)
    if reading.problems:
        first = reading.problems[0]
        warnings.warn(
            f"{name}: {reading.summary()}, which rankkern inspect lists; the first is "
            f"{first.place}: {first.cause}",
            RankkernWarning,
            stacklevel=2,
        )
    return reading
