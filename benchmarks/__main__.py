"""`python -m benchmarks [SUITE ...]`. Each suite is a module whose `run()` yields results."""

import importlib
import os
import platform
import re
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path

SUITES = sorted(
    path.stem
    for path in Path(__file__).parent.glob("*.py")
    if "\ndef run(" in path.read_text("utf-8")
)


def describe_machine() -> str:
    info = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", info.read_text() if info.exists() else "")
    libraries = (f"{name} {version(name)}" for name in ("numpy", "scipy", "numba", "pyarrow"))
    return (
        f"{model[1] if model else platform.machine()}, {os.cpu_count()} cores; "
        f"Python {platform.python_version()}, {', '.join(libraries)}"
    )


def main(names: list[str]) -> None:
    if unknown := set(names) - set(SUITES):
        sys.exit(f"no suite named {', '.join(unknown)}; choose from {', '.join(SUITES)}")
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # one core for both sides; read when NumPy loads
    print(describe_machine())
    with tempfile.TemporaryDirectory() as cache:
        os.environ["RANKKERN_CACHE_DIR"] = cache
        for name in names or SUITES:
            print(f"\n{name}")
            for result in importlib.import_module(f"benchmarks.{name}").run():
                print(f"  {result}", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
