"""Random rankings, written in each layout and container, admit the same orders when read."""

import csv
import gzip
import io

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import rankkern
from tests import oracle

N = 5
NAMES = oracle.names(N)
LAYOUTS = ("text", "order", "lists", "ranks", "scores", "long ranks", "long scores", "pairs")


def draw(rng, ties):
    """Levels of names, best first."""
    levels = []
    for name in rng.permutation(NAMES)[: rng.integers(2, N + 1)].tolist():
        if ties and levels and rng.random() < 0.3:
            levels[-1].append(name)
        else:
            levels.append([name])
    return levels


def notation(levels):
    return " > ".join(map(" = ".join, levels))


def tabulate(layout, rankings, rng):
    """A header, rows with None for a blank, and the options that read them."""
    ids = [f"r{at}" for at in range(len(rankings))]
    ranks = [{name: 3 * at + 1 for at, own in enumerate(r) for name in own} for r in rankings]
    scores = [{name: 2.5 - rank / 7 for name, rank in own.items()} for own in ranks]
    numbers = scores if "scores" in layout else ranks
    if layout.startswith("long"):
        rows = [[i, *pair] for i, own in zip(ids, numbers, strict=True) for pair in own.items()]
        return ["id", "item", layout[5:-1]], rng.permutation(np.array(rows, object)).tolist(), {}
    if layout == "pairs":
        rows = [
            [i, a, b, "tie" if own[a] == own[b] else "left" if own[a] < own[b] else "right"]
            for i, own in zip(ids, ranks, strict=True)
            for a in own
            for b in own
            if a < b
        ]
        return ["id", "left", "right", "outcome"], rows, {}
    if layout == "text":
        header, cells = ["ranking"], [[notation(own)] for own in rankings]
    elif layout == "lists":
        header, cells = ["order"], [[";".join(own) + ";"] for own in ranks]
    elif layout == "order":
        header = [f"Rank{at + 1}" for at in range(N)]
        cells = [[*own, *[None] * (N - len(own))] for own in ranks]
    else:
        header, cells = NAMES, [[own.get(name) for name in NAMES] for own in numbers]
    options = {"layout": layout} if layout in ("ranks", "scores") else {}
    return ["id", *header], [[i, *own] for i, own in zip(ids, cells, strict=True)], options


def store(container, header, rows, folder):
    columns = {name: [row[at] for row in rows] for at, name in enumerate(header)}
    path = folder / f"data.{container}"
    if container in ("csv", "tsv", "csv.gz", "stream"):
        text = io.StringIO()
        csv.writer(text, delimiter="\t" if container == "tsv" else ",").writerows([header, *rows])
        content = text.getvalue().encode()
        path.write_bytes(gzip.compress(content) if container == "csv.gz" else content)
        return io.BytesIO(content) if container == "stream" else path
    if container == "xlsx":
        book = openpyxl.Workbook()
        for row in (header, *rows):
            book.active.append(row)
        book.save(path)
    elif container == "parquet":
        pq.write_table(pa.table(columns), path, row_group_size=7)
    elif container == "parts":
        path.mkdir()
        (path / "_SUCCESS").touch()
        for part, start in enumerate(range(0, len(rows), 2)):
            pq.write_table(pa.table(columns).slice(start, 2), path / f"part-{part}.parquet")
    else:
        return {"pandas": pd.DataFrame, "polars": pl.DataFrame, "arrow": pa.table}[container](
            columns
        )
    return path


def check(data, rankings, unranked):
    assert sorted(data.ids.tolist()) == sorted(f"r{at}" for at in range(len(rankings)))
    for name, text in zip(data.ids.tolist(), data.to_text(), strict=True):
        written = notation(rankings[int(name[1:])]) + " > *" * (unranked == "last")
        assert np.array_equal(oracle.uniform(text, N), oracle.uniform(written, N)), written


@pytest.mark.usefixtures("both_paths")
@pytest.mark.parametrize("unranked", ["last", "unknown"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_layout(tmp_path, layout, unranked):
    rng = np.random.default_rng([LAYOUTS.index(layout), len(unranked)])
    rankings = [draw(rng, ties=layout not in ("order", "lists")) for _ in range(150)]
    header, rows, options = tabulate(layout, rankings, rng)
    data = rankkern.read(store("csv", header, rows, tmp_path), unranked=unranked, **options)
    check(data, rankings, unranked)
    assert data.ids.tolist() == list(dict.fromkeys(row[0] for row in rows))


@pytest.mark.parametrize(
    "container",
    ["tsv", "csv.gz", "stream", "xlsx", "parquet", "parts", "pandas", "polars", "arrow"],
)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_container(tmp_path, layout, container):
    rng = np.random.default_rng([LAYOUTS.index(layout), len(container)])
    rankings = [draw(rng, ties=layout not in ("order", "lists")) for _ in range(25)]
    header, rows, options = tabulate(layout, rankings, rng)
    data = rankkern.read(store(container, header, rows, tmp_path), unranked="last", **options)
    check(data, rankings, "last")
    assert data.ids.tolist() == list(dict.fromkeys(row[0] for row in rows))


@pytest.mark.parametrize("old", [False, True])
@pytest.mark.parametrize("unranked", ["last", "unknown"])
def test_preflib(report, old, unranked):
    rng = np.random.default_rng(7)
    rankings, counts = [draw(rng, ties=True) for _ in range(100)], rng.integers(1, 99, 100)
    if old:
        lines = [str(N), *(f"{at + 1},{name} " for at, name in enumerate(NAMES))]
        lines.append(f"{counts.sum()},{counts.sum()},100")
    else:
        lines = [f"# NUMBER ALTERNATIVES: {N}", f"# NUMBER VOTERS: {counts.sum()}"]
        lines += [f"# ALTERNATIVE NAME {at + 1}: {name}" for at, name in enumerate(NAMES)]
    for count, levels in zip(counts, rankings, strict=True):
        groups = [",".join(str(NAMES.index(name) + 1) for name in level) for level in levels]
        order = ",".join(f"{{{group}}}" if "," in group else group for group in groups)
        lines.append(f"{count}{',' if old else ': '}{order}")
    data = report("\n".join(lines), "data.toi", unranked=unranked).rankings
    assert data.counts.tolist() == counts.tolist()
    for text, levels in zip(data.to_text(), rankings, strict=True):
        written = notation(levels) + " > *" * (unranked == "last")
        assert np.array_equal(oracle.uniform(text, N), oracle.uniform(written, N))


@pytest.mark.parametrize("width", [6, 70])
def test_a_file_of_many_blocks(report, width):
    rng = np.random.default_rng(width)
    orders = rng.permuted(np.tile(np.arange(width), (400_000 // width, 1)), axis=1).tolist()
    names = [f"item, {at}" for at in range(width)]
    lines = [",".join(f'"{names[item]}"' for item in order) for order in orders]
    lines[-5] = ",".join([f'"{names[0]}"'] * width)
    lines.insert(1000, "," * (width - 1))
    header = ",".join(f"Rank{at + 1}" for at in range(width))
    reading = report("\r\n".join([header, "", *lines]), on_invalid="skip")
    row = len(orders) - 4
    assert [problem.place for problem in reading.problems] == [f"row {row} (line {row + 3})"]
    del orders[-5]
    assert reading.rankings.to_text() == [" > ".join(names[i] for i in own) for own in orders]
