"""The report of `inspect`. Unless `whole`, long lists and long cells are cut, and say so."""

import shlex
from collections import Counter

from rankkern.inspection.result import Inspection
from rankkern.kernels.base import format_options
from rankkern.rankings.notation import quote
from rankkern.readers.errors import ReadError
from rankkern.reports.page import Block, Table
from rankkern.support.units import counted, flag, format_bytes, format_seconds

_LISTED = 10
_LONGEST_CELL = 80


def blocks(found: Inspection, whole: bool = False) -> list[Block]:
    return [*reading_blocks(found, whole), *cost_blocks(found)]


def reading_blocks(found: Inspection, whole: bool) -> list[Block]:
    report = found.to_dict()
    weighted = report["total_count"] != report["rows"]
    size = f"{report['rows']:,} ({report['distinct_rows']:,} distinct)"
    unnamed = report["n_items"] - len(report["items"])
    items = _names([quote(name, always="," in name) for name in report["items"]], whole)
    facts = [
        ["Source", f"{report['source']} ({report['container']})"],
        ["Layout", report["layout"]],
        ["Columns", _names(report["columns"], whole)],
        ["Other columns", _names(report["other_columns"], whole)],
        ["Rankings", size + f", counted {report['total_count']:,} times in all" * weighted],
        [
            "Items",
            f"{report['n_items']:,}: {items}"
            + (f", and {unnamed:,} unnamed" if unnamed > 0 else ""),
        ],
        *(["Note", note] for note in report["notes"]),
        *(["Warning", warning] for warning in report["warnings"]),
    ]
    shapes = [
        [_cut(shape["shape"], whole), f"{shape['rows']:,}", *[f"{shape['count']:,}"] * weighted]
        for shape in report["shapes"]
    ]
    first = [[_cut(row["id"], whole), _cut(row["ranking"], whole)] for row in report["first_rows"]]
    bad = [[p["place"], _cut(p["id"], whole), p["action"], p["cause"]] for p in report["problems"]]
    fates = Counter(problem["action"] for problem in report["problems"])
    title = "Problems: " + ", ".join(counted(count, f"{fate} row") for fate, count in fates.items())
    problems = _listing(title, ["Place", "Id", "Outcome", "Cause"], bad, whole)
    return [
        Table("", ["", ""], [fact for fact in facts if fact[1]]),
        *_listing("", ["Shape", "Rows", *["Count"] * weighted], shapes, whole, 1, 2),
        Table("", ["Id", "First rankings"], first),
        *(problems if bad else ["No invalid rows."]),
    ]


def cost_blocks(found: Inspection) -> list[Block]:
    if not found.kernels:
        return ["No kernel applies to fewer than 2 items; see --n-items."]
    rows, reasons = [], []
    for each in found.kernels:
        cost = ["", ""]
        if each.seconds is not None and each.memory_bytes is not None:
            cost = [
                "< 1 s" if each.seconds < 1 else format_seconds(each.seconds),
                "< 1 MB" if each.memory_bytes < 1e6 else format_bytes(each.memory_bytes),
            ]
        rows.append([format_options(each.kernel, each.options or {}), each.status, *cost])
        if reason := each.reason:
            reasons.append(f"- {reason}" if each.kernel in reason else f"- {each.kernel}: {reason}")
    size = len(found.reading.rankings)
    output = format_bytes(found.kernels[0].output_bytes)
    return [
        Table("", ["Kernel", "Reach", "Time", "Memory"], rows, numeric=(2, 3)),
        f"The {size:,} x {size:,} matrix takes {output} besides.",
        "Times are rough, for one core and an empty cache, and leave out writing.",
        *reasons,
    ]


def choice_blocks(error: ReadError) -> list[Block]:
    """A source under each of the readings that its error offers."""
    lines: list[Block] = []
    for each in error.readings:
        flags = " ".join(_as_typed(name, value) for name, value in each["options"].items())
        if "error" in each:
            lines += [f"With {flags}: refused", f"  {each['error']}"]
        else:
            size = f"{counted(each['rows'], 'ranking')} of {counted(each['n_items'], 'item')}"
            lines += [f"With {flags}: {size}", *(f"  {_cut(t, False)}" for t in each["first"])]
    return lines


def _as_typed(name: str, value: object) -> str:
    if value is True:
        return flag(name)
    values = value if isinstance(value, list) else [value]
    return " ".join(f"{flag(name)} {shlex.quote(str(own))}" for own in values)


def _names(names: list[str], whole: bool) -> str:
    if whole or len(names) <= 2 * _LISTED:
        return ", ".join(_cut(name, whole) for name in names)
    return f"{_names(names[:_LISTED], whole)}, and {len(names) - _LISTED:,} more"


def _cut(text: str, whole: bool) -> str:
    return text if whole or len(text) <= _LONGEST_CELL else text[: _LONGEST_CELL - 3] + "..."


def _listing(
    title: str, header: list[str], rows: list[list[str]], whole: bool, *numeric: int
) -> list[Block]:
    shown = rows if whole else rows[:_LISTED]
    rest = (
        [f"... and {len(rows) - len(shown):,} more; --all lists them"]
        if len(shown) < len(rows)
        else []
    )
    return [Table(title, header, shown, numeric), *rest]
