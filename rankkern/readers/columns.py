"""Find columns by what the user calls them."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from itertools import groupby

from rankkern.errors import DataError
from rankkern.rankings.faults import shown
from rankkern.readers.errors import Advice, some
from rankkern.readers.options import read_option
from rankkern.readers.spelling import simplified
from rankkern.readers.tables import Table
from rankkern.spelling import option

_STEM = re.compile(r"(.+?)[_.:!|\s-]+(.+)", re.DOTALL)
_INDEX_NAMES = ("", "...1")  # as pandas and R write and reread their row names
_REREAD_INDEX = re.compile(r"unnamed: 0(\.[0-9]+)?")
# The options that take several columns, as `columns` does.
_SEVERAL = ("second_ranking", "with_columns", "covariates", "categorical")


def has_column(table: Table, name: str | int) -> bool:
    return bool(_matches(table, str(name))) or _is_position(table, str(name))


def _is_position(table: Table, name: str) -> bool:
    return re.fullmatch("[0-9]{1,9}", name) is not None and 1 <= int(name) <= len(table.names)


def find_column(table: Table, name: str | int, named_by: str) -> int:
    """By its name, else by a looser spelling of that, else by its position from 1."""
    name = str(name)
    matches = _matches(table, name)
    if not matches and _is_position(table, name):
        return int(name) - 1
    if len(matches) > 1:
        positions = ", ".join(str(at + 1) for at in matches[:8])
        raise DataError(
            f"{named_by}: the columns {positions} are all named {name!r}; give a position"
        )
    if not matches:
        raise DataError(f"{named_by}: no column is named {name!r}; there are {some(table.names)}")
    return matches[0]


def _matches(table: Table, name: str) -> list[int]:
    heading = table.heading
    key = simplified(name)
    everyone = range(len(table.names))
    return (
        [at for at in everyone if name in (table.names[at], heading.full_name(at))]
        or [at for at in everyone if key and key == simplified(table.names[at])]
        or [at for at, caption in heading.captions.items() if key == simplified(caption)]
    )


def pick_columns(
    table: Table, wanted: str | Sequence[str | int], notes: list[str], named_by: str | None = None
) -> list[int]:
    """By name, by a survey's question, by a pattern such as `g*`, or by positions, as `10-15`."""
    named_by = named_by or option("columns")
    questions = table.heading.questions
    if isinstance(wanted, str | int):
        whole = str(wanted) in (*table.names, *questions.values())
        wanted = [wanted] if whole else [part.strip() for part in str(wanted).split(",")]
    uses = Counter(table.names)
    unique = {name: at for at, name in enumerate(table.names) if uses[name] == 1}
    picked: list[int] = []
    for term in map(str, wanted):
        if term in unique:
            picked.append(unique[term])
        elif term not in uses and (span := re.fullmatch("([0-9]{1,9})-([0-9]{1,9})", term)):
            if not 1 <= int(span[1]) <= int(span[2]) <= len(table.names):
                raise DataError(f"{named_by}: {term} is not within columns 1-{len(table.names)}")
            picked += without_extras(table, [*range(int(span[1]) - 1, int(span[2]))], notes)
        elif term not in uses and (group := _group(table, term, named_by)):
            picked += without_extras(table, group, notes)
        else:
            picked.append(find_column(table, term, named_by))
    return list(dict.fromkeys(picked))


def is_listed(wanted: str | Sequence[str | int] | None) -> bool:
    """Whether the user has spelt the columns out, which a pattern does not."""
    return wanted is not None and not set(str(wanted)) & set("*?")


def id_columns(table: Table, wanted: str | None, name: str = "id_column") -> list[int]:
    """Those that the option names, where a column's own name comes before a list; or else `id`."""
    if wanted is None and table.is_transposed:  # its header named the rankings
        return []
    if wanted is None:
        return [at for at, header in enumerate(table.names) if header.lower() == "id"][:1]
    parts = [wanted] if has_column(table, wanted) else str(wanted).split(",")
    return list(
        dict.fromkeys(find_column(table, str(part).strip(), read_option(name)) for part in parts)
    )


def span_of(columns: Sequence[int]) -> str:
    """As `--columns` takes them: `2-4,7`."""
    runs = [
        [at for _, at in run]
        for _, run in groupby(enumerate(columns), lambda pair: pair[1] - pair[0])
    ]
    return ",".join(f"{run[0] + 1}" + (f"-{run[-1] + 1}" if len(run) > 1 else "") for run in runs)


def one_group(columns: Sequence[int], labels: Iterable[str]) -> list[Advice]:
    """For each label, such as a question or a contest, the advice to read only its columns."""
    groups: dict[str, list[int]] = {}
    for at, label in zip(columns, labels, strict=True):
        groups.setdefault(label, []).append(at)
    return [Advice(f"for {shown(label)}", columns=span_of(own)) for label, own in groups.items()]


