"""Names that are something else: a count and a name, several names, a remark or padding."""

import re
from collections.abc import Set
from itertools import compress
from typing import NoReturn

import numpy as np

from rankkern.errors import DataError
from rankkern.rankings.faults import shown
from rankkern.rankings.rows import Rows
from rankkern.readers.errors import Advice, ReadError
from rankkern.readers.items import MANY_NAMES
from rankkern.readers.lists import SIGN_NAMES
from rankkern.readers.options import Options
from rankkern.readers.spelling import FILLERS, SHORT_MARKS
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
_MOST_ROUNDS = 20
_MOST_PADDINGS = 3
_CHANCE = 0.05
_PUNCTUATION = "-–—_.…?*/# "


def _stop(cause: str, *advice: Advice) -> NoReturn:
    raise ReadError(f"{cause} (if it is one item, list the items with {option('items')})", *advice)


def check_names(rows: Rows, names: list[str], options: Options) -> None:
    """Stop at a name that is a known one with something more, several names, or a mere sign."""
    _check_affixes(rows, names, options)
    _check_scored(names, len(rows.members), options)
    check_joined(rows, names, options)
    check_dashes(names, options)


def _check_affixes(rows: Rows, names: list[str], options: Options) -> None:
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
                _stop(
                    f"{shown(names[at])} is {shown(bare[at])} with {what}, which needs a column "
                    f"of its own ({option('count_column')}, {option('id_column')}), or "
                    f"{option('layout', 'abif')} for lines such as '4: a > b'"
                )


