"""Expression tables, arrays, data frames, and the files of statistics programs and spreadsheets."""

import gzip
import io
import os
import re
import sys
import tracemalloc
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest
import scipy.io
from scipy import sparse

import rankkern
from rankkern import DataError, OptionError
from rankkern.support.job_files import note_output, one_job
from tests import oracle

SCORES, RANKS = {"layout": "scores"}, {"layout": "ranks"}
GENES = ["g1", "g2", "g3", "g4"]


def counts(seed):
    rng = np.random.default_rng(seed)
    return rng.integers(-1, 4, (7, 4)) * (rng.random((7, 4)) < 0.6)


def lines(rows, sign="\t"):
    return "".join(sign.join(map(str, row)) + "\n" for row in rows)


def saved(save, value):
    stream = io.BytesIO()
    save(stream, value)
    return stream.getvalue()


def in_rows(table, first, *more):
    samples = [f"s{at}" for at in range(len(table))]
    body = [[gene, *more, *own] for gene, own in zip(GENES, table.T, strict=True)]
    return [[*first, *samples], *body]


def as_gct3(table):
    header, *body = in_rows(table, ["id", "chr"], 7)
    return lines([["#1.3"], [4, 7, 1, 1], header, ["age", "na", *range(7)], *body])


TURNED, NAMED = {"transpose": True}, {"items": GENES}
FORMS = {
    "genes in rows": (lambda t: lines(in_rows(t, ["Gene", "Note"], "x"), ","), TURNED),
    "write.table": (lambda t: lines(in_rows(t, [])), TURNED),
    "with spaces": (lambda t: re.sub(r"([gs]\d)", r'"\1"', lines(in_rows(t, []), " ")), TURNED),
    "gct 1.2": (lambda t: "#1.2\n4\t7\n" + lines(in_rows(t, ["Name", "Description"], 5)), {}),
    "gct 1.3": (as_gct3, {}),
    "npy": (lambda t: saved(np.save, t), NAMED),
    "npy, turned": (lambda t: saved(np.save, t.T), NAMED | TURNED),
    "mtx": (lambda t: saved(scipy.io.mmwrite, sparse.coo_array(t)), NAMED),
    "dense mtx": (lambda t: saved(scipy.io.mmwrite, t), NAMED),
    "mtx, turned": (
        lambda t: gzip.compress(saved(scipy.io.mmwrite, sparse.coo_array(t.T))),
        NAMED | TURNED,
    ),
}


def assert_orders_as(data, table):
    assert data.items == tuple(GENES)
    for text, row in zip(data.to_text(), table, strict=True):
        levels = [[oracle.names(4)[at] for at in np.flatnonzero(row == v)] for v in np.unique(row)]
        for gene, name in zip(GENES, oracle.names(4), strict=True):
            text = text.replace(gene, name)
        expected = " > ".join(map(" = ".join, levels[::-1]))
        assert np.array_equal(oracle.uniform(text, 4), oracle.uniform(expected, 4))


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_scores(report, form):
    write, options = FORMS[form]
    for table in map(counts, range(4)):
        assert_orders_as(report(write(table), "data", **SCORES, **options).rankings, table)


@pytest.mark.parametrize("kind", [sparse.csr_matrix, sparse.csc_array, sparse.dok_array])
def test_sparse_arrays(kind):
    assert_orders_as(rankkern.read(kind(counts(5)), "scores", items=GENES), counts(5))
    data = rankkern.read(kind(np.array([[2, 0, 1]])), "ranks", missing=0, unranked="unknown")
    assert data.to_text() == ["2 > 0"]
    with pytest.raises(DataError, match="row 1: it has a missing value"):
        rankkern.read(kind(np.array([[np.nan, 0, 1]])), "scores")


def test_a_sparse_array_is_never_made_dense():
    matrix = sparse.eye_array(2000, 50_000, format="csr")
    tracemalloc.start()
    data = rankkern.read(matrix, "scores")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (data.to_text()[7], data.n_items) == ("7 > *", 50_000)
    assert peak < 2000 * 50_000 / 4


def test_turned_tables_keep_their_ids_and_labels(report):
    reading = report(as_gct3(counts(0)), "a.gct")
    assert (reading.rankings.ids[6], reading.other_columns["age"][6]) == ("s6", "6")
    data = report("Rank,Ann,Bob\n1,a,b\n2,b,a\n", transpose=True).rankings
    assert (data.ids.tolist(), data.to_text()) == (["Ann", "Bob"], ["a > b", "b > a"])
    numbered = "entrez,u,v\n10,1,4\n20,3,2\n"
    assert report(numbered, **SCORES, **TURNED, item_column="1").rankings.to_text()[0] == "20 > 10"


