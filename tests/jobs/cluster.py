"""A real Dask scheduler and workers, each a process of its own, on 127.0.0.1 alone."""

import os
import subprocess
import sys
from contextlib import AbstractContextManager

# Dask finds its own address by way of an outside host, unless it is told one. It never may.
_PROGRAM = """
import asyncio, logging, sys
import distributed, distributed.utils

def own_address(host, *_, **__):
    if host != "127.0.0.1":  # a worker asks which of its addresses leads to the scheduler
        raise SystemExit("Dask tried to discover its address")
    return host

distributed.utils._get_ip = own_address
logging.disable(logging.CRITICAL)
{prelude}

async def serve():
    local = dict(host="127.0.0.1", protocol="tcp", dashboard=False, dashboard_address="127.0.0.1:0")
    if sys.argv[1:]:
        node = distributed.Worker(sys.argv[1], nthreads=1, memory_limit=0, **local)
    else:
        node = distributed.Scheduler(port=0, **local)
    async with node:
        print(node.address, flush=True)
        await asyncio.to_thread(sys.stdin.read)  # ends with its parent, whatever happens to that

asyncio.run(serve())
"""


class LocalCluster(AbstractContextManager):
    def __init__(self, folder):
        self._folder, self._processes = folder, []

    def start(self, workers):
        self.scheduler = self._launch()
        self.address = self._address(self.scheduler)
        self.workers = self.add_workers(workers)
        return self

    def add_workers(self, count, prelude=""):
        workers = [self._launch(self.address, prelude=prelude) for _ in range(count)]
        for worker in workers:
            self._address(worker)
        return workers

    def __exit__(self, *_):
        for process in self._processes:
            process.kill()
            process.communicate()

    def _launch(self, *arguments, prelude=""):
        # A worker has a folder and a kernel cache of its own.
        home = self._folder / f"node-{len(self._processes)}"
        home.mkdir()
        own = {"RANKKERN_CACHE_DIR": str(home / "cache"), "DASK_TEMPORARY_DIRECTORY": str(home)}
        process = subprocess.Popen(
            [sys.executable, "-c", _PROGRAM.format(prelude=prelude), *arguments],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            cwd=home,
            env=os.environ | own,
            text=True,
        )
        self._processes.append(process)
        return process

    @staticmethod
    def _address(process):
        address = process.stdout.readline().strip()
        assert address.startswith("tcp://127.0.0.1:"), address
        return address
