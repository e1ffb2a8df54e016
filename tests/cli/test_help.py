import re

import click
import pytest
from click.testing import CliRunner

from rankkern import __version__
from rankkern.cli import main
from rankkern.cli.input_options import input_options
from rankkern.kernels.registry import KERNELS
from tests.cli.running import run, start
from tests.conftest import ROOT


def commands(group=main, path=()):
    yield " ".join(path), group
    for name, command in getattr(group, "commands", {}).items():
        yield from commands(command, (*path, name))


COMMANDS = dict(commands())
# Beside commands.md, the pages that explain a command's options.
TOPICS = {
    **dict.fromkeys(["gram", "precompute", "inspect"], ("kernels", "large-jobs")),
    **dict.fromkeys(["evaluate", "predict"], ("kernels", "learning", "predicting-rankings")),
    **dict.fromkeys(
        ["consensus", "embed", "cluster", "compare", "report"], ("kernels", "exploring")
    ),
}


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
def test_every_command_and_option_has_help_and_is_in_the_manual(name):
    pages = ["commands", *TOPICS.get(name, ())]
    manual = "".join((ROOT / f"docs/{page}.md").read_text("utf-8") for page in pages)
    assert COMMANDS[name].help
    assert f"rankkern {name}" in manual
    reading = {option.name for option in click.command()(input_options(lambda: None)).params}
    for option in COMMANDS[name].params:
        if isinstance(option, click.Option):
            assert option.help, option.name
            page = (ROOT / "docs/input.md").read_text("utf-8") if option.name in reading else manual
            for flag in option.opts + option.secondary_opts:
                assert re.search(rf"(?<![\w-]){flag}(?![\w-])", page), flag


def test_the_help_sorts_options_under_titles():
    text = run("gram", "--help").stdout
    places = ["Options:", "--jobs N", "Kernel options:", "--beta B", "Input options:", "--layout"]
    assert sorted(places, key=text.index) == places


@pytest.mark.parametrize("name", COMMANDS)
def test_the_example_in_each_help_runs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = (ROOT / "sample_data/simulated_survey.csv").read_text("utf-8").splitlines()
    short = [row for row in rows if row.count(">") < 4][:60]
    for file in ("votes.csv", "new.csv"):
        (tmp_path / file).write_text("\n".join(short))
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
