"""Write the tables of commands.md from the commands themselves: `make docs`."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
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


@dataclass(frozen=True)
class _Row:
    """An option's line in a table. Two are the same if they give one flag one meaning."""

    flag: str
    meaning: str
    choices: tuple[str, ...]
    usage: str = field(compare=False)
    title: str = field(compare=False)

    def __str__(self) -> str:
        usage, meaning = (cell.replace("|", "\\|") for cell in (self.usage, self.meaning))
        return f"| `{usage}` | {meaning} |"


def _parts() -> dict[str, str]:
    rows = {name: _rows(each) for name, each in main.commands.items() if isinstance(each, Command)}
    uses = Counter(row for listed in rows.values() for row in listed)
    summaries = (
        f"| [`rankkern {name}`](#{name}) | {each.get_short_help_str(120)} |"
        for name, each in main.commands.items()
    )
    parts = {"commands": _table("Command", summaries)}

    described: set[_Row] = set()
    for name, listed in rows.items():
        own = [row for row in listed if uses[row] < _SHARED_FROM]
        parts[name] = _table("Option", (row for row in own if row not in described))
        if above := [f"`{row.flag}`" for row in own if row in described]:
            parts[name] = f"{parts[name]}\n\nIt takes {', '.join(above)} as above.".lstrip()
        described.update(own)

    shared: dict[str, list[_Row]] = {}
    for row, count in uses.items():
        if count >= _SHARED_FROM:
            shared.setdefault(row.title, []).append(row)
    parts["shared"] = "\n\n".join(_table(title, listed) for title, listed in shared.items())
    return parts


def _rows(command: Command) -> list[_Row]:
    context = click.Context(command)
    options = [each for listed in command.option_groups(context).values() for each in listed]
    return [_row(each, context) for each in options if "--help" not in each.opts]


def _row(option: click.Option, context: click.Context) -> _Row:
    usage, text = option.get_help_record(context)
    text = text.partition("  [")[0]  # click's note of a range
    text = text.replace("the kernels below", "[the kernels](kernels.md)")
    text = re.sub(r"(?<![\w'])(--[a-z-]+|'[^' ][^']*')(?!\w)", r"`\1`", text)
    return _Row(
        flag=max(option.opts, key=len),
        meaning=text,
        choices=tuple(getattr(option.type, "choices", ())),
        usage=usage,
        title=getattr(option, "title", None) or "Option",
    )


def _table(title: str, rows: Iterable[object]) -> str:
    body = "\n".join(map(str, rows))
    return f"| {title} | Meaning |\n|---|---|\n{body}" if body else ""


if __name__ == "__main__":
    PAGE.write_text(generated(PAGE.read_text("utf-8")), "utf-8")
