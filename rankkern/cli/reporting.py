"""Messages, warnings, errors and progress. All of them go to standard error."""

import functools
import os
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

import click

from rankkern.cli.process import exit_on_termination
from rankkern.errors import CostWarning, OptionError, RankkernError, RankkernWarning
from rankkern.spelling import as_flags
from rankkern.storage.destination import check_outputs
from rankkern.support.job_files import note_input, note_output, one_job
from rankkern.support.notices import on_compiling
from rankkern.support.units import printable as printable

# As a shell reports a process that SIGINT or SIGPIPE has ended.
_INTERRUPTED = 130
_CLOSED_PIPE = 141

_WARNINGS = "rankkern.warnings"


class TitledOption(click.Option):
    """The help lists it under this title."""

    def __init__(self, *arguments: Any, title: str | None, **settings: Any) -> None:
        super().__init__(*arguments, **settings)
        self.title = title


running_option = functools.partial(click.option, cls=TitledOption, title="Running")


def _remember(context: click.Context, parameter: click.Parameter, value: bool) -> None:
    if value:
        context.meta[f"rankkern.{parameter.name}"] = True


def _is_set(name: str) -> bool:
    return f"rankkern.{name}" in click.get_current_context().meta


def _switch(*names: str, help: str) -> Callable[[Any], Any]:
    return running_option(*names, is_flag=True, expose_value=False, callback=_remember, help=help)


debug_option = _switch("--debug", help="Show a traceback on errors.")
quiet_option = _switch("-q", "--quiet", help="Print only warnings and errors.")


def say(message: str) -> None:
    if not _is_set("quiet"):
        click.echo(printable(message), err=True)


