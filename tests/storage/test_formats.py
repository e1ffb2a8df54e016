import csv
import gzip
import io
import json
import os
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from numpy.testing import assert_array_equal

import rankkern
from rankkern import DataError, OptionError
from rankkern.errors import RowError
from rankkern.storage import FORMATS
from rankkern.storage.contents import Header
from rankkern.storage.formats import write
from rankkern.storage.tables import write_table
from rankkern.storage.text import number_labels
from tests.jobs.jobs import totals

ABOUT = {"kind": "gram", "kernel": "adjacent", "options": {"beta": 0.1}, "items": ["é", "b"]}
AWKWARD = [
    "=1+1",
    "+x",
    "-5",
    "@a",
    "'=a",
    "'t",
    'a,"b"',
    "a\nb",
    "\x1b[2J",
    "\\n",
    "",
    " 007",
    "NA",
]


def stored(values, form, ids=None, columns=None, about=ABOUT, cuts=()):
    ids = ids or [f"r{row}" for row in range(len(values))]
    columns = columns or [f"c{at}" for at in range(values.shape[1])]
    stream = io.BytesIO()
    blocks = (block for block in np.split(values, cuts))
    write(Header(ids, columns, values.dtype, about), blocks, form, stream)
    return stream.getvalue()


def load(content):
    return rankkern.load(io.BytesIO(content))


@pytest.mark.parametrize("form", FORMATS)
@pytest.mark.parametrize("dtype", ["float64", "float32"])
@pytest.mark.parametrize("kind", ["gram", "features"])
@pytest.mark.parametrize("shape", [(1, 1), (1, 5), (5, 1), (40, 30)])
def test_every_value_comes_back_to_the_bit(form, dtype, kind, shape):
    rng = np.random.default_rng(0)
    span = np.finfo(dtype).maxexp - 30
    values = np.ldexp(rng.normal(size=shape), rng.integers(-span, span, shape)).astype(dtype)
    values[rng.random(shape) < 0.2] = 0
    back = load(stored(values, form, about=ABOUT | {"kind": kind}))
    assert back.format == form
    assert back.values.dtype == (dtype if form in ("npy", "parquet") else "float64")
    assert_array_equal(np.asarray(back, dtype=dtype), values, strict=True)


@pytest.mark.parametrize("form", ["npy", "parquet", "csv"])
def test_any_name_comes_back(form):
    back = load(stored(np.eye(len(AWKWARD)), form, AWKWARD, AWKWARD[::-1]))
    assert (back.ids, back.columns) == (AWKWARD, AWKWARD[::-1])
    assert back.about == ({} if form == "csv" else ABOUT)


def test_no_csv_cell_is_a_formula_or_holds_a_control_character():
    text = stored(np.eye(len(AWKWARD)), "csv", AWKWARD, AWKWARD).decode()
    header, *rows = csv.reader(text.splitlines())
    assert header[1:] == [row[0] for row in rows]
    assert header[1:5] == ["'=1+1", "'+x", "'-5", "'@a"]
    assert text.replace("\n", "").isprintable()


@pytest.mark.parametrize("form", FORMATS)
def test_the_bytes_do_not_depend_on_the_blocks(form, monkeypatch):
    monkeypatch.setattr("rankkern.storage.parquet_writer._LIST_GROUP_BYTES", 8 * 600 * 100)
    values = np.random.default_rng(1).integers(9, size=(500, 600)).astype(float)
    whole = stored(values, form)
    assert len({whole, stored(values, form, cuts=[1, 2, 250, 499])}) == 1
    assert_array_equal(load(whole).values, values)


def test_numpy_alone_reads_the_matrix_and_then_its_record(tmp_path):
    values, path = np.arange(6.0).reshape(2, 3), tmp_path / "k.npy"
    path.write_bytes(stored(values, "npy"))
    assert_array_equal(np.load(path), values, strict=True)
    assert_array_equal(np.load(path, mmap_mode="r"), values)
    with open(path, "rb") as stream:
        np.load(stream)
        record = json.loads(np.load(stream).item())
    assert (record["format"], record["ids"], record["options"]) == (1, ["r0", "r1"], {"beta": 0.1})


