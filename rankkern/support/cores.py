"""How many cores this process may keep busy."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

_VARIABLES = ("SLURM_CPUS_PER_TASK", "LOKY_MAX_CPU_COUNT")


def usable_cores(root: Path = Path("/")) -> int:
    """The least of its affinity, Slurm's allowance, and the quotas of its control groups.

    `joblib.cpu_count` knows nothing of Slurm, and reads only the outermost group's quota.
    """
    affinity = getattr(os, "sched_getaffinity", None)
    limits = [len(affinity(0)) if affinity else os.cpu_count() or 1, *_quotas(root)]
    limits += [int(text) for name in _VARIABLES if (text := os.getenv(name, "")).isdecimal()]
    return max(1, min(limits))


def _quotas(root: Path) -> Iterator[int]:
    """A container sees its own group as the top folder, so every folder on the way up is tried."""
    with suppress(OSError, ValueError):
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            if controllers and "cpu" not in controllers.split(","):
                continue
            names = ["cpu.cfs_quota_us", "cpu.cfs_period_us"] if controllers else ["cpu.max"]
            group = PurePosixPath(path.lstrip("/"))
            for each in (group, *group.parents):
                folder = root / "sys/fs/cgroup" / ("cpu" if controllers else "") / each
                with suppress(OSError, ValueError):  # no such file, or a quota of "max"
                    text = " ".join((folder / name).read_text() for name in names)
                    quota, period = map(int, text.split())
                    if quota > 0:
                        yield math.ceil(quota / period)
