"""The report of `inspect`. Unless `whole`, long lists and long cells are cut, and say so."""

from collections import Counter
from typing import Any

from rankkern.inspection.result import Inspection
from rankkern.kernels.base import format_options
from rankkern.matrices.defaults import kernel_note
from rankkern.rankings.notation import quote
from rankkern.readers.errors import ReadError, as_typed
from rankkern.reports.blocks import Block, Table, blocks
from rankkern.spelling import option
from rankkern.support.units import counted, format_bytes, format_seconds

_LISTED = 10
_LONGEST_CELL = 80


@blocks.register
def inspection_blocks(inspection: Inspection, whole: bool = False) -> list[Block]:
    return [*reading_blocks(inspection, whole), *cost_blocks(inspection)]


def reading_blocks(inspection: Inspection, whole: bool) -> list[Block]:
    report = inspection.to_dict()
    weighted = report["answers"] != sum(shape["rows"] for shape in report["shapes"])
    unnamed = report["n_items"] - len(report["items"])
    items = _names([quote(name, always="," in name) for name in report["items"]], whole)
    facts = [
        ["Source", f"{report['source']} ({report['container']})"],
        ["Layout", report["layout"]],
        ["Columns", _names(report["columns"], whole)],
        ["Other columns", _names(report["other_columns"], whole)],
        *_sizes(report, by_answer=inspection.reading.rankings.answers is not None),
        [
            "Items",
            f"{report['n_items']:,}: {items}"
            + (f", and {unnamed:,} unnamed" if unnamed > 0 else ""),
        ],
        *(["Note", note] for note in report["notes"]),
        *(["Warning", warning] for warning in report["warnings"]),
    ]
    shape_columns = ["rows", "count"] if weighted else ["rows"]
    shapes = [
        [_cut(shape["shape"], whole), *(f"{shape[name]:,}" for name in shape_columns)]
        for shape in report["shapes"]
    ]
    first = [[_cut(row["id"], whole), _cut(row["ranking"], whole)] for row in report["first_rows"]]
    bad = [[p["place"], _cut(p["id"], whole), p["action"], p["cause"]] for p in report["problems"]]
    fates = Counter(problem["action"] for problem in report["problems"])
    title = "Problems: " + ", ".join(counted(count, f"{fate} row") for fate, count in fates.items())
    problems = _listing(title, ["Place", "Id", "Outcome", "Cause"], bad, whole)
    return [
        Table("", ["", ""], [fact for fact in facts if fact[1]]),
        *_listing("", ["Shape", *map(str.title, shape_columns)], shapes, whole, 1, 2),
        Table("", ["Id", "First rankings"], first),
        *(problems if bad else ["No invalid rows."]),
    ]


def _sizes(report: dict[str, Any], by_answer: bool) -> list[list[str]]:
    distinct = f"({report['distinct_rows']:,} distinct)"
    sites = [] if report["sites"] is None else [["Sites", f"{report['sites']:,}"]]
    if not by_answer:
        total = f", counted {report['people']:,} times in all"
        total = total if report["people"] != report["rows"] else ""
        return [["Rankings", f"{report['rows']:,} {distinct}{total}"], *sites]
    kinds = [[name.title(), f"{report[name]:,}"] for name in ("draws", "screens") if report[name]]
    answers = ["Answers", f"{report['answers']:,} {distinct}"]
    return [["People", f"{report['people']:,}"], answers, *kinds, *sites]


def cost_blocks(inspection: Inspection) -> list[Block]:
    if not inspection.kernels:
        return [f"No kernel applies to fewer than 2 items; see {option('n_items')}."]
    rows, reasons = [], []
    for each in inspection.kernels:
        cost = ["", ""]
        if each.seconds is not None and each.memory_bytes is not None:
            cost = [
                "< 1 s" if each.seconds < 1 else format_seconds(each.seconds),
                "< 1 MB" if each.memory_bytes < 1e6 else format_bytes(each.memory_bytes),
            ]
        status = f"{each.status}, the default" if each.default else each.status
        rows.append([format_options(each.kernel, each.options or {}), status, *cost])
        if each.chosen:
            reasons.append(kernel_note(each.kernel, each.chosen))
        if reason := each.reason:
            reasons.append(f"- {reason}" if each.kernel in reason else f"- {each.kernel}: {reason}")
    size = len(inspection.reading.rankings)
    if len(inspection.reading.rankings.given) > size:
        reasons.insert(0, f"These are the costs with {option('combine', inspection.combine)}.")
    output = format_bytes(inspection.kernels[0].output_bytes)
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
        flags = as_typed(each["options"])
        if "error" in each:
            lines += [f"With {flags}: refused", f"  {each['error']}"]
        else:
            size = f"{counted(each['rows'], 'ranking')} of {counted(each['n_items'], 'item')}"
            lines += [f"With {flags}: {size}", *(f"  {_cut(t, False)}" for t in each["first"])]
    return lines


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
        [f"... and {len(rows) - len(shown):,} more; {option('all')} lists them"]
        if len(shown) < len(rows)
        else []
    )
    return [Table(title, header, shown, numeric), *rest]
