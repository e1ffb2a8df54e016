"""Each command's peak memory, under a limit that its matrix alone would pass."""

import tempfile
from collections.abc import Iterator
from pathlib import Path
from subprocess import CalledProcessError

from benchmarks import simulated
from benchmarks.harness import measured

_ROWS = 12_000  # their matrix takes 1.2 GB
_MEGABYTES = 600
_KERNEL = "--kernel adjacent-limit --beta 100"
_COMMANDS = (
    f"gram {_KERNEL} --format npy -o /dev/null",
    f"precompute {_KERNEL}",
    "consensus",
    f"compare --group group {_KERNEL} --permutations 99",
    f"embed {_KERNEL} --report page.html",
    "cluster -k 2",
    f"cluster -k 2 --starts 1 {_KERNEL}",
    f"evaluate --label leaning {_KERNEL} --penalty 1 --holdout",
    "evaluate --label group --kernel kendall --penalty 1 --holdout --landmarks 256",
    f"predict --label leaning {_KERNEL} --penalty 1 --save-model model.json",
    "report -o page.html",
)


def run() -> Iterator[str]:
    chains, leanings = simulated.scored_chains(_ROWS, 100, 4)
    lines = (
        f"{' > '.join(f'i{item}' for item in chain)},{leaning:.3f},{'ab'[int(leaning > 0)]}\n"
        for chain, leaning in zip(chains, leanings, strict=True)
    )
    yield f"{_ROWS:,} simulated chains of 4 among 100, with --max-memory {_MEGABYTES}MB"
    with tempfile.TemporaryDirectory() as folder:
        data = Path(folder, "chains.csv")
        data.write_text("ranking,leaning,group\n" + "".join(lines), "utf-8")
        for command in _COMMANDS:
            words = (
                Path(folder, x) if x.endswith((".html", ".json")) else x for x in command.split()
            )
            try:
                peak = measured("rankkern", *words, data, f"--max-memory={_MEGABYTES}MB", "-q")[1]
            except CalledProcessError:
                yield f"{command}: refused"
            else:
                verdict = "met" if peak <= _MEGABYTES * 1e6 else "MISSED"
                yield f"{command}: peak {peak / 1e6:,.0f} MB ({verdict})"
