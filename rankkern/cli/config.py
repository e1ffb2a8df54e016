"""`--config FILE.toml`: defaults for any option. A flag wins."""

import shlex
import tomllib
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from rankkern.cli.reporting import running_option
from rankkern.support.units import printable

CONFIG_VERSION = 1

# At the top of a file these name the matrix, which the cleaned rankings must not overwrite.
_ONLY_IN_SECTION = dict.fromkeys(
    ("inspect", "predict", "consensus", "embed", "cluster", "report"), ("output", "format")
)


def _load(context: click.Context, parameter: click.Parameter, path: Path | None) -> None:
    if path is None:
        return
    context.meta["rankkern.config"] = path  # it is an input too
    try:
        context.default_map = _defaults(context, tomllib.loads(path.read_text("utf-8-sig")), path)
    except (OSError, ValueError) as error:
        raise click.BadParameter(printable(f"{path}: {error}"), context, parameter) from None


config_option = running_option(
    "--config",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    is_eager=True,
    expose_value=False,
    callback=_load,
    help="A TOML file that supplies any option. A flag wins.",
)


def _parameters(command: click.Command) -> dict[str, click.Parameter]:
    """By key: the long flag without its dashes, or an argument's name."""
    found = {
        max(p.opts, key=len).lstrip("-"): p for p in command.params if "--config" not in p.opts
    }
    for child in getattr(command, "commands", {}).values():
        found |= _parameters(child)
    return found


def _defaults(context: click.Context, settings: dict[str, Any], path: Path) -> dict[str, Any]:
    version = settings.pop("version", CONFIG_VERSION)
    if version != CONFIG_VERSION:
        raise ValueError(f"it has version {version!r}, and this release reads {CONFIG_VERSION}")
    root = context.find_root().command
    commands: dict[str, click.Command] = getattr(root, "commands", {})
    sections = {key: settings.pop(key) for key in commands if isinstance(settings.get(key), dict)}
    for name, section in ((None, settings), *sections.items()):
        known = _parameters(root if name is None else commands[name])
        if unknown := [key for key in section if key.replace("_", "-") not in known]:
            raise ValueError(f"{name or 'rankkern'} has no option {unknown[0]!r}")

    # Keys that only another command takes are left to it, so that one file serves a pipeline.
    own = _parameters(context.command)
    command = _command_name(context)
    section = sections.get(command, {})
    for key in _ONLY_IN_SECTION.get(command, ()):
        settings.pop(key, None)
    chosen = {key.replace("_", "-"): value for key, value in [*settings.items(), *section.items()]}
    return {
        str(own[key].name): _as_flag(own[key], value, path.parent)
        for key, value in chosen.items()
        if key in own
    }


def _command_name(context: click.Context) -> str:
    """`cache`, even within `cache list`."""
    while context.parent is not None and context.parent.parent is not None:
        context = context.parent
    return str(context.command.name)


def _as_flag(parameter: click.Parameter, value: Any, folder: Path) -> Any:
    """What the command line would have said. Paths count from the file's own folder."""
    if parameter.multiple or parameter.name == "command":
        return [str(each) for each in (value if isinstance(value, list) else [value])]
    if isinstance(value, dict):
        raise ValueError(f"{parameter.name} must be a value, not a table")
    text = ",".join(map(str, value)) if isinstance(value, list) else str(value)
    kind, colon, rest = text.partition(":") if parameter.name == "weights" else ("", "", text)
    if not colon:
        kind, rest = "", text
    is_file = parameter.name == "steps" or (parameter.name in ("weights", "places") and "." in rest)
    if is_file or (isinstance(parameter.type, click.Path) and text != "-"):
        return f"{kind}{colon}{folder / Path(rest).expanduser()}"
    return text


def exact_command() -> str:
    """The call, with whatever a config file supplied written out."""
    context = click.get_current_context()
    words = ["rankkern", str(context.command.name)]
    for parameter in context.command.params:
        name = str(parameter.name)
        if name not in context.params or context.get_parameter_source(name) not in (
            ParameterSource.COMMANDLINE,
            ParameterSource.DEFAULT_MAP,
        ):
            continue
        value = context.params[name]
        long = max(parameter.opts, key=len)
        if isinstance(parameter, click.Argument):
            words.append(str(value))
        elif isinstance(value, bool):
            words += [long] if value else parameter.secondary_opts
        else:
            for each in value if parameter.multiple else [value]:
                words += [long, str(each)]
    return shlex.join(words)
