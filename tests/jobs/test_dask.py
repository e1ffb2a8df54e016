import pickle
import socket
import sys
import time

import pytest

from rankkern import ClusterError, Rankings, RankkernWarning
from rankkern.kernels import make_kernel
from rankkern.matrices.planning import Request
from rankkern.matrices.prepare import prepare_gram
from rankkern.support.resources import make_resources
from tests.cli.running import files, run, write_table
from tests.jobs.cluster import LocalCluster
from tests.jobs.jobs import JOBS, interrupt, totals, written
from tests.samples import parsed, random_rankings
from tests.settings import EVERY_SETTING, N

distributed = pytest.importorskip("distributed")

pytestmark = pytest.mark.usefixtures("small_blocks")


@pytest.fixture(autouse=True)
def no_address_discovery(monkeypatch):
    monkeypatch.setattr("distributed.utils._get_ip", lambda *_, **__: pytest.fail("discovery"))


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with LocalCluster(tmp_path_factory.mktemp("cluster")) as running:
        yield running.start(workers=1)


@pytest.mark.parametrize("name", JOBS)
def test_the_cluster_writes_the_same_bytes(cluster, name, monkeypatch):
    job = JOBS[name]()
    expected = written("whole.npy", **job)
    for kind in ("ByRows", "ByTiles", "Embedded"):  # nothing may be computed here
        monkeypatch.setattr(f"rankkern.matrices.evaluated.{kind}.fill", None)
    assert written("k.npy", scheduler=cluster.address, **job) == expected


@pytest.mark.parametrize("setting", EVERY_SETTING)
def test_every_kernel_survives_the_journey(setting):
    from rankkern.jobs.dask_blocks import pack

    name, options = EVERY_SETTING[setting]
    data = parsed(random_rankings(0, N, 12, ["total", "chain"]), N)
    resources = make_resources(1, "2GB", False, None, None)
    kernel = make_kernel(name, **options)
    matrix = prepare_gram(Request(data, None, kernel, kernel.scales[-1]), resources)
    matrix = getattr(matrix, "distinct", matrix)
    assert pickle.loads(pack(matrix)).to_array().tobytes() == matrix.to_array().tobytes()


def test_a_warning_comes_home(cluster):
    job = {"data": Rankings.parse(["a > b", "a = b"]), "kernel": "kendall", "features": True}
    with pytest.warns(RankkernWarning, match="zero length.*row 2"):
        written("k.npy", scheduler=cluster.address, **job)


def test_an_interrupted_job_leaves_no_tables_and_resumes_on_threads(cluster):
    job = JOBS["rows"]()
    interrupt("k.npy", resume=True, scheduler=cluster.address, **job)
    assert written("k.npy", resume=True, **job) == written("whole.npy", **job)
    with distributed.Client(cluster.address, set_as_default=False) as client:
        deadline = time.monotonic() + 30
        while "rankkern" in str(client.run(lambda dask_worker: list(dask_worker.plugins))):
            assert time.monotonic() < deadline
            time.sleep(0.05)


def test_workers_wait_for_a_slow_writer(cluster, monkeypatch):
    sent, submit, ahead = [], distributed.Client.submit, []
    monkeypatch.setattr(
        distributed.Client, "submit", lambda *a, **k: sent.append(1) or submit(*a, **k)
    )

    def progress(stage, done, total):
        time.sleep(0.03)
        ahead.append(len(sent) - done)

    written("k.npy", scheduler=cluster.address, progress=progress, **JOBS["rows"]())
    assert len(sent) == 10
    assert max(ahead) < 4


def test_another_release_is_refused(cluster, monkeypatch):
    monkeypatch.setattr("rankkern.__version__", "0.0.1")
    with pytest.raises(ClusterError, match=r"worker tcp.* has rankkern .*, and this is 0\.0\.1"):
        written("k.npy", scheduler=cluster.address, **JOBS["rows"]())
    assert files() == []


def test_a_killed_worker_loses_no_block_and_a_killed_scheduler_is_an_error(tmp_path):
    job = {"data": totals(400, 9), "kernel": "kendall"}

    def killing(process):
        return lambda stage, done, total: process.kill() if done == 3 else None

    with LocalCluster(tmp_path) as own:
        job["scheduler"] = own.start(workers=2).address
        found = written("k.npy", progress=killing(own.workers[0]), **job)
        assert own.workers[0].wait(30) == -9
        with pytest.raises(ClusterError, match="scheduler"):
            written("lost.npy", progress=killing(own.scheduler), **job)
    assert found == written("whole.npy", **job | {"scheduler": None})


def test_an_unreachable_scheduler_and_a_missing_extra_get_plain_errors(monkeypatch):
    write_table("data.csv", ["a > b"])
    monkeypatch.setattr("rankkern.jobs.dask_blocks._SECONDS_TO_CONNECT", 0.2)
    with socket.socket() as taken:  # ours, and not listening
        taken.bind(("127.0.0.1", 0))
        call = ["gram", "data.csv", "-o", "k.npy", "--scheduler"]
        call.append(f"tcp://127.0.0.1:{taken.getsockname()[1]}")
        assert "no Dask scheduler answers" in run(*call, code=1).stderr
        monkeypatch.delitem(sys.modules, "rankkern.jobs.dask_blocks")
        monkeypatch.setitem(sys.modules, "distributed", None)
        assert "rankkern[dask]" in run(*call, code=1).stderr
    assert files() == ["data.csv"]
