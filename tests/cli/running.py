"""Run the command line, in this process or in one of its own."""

import subprocess
import sys
from pathlib import Path

from click.testing import CliRunner

from rankkern.cli import main

MIXED = [
    "a > b > c > d",
    "b > a > *",
    "c > d",
    "a > c & d > b",
    "d = a > b",
    "* > a",
    "b > a > *",
]


def run(*arguments, code=0, stdin=None):
    result = CliRunner().invoke(
        main, list(map(str, arguments)), input=stdin, catch_exceptions=False, prog_name="rankkern"
    )
    assert result.exit_code == code, result.stderr
    assert "unexpected" not in result.stderr
    return result


def start(*arguments, prelude="", **options):
    """`prelude` is Python that runs first."""
    program = f"{prelude}\nfrom rankkern.cli import main\nmain(prog_name='rankkern')"
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
    return subprocess.Popen([sys.executable, "-c", program, *map(str, arguments)], **options)


def write_table(name, rankings, **columns):
    """A CSV file in the text layout. The ids are r1, r2, ... unless they are given."""
    columns = {"id": [f"r{row + 1}" for row in range(len(rankings))], "ranking": rankings} | columns
    lines = [list(columns), *zip(*columns.values(), strict=True)]
    quoted = (",".join('"' + str(cell).replace('"', '""') + '"' for cell in line) for line in lines)
    Path(name).write_text("\n".join(quoted) + "\n", encoding="utf-8", newline="")
    return name


def files():
    return sorted(path.name for path in Path().iterdir())
