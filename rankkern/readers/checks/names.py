"""Names that are something else: a count and a name, several names, a remark or padding."""

import re

import numpy as np

from rankkern.errors import DataError
from rankkern.rankings.faults import shown
from rankkern.rankings.rows import Rows
from rankkern.readers.errors import Advice, ReadError
from rankkern.readers.items import MANY_NAMES, warn
from rankkern.readers.lists import SIGN_NAMES
from rankkern.readers.options import Options
from rankkern.readers.spelling import FILLERS, SHORT_MARKS, loosely
from rankkern.readers.tables import SAMPLE
from rankkern.spelling import option
from rankkern.support.arrays import Flags, Ints
from rankkern.support.numbers import is_number

_OPENING = re.compile(r"(?:[0-9]++(?:\s*+[:*×.)]|\s?x\s|\s)|[-•]\s|[^:]++:)\s*+(.+)", re.DOTALL)
_CLOSING = re.compile(r"(.{0,200}?\S)(?:\s?[:*×]\s?|\sx\s?|\s[(\[])[0-9]++[)\]]?")
_SCORED = re.compile(r"(.{0,200}?\S)\s*[:(\[]\s*-?[0-9]*+(?:[.,][0-9]++%?|%)[)\]]?")
_TIED = re.compile(r"(?i)(.{0,200}?\S)\s*[(\[](?:tied?|equal|joint|ex aequo|=)[)\]]")
_TIE_SIGNS = "|;=~\n"
_OTHER_SIGN = re.compile(r"""[^\w\s.:'"*()\[\]{}-]""")
_PUNCTUATION = "-–—_.…?*/# "


def _doubt(cause: str, vouched: bool, *advice: Advice) -> None:
    """Stop, unless the file vouches for its names: what `inspect -o` stored must open."""
    if vouched:
        warn(f"{cause}, but counts as one item")
        return
    raise ReadError(f"{cause} (if it is one item, list the items with {option('items')})", advice)


def check_names(rows: Rows, names: list[str], options: Options, vouched: bool = False) -> None:
    """Stop at a name that is a known one with something more, several names, or a mere sign."""
    _check_affixes(rows, names, options, vouched)
    _check_scored(names, len(rows.members), options, vouched)
    check_joined(rows, names, options, vouched)
    check_dashes(names, options, vouched)


def _check_affixes(rows: Rows, names: list[str], options: Options, vouched: bool) -> None:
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
            if most_rows or (set(names[at]) & set(":*") and len(names) <= MANY_NAMES):
                cause = (
                    f"{shown(names[at])} is {shown(bare[at])} with {what}, which needs a column "
                    f"of its own ({option('count_column')}, {option('id_column')}), or "
                    f"{option('layout', 'abif')} for lines such as '4: a > b'"
                )
                _doubt(cause, vouched)


def check_joined(rows: Rows, names: list[str], options: Options, vouched: bool = False) -> None:
    """A name made of other names, as `a|b` and `a and b` are, stands for a tie."""
    known = set(names)
    for name in [name for name in names[:2000] if name not in options.declared]:
        if (tied := _TIED.fullmatch(name)) and tied[1] in known:
            _doubt(f"{shown(name)} is {shown(tied[1])} with a remark; a tie is a = b", vouched)
    for sign in _joining_signs(names):
        # An overvote may be the only ballot that names some candidate.
        enough = any if sign == "|" else all
        joined = {
            at: pieces
            for at, name in enumerate(names)
            if sign in name and len(pieces := _pieces(name, sign, known)) > 1
            if enough(piece in known for piece in pieces) and name not in options.declared
        }
        if not joined or _share_beside_their_pieces(rows, names, joined) >= 0.1:
            continue
        if sign in _TIE_SIGNS:  # unless it is common within names, as in the titles of web pages
            whole = any(known.issuperset(pieces) for pieces in joined.values())
            uses = np.isin(rows.members, list(joined)).sum()
            with_sign = sum(sign in name for name in names)
            is_tie = whole or max(uses, with_sign) <= 2 * len(joined)
        else:
            is_tie = len(names) <= MANY_NAMES
        if is_tie:
            advice = Advice(
                "if they share a place", tie_separator=SIGN_NAMES.get(sign, sign.strip())
            )
            _doubt(f"{shown(names[next(iter(joined))])} is made of other names", vouched, advice)
            return


def _pieces(name: str, sign: str, known: set[str]) -> list[str]:
    """The name cut at the sign, and at its commas too if it reads like `a, b and c`."""
    pieces = [piece.strip() for piece in name.strip("{}[]()").split(sign)]
    if sign.startswith(" ") and pieces[0] not in known:
        pieces[:1] = map(str.strip, pieces[0].rstrip(",").split(","))
    return pieces


