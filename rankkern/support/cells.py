"""Keep a name from acting as a formula in a spreadsheet, or as a command in a terminal.

Such a name gets a leading apostrophe, and Python's escapes for its control characters and
backslashes. Any other name is left alone, and `unguard(guard(name)) == name` for every name.
"""

import re

import numpy as np

from rankkern.support.arrays import Array

_CONTROL = "\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069"
# A name that would be mistaken for a guarded one needs the guard too.
_RISKY = re.compile(rf"\A'*\s*[=+\-@＝＋－＠]|[{_CONTROL}]|\A'.*\\")
_TO_ESCAPE = re.compile(rf"[\\{_CONTROL}]")
_ESCAPE = re.compile(r"\\(?:[\\tnr]|x[0-9a-f]{2}|u[0-9a-f]{4})")


def guard(name: str) -> str:
    if not _RISKY.search(name):
        return name
    return "'" + _TO_ESCAPE.sub(lambda match: repr(match[0])[1:-1], name)


def unguard(cell: str) -> str:
    if not cell.startswith("'"):
        return cell
    name = _ESCAPE.sub(lambda match: match[0].encode().decode("unicode_escape"), cell[1:])
    return name if guard(name) == cell else cell


def unguard_all(cells: Array) -> Array:
    texts = cells.tolist()
    return np.array(list(map(unguard, texts)), dtype=object) if "'" in "".join(texts) else cells


def csv_cell(text: str) -> str:
    """Quoted also for `;`, at which a spreadsheet splits in many countries."""
    return '"' + text.replace('"', '""') + '"' if re.search(r'[",;\t\r\n]', text) else text
