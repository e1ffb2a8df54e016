"""Signs that what was read as a name is something else: an id, a remark, a list or a blank."""

import re

import numpy as np

from rankkern.errors import DataError
from rankkern.rankings.faults import shown
from rankkern.rankings.rows import Rows
from rankkern.rankings.texts import Texts
from rankkern.readers.errors import ReadError
from rankkern.readers.headers import has_notation
from rankkern.readers.items import warn
from rankkern.readers.spelling import FILLERS
from rankkern.readers.tables import SAMPLE, Table
from rankkern.support.arrays import Flags

_NAMES_SEEN = 2000
_OPENING = re.compile(r"(?:[0-9]+[.):]|[-•])\s+")


def check_for_ids(sample: list[str], names: list[str]) -> None:
    """In `v1,a > b`, read as one cell, each id would join the best item's name."""
    openings = [re.match(r'([^">=&,;\t]*+)[,;\t]([^>=&]*+)', text) for text in sample]
    known = set(names)
    ids = {opening[1] for opening in openings if opening}
    if len(ids) == len(sample) and any(own and own[2].strip() in known for own in openings):
        raise DataError(
            f"{shown(sample[0])} seems to be an id and a ranking, with no header; pass "
            "--delimiter, --no-header and --id-column 1, or put double quotes around the name"
        )


def check_for_arrows(sample: list[str]) -> None:
    """In `a -> b`, each shaft would join the name before it."""
    text = "\n".join(sample)
    if text.count("->") == text.count(">") > 0:
        raise DataError(
            f"{shown(next(own for own in sample if '->' in own))} has '->' where the notation "
            "has '>'; if a name ends in '-', put a space after it"
        )


def warn_of_decoration(sample: list[str], names: list[str]) -> None:
    """People number their lines, add remarks, and write ties in ways of their own."""
    known = set(names[:_NAMES_SEEN])
    listed = len(sample) > 1 and all(map(_OPENING.match, sample))
    listed = listed and not all(map(_OPENING.match, known))
    for name in names[:_NAMES_SEEN]:
        if len(name) < 1000 and (advice := _advice_on(name, known, listed)):
            warn(f"{shown(name)} counts as one item; {advice}")
            return


def _advice_on(name: str, known: set[str], listed: bool) -> str | None:
    if name in ("...", "…"):
        return "write * for all other items"
    if (listed and _OPENING.match(name)) or (": " in name and name.rpartition(": ")[2] in known):
        return "an id, a count or a bullet before a ranking needs a column of its own"
    if " # " in name:
        return "the notation has no remarks"
    pieces = [piece.strip() for piece in re.split("[,;~|]", name.strip("{}[]()"))]
    if len(pieces) > 1 and known.issuperset(filter(None, pieces)) and any(pieces):
        return "only '>', '=' (a tie) and '&' separate names"
    return None


def warn_of_strays(rows: Rows, names: list[str], texts: Texts, kept: Flags) -> None:
    lone = np.flatnonzero(rows.lengths == 1)
    once = lone[
        np.bincount(rows.members, minlength=len(names))[rows.members[rows.offsets[lone]]] == 1
    ]
    wanted = np.zeros(len(kept), dtype=np.bool_)
    wanted[np.flatnonzero(kept)[once]] = True
    for row, text in zip(np.flatnonzero(wanted), texts.select(wanted).tolist(), strict=True):
        if not text.endswith("*") and not text.startswith("*"):
            warn(
                f"row {row + 1} is the single name {shown(text)}, which no other row has; it "
                "counts as an item, so remove it if it is a title or a remark"
            )
            return


def check_lists(table: Table, at: int) -> None:
    """Lists written in another way would each pass for one long name."""
    sample = table.sample(at)
    if any(";" in cell for cell in sample):
        return
    if any(map(has_notation, sample)):
        cause = f"{shown(table.names[at])} holds the notation; pass --layout text"
        raise ReadError(cause, [{"layout": "text"}])
    for sign in ",|":
        parts = [part.strip() for cell in set(sample) for part in cell.split(sign)]
        if 2 * len(parts) >= 3 * len(set(parts)) > 0 or any(c.count(sign) > 1 for c in sample[:1]):
            raise DataError(
                f"{shown(sample[0])} would be one name, since only ';' separates the items of "
                "a list in a cell; check --delimiter, or write a;b;c"
            )
    check_for_spaced_lists([*sample, table.names[at]])


def check_for_spaced_lists(cells: list[str]) -> None:
    """Two names are seldom the same words in another order."""
    first: dict[tuple[str, ...], list[str]] = {}
    for cell in cells:
        words = cell.split()
        if len(words) > 2 and first.setdefault(tuple(sorted(words)), words) != words:
            raise DataError(
                f"{shown(cell)} would be one name; write a;b;c or a > b > c, or pass "
                "--delimiter space"
            )


def warn_of_padding(rows: Rows, names: list[str], width: int) -> None:
    """In an order, a filler that no item ever follows most likely stands for an empty place."""
    ends = rows.offsets[1 : 2 + min(SAMPLE, 100_000 // width)]
    members = rows.members[: ends[-1]] if len(ends) else rows.members
    inner = set(np.delete(members, ends - 1).tolist())
    for item in dict.fromkeys(members.tolist()):
        name = names[item]
        filler = name.lower() in FILLERS or (name == "0" and len(names) > width)
        if name.lower() == "skipped" or (filler and item not in inner and len(names) > 2):
            warn(f"{shown(name)} counts as an item; if it marks an empty place, pass --missing")
            return
