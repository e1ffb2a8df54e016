"""`rankkern precompute`."""

from typing import Any

import click

from rankkern.cli.gram import combine_option, say_default
from rankkern.cli.input_options import input_options
from rankkern.cli.inputs import read_input
from rankkern.cli.kernel_options import KERNEL_LIST, kernel_keywords, kernel_options
from rankkern.cli.options import INPUT_FILE, run_keywords, running_options
from rankkern.cli.reporting import Command, progress_bar, say
from rankkern.kernels.registry import SCALES
from rankkern.support.units import counted, format_bytes, printable

_KINDS = {
    "riffle": "Riffle matrices",
    "blocks": "Kernel blocks",
    "table": "Look-up tables",
    "words": "Diffused words",
}


@click.command(
    cls=Command,
    example="precompute --n-items 10 --shape top-3 --shape 3+2",
    epilog=KERNEL_LIST,
    main="--shape --n-items --kernel --compile --cache-dir",
)
@click.argument("data", type=INPUT_FILE, required=False)
@click.option(
    "--shape",
    multiple=True,
    metavar="SHAPE",
    help="total, top-3, bottom-2, chain-5, 3+2, or a ranking such as 'a = b > *'. Repeatable.",
)
@click.option(
    "--scale",
    type=click.Choice(SCALES),
    expose_value=False,
    help="Accepted as in gram. The entries serve every scale.",
)
@click.option(
    "--compile",
    "compiling",
    is_flag=True,
    help="Also compile every loop that any command may need, for an image or a cluster.",
)
@combine_option
@kernel_options
@input_options
@running_options
def precompute(data: str | None, shape: tuple[str, ...], compiling: bool, **arguments: Any) -> None:
    """Fill the cache with what gram needs, and say what it holds.

    Give DATA, or --n-items with one or more --shape, or both. --compile needs neither.
    """
    from rankkern.matrices.api import fill_cache

    keywords = kernel_keywords(arguments)
    if compiling:
        _compile(arguments["progress"])
        if data is None and not shape:
            return
    combine = arguments["combine"]
    rankings = None if data is None else read_input(data, arguments, combine=combine).rankings
    n_items = _n_items(arguments) if rankings is None else None
    with progress_bar(arguments["progress"]) as progress:
        options = {**keywords, **run_keywords(arguments), "progress": progress}
        kernel = options.pop("kernel")
        request, entries = fill_cache(rankings, list(shape), n_items, kernel, combine, options)
    say_default(request.kernel.name, request.chosen, keywords)
    if not entries:
        say(f"Nothing to cache: {request.kernel.name} is within reach here, and needs no tables.")
        return
    for kind, title in _KINDS.items():
        if of_kind := [entry for entry in entries if entry.kind == kind]:
            built = sum(entry.built for entry in of_kind)
            size = format_bytes(sum(entry.size for entry in of_kind))
            click.echo(f"{title + ':':<17}{built:,} built, {len(of_kind) - built:,} cached, {size}")
    total = format_bytes(sum(entry.size for entry in entries))
    where = printable(str(entries[0].path.parent))
    click.echo(f"{counted(len(entries), 'entry', 'entries')}, {total}, in {where}")


def _compile(wanted: bool | None) -> None:
    from rankkern.precompile import compile_everything

    with progress_bar(wanted) as progress:
        folder = compile_everything(progress)
    click.echo(f"Compiled loops are in {printable(str(folder))}")


def _n_items(arguments: dict[str, Any]) -> int | None:
    from rankkern.readers.reading import read_item_names

    if arguments["n_items"] is None and arguments["items"] is not None:
        return len(read_item_names(arguments["items"], arguments["encoding"]))
    n: int | None = arguments["n_items"]
    return n
