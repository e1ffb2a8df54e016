"""No command overwrites a file that it reads, however either is named."""

import os
import sys
from pathlib import Path

import click
import pytest

from rankkern.cli import main
from tests.cli.running import run, start


def file_options(command, wanted):
    found = (each for each in command.params if isinstance(each.type, click.Path))
    return [each for each in found if wanted(each.type)]


def words(parameter, path):
    return [path] if isinstance(parameter, click.Argument) else [parameter.opts[0], path]


PAIRS = {
    f"{name} {source.name} {target.name}": (name, source, target)
    for name, command in main.commands.items()
    for source in file_options(command, lambda kind: kind.exists)
    for target in file_options(command, lambda kind: not kind.readable)
}


@pytest.mark.parametrize("pair", PAIRS)
def test_no_output_option_may_name_an_input(pair):
    name, source, target = PAIRS[pair]
    Path("mine").write_text("version = 1\n")
    os.link("mine", "link.csv")
    required = (each for each in main.commands[name].params if each.required)
    given = {
        each: "1" if isinstance(each.type, click.IntRange) else "mixed.csv" for each in required
    }
    given |= {source: "mine", target: "link.csv"}
    call = [word for each, path in given.items() for word in words(each, path)]
    assert "would overwrite the input mine" in run(name, *call, code=2).stderr
    assert Path("mine").read_text() == "version = 1\n"


def test_the_standard_streams_count_as_the_files_behind_them():
    before = Path("mixed.csv").read_bytes()
    with open("mixed.csv", "rb") as source, open("mixed.csv", "ab") as target:
        reading = start("gram", "-", "-o", "mixed.csv", stdin=source)
        appending = start("gram", "mixed.csv", "-o", "-", stdout=target)
        for process in (reading, appending):
            assert b"would overwrite the input" in process.communicate()[1]
            assert process.returncode == 2
    assert Path("mixed.csv").read_bytes() == before


def test_merge_expands_its_own_patterns_on_windows(monkeypatch):
    for number in (1, 2):
        run(*f"gram mixed.csv --kernel kendall --shard {number}/2 -o {number}.npy".split())
    monkeypatch.setattr(sys.modules["rankkern.cli.merge"], "_SHELL_EXPANDS", False)
    assert "7 x 7" in run("merge", "?.npy", "-o", "whole.npy").stderr
