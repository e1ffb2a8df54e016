"""The options that say how a file holds its rankings, made from the readers' table."""

from dataclasses import Field, fields
from typing import Any

import click

from rankkern.cli.options import INPUT_FILE, Function, OptionGroup
from rankkern.readers.keywords import SUBJECTS, ReadOptions

_BY_VALUE: dict[str, dict[str, Any]] = {
    "": {"is_flag": True},
    "N": {"type": int},
    "K": {"type": click.IntRange(min=1)},
    "FILE": {"type": INPUT_FILE},
    "MARK": {"multiple": True},
}


def _settings(option: Field[Any]) -> dict[str, Any]:
    takes = option.metadata["takes"]
    settings = {"help": option.metadata["help"]}
    if option.default is not None:
        settings["default"] = option.default
        settings["help"] += f" Default: {option.default}."
    if option.name == "header":
        return settings | {"flag": "--header/--no-header", "default": None}
    if isinstance(takes, tuple):
        return settings | {"type": click.Choice(takes)}
    return settings | {"metavar": takes or None} | _BY_VALUE.get(takes, {})


def _group(subject: str) -> OptionGroup:
    options = [each for each in fields(ReadOptions) if each.metadata["subject"] == subject]
    return OptionGroup(subject, **{option.name: _settings(option) for option in options})


class _InputOptions:
    """A decorator that adds a titled group for each subject, and can pick their values."""

    _groups = tuple(map(_group, SUBJECTS))

    def __call__(self, function: Function) -> Function:
        for group in reversed(self._groups):
            function = group(function)
        return function

    def pick(self, arguments: dict[str, Any]) -> dict[str, Any]:
        return {name: value for g in self._groups for name, value in g.pick(arguments).items()}


input_options = _InputOptions()
