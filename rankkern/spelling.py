"""An option as its caller writes it: `--n-items 10` in a shell, and `n_items=10` in Python.

Messages are written once, with flags, and respelled when they are read in Python.
"""

import re
import shlex
from collections.abc import Iterator
from contextlib import contextmanager

_KEYWORDS = {
    "jobs": "n_jobs",
    "with_columns": "columns",
    "weight_column": "survey_weights",
    "group": "groups",
}
# After a flag, these words are its value, and any other plain word is the sentence going on.
_WORDS = (
    "adjacent|transposition|diffusion|mallows|kendall|spearman|weighted|high|cosine|relative|raw|"
    "text|order|ranks|scores|long|pairs|preflib|grid|best|last|unknown|error|skip|repair|space|"
    "tab|newline|json|classify|regress|conditional|rank|sum|product|auto|gaussian|polynomial|"
    "blt|abif|density|kemeny|worth|average|neighbours"
)
_QUOTED = r"""(?<!\w)(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")(?!\w)"""
_NUMBER = r"-?\d+(?:\.\d+)?(?:e[-+]?\d+)?(?![\w+:/]|[,-]\d)"
_TEXT = (
    rf"(?:{_WORDS})(?:-\w+)*\b(?!:\w)|[A-Z]+\b|[.,](?=\))|[\w-]*(?:\d|[:+,]\w)(?:[\w+/-]|[:,]\w)*"
)
_OPTION = re.compile(
    rf"{_QUOTED}|(?<![\w/.-])(?:--(?P<name>[a-z][a-z-]*)|-(?P<letter>k))(?![\w/-]|\.\w)"
    rf"(?: (?:(?P<literal>{_QUOTED}|{_NUMBER})|(?P<text>{_TEXT})))?"
)

_in_shell = False


@contextmanager
def as_flags(wanted: bool = True) -> Iterator[None]:
    """For the whole process, since a command's worker threads raise errors too."""
    global _in_shell
    before, _in_shell = _in_shell, wanted
    try:
        yield
    finally:
        _in_shell = before


def spelled(message: str) -> str:
    """Text in quotes is the user's own, and is left alone."""
    return message if _in_shell else _OPTION.sub(_as_keyword, message)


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


def _as_keyword(match: re.Match[str]) -> str:
    name = (match["name"] or match["letter"] or "").replace("-", "_")
    if not name:
        return match[0]
    if name.startswith("no_"):
        return f"{name[3:]}=False{match[0][len(name) + 2 :]}"
    value = match["literal"] or (match["text"] and repr(match["text"]))
    return _KEYWORDS.get(name, name) + (f"={value}" if value else "")
