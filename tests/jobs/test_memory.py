import os
import subprocess
import sys

import pytest

from rankkern.matrices.evaluated import ByTiles
from rankkern.support.memory import bounded
from rankkern.support.resources import make_resources, memory_need
from tests.cli.running import files, run, write_table
from tests.jobs.jobs import JOBS, totals, written
from tests.matrices.test_blocks import prepared

# A child's ru_maxrss starts at its parent's, so a small process stands between us and the command.
MEASURED = """
import resource, subprocess, sys
subprocess.run([sys.executable, "-m", "rankkern", *sys.argv[1:]], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak in Linux's unit")
def test_the_peak_of_a_real_process_stays_under_a_limit_smaller_than_the_matrix():
    write_table("data.csv", totals(9000, 12).to_text())
    job = "gram data.csv --kernel spearman --jobs 16 --max-memory 450MB --format npy -q -o"
    peak = subprocess.check_output([sys.executable, "-c", MEASURED, *job.split(), os.devnull])
    assert int(peak) < 450e6 < 8 * 9000**2


def test_a_limit_that_cannot_be_honoured_is_refused():
    write_table("data.csv", ["a > b"])
    message = run("gram", "data.csv", "--max-memory", "50MB", "-o", "k.npy", code=1).stderr
    assert "--max-memory is 50 MB, and this job needs at least" in message
    assert files() == ["data.csv"]


@pytest.mark.parametrize(("limit", "shown"), [(3e8, "300 MB"), (5e8, "500 MB"), (4e9, "4 GB")])
def test_a_refusal_quotes_the_limit_that_was_given(limit, shown):
    with bounded(int(limit)):
        memory = make_resources(1, int(limit)).memory
        assert memory_need(memory, memory) == f"{shown}, and --max-memory is {shown}"


@pytest.mark.parametrize("name", ["rows", "tiles", "repeats"])
@pytest.mark.parametrize("spare", [0, 1e7, 1e9])
def test_any_span_in_any_room_has_the_bits_of_the_whole(name, spare):
    job = JOBS[name]()
    whole = prepared(job["data"], job["kernel"], 1).to_array()
    for span in (slice(7, len(whole) - 3), slice(len(whole) // 2, len(whole)), slice(9, 9)):
        matrix = prepared(job["data"], job["kernel"], 3)
        matrix.spare_memory = spare
        assert b"".join(block.tobytes() for block in matrix.blocks(span)) == whole[span].tobytes()


def test_a_shard_computes_only_the_distinct_rankings_that_it_needs(monkeypatch):
    strips, fill = set(), ByTiles.fill

    def watched(matrix, rows, *rest):
        strips.add(rows.start)
        fill(matrix, rows, *rest)

    monkeypatch.setattr(ByTiles, "fill", watched)
    written("k.npy", shard="1/3", **JOBS["repeats"]())
    assert strips == {0}