WESTERN = ["é", "Größe", "maçã", "Œuf", "€5", "¿qué?", "þýða", "££££", "päättää", "“a”", "m³"]
MTX = "%%MatrixMarket matrix coordinate integer general\n"


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("probe,u,v\np1,1,2\np2,3,1\n", SCORES, "--transpose"),
        (",GSM1,GSM2\nTP53,1,2\nMYC,3,1\n", SCORES, "--transpose"),
        ("fruit,Ann,Bob\nfig,1,3\nkiwi,2,1\nlime,3,2\n", RANKS, "--transpose"),
        ("entrez,u,v\n10,1,4\n20,3,2\n", SCORES | TURNED, "--item-column"),
        ("#1.2\n3\t1\nName\tDescription\ts\ng\tx\t1\n", {}, "announces 3 genes"),
        (MTX + "2 2 1\n3 1 1\n", SCORES, "not readable as Matrix Market"),
        (MTX + "2 2 99999999999\n", SCORES, "too short"),
        (MTX + "2 9999999 0\n", SCORES, "limit"),
        (MTX + "2 2 1\n1 1 1\n", RANKS, "--missing 0"),
        (b"\x93NUMPY\x01\x00\x05\x00{'a':", SCORES, "not a readable .npy"),
        (b"\x89HDF\r\n\x1a\n\0", {}, "HDF5"),
        (gzip.compress(b"X\n\0\0\0\3", mtime=0), {}, "R's own format"),
        (b"$FL2 \0\0", {}, "not a readable SPSS file"),
        ('{"a": 1}\n{"a": }\n', {}, "line 2 is not valid JSON"),
        ("[" * 5000 + '["a"]', {}, "neither|JSON|no rankings"),
        ("x,y,z,p,q\n1,2,3,1,2\n2,1,3,2,1\n3,2,1,1,2\n3,1,2,2,1\n", RANKS, "1-3 and 4-5"),
        ("Top_a,Top_b,Low_x,Low_y\n1,2,2,1\n", RANKS, "1-2 and 3-4"),
        (
            "w,x,y,z\n.5,1,2,3\n2,2,1,3\n1,3,2,1\n1.5,3,1,2\n",
            RANKS,
            "'w' cannot fit.*--columns 2-4",
        ),
        ("id,rating\nu,1\nu,2\n", {}, "no item column"),
    ],
    ids=lambda value: ascii(value)[:20],
)
def test_what_is_refused(report, content, options, message):
    with pytest.raises(DataError, match=message):
        report(content, **options)


@pytest.mark.parametrize("ties", [0.05, 0.3, 0.7])
def test_ranks_with_ties_are_not_taken_for_groups(ties):
    rng = np.random.default_rng(0)
    for n in [3, 4, 6, 12] * 10:
        steps = rng.random((30, n)) > ties
        steps[:, 0] = True
        ranks = rng.permuted(np.cumsum(steps, axis=1), axis=1)
        assert rankkern.read(ranks, "ranks").n_items == n


def test_the_order_of_display_is_no_ranking(spelt):
    header = "Id,Q1_1,Q1_2,Q1_DO_1,Q1_DO_2,Q1_DO\nId,Q - a,Q - b,Q - DO - a,Q - DO - b,Q - DO\n"
    content = header + '"{""ImportId"":1}",x,x,x,x,x\nr,2,1,1,2,1|2\n'
    assert spelt(content, columns="Q1_*", **RANKS) == ["b > a"]
    assert spelt(content, columns="Q1_DO_*", **RANKS) == ["a > b"]


@pytest.mark.parametrize(
    ("index", "ids"),
    [
        (pd.Index([50, 7], name="patient"), ["50", "7"]),
        (pd.RangeIndex(2, name="row"), ["0", "1"]),
        (pd.Index([9, 4], name="__null_dask_index__"), ["9", "4"]),
        (pd.MultiIndex.from_tuples([(8, 1), (8, 9)], names=["ward", None]), ["8/1", "8/9"]),
    ],
)
def test_an_index_is_an_id(tmp_path, index, ids):
    frame = pd.DataFrame({"a": [1, 3], "b": [2, 2]}, index=index)
    frame.to_parquet(tmp_path / "part.0.parquet")
    for source in frame, pa.Table.from_pandas(frame), tmp_path / "part.0.parquet", tmp_path:
        data = rankkern.read(source, "scores")
        assert (data.ids.tolist(), data.to_text()) == (ids, ["b > a", "a > b"])


