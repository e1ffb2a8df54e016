"""Everything that a command writes: its tables, its plot, its page, and JSON or a summary."""

import json
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

import click

from rankkern.cli.config import exact_command
from rankkern.cli.reporting import progress_bar, result_warnings, say
from rankkern.errors import DataError, OptionError
from rankkern.storage import TABLE_FORMATS
from rankkern.storage.destination import check_outputs, format_of, opened, refuse_table_ending

if TYPE_CHECKING:
    from rankkern.readers.report import Reading
    from rankkern.reports.blocks import Block
    from rankkern.support.resources import Progress

_PLOT_FORMATS = ("png", "svg")


class Outputs:
    """The outputs of one call. Making it checks their names, before any input is read.

    It takes `as_json`, `report`, `plot` and `form` from the arguments that the command has.
    `tables` and `files` map its other output options to what they hold: {"output": "rows"}.
    """

    def __init__(
        self,
        arguments: Mapping[str, Any],
        tables: Mapping[str, str] | None = None,
        files: Mapping[str, str] | None = None,
    ) -> None:
        self._arguments = arguments
        self._nouns = {**(tables or {}), **(files or {}), "plot": "plot", "report": "report"}
        self._paths = {name: arguments[name] for name in self._nouns if arguments.get(name)}
        self._formats = {
            name: format_of(self._paths[name], arguments.get("form"), TABLE_FORMATS)
            for name in tables or ()
            if name in self._paths
        }
        if arguments.get("form") and not self._formats:
            raise OptionError("--format needs -o")
        if plot := arguments.get("plot"):
            self._formats["plot"] = "svg" if plot == "-" else Path(plot).suffix.lower()[1:]
            if self._formats["plot"] not in _PLOT_FORMATS:
                raise OptionError(f"--plot writes a .png or .svg file, not {plot}")
        if "report" in self:
            refuse_table_ending(self._paths["report"], "a page", ".html")
        check_outputs([*self._paths.values(), "-" if arguments.get("as_json") else None])
        self._streams: dict[str, BinaryIO] = {}
        self._bar = ExitStack()
        self._print: Callable[[], None] = lambda: None

    def __contains__(self, name: str) -> bool:
        return name in self._paths

    @contextmanager
    def opened(self) -> Iterator["Progress | None"]:
        """Open every file before the work starts, and give the progress bar.

        The files take their names only if the block ends well. The result is printed after that.
        """
        with ExitStack() as stack:
            for name, path in self._paths.items():
                self._streams[name] = stack.enter_context(opened(path))
            stack.enter_context(self._bar)
            yield self._bar.enter_context(progress_bar(self._arguments.get("progress")))
        for name, path in self._paths.items():
            if path != "-":
                say(f"Wrote the {self._nouns[name]} to {path}.")
        self._print()

    def stream(self, name: str) -> BinaryIO:
        return self._streams[name]

    def table(self, name: str) -> tuple[str, BinaryIO]:
        """The format and the stream of a table, as the writers of `storage.tables` take them."""
        return self._formats[name], self._streams[name]

    def show(
        self,
        title: str,
        blocks: Sequence["Block"],
        record: Callable[[], Mapping[str, Any]] = dict,
        reading: "Reading | None" = None,
    ) -> None:
        """Deliver the result. `record` gives its JSON, and the page tells of the `reading`."""
        from rankkern.reports.blocks import first_plot
        from rankkern.reports.page import page
        from rankkern.reports.wording import reading_blocks

        self._bar.close()
        if "plot" in self:
            if (plot := first_plot(blocks)) is None:
                raise DataError("this result has nothing to plot")
            self.stream("plot").write(plot.render(self._formats["plot"]))
        if "report" in self:
            read = reading_blocks(reading.page_notes, reading.problems) if reading else []
            html = page(title, [*blocks, *read], exact_command(), result_warnings())
            self.stream("report").write(html.encode())
        self._print = lambda: self._print_result(blocks, record)

    def _print_result(
        self, blocks: Sequence["Block"], record: Callable[[], Mapping[str, Any]]
    ) -> None:
        from rankkern.reports.blocks import lead_of
        from rankkern.reports.terminal import print_blocks

        if "-" in self._paths.values():  # the result is then only a message
            if not (lead := lead_of(blocks)):
                print_blocks(blocks, err=True)
            for sentence in lead:
                say(sentence)
            return
        with opened("-"):
            if self._arguments.get("as_json"):
                json.dump({**record(), "warnings": result_warnings()}, sys.stdout, indent=2)
                click.echo()
            else:
                print_blocks(blocks)