def _joining_signs(names: list[str]) -> list[str]:
    """The signs in any name, and the words that stand between two names in a third."""
    everything = "".join(names)
    signs = [*_TIE_SIGNS, *",/+&"]
    if len(names) <= MANY_NAMES:
        signs += sorted(set(_OTHER_SIGN.findall(everything)))[:10]
        for name in names:
            for last in [last for last in names if name.endswith(f" {last}")]:
                words = name[: -len(last)].split()
                between = (" ".join(words[-count:]) for count in (1, 2) if count < len(words))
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
    """Stop at a name that stands for an empty place. `members` has the rows' items, best first."""
    ends = np.cumsum(lengths[: 1 + 200_000 // max(1, int(lengths[:1].sum()))])
    if len(names) < 2 or not len(ends):
        return
    listed = members[: ends[-1]]
    owners = np.repeat(np.arange(len(ends)), lengths[: len(ends)])[listed >= 0]
    items = listed[listed >= 0]

    def uses(where: Flags) -> Ints:
        return np.bincount(items[where], minlength=len(names))

    is_last = np.diff(owners, append=-1) != 0
    next_is_same = np.diff(items, append=-1) == 0
    opens = uses(np.diff(owners, prepend=-1) != 0)
    closes = uses(is_last)
    repeats = uses(~is_last & next_is_same)
    only_last = (uses(~is_last & ~next_is_same) == 0) & (closes > 0)
    # An item that all put last is no padding, so every row must leave some name out.
    has_room = len(names) > lengths.max()
    has_blanks = len(items) < len(listed) or lengths.min() < lengths.max()
    # An unpopular item may also come only last, so an ordinary word must be alone in that.
    candidates = sorted(np.flatnonzero(only_last).tolist(), key=lambda item: -closes[item])[:20]
    is_alone = len({loosely(names[item]) for item in candidates}) == 1
    others_move = (opens[closes > 0] > 0).sum() >= 0.6 * ((closes > 0) & ~only_last).sum() > 0
    # In a chain or a comparison, it may simply always lose.
    stands_out = is_alone and others_move and has_room and options.last
    often = max(10, len(ends) / 4) if has_blanks else max(5, len(ends) / 20)
    are_words = sum(map(is_number, names[:1000])) <= 2

    for item in candidates:
        name = names[item]
        if is_number(name):
            is_code = name == "0" or name.startswith("-") or (are_words and closes[item] > 1)
            is_filler = is_code and has_room and not has_blanks
        else:
            is_filler = name.lower() in (*FILLERS, *SHORT_MARKS) or not name.strip(_PUNCTUATION)
        fills_places = repeats[item] >= max(2, len(ends) / 10) and not opens[item]
        closes_often = stands_out and closes[item] >= often and not opens[item]
        if fills_places or closes_often or (is_filler and len(names) > 2):
            _doubt_padding(name, "only ever fills the last places", options, vouched=False)


def check_dashes(names: list[str], options: Options, vouched: bool = False) -> None:
    """Among a few words, a name such as `-` or `?` is an empty place wherever it stands."""
    signs = [name for name in names[:MANY_NAMES] if not any(map(str.isalnum, name))]
    if len(names) <= MANY_NAMES and 3 * len(signs) <= len(names):
        for name in [name for name in signs if not name.strip(_PUNCTUATION)]:
            _doubt_padding(name, "is no word, unlike the other names", options, vouched)


def _doubt_padding(name: str, why: str, options: Options, vouched: bool) -> None:
    if name not in options.declared:
        advice = Advice("if it marks an empty place", missing=[*sorted(options.markers), name])
        _doubt(f"{shown(name)} {why}", vouched, advice)


def _check_scored(names: list[str], uses: int, options: Options, vouched: bool) -> None:
    """Stop where names that seldom repeat in their `uses` are a few items, each with its score."""
    scored = [match for match in map(_SCORED.fullmatch, names[:SAMPLE]) if match]
    if 2 * len(scored) > len(names[:SAMPLE]) and 2 * len(names) > uses:
        items = {match[1] for match in scored}
        if 2 < 2 * len(items) <= len(scored) and scored[0][0] not in options.declared:
            cause = (
                f"{shown(scored[0][0])} is {shown(scored[0][1])} with a score, which needs a "
                f"column of its own, as in {option('layout', 'long')}"
            )
            _doubt(cause, vouched)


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
