"""An option as its caller writes it: `--n-items 10` in a shell, and `n_items=10` in Python."""

import shlex
from collections.abc import Iterator
from contextlib import contextmanager

# The keywords that are not simply their flag's name.
_KEYWORDS = {
    "jobs": "n_jobs",
    "group": "groups",
    "with_columns": "columns",
    "weight_column": "survey_weights",
}

_in_shell = False


def option(name: str, value: object = None) -> str:
    """An option as the caller would write it: `--n-items 10` in a shell, `n_items=10` in Python.

    `name` is the flag's, with underscores. True is a switch, and False its `--no-` form.
    """
    if not _in_shell:
        keyword = _KEYWORDS.get(name, name)
        return keyword if value is None else f"{keyword}={value!r}"
    dashed = name.replace("_", "-")
    if value is False:
        return f"--no-{dashed}"
    flag = f"-{dashed}" if len(dashed) == 1 else f"--{dashed}"
    return flag if value is None or value is True else f"{flag} {shlex.quote(str(value))}"


def either(in_shell: str, in_python: str) -> str:
    """For advice that no change of spelling would make true in both places."""
    return in_shell if _in_shell else in_python


@contextmanager
def as_flags(wanted: bool = True) -> Iterator[None]:
    """For the whole process, since a command's worker threads raise errors too."""
    global _in_shell
    before, _in_shell = _in_shell, wanted
    try:
        yield
    finally:
        _in_shell = before
