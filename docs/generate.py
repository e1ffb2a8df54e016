"""Write the tables of commands.md from the commands themselves: `make docs`."""

import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import click

from rankkern.cli import main
from rankkern.cli.reporting import Command

PAGE = Path(__file__).with_name("commands.md")
_MARKED = re.compile(r"(<!-- generated: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)
_SHARED_FROM = 7  # an option of so many commands is described once, at the end


def generated(page: str) -> str:
    """The page, with a fresh table between each pair of marks."""
    parts = _parts()
    return _MARKED.sub(lambda mark: f"{mark[1]}{parts[mark[2]]}\n{mark[3]}", page)


def _parts() -> dict[str, str]:
    options = {
        name: [(each, _row(each, command)) for each in _options(command)]
        for name, command in main.commands.items()
        if isinstance(command, Command)
    }
    uses = Counter(row for listed in options.values() for _, row in listed)
    summaries = ((name, each.get_short_help_str(120)) for name, each in main.commands.items())
    rows = (f"| [`rankkern {name}`](#{name}) | {summary} |" for name, summary in summaries)
    parts = {"commands": _table("Command", rows)}
    shared: dict[str, dict[str, None]] = {}
    described: set[str] = set()
    for name, listed in options.items():
        for each, row in listed:
            if uses[row] >= _SHARED_FROM:
                shared.setdefault(getattr(each, "title", None) or "Option", {})[row] = None
        own = [(each, row) for each, row in listed if uses[row] < _SHARED_FROM]
        parts[name] = _table("Option", (row for _, row in own if row not in described))
        if above := [f"`{max(each.opts, key=len)}`" for each, row in own if row in described]:
            also = f"It takes {', '.join(above)} as above."
            parts[name] = f"{parts[name]}\n\n{also}".lstrip()
        described.update(row for _, row in own)
    parts["shared"] = "\n\n".join(_table(title, rows) for title, rows in shared.items())
    return parts


def _options(command: Command) -> list[click.Option]:
    groups = command.option_groups(click.Context(command))
    return [each for listed in groups.values() for each in listed if "--help" not in each.opts]


def _row(option: click.Option, command: Command) -> str:
    flags, text = option.get_help_record(click.Context(command))
    text = text.partition("  [")[0]  # click's note of a range
    text = text.replace("the kernels below", "[the kernels](kernels.md)")
    text = re.sub(r"(?<![\w'])(--[a-z-]+|'[^' ][^']*')(?!\w)", r"`\1`", text)
    return "| `{}` | {} |".format(*(cell.replace("|", "\\|") for cell in (flags, text)))


def _table(title: str, rows: Iterable[str]) -> str:
    body = "\n".join(rows)
    return f"| {title} | Meaning |\n|---|---|\n{body}" if body else ""


if __name__ == "__main__":
    PAGE.write_text(generated(PAGE.read_text("utf-8")), "utf-8")