def test_mmap(tmp_path):
    (tmp_path / "k.npy").write_bytes(stored(np.eye(2), "npy"))
    mapped = rankkern.load(tmp_path / "k.npy", mmap=True)
    assert isinstance(mapped.values, np.memmap)
    assert (mapped.values.tolist(), mapped.ids) == ([[1, 0], [0, 1]], ["r0", "r1"])
    (tmp_path / "k.csv").write_bytes(stored(np.eye(2), "csv"))
    with pytest.raises(OptionError, match="mmap needs"):
        rankkern.load(tmp_path / "k.csv", mmap=True)


def test_a_plain_npy_has_no_names(tmp_path):
    np.save(tmp_path / "k.npy", np.eye(2))
    plain = rankkern.load(tmp_path / "k.npy")
    assert (plain.values.tolist(), plain.ids, plain.about) == ([[1, 0], [0, 1]], None, {})


def test_arrow_alone_reads_parquet():
    table = pq.read_table(pa.BufferReader(stored(np.eye(2, dtype="f4"), "parquet")))
    assert table.schema.types == [pa.string(), pa.list_(pa.float32(), 2)]
    assert table.to_pydict() == {"id": ["r0", "r1"], "values": [[1, 0], [0, 1]]}
    assert json.loads(table.schema.metadata[b"rankkern"])["items"] == ["é", "b"]


@pytest.mark.parametrize("kind", ["gram", "features"])
@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("shape", [(0, 3), (1, 1), (70, 1), (3, 14), (20, 65), (150, 200)])
def test_other_readers_find_what_arrow_would_write(kind, dtype, shape, monkeypatch, tmp_path):
    polars = pytest.importorskip("polars")
    for name in ("_LIST_GROUP_BYTES", "_COLUMNS_GROUP_BYTES"):
        monkeypatch.setattr(f"rankkern.storage.parquet_writer.{name}", 8 * 200 * 9)
    values = np.random.default_rng(3).normal(size=shape).astype(dtype)
    ids, names = ([f"{mark}{at}" for at in range(n)] for mark, n in zip("é日", shape, strict=True))
    lists = pa.FixedSizeListArray.from_arrays(values.ravel(), shape[1])
    columns = dict(zip(names, values.T, strict=True)) if kind == "features" else {"values": lists}
    ours, theirs = tmp_path / "ours", tmp_path / "theirs"
    pq.write_table(pa.table({"id": pa.array(ids, pa.string()), **columns}), theirs)
    ours.write_bytes(stored(values, "parquet", ids, names, {"kind": kind}))
    for read in (pq.read_table, polars.read_parquet):
        assert read(ours).equals(read(theirs))


def test_libsvm_writes_zeros_and_no_subnormal_number():
    values = np.array([[1.0, 0.0, 1e-320]])
    assert stored(values, "libsvm") == b"0 0:1 1:1 2:0 3:0\n"
    assert stored(values, "libsvm", about={"kind": "features"}) == b"0 1:1 2:0 3:0\n"


def test_the_training_labels_decide_between_numbers_and_classes():
    labels, classes = number_labels(["1", "x"], ["x", "1", "NA"])
    assert (labels.tolist(), classes) == ([1, 3], {"1": 1, "NA": 2, "x": 3})
    assert number_labels(["7", "NA"], ["1", "2"])[0].tolist() == [7, 0]
    with pytest.raises(RowError, match="row 2: the label 'x' is text"):
        number_labels(["1", "x"], ["1", "2"])


@pytest.mark.parametrize("form", FORMATS)
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_pipe_is_read_plain_or_gzipped(form, pack):
    reading, writing = os.pipe()
    os.write(writing, pack(stored(np.eye(3), form)))
    os.close(writing)
    with open(reading, "rb") as stream:
        assert_array_equal(rankkern.load(stream).values, np.eye(3))


def test_a_dash_is_standard_input(monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(stored(np.eye(2), "npy"))))
    assert rankkern.load("-").ids == ["r0", "r1"]


