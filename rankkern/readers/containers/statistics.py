"""SPSS and Stata files, read by pyreadstat."""

import io
from collections import Counter
from dataclasses import replace
from typing import Any

from rankkern.errors import DataError, RankkernError
from rankkern.rankings.from_arrays import is_blank
from rankkern.readers import limits
from rankkern.readers.columns import TELLING, simplified
from rankkern.readers.containers.frames import column_of
from rankkern.readers.headers import Heading, item_in
from rankkern.readers.options import PAIR_ROLES, Options
from rankkern.readers.spelling import place_within
from rankkern.readers.tables import Table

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
    settings = {"output_format": "dict", "encoding": options.encoding}
    try:
        _, facts = read(io.BytesIO(content), metadataonly=True, **settings)
        limits.check("cells", facts.number_columns * (facts.number_rows or 0))
        cells, facts = read(io.BytesIO(content), **settings)
    except (RankkernError, MemoryError):
        raise
    except Exception as error:  # the library has no one class for a damaged file
        raise DataError(f"it is not a readable {kind} file: {error}") from None

    labels = _labels_to_show(facts.variable_value_labels, options)
    columns = []
    for name, values in cells.items():
        # A scale with labels only at its ends is still a column of numbers.
        if (own := labels.get(name)) and all(is_blank(cell) or cell in own for cell in values):
            values = [own.get(cell) for cell in values]
        columns.append(column_of(values))
    worded = [facts.column_names_to_labels.get(name) or "" for name in cells]
    captions = {at: item_in(caption, []) for at, caption in enumerate(worded) if caption}
    heading = replace(Heading.of(list(cells)), captions=captions)
    return Table(heading, columns, kind).without_blank_rows()


def _labels_to_show(labels: dict[str, dict[Any, str]], options: Options) -> dict[str, Any]:
    """Labels that several variables share name either items or ranks, and ranks stay numbers."""
    uses = Counter(frozenset(own.items()) for own in labels.values())
    of_items = options.layout in ("order", "pairs", "best-worst") or options.given(*PAIR_ROLES)
    numeric = {simplified(str(getattr(options, role))) for role in options.given(*_NUMERIC_ROLES)}
    numeric |= {*TELLING["rank_column"], *TELLING["score_column"]}

    def is_shown(name: str) -> bool:
        placed = options.layout is None and place_within(name) is not None
        return bool(of_items or placed or uses[frozenset(labels[name].items())] == 1)

    return {n: own for n, own in labels.items() if simplified(n) not in numeric and is_shown(n)}