class Command(click.Command):
    """Exits with 2 for a wrong call and 1 for bad data or a refused job, without a traceback.

    `main` lists the flags that most runs need, which the help puts first.
    """

    def __init__(self, *arguments: Any, example: str, main: str = "", **settings: Any) -> None:
        super().__init__(*arguments, **settings)
        self.example = example
        self.main_flags = main.split()

    def option_groups(self, ctx: click.Context) -> dict[str, list[click.Option]]:
        """The options by subject, in the order of the help."""
        options = [each for each in self.get_params(ctx) if isinstance(each, click.Option)]
        by_flag = {flag: each for each in options for flag in each.opts}
        main = [by_flag[flag] for flag in self.main_flags]
        groups = {"Main options": main} if main else {}
        for each in options:
            if each not in main and not each.hidden:
                usual = (
                    "Running" if "--help" in each.opts else "More options" if main else "Options"
                )
                groups.setdefault(getattr(each, "title", None) or usual, []).append(each)
        return groups

    def format_help_text(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        super().format_help_text(ctx, formatter)
        with formatter.section("Example"):
            formatter.write(f"  rankkern {self.example}\n")  # unwrapped, so that it can be pasted

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, options in self.option_groups(ctx).items():
            records = [record for each in options if (record := each.get_help_record(ctx))]
            with formatter.section(title):
                formatter.write_dl(records, col_max=24)

    @as_flags()
    def invoke(self, ctx: click.Context) -> Any:
        try:
            with warnings.catch_warnings(), exit_on_termination(), one_job():
                warnings.simplefilter("always", RankkernWarning)
                warnings.showwarning = functools.partial(
                    _show_warning, ctx.meta.setdefault(_WARNINGS, {})
                )
                _note_files(ctx)
                _tell_of_compiling(ctx)
                with _memory_limit(ctx):
                    return super().invoke(ctx)
        except (click.ClickException, click.exceptions.Exit):
            raise
        except BrokenPipeError:
            _abandon_standard_output()
            ctx.exit(_CLOSED_PIPE)
        except (Exception, KeyboardInterrupt) as error:
            _abandon_standard_output()
            if _is_set("debug"):
                raise
            if isinstance(error, KeyboardInterrupt):
                click.echo("Interrupted.", err=True)
                ctx.exit(_INTERRUPTED)
            if isinstance(error, OptionError):
                raise click.UsageError(printable(str(error)), ctx) from None
            raise click.ClickException(printable(_explain(error))) from None


def _memory_limit(context: click.Context) -> AbstractContextManager[object]:
    """--max-memory bounds the whole process. In `inspect` it is the limit of a job to come."""
    if "max_memory" not in context.params or context.command.name == "inspect":
        return nullcontext()
    from rankkern.support.memory import bounded

    return bounded(context.params["max_memory"])


def _note_files(context: click.Context) -> None:
    """Refuse at once an output that is an input. Files named within a text follow when read."""
    inputs, outputs = [], []
    values = context.params | {"config": context.meta.get("rankkern.config")}
    for parameter in context.command.params:
        value = values.get(str(parameter.name))
        kind = parameter.type
        if value and isinstance(kind, click.Path):
            paths = list(value) if isinstance(value, tuple) else [value]
            inputs += paths if kind.exists else []
            outputs += [] if kind.readable else paths
    if inputs.count("-") > 1:
        raise OptionError("only one input can come from standard input")
    check_outputs(outputs)
    for path in inputs:
        note_input(path)
    for path in [*outputs, "-"]:
        note_output(path)


def _tell_of_compiling(context: click.Context) -> None:
    if sys.stderr.isatty() and not _is_set("quiet") and not context.params.get("compiling"):
        text = (
            "Compiling loops, which later runs reuse. rankkern precompute --compile does it ahead."
        )
        token = on_compiling.set(functools.cache(lambda: click.echo(text, err=True)))
        context.call_on_close(lambda: on_compiling.reset(token))


def _explain(error: BaseException) -> str:
    if isinstance(error, RankkernError | OSError):
        return str(error)
    if isinstance(error, MemoryError):
        return f"the machine ran out of memory; try a lower --max-memory. {error}"
    return f"unexpected {type(error).__name__}: {error} (--debug shows where)"


def _show_warning(
    shown: dict[str, Warning | str], message: Warning | str, *_: Any, **__: Any
) -> None:
    """Once, though several analyses of one command may give it."""
    if (text := str(message)) not in shown:
        shown[text] = message
        click.echo(f"Warning: {printable(text)}", err=True)


def result_warnings() -> list[str]:
    """The command's warnings so far, but for those about its cost, which change no result."""
    shown = click.get_current_context().meta.get(_WARNINGS, {})
    return [
        text
        for text, warning in shown.items()
        if isinstance(warning, RankkernWarning) and not isinstance(warning, CostWarning)
    ]


def _abandon_standard_output() -> None:
    """Python flushes standard output at exit, and would complain of a closed pipe or full disk."""
    try:
        sys.stdout.flush()
    except OSError:
        with open(os.devnull, "wb") as sink:
            os.dup2(sink.fileno(), sys.stdout.fileno())


@contextmanager
def progress_bar(wanted: bool | None) -> Iterator[Callable[[str, int, int], None] | None]:
    """On a terminal, a bar for each stage. Elsewhere plain lines, and only if they are wanted."""
    on_terminal = sys.stderr.isatty()
    if not (on_terminal and not _is_set("quiet") if wanted is None else wanted):
        yield None
        return
    if not on_terminal:
        yield _progress_lines()
        return
    from rich.console import Console
    from rich.progress import Progress, TaskID

    stages: dict[str, TaskID] = {}
    with Progress(console=Console(stderr=True), redirect_stdout=False, transient=True) as bar:

        def advance(stage: str, done: int, total: int) -> None:
            if stage not in stages:
                stages[stage] = bar.add_task(stage)
            bar.update(stages[stage], completed=done, total=total)

        yield advance


def _progress_lines() -> Callable[[str, int, int], None]:
    reached: dict[str, int] = {}

    def advance(stage: str, done: int, total: int) -> None:
        tenths = 10 * done // max(total, 1)
        if tenths != reached.get(stage, 0):
            reached[stage] = tenths
            click.echo(f"{stage}: {10 * tenths}%", err=True)

    return advance
