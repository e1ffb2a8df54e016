"""Read a command's rankings, and say what was found."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from rankkern.cli.input_options import input_options
from rankkern.cli.reporting import say
from rankkern.support.units import counted

if TYPE_CHECKING:
    from rankkern.readers.report import Reading


def read_input(
    path: str,
    arguments: dict[str, Any],
    n: int | None = None,
    aside: Sequence[tuple[str, str]] = (),
    known_items: Sequence[str] | None = None,
    combine: str | None = None,
) -> "Reading":
    """With the training rows' `n`, these are new rows, which may lack labels, counts and groups.

    `aside` pairs other options with the columns that they name, which are no items. With a
    model's `known_items`, a row may rank nothing, and the file may have no rankings at all.
    With `combine` "all", each person's answers are joined, and `--on-invalid` applies to that.
    """
    from rankkern.readers.containers import source_name
    from rankkern.readers.items import warn
    from rankkern.readers.options import Options
    from rankkern.readers.reading import reader_of
    from rankkern.readers.report import shortened
    from rankkern.support.memory import admit

    options: dict[str, Any] = input_options.pick(arguments) | {"truncate": None}
    optional = (
        ()
        if n is None
        else ("label", "count_column", "weight_column", "site_column", "group", "model")
    )
    options |= {
        "optional": optional,
        "known_items": known_items,
        "combine": combine,
    }
    reading = reader_of(path, replace(Options.of(**options), aside=aside))()
    reading = shortened(reading, arguments["truncate"], n or 0)
    data = reading.rankings
    admit(data)
    name = source_name(path)
    message = f"Read {counted(len(data), 'ranking')} from {name}"
    if len(data.given) > len(data):
        people = "1 person" if len(data) == 1 else f"{len(data):,} people"
        message = f"Read {counted(len(data.given), 'answer')} by {people} from {name}"
    if (total := int(data.counts.sum(dtype=float))) != len(data):
        message += f" (counted {total:,} times in all; each is one row)"
    if n is None:
        declared = arguments["n_items"] is not None or arguments["items"] is not None
        origin = "as declared" if declared else "the number of distinct items"
        message += f"; n = {data.n_items:,}, {origin}"
    say(message + ".")
    for note in reading.notes:
        say(note)
    if reading.problems:
        first = reading.problems[0]
        warn(
            f"{name}: {reading.summary()}, which rankkern inspect lists; the first is "
            f"{first.page_place}: {first.cause}"
        )
    return reading
