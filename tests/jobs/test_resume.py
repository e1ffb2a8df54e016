import json
import signal
from pathlib import Path

import pytest

import rankkern
from rankkern import OutputError, RankkernWarning
from tests.cli.running import files, run, start, write_table
from tests.jobs.jobs import CASES, JOBS, interrupt, totals, written

pytestmark = pytest.mark.usefixtures("small_blocks")

RECORD, PARTIAL = Path("k.npy.rankkern.progress"), Path("k.npy.rankkern.partial")

# Kills its own process just before a rename: of a record, or at last of the matrix.
KILL = """
import itertools, os
from rankkern.kernels import base
from rankkern.matrices import blocks
from rankkern.storage import unfinished
blocks.STRIP_ENTRIES, base._FEW_ENTRIES, unfinished._SECONDS_BETWEEN_RECORDS = 2**12, 0, 0
replace, calls = os.replace, itertools.count(1)
def dying(source, target):
    if ".rankkern." in str(source) and (next(calls) == {at} or ".progress" not in str(source)):
        os.kill(os.getpid(), 9)
    replace(source, target)
os.replace = dying
"""


@pytest.mark.parametrize(("name", "form"), CASES)
def test_a_resumed_run_writes_the_same_bytes(name, form):
    job, output = JOBS[name](), f"k.{form}"
    expected = written(f"whole.{form}", n_jobs=1, **job)
    interrupt(output, resume=True, n_jobs=1, **job)
    assert output not in files()
    result = rankkern.write_gram(output=output, resume=True, n_jobs=3, **job)
    assert 0 < result.resumed_rows < result.shape[0]
    assert Path(output).read_bytes() == expected
    assert files() == [output, f"whole.{form}"]


@pytest.mark.parametrize(
    ("form", "first", "at", "rows"),
    [("npy", [], 4, 60), ("csv", ["--resume"], 0, 200), ("parquet", ["--resume"], 0, 200)],
)
def test_a_killed_process_is_finished(form, first, at, rows):
    write_table("data.csv", totals(200, 9).to_text())
    job = ["gram", "data.csv", "--kernel", "kendall", "-o", f"k.{form}"]
    run(*job[:-1], f"whole.{form}")
    with start(*job, *first, prelude=KILL.format(at=at)) as process:
        process.communicate()
    assert process.returncode == -signal.SIGKILL
    assert f"k.{form}" not in files()
    assert f"Resumed after {rows} rows" in run(*job, "--resume").stderr
    assert Path(f"k.{form}").read_bytes() == Path(f"whole.{form}").read_bytes()
    assert files() == ["data.csv", f"k.{form}", f"whole.{form}"]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"data": totals(1100, 12)[::-1]}, "other rankings"),
        ({"kernel": "kendall"}, "kernel spearman, not kendall"),
        ({"dtype": "float64"}, "dtype float32, not float64"),
        ({"format": "csv"}, "format npy, not csv"),
        ({"shard": "1/2"}, "shard unset, not 1/2"),
    ],
)
def test_another_job_is_refused_and_nothing_is_lost(change, cause):
    job = JOBS["tiles"]()
    interrupt("k.npy", resume=True, **job)
    before = RECORD.read_bytes(), PARTIAL.read_bytes()
    with pytest.raises(OutputError, match=cause):
        written("k.npy", resume=True, **job | change)
    assert (RECORD.read_bytes(), PARTIAL.read_bytes()) == before


def test_another_limit_is_refused_only_if_it_changes_the_plan(monkeypatch):
    job = JOBS["repeats"]()
    interrupt("k.npy", resume=True, **job)
    monkeypatch.setattr("rankkern.support.memory._LIBRARY_BYTES", 10**9)
    monkeypatch.setattr("rankkern.support.resources._LEAST_USABLE", 0.01)
    with pytest.raises(OutputError, match="made for --max-memory 2 GB, not 1 GB"):
        written("k.npy", resume=True, max_memory="1GB", **job)
    assert rankkern.write_gram(output="k.npy", resume=True, max_memory="3GB", **job).resumed_rows


@pytest.mark.parametrize(
    ("change", "cause"), [({"size": 10**9}, "fewer bytes"), ({"boot": "earlier"}, "another boot")]
)
def test_rows_that_may_not_have_reached_the_disk_are_computed_again(change, cause):
    job = JOBS["rows"]()
    interrupt("k.npy", resume=True, **job)
    RECORD.write_text(json.dumps(json.loads(RECORD.read_text()) | change))
    PARTIAL.write_bytes(bytes(PARTIAL.stat().st_size))
    with pytest.warns(RankkernWarning, match=cause):
        assert written("k.npy", resume=True, **job) == written("whole.npy", **job)


@pytest.mark.parametrize(("text", "cause"), [("[1", "damaged"), ('{"version": 2}', "version 2")])
def test_an_unreadable_record_is_refused_until_the_flag_is_dropped(text, cause):
    job = JOBS["rows"]()
    interrupt("k.npy", resume=True, **job)
    RECORD.write_text(text)
    with pytest.raises(OutputError, match=cause):
        written("k.npy", resume=True, **job)
    with pytest.warns(RankkernWarning, match="afresh"):
        assert written("k.npy", **job) == written("whole.npy", **job)


def test_without_the_flag_a_failure_leaves_nothing():
    interrupt("k.npy", **JOBS["rows"]())
    assert files() == []


@pytest.mark.parametrize("resume", [False, True])
def test_a_second_run_on_one_output_is_refused(resume):
    job, refused = JOBS["rows"](), []

    def intrude(*_):
        with pytest.raises(OutputError, match="another run is writing it") as refusal:
            written("k.npy", resume=resume, **JOBS["distances"]())
        refused.append(refusal)

    assert written("k.npy", progress=intrude, **job) == written("whole.npy", **job)
    assert refused


def test_a_pipe_cannot_be_resumed():
    write_table("data.csv", ["a > b"])
    assert "needs a file" in run("gram", "data.csv", "--resume", "-o", "-", code=2).stderr
