"""Whole commands on the 300-row sample, against a process that only imports what any tool would."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.harness import Result, race

_SAMPLE = Path(__file__).parent.parent / "sample_data/simulated_survey.csv"
_IMPORTS = "import numpy, pyarrow.csv, click"
_TARGETS = {
    "gram -o gram.npy": 3,
    "gram -o gram.npy --kernel kendall": 3,
    "consensus": 8,
    "embed": 8,
    "cluster": 8,
    "compare --group group": 8,
}


def run() -> Iterator[Result]:
    with tempfile.TemporaryDirectory() as folder:
        # An installed package has its bytecode, whatever this shell says.
        environment = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}

        def python(*arguments: object) -> None:
            call = [sys.executable, *map(str, arguments)]
            subprocess.run(call, cwd=folder, env=environment, check=True, capture_output=True)

        for line, target in _TARGETS.items():
            command, *options = line.split()
            ours = partial(python, "-m", "rankkern", command, _SAMPLE, *options)
            times = race(ours, **{_IMPORTS: partial(python, "-c", _IMPORTS)})
            yield Result.of(f"{line}, with warm caches", times, at_most=target)