def check_joined(rows: Rows, names: list[str], options: Options) -> None:
    """A name made of other names, as `a|b` and `a and b` are, stands for a tie."""
    known = set(names)
    for name in [name for name in names[:2000] if name not in options.declared]:
        if (tied := _TIED.fullmatch(name)) and tied[1] in known:
            _stop(f"{shown(name)} is {shown(tied[1])} with a remark; a tie is a = b")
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
            separator = SIGN_NAMES.get(sign, sign.strip())
            if any(len(own) > names[at].count(sign) + 1 for at, own in joined.items()):
                separator = f", {separator}"
            advice = Advice("if they share a place", tie_separator=separator)
            _stop(f"{shown(names[next(iter(joined))])} is made of other names", advice)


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
    """Stop at names that stand for an empty place. `members` has the rows' items, best first."""
    ends = np.cumsum(lengths[: 1 + 200_000 // max(1, int(lengths[:1].sum()))])
    if len(names) < 2 or not len(ends):
        return
    listed = members[: ends[-1]]
    owners = np.repeat(np.arange(len(ends)), lengths[: len(ends)])[listed >= 0]
    items = listed[listed >= 0]

    def uses(where: Flags) -> Ints:
        return np.bincount(items[where], minlength=len(names))

    is_first = np.diff(owners, prepend=-1) != 0
    is_last = np.diff(owners, append=-1) != 0
    before_other = ~is_last & (np.diff(items, append=-1) != 0)
    opens, closes, precedes = map(uses, (is_first, is_last, before_other))
    repeats = uses(~is_last & ~before_other)
    total = closes + precedes + repeats
    trails = ~_ahead_of_items(items, is_first, uses(is_first & before_other) > 0)
    is_padding = (
        trails & (repeats >= np.maximum(precedes, max(2, len(ends) / 10))) & (closes > opens)
    )

    # An item that all put last is no padding, so every row must leave some name out.
    has_room = len(names) > lengths.max()
    has_blanks = len(items) < len(listed) or lengths.min() < lengths.max()
    # An unpopular item may also come only last, but then by chance. In a chain, it may always lose.
    closers = ~trails & (closes > 0)
    if has_room and options.last and (opens[closers] > 0).sum() >= 0.6 * closers.sum() > 0:
        chance = ((closes + 1) / (total + 2))[closers].max() ** total * trails.sum()
        is_common = total >= len(ends) / (4 if has_blanks else 20)
        is_odd = trails & is_common & (opens == 0) & (chance < _CHANCE)
        is_padding |= is_odd & (is_odd.sum() <= _MOST_PADDINGS)

    are_words = sum(map(is_number, names[:1000])) <= 2
    only_last = np.flatnonzero((precedes == 0) & (closes > 0) & (len(names) > 2))
    for item in sorted(only_last.tolist(), key=lambda item: -closes[item])[:20]:
        name = names[item]
        if is_number(name):
            is_code = name == "0" or name.startswith("-") or (are_words and closes[item] > 1)
            is_padding[item] |= is_code and has_room and not has_blanks
        elif name.lower() in (*FILLERS, *SHORT_MARKS) or not name.strip(_PUNCTUATION):
            is_padding[item] = True
    _stop_at_padding([*compress(names, is_padding)], "only ever fills the last places", options)


def _ahead_of_items(items: Ints, is_first: Flags, is_item: Flags) -> Flags:
    """These items, and every name that comes before an item in some row, as no padding does."""
    places = np.arange(len(items))
    for _ in range(_MOST_ROUNDS if len(items) else 0):
        last = np.maximum.reduceat(np.where(is_item[items], places, -1), places[is_first])
        ahead = items[places <= last[np.cumsum(is_first) - 1]]
        if is_item[ahead].all():
            break
        is_item[ahead] = True
    return is_item


def check_dashes(names: list[str], options: Options) -> None:
    """Among a few words, a name such as `-` or `?` is an empty place wherever it stands."""
    signs = [name for name in names[:MANY_NAMES] if not any(map(str.isalnum, name))]
    if len(names) <= MANY_NAMES and 3 * len(signs) <= len(names):
        dashes = [name for name in signs if not name.strip(_PUNCTUATION)]
        _stop_at_padding(dashes, "is no word, unlike the other names", options)


def _stop_at_padding(names: list[str], why: str, options: Options) -> None:
    if marks := [name for name in names if name not in options.declared]:
        advice = Advice("if it marks an empty place", missing=[*sorted(options.markers), *marks])
        _stop(f"{shown(marks[0])} {why}", advice)


def _check_scored(names: list[str], uses: int, options: Options) -> None:
    """Stop where names that seldom repeat in their `uses` are a few items, each with its score."""
    scored = [match for match in map(_SCORED.fullmatch, names[:SAMPLE]) if match]
    if 2 * len(scored) > len(names[:SAMPLE]) and 2 * len(names) > uses:
        items = {match[1] for match in scored}
        if 2 < 2 * len(items) <= len(scored) and scored[0][0] not in options.declared:
            _stop(
                f"{shown(scored[0][0])} is {shown(scored[0][1])} with a score, which needs a "
                f"column of its own, as in {option('layout', 'long')}"
            )


def check_notation(sample: list[str], names: list[str], options: Options) -> None:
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
    for name in [name for name in names[:2000] if name not in options.declared]:
        if name in ("...", "…"):
            _stop(f"{shown(name)} stands where the notation has * for all other items")
        if " # " in name:
            _stop(f"{shown(name)} seems to end in a remark, which the notation has not")


def stray_lines(rows: Rows, names: list[str], texts: list[str], known: Set[str]) -> list[int]:
    """The rows at either end that are one phrase which no other has: a title or a source."""
    uses = np.bincount(rows.members, minlength=len(names))
    alone = rows.members[rows.offsets[:-1][rows.lengths == 1]]
    once = {names[item] for item in alone if uses[item] == 1} - known
    ordered = [row for row, text in enumerate(texts) if ">" in text]
    if 2 * len(ordered) < len(texts):
        return []
    outside = [*range(ordered[0]), *range(ordered[-1] + 1, len(texts))]
    return [row for row in outside if texts[row] in once and " " in texts[row]]
