"""SPSS and Stata files, read by pyreadstat."""

import codecs
import io
from collections import Counter
from dataclasses import replace
from typing import Any

from rankkern.errors import DataError, RankkernError
from rankkern.rankings.from_arrays import is_blank, name_of
from rankkern.readers.containers.frames import column_of
from rankkern.readers.errors import check_limit
from rankkern.readers.headers import Heading, item_in
from rankkern.readers.options import PAIR_ROLES, Options
from rankkern.readers.spelling import TELLING, place_within, simplified
from rankkern.readers.tables import Table

Labels = dict[Any, str]  # by code; it may leave some out

_NUMERIC_ROLES = ("rank_column", "score_column", "count_column", "weight_column")


def read_statistics(content: bytes, options: Options) -> Table:
    kind = "SPSS" if content.startswith(b"$FL") else "Stata"
    try:
        import pyreadstat
    except ImportError:
        raise DataError(
            f"{kind} files need the extra rankkern[stats]: in a clone, pip install '.[stats]'"
        ) from None

    read: Any = pyreadstat.read_sav if kind == "SPSS" else pyreadstat.read_dta
    # The library hands the name to iconv, which knows few of Python's aliases.
    encoding = options.encoding and codecs.lookup(options.encoding).name.replace("_", "-")
    settings = {"output_format": "dict", "encoding": encoding}
    try:
        _, facts = read(io.BytesIO(content), metadataonly=True, **settings)
        check_limit("cells", facts.number_columns * (facts.number_rows or 0))
        cells, facts = read(io.BytesIO(content), **settings)
    except (RankkernError, MemoryError):
        raise
    except Exception as error:  # the library has no one class for a damaged file
        raise DataError(f"it is not a readable {kind} file: {error}") from None

    scales = _scales(facts.variable_value_labels)
    labels = _item_labels(facts.variable_value_labels, list(cells), options)
    numeric = {simplified(str(getattr(options, role))) for role in options.given(*_NUMERIC_ROLES)}
    numeric |= {*TELLING["rank_column"], *TELLING["score_column"]}
    columns = []
    for name, values in cells.items():
        known = labels.get(name) or facts.variable_value_labels.get(name, {})
        absent = {code for code, text in known.items() if {text, name_of(code)} & options.markers}
        values = [None if is_blank(cell) or cell in absent else cell for cell in values]
        # A scale with labels only at its ends is still a column of numbers.
        categories = name not in scales and set(values) <= {None, *known}
        if simplified(name) not in numeric and (name in labels or categories):
            texts = _distinct_labels(known)
            values = [texts.get(cell, cell) for cell in values]
        columns.append(column_of(values))
    worded = [facts.column_names_to_labels.get(name) or "" for name in cells]
    captions = {at: item_in(caption, []) for at, caption in enumerate(worded) if caption}
    heading = replace(Heading.of(list(cells)), captions=captions)
    return Table(heading, columns, kind).without_blank_rows()


def _scales(labels: dict[str, Labels]) -> set[str]:
    """The variables that share a labelled code with another, as ranks and ratings do."""
    uses = Counter(labelled for known in labels.values() for labelled in known.items())
    return {name for name, known in labels.items() if any(uses[each] > 1 for each in known.items())}


def _item_labels(
    labels: dict[str, Labels], names: list[str], options: Options
) -> dict[str, Labels]:
    """The labels of the variables whose codes are items. One with gaps borrows from the others."""
    of_items = options.layout in ("order", "pairs", "best-worst") or options.given(*PAIR_ROLES)
    places = [name for name in names if place_within(name) and (of_items or not options.layout)]
    scales = _scales(labels) if of_items else set()
    shown = {name: labels[name] for name in labels if of_items}
    for family in [name for name in labels if name in scales], places:
        labelled = {each for name in family for each in labels.get(name, {}).items()}
        agreed = dict(labelled) if len(dict(labelled)) == len(labelled) else {}
        shown |= {name: agreed | labels.get(name, {}) for name in family}
    return {name: known for name, known in shown.items() if known}


def _distinct_labels(known: Labels) -> Labels:
    """Two codes with one label are told apart by their numbers."""
    uses = Counter(known.values())
    return {
        code: text if uses[text] == 1 else f"{text} ({name_of(code)})"
        for code, text in known.items()
        if text.strip()
    }