def screens_of(table: Table, picked: list[int]) -> list[dict[str, int]] | None:
    """For each question or common stem, its items and where in `picked` they are."""
    heading = table.heading
    names = [table.names[at] for at in picked]
    period = len(set(names))
    if all(at in heading.questions for at in picked):
        keys = [(heading.questions[at], heading.item_name(at)) for at in picked]
    elif period < len(names) and names == names[:period] * (len(names) // period):
        keys = [(str(at // period), name) for at, name in enumerate(names)]
    else:
        keys = [(stem[1], stem[2]) for stem in map(_STEM.fullmatch, names) if stem]
    screens: dict[str, dict[str, int]] = {}
    for at, (screen, item) in enumerate(keys):
        screens.setdefault(screen, {})[item] = at
    return list(screens.values()) if len(set(keys)) == len(picked) else None


def columns_aside(
    table: Table, aside: Sequence[tuple[str, str]], optional: Sequence[str]
) -> dict[str, list[int]]:
    """The columns that other options name, in the order given."""
    by_role: dict[str, list[int]] = {}
    for role, name in aside:
        if role in optional:
            picked = _matches(table, name)
        elif role in _SEVERAL:
            picked = pick_columns(table, name, [], read_option(role))
        else:
            picked = [find_column(table, name, read_option(role))]
        by_role.setdefault(role, []).extend(picked)
    return by_role


def _group(table: Table, term: str, named_by: str) -> list[int]:
    """The columns of a survey's question, or those that match a pattern."""
    heading = table.heading
    asked = [at for at, text in heading.questions.items() if text.casefold() == term.casefold()]
    if asked or not set(term) & set("*?"):
        return asked
    pattern = term.replace("[", "[[]")  # brackets are common in survey headers
    for fold in (str, str.casefold):
        if matches := [
            at
            for at, name in enumerate(table.names)
            if any(fnmatchcase(fold(text), fold(pattern)) for text in {name, heading.full_name(at)})
        ]:
            return matches
    raise DataError(f"{named_by}: none of {some(table.names)} matches {term!r}")


def display_order(header: str) -> tuple[str, str]:
    """The question, and the choice if any, in Qualtrics' `Q1_DO_2`, `Q1_DO` or `DO-Q-Q1`."""
    match = re.fullmatch(r"(.+)_DO(?:_(\d+))?|DO-Q-(.+)", header)
    return (match[1] or match[3], match[2] or "") if match else ("", "")


def without_extras(table: Table, picked: list[int], notes: list[str]) -> list[int]:
    """Beside a question, Qualtrics has what was written in and the order of display."""
    names = table.names
    known = set(names)
    texts = [at for at in picked if names[at].endswith("_TEXT") and names[at][:-5] in known]
    stems = {at: stem for at in picked if (stem := display_order(names[at])[0])}
    asked = {names[at].rpartition("_")[0] for at in picked if stems}
    asked.update(table.heading.questions.values())
    orders = [at for at, stem in stems.items() if stem in asked]
    orders = orders if len(orders) < len(picked) else []
    table.set_aside(texts, "written-in text", notes)
    table.set_aside(orders, "the order of display, which is no ranking", notes)
    return sorted({*picked} - {*texts, *orders})


def without_old_indices(table: Table, picked: list[int], notes: list[str]) -> list[int]:
    """pandas adds one more each time that a file is read and saved again."""
    old = [at for at in picked[:10] if _REREAD_INDEX.fullmatch(table.names[at].lower())]
    table.set_aside(old, "earlier row numbers", notes)
    return [at for at in picked if at not in old]


def index_columns(table: Table) -> list[int]:
    """A data frame's index, or a first column of row names, as R and pandas write."""
    if table.heading.index:
        return list(table.heading.index)
    name = table.names[0].lower()
    cells = table.sample(0)
    if name in _INDEX_NAMES or _REREAD_INDEX.fullmatch(name):
        return [0] if cells else []
    counts = cells in ([str(at + base) for at in range(len(cells))] for base in (0, 1))
    # A rank cannot exceed the number of columns, so a longer count is no item.
    return [0] if name in ("x", "index", "#") and counts and len(cells) > len(table.names) else []


def item_names(table: Table, picked: list[int]) -> list[str]:
    heading = table.heading
    names = list(map(heading.item_name, picked))
    if len(set(names)) < len(names):
        names = [heading.full_name(at) for at in picked]
    if "" in names:
        raise DataError(f"column {picked[names.index('')] + 1} has values but no name")
    return names
