import re

import click
import pytest

from rankkern import __version__
from rankkern.cli import main
from rankkern.cli.options import input_options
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
def test_every_command_and_option_has_help_and_is_in_the_manual(name):
    manual = (ROOT / "docs/commands.md").read_text("utf-8")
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


def test_version():
    assert __version__ in run("--version").stdout
