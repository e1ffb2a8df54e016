"""Names that are something else: a count and a name, several names, a remark or padding."""

import re

import numpy as np

from rankkern.errors import DataError
from rankkern.rankings.faults import shown
from rankkern.rankings.rows import Rows
from rankkern.rankings.texts import Texts
from rankkern.readers.errors import ReadError
from rankkern.readers.items import warn
from rankkern.readers.lists import SIGN_NAMES
from rankkern.readers.options import Options
from rankkern.readers.spelling import FILLERS
from rankkern.readers.tables import SAMPLE
from rankkern.support.arrays import Flags, Ints, offsets_of

_OPENING = re.compile(r"(?:[0-9]++(?:\s*+[:*×.)]|\s?x\s|\s)|[-•]\s|[^:]++:)\s*+(.+)", re.DOTALL)
_CLOSING = re.compile(r"(.{0,200}?\S)(?:\s?[:*×]\s?|\sx\s?|\s[(\[])[0-9]++[)\]]?")
_TIE_SIGNS = "|;=~\n"
_OTHER_SIGN = re.compile(r"""[^\w\s.:'"*()\[\]{}-]""")
_DECLARE = "if it is one item, list the items with --items"


def check_affixes(rows: Rows, names: list[str], options: Options, vouched: bool = False) -> None:
    """In `4: a > b`, `Ann: a > b` or `a > b (4)`, what opens or ends the row would join a name."""
    if len(names) > 100_000 or not len(rows.members):
        return
    known = set(names)
    uses = np.bincount(rows.members, minlength=len(names))
    for pattern, ends, what in (
        (_OPENING, rows.offsets[:-1], "a count, an id or a bullet before it"),
        (_CLOSING, rows.offsets[1:] - 1, "a count after it"),
    ):
        bare = {at: found[1] for at, name in enumerate(names) if (found := pattern.fullmatch(name))}
        at_end = np.bincount(rows.members[ends[rows.lengths > 0]], minlength=len(names))
        only_there = at_end == uses
        suspects = [at for at, rest in bare.items() if rest in known and only_there[at]]
        for at in [at for at in suspects if names[at] not in options.declared][:1]:
            cause = f"{shown(names[at])} is {shown(bare[at])} with {what}"
            if not vouched and 2 * (at_end * only_there)[list(bare)].sum() > max(len(rows), 2):
                raise DataError(
                    f"{cause}; give those a column of their own (--count-column, --id-column), or "
                    f"for lines such as '4: a > b' pass --layout abif; {_DECLARE}"
                )
            if ":" in names[at] or "*" in names[at]:
                warn(f"{cause}, and counts as one item")


def check_joined(rows: Rows, names: list[str], options: Options, vouched: bool = False) -> None:
    """A name made of other names, as `a|b` is, stands for a tie."""
    known = set(names)
    everything = "".join(names)
    others = sorted(set(_OTHER_SIGN.findall(everything)))[:10] if len(names) <= 10_000 else []
    for sign in dict.fromkeys(own for own in (*_TIE_SIGNS, *",/+&", *others) if own in everything):
        # An overvote may be the only ballot that names some candidate.
        enough = any if sign == "|" else all
        joined = {
            at: pieces
            for at, name in enumerate(names)
            if len(pieces := [own.strip() for own in name.strip("{}[]()").split(sign)]) > 1
            if enough(piece in known for piece in pieces) and name not in options.declared
        }
        if not joined or (beside := _share_beside_their_pieces(rows, names, joined)) >= 0.5:
            continue
        if sign not in _TIE_SIGNS:  # it is common within a name, such as C/C++
            doubtful = len(joined) == 1 or beside >= 0.1
        else:  # as in the titles of web pages
            whole = any(known.issuperset(pieces) for pieces in joined.values())
            uses = np.isin(rows.members, list(joined)).sum()
            rare = uses <= 2 * len(joined) >= sum(sign in name for name in names)
            doubtful = not (whole or rare)
        word = SIGN_NAMES.get(sign, f"'{sign}'")
        advice = f"pass --tie-separator {word} if they share a place; {_DECLARE}"
        name = shown(names[next(iter(joined))])
        if vouched or doubtful:
            warn(f"{name} counts as one item, but is made of other names; {advice}")
            return
        raise ReadError(
            f"{name} is made of other names; {advice}",
            [{"tie_separator": SIGN_NAMES.get(sign, sign)}],
        )


def _share_beside_their_pieces(rows: Rows, names: list[str], joined: dict[int, list[str]]) -> float:
    """Someone who ranks `salt/pepper` and also `salt` takes them for two things."""
    places = np.flatnonzero(np.isin(rows.members, list(joined)))[:SAMPLE]
    beside = 0
    for place, row in zip(places, np.searchsorted(rows.offsets, places, "right") - 1, strict=True):
        own = {names[item] for item in rows.members_of(slice(row, row + 1))[:1000].tolist()}
        beside += not own.isdisjoint(joined[rows.members[place]])
    return beside / len(places) if len(places) else 1.0


def check_padding(members: Ints, lengths: Ints, names: list[str], options: Options) -> None:
    """In an order, a name that no other ever follows most likely stands for an empty place."""
    ends = offsets_of(lengths[: min(SAMPLE, 1 + 100_000 // max(1, int(lengths[0])))])
    lists = [own[own >= 0].tolist() for own in np.split(members[: ends[-1]], ends[1:-1])]
    inner = {item for own in lists for item in own if item != own[-1]}
    for item in dict.fromkeys(own[-1] for own in lists if own):
        name = names[item]
        if item in inner or name in options.declared:
            continue
        filler = name.lower() in FILLERS or (name == "0" and len(names) > lengths.max())
        repeated = sum(own.count(item) > 1 for own in lists)
        ever_first = not filler and repeated and item in members[offsets_of(lengths)[:-1]]
        if repeated >= (1 if filler else max(2, len(lists) / 10)) and not ever_first:
            raise ReadError(
                f"{shown(name)} fills the last places of several rows; if it marks an empty place "
                f"pass --missing {shown(name)}, and {_DECLARE}",
                [{"missing": [*options.markers, name]}],
            )
        if filler and len(names) > 2:
            warn(f"{shown(name)} counts as an item; if it marks an empty place, pass --missing")
            return


def check_notation(sample: list[str], names: list[str]) -> None:
    """People put ids before their rankings, draw arrows and add remarks."""
    openings = [re.match(r'([^">=&,;\t]*+)[,;\t]([^>=&]*+)', text) for text in sample]
    known = set(names)
    ids = {opening[1] for opening in openings if opening}
    if len(ids) == len(sample) and any(own and own[2].strip() in known for own in openings):
        raise DataError(
            f"{shown(sample[0])} seems to be an id and a ranking, with no header; pass "
            "--delimiter, --no-header and --id-column 1, or put double quotes around the name"
        )
    text = "\n".join(sample)
    if text.count("->") == text.count(">") > 0:
        raise DataError(
            f"{shown(next(own for own in sample if '->' in own))} has '->' where the notation "
            "has '>'; if a name ends in '-', put a space after it"
        )
    for name in known & {"...", "…"}:
        warn(f"{shown(name)} counts as one item; write * for all other items")
    for name in [name for name in names[:2000] if " # " in name][:1]:
        warn(f"{shown(name)} counts as one item; the notation has no remarks")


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
