"""The report of `rankkern inspect`: one record, printed as JSON or laid out for people."""

import re
import textwrap
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from rankkern.cli.reporting import printable
from rankkern.errors import RankkernError
from rankkern.kernels.base import spell_options
from rankkern.matrices.estimates import Estimate
from rankkern.rankings.canonical import canonical, identities
from rankkern.rankings.collection import Rankings
from rankkern.rankings.notation import quote
from rankkern.rankings.shapes import Shape
from rankkern.readers.report import Reading
from rankkern.support.units import counted, format_bytes, format_seconds

REPORT_VERSION = 1

_OFFER = re.compile(r"--(layout|unranked) (text|order|ranks|scores|last|unknown)\b")
_FIRST_ROWS = 5
_LISTED = 10
_LONGEST_CELL = 80
_LONGEST_SPELLED = 8


def summarise(
    source: str,
    reading: Reading,
    warnings: Sequence[str],
    estimates: Sequence[Estimate],
    strict: bool,
) -> dict[str, Any]:
    """With `strict`, nobody asked for rows to be skipped, so they are called invalid."""
    data = reading.rankings
    first = data[:_FIRST_ROWS]
    distinct, shapes = _shapes(data)
    return {
        "version": REPORT_VERSION,
        "source": source,
        "container": reading.container,
        "layout": reading.layout,
        "columns": list(reading.columns),
        "other_columns": list(reading.other_columns),
        "rows": len(data),
        "distinct_rows": distinct,
        "total_count": sum(data.counts.tolist()),
        "n_items": data.n_items,
        "items": list(data.items),
        "shapes": shapes,
        "first_rows": [
            {"id": str(name), "ranking": text, "count": count}
            for name, text, count in zip(
                first.ids, first.to_text(), first.counts.tolist(), strict=True
            )
        ],
        "notes": list(reading.notes),
        "warnings": list(warnings),
        "problems": [
            asdict(problem) | ({"action": "invalid"} if strict else {})
            for problem in reading.problems
        ],
        "kernels": [asdict(each) | {"in_reach": each.in_reach} for each in estimates],
    }


def offered_readings(source: str, error: Exception, read: Callable[..., Reading]) -> dict[str, Any]:
    """What the source would be under each `--layout` and `--unranked` that the error offers."""
    readings: list[dict[str, Any]] = []

    def attempt(chosen: dict[str, str], failure: Exception) -> None:
        offers = [
            (name, value) for name, value in _OFFER.findall(str(failure)) if name not in chosen
        ]
        if chosen and not offers:
            readings.append({"options": chosen, "error": str(failure)})
        for name, value in dict.fromkeys(offers):
            own = chosen | {name: value}
            try:
                data = read(**own).rankings
            except RankkernError as further:
                attempt(own, further)
            else:
                facts = {"rows": len(data), "n_items": data.n_items}
                readings.append({"options": own, **facts, "first": data[:3].to_text()})

    attempt({}, error)
    return {"version": REPORT_VERSION, "source": source, "error": str(error), "readings": readings}


def choices_as_text(choices: dict[str, Any]) -> str:
    lines = []
    for each in choices["readings"]:
        flags = " ".join(f"--{name} {value}" for name, value in each["options"].items())
        if "error" in each:
            lines += [f"With {flags}: refused", f"  {each['error']}"]
        else:
            size = f"{counted(each['rows'], 'ranking')} of {counted(each['n_items'], 'item')}"
            lines += [f"With {flags}: {size}", *(f"  {_cut(t, False)}" for t in each["first"])]
    return "\n".join(map(printable, lines))


def _shapes(data: Rankings) -> tuple[int, list[dict[str, Any]]]:
    """The number of distinct rankings, and the shapes from the commonest down."""
    if not len(data):
        return 0, []
    pool = canonical(data.rows, data.n_items)
    labels = [_shape_name(shape, data.n_items) for shape in pool.shapes]
    rows: Counter[str] = Counter()
    people: Counter[str] = Counter()
    for shape_id, count in zip(pool.shape_ids.tolist(), data.counts.tolist(), strict=True):
        rows[labels[shape_id]] += 1
        people[labels[shape_id]] += count
    shapes = [{"shape": name, "rows": n, "count": people[name]} for name, n in rows.most_common()]
    return len(np.unique(identities(pool))), shapes


def _shape_name(shape: Shape, n: int) -> str:
    """Long shapes with no short name are grouped: each row of scores has ties of its own."""
    if shape.k > _LONGEST_SPELLED and shape.tied and shape.layered:
        return "complete, with ties" if shape.complete else f"chain-{shape.k} with ties"
    label = shape.label(n)
    if " " in label and shape.k > _LONGEST_SPELLED:
        return f"partial order of {shape.k:,} items"
    return label