@pytest.mark.parametrize("form", FORMATS)
def test_a_file_cut_anywhere_is_an_error_or_holds_only_true_rows(form):
    values = np.random.default_rng(2).random((3, 3))
    content, passed = stored(values, form), 0
    for length in range(len(content)):
        with suppress(DataError):
            back = load(content[:length]).values
            assert_array_equal(back, values[: len(back)])
            passed += 1
    # A cut after the array cannot be seen, nor one between two lines of other rows than columns.
    assert passed == {"npy": 1, "parquet": 0, "csv": 2, "libsvm": 2}[form]


def test_parquet_that_broke_off_gets_no_footer(monkeypatch):
    def failing():
        yield np.ones((1, 2))
        raise KeyboardInterrupt

    monkeypatch.setattr("rankkern.storage.parquet_writer._LIST_GROUP_BYTES", 16)
    stream, header = io.BytesIO(), Header(["a", "b"], ["a", "b"], np.dtype("f8"), ABOUT)
    with pytest.raises(KeyboardInterrupt):
        write(header, failing(), "parquet", stream)
    with pytest.raises(pa.ArrowInvalid):
        pq.read_table(pa.BufferReader(stream.getvalue()))


@pytest.mark.parametrize("form", ["npy", "parquet"])
def test_a_later_version_is_refused(form):
    with pytest.raises(DataError, match="format 2, and this release reads 1"):
        load(stored(np.eye(2), form, about=ABOUT | {"format": 2}))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "it is empty"),
        (b"hello\n", "it is not .npy"),
        (b"id,ranking\nr1,a > b\n", "line 2: could not convert"),
        (b"id,a,b\nr1,1\n", "line 2 should have 2 values, and has 1"),
        (b"1 0:1 1:1 3:1\n", "line 1 does not list the columns"),
    ],
)
def test_what_is_no_matrix_gets_its_cause(content, cause):
    with pytest.raises(DataError, match=cause):
        load(content)


def test_a_pickle_is_never_loaded(tmp_path):
    np.save(tmp_path / "k.npy", np.array([[{}]]))
    with pytest.raises(DataError, match="Object arrays"):
        rankkern.load(tmp_path / "k.npy")


@pytest.mark.parametrize("options", [{}, {"scale": "raw"}, {"distance": True, "dtype": "float32"}])
def test_a_square_csv_cut_between_lines_is_refused(tmp_path, options):
    data, path = totals(6, 5), tmp_path / "k.csv"
    rankkern.write_gram(data, path, kernel="kendall", **options)
    lines = path.read_bytes().splitlines(keepends=True)
    for kept in range(1, len(lines)):
        with pytest.raises(DataError, match=f"cut short after {kept - 1} of its 6 rows"):
            load(b"".join(lines[:kept]))


@pytest.mark.parametrize("rows", [0, 1, 4])
def test_the_first_rows_against_all_are_no_cut(tmp_path, rows):
    data, path = totals(6, 5), tmp_path / "k.csv"
    rankkern.write_gram(data[:rows], path, data, beta=0.01)
    expected = rankkern.gram(data[:rows], data, beta=0.01)
    assert_array_equal(rankkern.load(path).values, expected)
    _, *lines = csv.reader(path.read_text().splitlines())
    assert [list(map(float, line[1:])) for line in lines] == expected.tolist()


def test_parquet_keeps_within_the_limits_of_its_readers(monkeypatch):
    monkeypatch.setattr("rankkern.storage.parquet_writer._LIST_GROUP_BYTES", 1)
    monkeypatch.setattr("rankkern.storage.parquet_writer._MOST_GROUPS", 7)
    values = np.random.default_rng(0).random((50, 3))
    content = stored(values, "parquet")
    assert pq.ParquetFile(io.BytesIO(content)).num_row_groups == 7
    assert_array_equal(load(content).values, values)


def test_a_parquet_table_is_told_from_a_matrix():
    stream = io.BytesIO()
    write_table({"id": ["a"], "cluster": [1]}, "parquet", stream)
    with pytest.raises(DataError, match="it is a table"):
        load(stream.getvalue())
