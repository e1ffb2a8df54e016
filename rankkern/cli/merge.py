"""`rankkern merge`."""

import glob
import sys

import click

from rankkern.cli.config import config_option
from rankkern.cli.gram import format_option, output_option, report, shown_progress
from rankkern.cli.options import progress_option
from rankkern.cli.reporting import Command, debug_option, progress_bar, quiet_option

_SHELL_EXPANDS = sys.platform != "win32"


class _Expanding(Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """The shells of Windows leave `part-*.npy` to the program."""
        if not _SHELL_EXPANDS:
            args = [each for word in args for each in sorted(glob.glob(word)) or [word]]
        return super().parse_args(ctx, args)


@click.command(cls=_Expanding, example="merge part-1.npy part-2.npy -o gram.npy")
@click.argument("shards", nargs=-1, required=True, type=click.Path(exists=True, dir_okay=False))
@output_option
@format_option
@progress_option
@config_option
@quiet_option
@debug_option
def merge(shards: tuple[str, ...], output: str, form: str | None, progress: bool | None) -> None:
    """Join the SHARDS that gram --shard wrote into one matrix.

    They may come in any order. A missing, repeated or foreign shard is an error.
    """
    from rankkern.jobs import shards as joining

    with progress_bar(shown_progress(progress, output)) as advance:
        written = joining.merge(shards, output, format=form, progress=advance)
    report(written, output)