def as_text(report: dict[str, Any], whole: bool) -> str:
    """Unless `whole`, long lists and long cells are cut, and say so."""
    weighted = report["total_count"] != report["rows"]
    size = f"{report['rows']:,} ({report['distinct_rows']:,} distinct)"
    if weighted:
        size += f", counted {report['total_count']:,} times in all"
    unnamed = report["n_items"] - len(report["items"])
    items = _names([quote(name, always="," in name) for name in report["items"]], whole)
    facts = [
        ["Source", f"{report['source']} ({report['container']})"],
        ["Layout", report["layout"]],
        ["Columns", _names(report["columns"], whole)],
        ["Other columns", _names(report["other_columns"], whole)],
        ["Rankings", size],
        ["Items", f"{report['n_items']:,}: {items}" + f", and {unnamed:,} unnamed" * (unnamed > 0)],
        *(["Note", note] for note in report["notes"]),
        *(["Warning", warning] for warning in report["warnings"]),
    ]
    shapes = [
        [_cut(shape["shape"], whole), f"{shape['rows']:,}", *[f"{shape['count']:,}"] * weighted]
        for shape in report["shapes"]
    ]
    first = [[_cut(row["id"], whole), _cut(row["ranking"], whole)] for row in report["first_rows"]]
    sections = [
        _table([fact for fact in facts if fact[1]]),
        _listing(["Shape", "Rows", *["Count"] * weighted], shapes, whole, numeric=(1, 2)),
        _table([["Id", "First rankings"], *first]),
        _problems(report["problems"], whole),
        _kernels(report["kernels"], report["rows"]),
    ]
    return "\n\n".join("\n".join(section) for section in sections)


def _problems(problems: list[dict[str, str]], whole: bool) -> list[str]:
    if not problems:
        return ["No invalid rows."]
    fates = Counter(problem["action"] for problem in problems)
    rows = [[p["place"], _cut(p["id"], whole), p["action"], p["cause"]] for p in problems]
    return [
        "Problems: " + ", ".join(counted(count, f"{fate} row") for fate, count in fates.items()),
        *_listing(["Place", "Id", "Outcome", "Cause"], rows, whole),
    ]


def _kernels(kernels: list[dict[str, Any]], size: int) -> list[str]:
    if not kernels:
        return ["No kernel applies to fewer than 2 items; see --n-items."]
    rows = [["Kernel", "Reach", "Time", "Memory"]]
    for each in kernels:
        cost = ["", ""]
        if each["in_reach"]:
            seconds, memory = each["seconds"], each["memory_bytes"]
            cost = [
                "< 1 s" if seconds < 1 else format_seconds(seconds),
                "< 1 MB" if memory < 1e6 else format_bytes(memory),
            ]
        rows.append([spell_options(each["kernel"], each["options"] or {}), each["status"], *cost])
    output = format_bytes(kernels[0]["output_bytes"])
    lines = [
        *_table(rows, numeric=(2, 3)),
        "",
        f"The {size:,} x {size:,} matrix takes {output} besides.",
        "Times are rough, for one core and an empty cache, and leave out writing.",
    ]
    for each in kernels:
        if reason := each["reason"]:
            reason = reason if each["kernel"] in reason else f"{each['kernel']}: {reason}"
            lines += textwrap.wrap(
                printable(f"- {reason}"), 100, subsequent_indent="  ", break_on_hyphens=False
            )
    return lines


def _names(names: list[str], whole: bool) -> str:
    if whole or len(names) <= 2 * _LISTED:
        return ", ".join(_cut(name, whole) for name in names)
    return f"{_names(names[:_LISTED], whole)}, and {len(names) - _LISTED:,} more"


def _cut(text: str, whole: bool) -> str:
    return text if whole or len(text) <= _LONGEST_CELL else text[: _LONGEST_CELL - 3] + "..."


def _listing(
    titles: list[str], rows: list[list[str]], whole: bool, numeric: tuple[int, ...] = ()
) -> list[str]:
    shown = rows if whole else rows[:_LISTED]
    rest = len(rows) - len(shown)
    return _table([titles, *shown], numeric) + [f"... and {rest:,} more; --all lists them"] * (
        rest > 0
    )


def _table(rows: list[list[str]], numeric: tuple[int, ...] = ()) -> list[str]:
    """Plain text, so that nothing in a name can be taken for markup."""
    rows = [[printable(cell) for cell in row] for row in rows]
    widths = [min(_LONGEST_CELL, max(map(len, column))) for column in zip(*rows, strict=True)]
    return [
        "  ".join(
            cell.rjust(widths[at]) if at in numeric else cell.ljust(widths[at])
            for at, cell in enumerate(row)
        ).rstrip()
        for row in rows
    ]
