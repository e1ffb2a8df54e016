"""Messages, warnings, errors and progress. All of them go to standard error."""

import signal
import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import click

from rankkern.errors import OptionError, RankkernError, RankkernWarning


def _remember(context: click.Context, parameter: click.Parameter, value: bool) -> None:
    if value:
        context.meta[f"rankkern.{parameter.name}"] = True


def _is_set(name: str) -> bool:
    return f"rankkern.{name}" in click.get_current_context().meta


def _switch(*names: str, help: str) -> Callable[[Any], Any]:
    return click.option(*names, is_flag=True, expose_value=False, callback=_remember, help=help)


debug_option = _switch("--debug", help="Show a traceback on errors.")
quiet_option = _switch("-q", "--quiet", help="Print only warnings and errors.")


def printable(text: str) -> str:
    """Show control characters, which users' names may hold, instead of sending them."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def say(message: str) -> None:
    if not _is_set("quiet"):
        click.echo(printable(message), err=True)


class Command(click.Command):
    """Exits with 2 for a wrong call and 1 for bad data or a refused job, without a traceback."""

    def invoke(self, ctx: click.Context) -> Any:
        try:
            with warnings.catch_warnings(), _exit_on_termination():
                warnings.simplefilter("always", RankkernWarning)
                warnings.showwarning = _show_warning
                return super().invoke(ctx)
        except (click.ClickException, BrokenPipeError):
            raise
        except Exception as error:
            if _is_set("debug"):
                raise
            if isinstance(error, OptionError):
                raise click.UsageError(printable(str(error)), ctx) from None
            raise click.ClickException(printable(_explain(error))) from None


def _explain(error: Exception) -> str:
    if isinstance(error, RankkernError | OSError):
        return str(error)
    if isinstance(error, MemoryError):
        return f"the machine ran out of memory; try a lower --max-memory. {error}"
    return f"unexpected {type(error).__name__}: {error} (--debug shows where)"


def _show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    click.echo(f"Warning: {printable(str(message))}", err=True)


@contextmanager
def _exit_on_termination() -> Iterator[None]:
    """Unwind on SIGTERM, so that no temporary file stays behind."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    previous = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, previous)


@contextmanager
def progress_bar(wanted: bool | None) -> Iterator[Callable[[str, int, int], None] | None]:
    """One bar for each stage. Unless asked for, only on a terminal."""
    if not (sys.stderr.isatty() and not _is_set("quiet") if wanted is None else wanted):
        yield None
        return
    from rich.console import Console
    from rich.progress import Progress, TaskID

    console = Console(stderr=True)
    stages: dict[str, TaskID] = {}
    with Progress(console=console, redirect_stdout=False, transient=console.is_terminal) as bar:

        def advance(stage: str, done: int, total: int) -> None:
            if stage not in stages:
                stages[stage] = bar.add_task(stage)
            bar.update(stages[stage], completed=done, total=total)

        yield advance
