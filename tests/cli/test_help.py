import re
import runpy

import click
import pytest
from click.testing import CliRunner

from rankkern import __version__
from rankkern.cli import main
from rankkern.kernels.registry import KERNELS
from tests.cli.running import run, start
from tests.conftest import ROOT


def commands(group=main, path=()):
    yield " ".join(path), group
    for name, command in getattr(group, "commands", {}).items():
        yield from commands(command, (*path, name))


COMMANDS = dict(commands())


@pytest.mark.parametrize("call", ["--help", "gram --help", "inspect --help", "cache list"])
def test_no_numerical_library_is_loaded(call):
    prelude = "import atexit, sys\natexit.register(lambda: print(*sys.modules, file=sys.stderr))"
    process = start(*call.split(), prelude=prelude, text=True)
    loaded = set(process.communicate()[1].split())
    assert process.returncode == 0
    assert "click" in loaded
    assert not loaded & {"numpy", "scipy", "numba", "pyarrow", "joblib", "pandas", "rich"}


@pytest.mark.parametrize("command", ["gram", "precompute", "inspect"])
def test_every_kernel_is_in_the_help(command):
    text = run(command, "--help").stdout
    for name, entry in KERNELS.items():
        assert re.search(rf"^ +{name} +{re.escape(entry.summary)}$", text, re.MULTILINE)


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_and_option_has_help(name):
    assert COMMANDS[name].help
    assert all(each.help for each in COMMANDS[name].params if isinstance(each, click.Option))


def test_the_manual_has_the_tables_that_make_docs_writes():
    page = (ROOT / "docs/commands.md").read_text("utf-8")
    assert runpy.run_path(str(ROOT / "docs/generate.py"))["generated"](page) == page
    assert [name for name in main.commands if f"\n## {name}\n" not in page] == []


@pytest.mark.parametrize("name", [name for name in COMMANDS if len(COMMANDS[name].params) > 12])
def test_a_long_help_is_in_short_groups_with_the_main_options_first(name):
    groups = re.split(r"\n\n(?=\S)", run(name, "--help").stdout)
    sizes = {text.split("\n")[0]: len(re.findall(r"\n  -", text)) for text in groups}
    sizes = {title: size for title, size in sizes.items() if size and title.endswith(":")}
    assert next(iter(sizes)) == "Main options:"
    assert max(sizes.values()) <= 12, sizes


@pytest.mark.parametrize("name", COMMANDS)
def test_the_example_in_each_help_runs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = (ROOT / "sample_data/simulated_survey.csv").read_text("utf-8").splitlines()
    short = [row for row in rows if row.count(">") < 4][:60]
    short = [f"{row},{at % 7},{20 + at},{at % 2}" for at, row in enumerate(short)]
    short[0] = f"{rows[0]},judge,age,region"
    for file in ("votes.csv", "new.csv", "survey.csv"):
        (tmp_path / file).write_text("\n".join(short))
    if name == "suggest":
        (tmp_path / "trials.csv").write_text("ranking,yield\na > b > c > d,1\nd > c > b > a,2\n")
    (tmp_path / "passes.txt").write_text("inline\nunroll\n")
    (tmp_path / "bench.sh").write_text("#!/bin/sh\necho ${#1}\n")
    (tmp_path / "bench.sh").chmod(0o755)
    for number in (1, 2) if name == "merge" else ():
        run("gram", "votes.csv", "--shard", f"{number}/2", "-o", f"part-{number}.npy")
    example = re.search(r"Example:\s+rankkern (.*)", run(*name.split(), "--help").stdout)[1]
    assert example.startswith(name)
    assert run(*example.split()).exit_code == 0


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("rankkern c", {"cache", "cluster", "compare", "consensus"}),
        (
            "rankkern gram x.csv --kernel adj",
            {"adjacent", "adjacent-limit", "adjacent-independent"},
        ),
        ("rankkern evaluate --landm", {"--landmarks"}),
        ("rankkern gram --config absent.toml --unranked l", {"last"}),
    ],
)
def test_shell_completion(words, expected):
    shell = {"COMP_WORDS": words, "COMP_CWORD": str(words.count(" "))}
    shell["_RANKKERN_COMPLETE"] = "bash_complete"
    found = CliRunner().invoke(main, env=shell, prog_name="rankkern").stdout
    assert {line.split(",")[1] for line in found.splitlines()} == expected


def test_version():
    assert __version__ in run("--version").stdout
