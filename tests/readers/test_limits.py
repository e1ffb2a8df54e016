import gzip
import io
import tracemalloc

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from fuzz.targets import SEEDS, TARGETS
from rankkern import DataError, RankkernError, read_with_report
from rankkern.readers import source
from rankkern.readers.errors import LIMITS

JOINED = {"combine": "all"}


@pytest.mark.parametrize(
    ("limit", "content"),
    [
        ("bytes", "ranking\n" + "a > b\n" * 20),
        ("bytes", gzip.compress(b"ranking\n" + b"a > b\n" * 20, mtime=0)),
        ("bytes in a line", "ranking\ra > b\r\n" + "a" * 97 + " > b\nb > a"),
        ("columns", ",".join(f"Rank{at}" for at in range(101)) + "\na\n"),
        ("named items", "ranking\n" + " > ".join(map(str, range(101)))),
        ("named items", "# NUMBER ALTERNATIVES: 101\n1: 1\n"),
        ("cells", ",".join(f"Rank{at}" for at in range(99)) + "\na" * 3000),
    ],
    ids=lambda value: str(value)[:15],
)
def test_each_limit(report, monkeypatch, limit, content):
    assert len(report(content, unranked="last").rankings)
    monkeypatch.setitem(LIMITS, limit, 100)
    with pytest.raises(DataError, match=f"more than 100 {limit}, which is the limit"):
        report(content, unranked="last")


def test_a_large_packed_file_is_measured_before_it_is_held(report, monkeypatch):
    monkeypatch.setattr(source, "_PIECE", 2**14)
    monkeypatch.setattr(source, "_UNPACKED_AT_ONCE", 2**16)
    monkeypatch.setitem(LIMITS, "bytes", 10**7)
    assert len(report(gzip.compress(b"a > b\n" * 50_001), "data.txt.gz").rankings) == 50_001
    packed = gzip.compress(b"a > b\n" * 2_000_000)
    tracemalloc.start()
    with pytest.raises(DataError, match="limit"):
        report(packed, "data.txt.gz")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10**6


def test_packed_tables_are_measured_unpacked(report, monkeypatch):
    parquet, book, sheet = io.BytesIO(), openpyxl.Workbook(), io.BytesIO()
    pq.write_table(pa.table({"ranking": ["a" * 50_000 + " > b"] * 400}), parquet)
    for cell in ["ranking", *["a" * 20_000 + str(n) + " > b" for n in range(100)]]:
        book.active.append([cell])
    book.save(sheet)
    monkeypatch.setitem(LIMITS, "bytes", 10**6)
    for content in (parquet.getvalue(), sheet.getvalue()):
        assert len(content) < 10**5
        with pytest.raises(DataError, match="limit"):
            report(content)


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("ranking\n" + " & ".join(["a > b"] * 100_001), {}, "100,001 parts"),
        ("ranking\n" + " & ".join(map(str, range(1001))), {}, "1,001 items in several parts"),
        ("id,winner,loser\n" + "".join(f"1,a,{n}\n" for n in range(1000)), JOINED, "1,001 items"),
        ("# NUMBER ALTERNATIVES: 1\n999999999999999: 1\n", {"expand_counts": True}, "limited to"),
    ],
    ids=["parts", "items", "pairs", "counts"],
)
def test_limits_of_one_ranking(report, content, options, message):
    with pytest.raises(DataError, match=message):
        report(content, **options)


def test_a_damaged_parquet_file_is_read_or_refused():
    stream = io.BytesIO()
    pq.write_table(
        pa.table({"order": [["x", "y"], ["y"]], "id": [1, None]}), stream, store_schema=False
    )
    content, refused = stream.getvalue(), 0
    for at in range(4, len(content) - 4):
        damaged = content[:at] + bytes([content[at] ^ 0x10]) + content[at + 1 :]
        try:
            read_with_report(io.BytesIO(damaged), unranked="last")
        except RankkernError:
            refused += 1
    assert refused > 50


@pytest.mark.parametrize("name", TARGETS)
def test_a_file_cut_anywhere_is_read_or_refused(name):
    for seed in SEEDS[name]:
        for end in range(len(seed) + 1):
            try:
                TARGETS[name](bytes([end * 7 % 64, end % 2 * end]) + seed[:end])
            except RankkernError as error:
                pytest.fail(f"what was read from {seed[:end]} cannot be written: {error}")