def test_an_index_may_hold_a_long_tables_columns():
    frame = pd.DataFrame({"who": "u", "item": ["a", "b"], "rank": [2, 1], "x": [5, 6]})
    for index in "who", ["who", "item"]:
        assert rankkern.read(frame.set_index(index)).to_text() == ["b > a"]


def test_decimals_views_and_row_groups(tmp_path):
    numbers = pa.array(map(Decimal, ["0", "70", "1.5"]), pa.decimal128(38, 10))
    table = pa.table({"id": ["u"] * 3, "item": numbers, "score": numbers})
    assert rankkern.read(table).to_text() == ["70 > 1.5 > 0"]
    orders = [["a", "b"], ["b", "a"], ["a", "b"]]
    views = pa.table({"order": pa.array(orders, pa.list_view(pa.string()))})
    pq.write_table(pa.table({"order": orders}), tmp_path / "a.parquet", row_group_size=2)
    for source in views, tmp_path / "a.parquet":
        assert rankkern.read(source).to_text() == ["a > b", "b > a", "a > b"]
    (tmp_path / "_delta_log").mkdir()
    with pytest.raises(DataError, match="Delta Lake"):
        rankkern.read(tmp_path)


@pytest.mark.parametrize("suffix", ["sav", "dta"])
def test_spss_and_stata(tmp_path, monkeypatch, suffix):
    write, path = getattr(pyreadstat, f"write_{suffix}"), tmp_path / f"a.{suffix}"
    frame = pd.DataFrame({"q1": [2, 1], "q2": [1, 2], "arm": [1, 2]})
    scale, arms = {1: "Best", 2: "Worst"}, {1: "new", 2: "old"}
    captions = ["Rank these - tea", "Rank these - milk", "Arm"]
    labels = {"q1": scale, "q2": scale, "arm": arms}
    write(frame, path, column_labels=captions, variable_value_labels=labels)
    reading = rankkern.read_with_report(path, "ranks")
    assert reading.rankings.to_text() == ["milk > tea", "tea > milk"]
    assert reading.other_columns["arm"].tolist() == ["new", "old"]
    frame = pd.DataFrame({"rank1": [2, 1], "rank2": [1, 2]})
    write(frame, path, variable_value_labels={"rank1": arms, "rank2": arms})
    assert rankkern.read(path).to_text() == ["old > new", "new > old"]
    monkeypatch.setitem(sys.modules, "pyreadstat", None)
    with pytest.raises(DataError, match=r"rankkern\[stats\]"):
        rankkern.read(path)


def workbook(*rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    return saved(lambda stream, own: own.save(stream), book)


def test_a_cell_with_no_value_is_named_unless_it_is_not_used(spelt):
    with pytest.raises(DataError, match="cell C2 has a formula with no saved value"):
        spelt(workbook(["a", "b", "c"], [1, 2, "=1+2"]), **RANKS, unranked="last")
    content = workbook(["1st", "2nd", "sum"], ["a_x000D_", "b", "=1"], ["b", "#N/A", "#DIV/0!"])
    with pytest.raises(DataError, match="cell B3 holds the error #N/A"):
        spelt(content, unranked="last")
    assert spelt(content, unranked="last", missing="#N/A") == ["a > b > *", "b > *"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"])
def test_text_is_decoded_whatever_it_looks_like(spelt, encoding):
    rng = np.random.default_rng(0)
    for _ in range(30):
        name = " ".join(rng.choice(WESTERN, rng.integers(1, 4)))
        content = f"# coding: latin-1\n\nranking\n{name} > b\n"
        assert spelt(content.encode(encoding)) == [f"{name} > b"]


def test_a_cell_may_be_longer_than_csv_allows_by_default(report):
    assert report("ranking\n" + "a" * 140_000 + " > b\n").rankings.n_items == 2


def test_items_are_read_once_and_inputs_are_noted(tmp_path):
    pq.write_table(pa.table({"ranking": ["a > b"]}), part := tmp_path / "part.parquet")
    reader, writer = os.pipe()
    os.write(writer, b"c\nb\na\n")
    os.close(writer)
    with one_job():
        for _ in range(2):
            assert rankkern.read(tmp_path, items=f"/dev/fd/{reader}").items == ("c", "b", "a")
        with pytest.raises(OptionError, match="would overwrite"):
            note_output(part)
    os.close(reader)
