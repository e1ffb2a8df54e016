"""Time rivals by turns, and compare the best time of each."""

import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass

_LEAST_ROUNDS, _MOST_ROUNDS = 3, 25
_SECONDS_EACH = 2.0  # a rival stops after so long, once it has had its least rounds
_HOPELESS = 5.0  # a baseline this many times slower than another is not run again

# A child's peak memory starts at its parent's, so a small process stands between us and the work.
_MEASURED = """
import resource, subprocess, sys
subprocess.run([sys.executable, "-m", *sys.argv[1:]], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def measured(module: str, *arguments: object) -> tuple[str, int]:
    """What `python -m module` prints, and its peak resident bytes."""
    call = [sys.executable, "-c", _MEASURED, module, *map(str, arguments)]
    printed, _, peak = subprocess.check_output(call, text=True).strip().rpartition("\n")
    return printed, int(peak) * (1 if sys.platform == "darwin" else 1024)


def race(
    ours: Callable[[], object],
    patience: float = _SECONDS_EACH,
    /,
    **baselines: Callable[[], object],
) -> dict[str, float]:
    """The best seconds of "ours" and of each baseline. Taking turns shares the noise out."""
    ours()  # compiles, and fills the cache
    running = {"ours": ours, **baselines}
    times: dict[str, list[float]] = {name: [] for name in running}
    for rounds in range(1, _MOST_ROUNDS + 1):
        for name, work in running.items():
            start = time.perf_counter()
            result = work()
            times[name].append(time.perf_counter() - start)
            del result  # freeing it is no part of the work
        best_baseline = min(min(times[name]) for name in baselines)
        running = {
            name: work
            for name, work in running.items()
            if (rounds < _LEAST_ROUNDS or sum(times[name]) < patience)
            and (name == "ours" or min(times[name]) < _HOPELESS * best_baseline)
        }
    return {name: min(seconds) for name, seconds in times.items()}


@dataclass(frozen=True)
class Result:
    """Give `at_most` for a target on our time over the baseline's, or `speedup` for its inverse."""

    work: str
    seconds: float
    baseline: str
    baseline_seconds: float
    at_most: float | None = None
    speedup: float | None = None
    note: str = ""

    @classmethod
    def of(
        cls,
        work: str,
        times: Mapping[str, float],
        at_most: float | None = None,
        speedup: float | None = None,
        note: str = "",
    ) -> "Result":
        """From a race, against its fastest baseline."""
        rival = min((name for name in times if name != "ours"), key=times.__getitem__)
        return cls(work, times["ours"], rival, times[rival], at_most, speedup, note)

    def __str__(self) -> str:
        ratio = self.seconds / self.baseline_seconds
        if self.speedup is not None:
            verdict = _verdict(f"{1 / ratio:.2f} x as fast", self.speedup, 1 / ratio - self.speedup)
        elif self.at_most is not None:
            verdict = _verdict(f"{ratio:.2f} x the time", self.at_most, self.at_most - ratio)
        else:
            verdict = f"{ratio:.2f} x the time"
        times = f"{brief(self.seconds)} against {brief(self.baseline_seconds)} for {self.baseline}"
        return "\n    ".join(filter(None, [self.work, f"{verdict}: {times}", self.note]))


def _verdict(ratio: str, target: float, margin: float) -> str:
    return f"{ratio} (target {target:g}, {'met' if margin >= 0 else 'MISSED'})"


def brief(seconds: float) -> str:
    return f"{seconds * 1e3:.3g} ms" if seconds < 0.9995 else f"{seconds:.3g} s"
