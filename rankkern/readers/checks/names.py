"""Names that are something else: a count and a name, several names, a remark or padding."""

import re

import numpy as np

from rankkern.errors import DataError
from rankkern.rankings.faults import shown
from rankkern.rankings.rows import Rows
from rankkern.readers.errors import Advice, ReadError
from rankkern.readers.items import warn
from rankkern.readers.lists import SIGN_NAMES
from rankkern.readers.options import Options
from rankkern.readers.spelling import FILLERS, SHORT_MARKS
from rankkern.readers.tables import SAMPLE
from rankkern.spelling import option
from rankkern.support.arrays import Ints
from rankkern.support.numbers import is_number

_OPENING = re.compile(r"(?:[0-9]++(?:\s*+[:*×.)]|\s?x\s|\s)|[-•]\s|[^:]++:)\s*+(.+)", re.DOTALL)
_CLOSING = re.compile(r"(.{0,200}?\S)(?:\s?[:*×]\s?|\sx\s?|\s[(\[])[0-9]++[)\]]?")
_TIE_SIGNS = "|;=~\n"
_OTHER_SIGN = re.compile(r"""[^\w\s.:'"*()\[\]{}-]""")
_PUNCTUATION = "-–—_.…?*/# "
_MANY_NAMES = 300  # among more, as of web pages or films, some name is made of others by chance
_LEAST_PADDED = 5  # rows, and a twentieth of all, that an ordinary word must end to be padding


def _doubt(cause: str, vouched: bool, *advice: Advice) -> None:
    """Stop, unless the file vouches for its names: what `inspect -o` stored must open."""
    if vouched:
        warn(f"{cause}, but counts as one item")
        return
    raise ReadError(f"{cause} (if it is one item, list the items with {option('items')})", advice)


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
        bare = {at: match[1] for at, name in enumerate(names) if (match := pattern.fullmatch(name))}
        at_end = np.bincount(rows.members[ends[rows.lengths > 0]], minlength=len(names))
        only_there = at_end == uses
        suspects = [at for at, rest in bare.items() if rest in known and only_there[at]]
        for at in [at for at in suspects if names[at] not in options.declared][:1]:
            most_rows = 2 * (at_end * only_there)[list(bare)].sum() > max(len(rows), 2)
            if most_rows or (set(names[at]) & set(":*") and len(names) <= _MANY_NAMES):
                cause = (
                    f"{shown(names[at])} is {shown(bare[at])} with {what}, which needs a column "
                    f"of its own ({option('count_column')}, {option('id_column')}), or "
                    f"{option('layout', 'abif')} for lines such as '4: a > b'"
                )
                _doubt(cause, vouched)


def check_joined(rows: Rows, names: list[str], options: Options, vouched: bool = False) -> None:
    """A name made of other names, as `a|b` and `a and b` are, stands for a tie."""
    known = set(names)
    for sign in _joining_signs(names):
        # An overvote may be the only ballot that names some candidate.
        enough = any if sign == "|" else all
        joined = {
            at: pieces
            for at, name in enumerate(names)
            if len(pieces := [piece.strip() for piece in name.strip("{}[]()").split(sign)]) > 1
            if enough(piece in known for piece in pieces) and name not in options.declared
        }
        if not joined or _share_beside_their_pieces(rows, names, joined) >= 0.1:
            continue
        if sign in _TIE_SIGNS:  # unless it is common within names, as in the titles of web pages
            whole = any(known.issuperset(pieces) for pieces in joined.values())
            uses = np.isin(rows.members, list(joined)).sum()
            is_tie = whole or uses <= 2 * len(joined) >= sum(sign in name for name in names)
        else:
            is_tie = len(names) <= _MANY_NAMES
        if is_tie:
            advice = Advice(
                "if they share a place", tie_separator=SIGN_NAMES.get(sign, sign.strip())
            )
            _doubt(f"{shown(names[next(iter(joined))])} is made of other names", vouched, advice)
            return


def _joining_signs(names: list[str]) -> list[str]:
    """The signs in any name, and the words that stand between two names in a third."""
    everything = "".join(names)
    signs = [*_TIE_SIGNS, *",/+&"]
    if len(names) <= _MANY_NAMES:
        signs += sorted(set(_OTHER_SIGN.findall(everything)))[:10]
        for name in names:
            for first in [first for first in names if name.startswith(f"{first} ")]:
                words = name[len(first) :].split()
                between = (" ".join(words[:count]) for count in (1, 2) if count < len(words))
                signs += [f" {word} " for word in between if word.replace(" ", "").isalpha()]
    return [sign for sign in dict.fromkeys(signs) if sign in everything]


