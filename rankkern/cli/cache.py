"""`rankkern cache list` and `rankkern cache clear`."""

import click

from rankkern.cli.config import config_option
from rankkern.cli.options import cache_dir_option
from rankkern.cli.reporting import Command, debug_option, say
from rankkern.support.cache import cache_directory, clear, list_entries
from rankkern.support.units import counted, format_bytes, printable


@click.group()
def cache() -> None:
    """Show or empty the disk cache.

    Example: rankkern cache list
    """


@cache.command("list", cls=Command, example="cache list")
@cache_dir_option
@config_option
@debug_option
def list_command(cache_dir: str | None) -> None:
    """Print each entry's kind, size and subject."""
    directory = cache_directory(cache_dir)
    entries = list_entries(directory)
    for entry in entries:
        click.echo(f"{entry.kind:<7}{format_bytes(entry.size):>8}  {printable(entry.label)}")
    total = format_bytes(sum(entry.size for entry in entries))
    say(f"{counted(len(entries), 'entry', 'entries')}, {total}, in {directory}")


@cache.command("clear", cls=Command, example="cache clear --cache-dir build/cache")
@cache_dir_option
@config_option
@debug_option
def clear_command(cache_dir: str | None) -> None:
    """Remove the entries, and no other file."""
    directory = cache_directory(cache_dir)
    count, size = clear(directory)
    say(f"Removed {counted(count, 'file')}, {format_bytes(size)}, from {directory}")