def _share_beside_their_pieces(rows: Rows, names: list[str], joined: dict[int, list[str]]) -> float:
    """Someone who ranks `salt/pepper` and also `salt` takes them for two things."""
    places = np.flatnonzero(np.isin(rows.members, list(joined)))[:SAMPLE]
    beside = 0
    for place, row in zip(places, np.searchsorted(rows.offsets, places, "right") - 1, strict=True):
        listed = {names[item] for item in rows.members_of(slice(row, row + 1))[:1000].tolist()}
        beside += not listed.isdisjoint(joined[rows.members[place]])
    return beside / len(places) if len(places) else 1.0


def check_padding(members: Ints, lengths: Ints, names: list[str], options: Options) -> None:
    """In an order, a name that no other ever follows most likely stands for an empty place."""
    ends = np.cumsum(lengths[: 1 + 200_000 // max(1, int(lengths[0]))])
    listed = members[: ends[-1]]
    owners = np.repeat(np.arange(len(ends)), lengths[: len(ends)])[listed >= 0]
    items = listed[listed >= 0]
    goes_on = owners[1:] == owners[:-1]
    followed = np.bincount(items[:-1][goes_on & (items[1:] != items[:-1])], minlength=len(names))
    repeated = np.bincount(items[1:][goes_on & (items[1:] == items[:-1])], minlength=len(names))
    closes = np.bincount(items[np.diff(owners, append=-1) != 0], minlength=len(names))
    opens = np.bincount(items[np.diff(owners, prepend=-1) != 0], minlength=len(names))
    trailing = np.flatnonzero((followed == 0) & (closes > 0)).tolist()
    # An item that all put last is no padding, and nor is one where blanks do that job.
    could_pad = len(names) > lengths.max() and len(items) == len(listed)
    others_move = (opens[closes > 0] > 0).sum() >= 0.6 * (np.count_nonzero(closes) - 1) > 0
    numbered = sum(map(is_number, names[:1000])) > 2
    for item in sorted(trailing, key=lambda item: -closes[item])[:20]:
        name = names[item]
        if is_number(name):
            among_words = not numbered and closes[item] > 1
            is_filler = could_pad and (name == "0" or name.startswith("-") or among_words)
        else:
            is_filler = name.lower() in (*FILLERS, *SHORT_MARKS) or not name.strip(_PUNCTUATION)
        is_frequent = closes[item] >= max(_LEAST_PADDED, len(ends) / 20) and not opens[item]
        fills_places = repeated[item] >= max(2, len(ends) / 10) and not opens[item]
        stands_out = is_frequent and could_pad and others_move and len(trailing) == 1
        stands_out = stands_out and options.unranked != "unknown"  # in a chain, it may always lose
        is_padding = fills_places or stands_out or (is_filler and len(names) > 2)
        if is_padding and name not in options.declared:
            advice = Advice("if it marks an empty place", missing=[*sorted(options.markers), name])
            _doubt(f"{shown(name)} only ever fills the last places", False, advice)


def check_notation(sample: list[str], names: list[str], options: Options, vouched: bool) -> None:
    """People put ids before their rankings, draw arrows and add remarks."""
    openings = [re.match(r'([^">=&,;\t]*+)[,;\t]([^>=&]*+)', text) for text in sample]
    known = set(names)
    ids = {opening[1] for opening in openings if opening}
    if len(ids) == len(sample) and any(each and each[2].strip() in known for each in openings):
        raise DataError(
            f"{shown(sample[0])} seems to be an id and a ranking, with no header; pass "
            f"{option('delimiter')}, {option('header', False)} and {option('id_column', '1')}, or "
            "put double quotes around the name"
        )
    text = "\n".join(sample)
    if text.count("->") == text.count(">") > 0:
        raise DataError(
            f"{shown(next(line for line in sample if '->' in line))} has '->' where the notation "
            "has '>'; if a name ends in '-', put a space after it"
        )
    for name in sorted(known & {"...", "…"} - options.declared):
        _doubt(f"{shown(name)} stands where the notation has * for all other items", vouched)
    for name in [name for name in names[:2000] if " # " in name and name not in options.declared]:
        _doubt(f"{shown(name)} seems to end in a remark, which the notation has not", vouched)


def stray_lines(rows: Rows, names: list[str], texts: list[str]) -> list[int]:
    """The rows at either end that are one phrase which no other has: a title or a source."""
    uses = np.bincount(rows.members, minlength=len(names))
    alone = rows.members[rows.offsets[:-1][rows.lengths == 1]]
    once = {names[item] for item in alone if uses[item] == 1}
    ordered = [row for row, text in enumerate(texts) if ">" in text]
    if 2 * len(ordered) < len(texts):
        return []
    outside = [*range(ordered[0]), *range(ordered[-1] + 1, len(texts))]
    return [row for row in outside if texts[row] in once and " " in texts[row]]
