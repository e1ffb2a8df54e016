"""Announce a matrix that will take long, with the flags that would make it quicker."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from rankkern.errors import OptionError, ReachError
from rankkern.kernels.base import Kernel
from rankkern.matrices.alternatives import nearest, settings_for
from rankkern.matrices.planning import Plan
from rankkern.support.arrays import extent
from rankkern.support.notices import announce
from rankkern.support.resources import Resources
from rankkern.support.units import format_seconds

_WORTH_SAYING = 3  # times as quick
_MORE_MEMORY = 2, 4, 16
_LANDMARKS = 256


class MatrixLoad(NamedTuple):
    """What one run makes of a matrix: the share that it computes, and its time for writing."""

    share: float = 1.0
    writing_seconds: float = 0.0
    quicker_writing: Sequence[str] = ()


def announce_matrix(
    kernel: Kernel, plan: Plan, entry_bytes: int, resources: Resources, load: MatrixLoad
) -> None:
    job, memory = plan.job, resources.memory

    def waiting(plan: Plan) -> float:
        setup = plan.route.setup_seconds
        return setup + (plan.seconds - setup) * load.share / resources.workers

    def better(kernel: Kernel, memory: int) -> str | None:
        with suppress(OptionError, ReachError):
            other = Plan.of(kernel, job, entry_bytes, memory, 0)
            wait = waiting(other) + load.writing_seconds
            if job.scale in kernel.scales and wait * _WORTH_SAYING < seconds:
                return f"({format_seconds(max(wait, 1))})"
        return None

    def quicker() -> Iterator[str]:
        for times in _MORE_MEMORY:
            if wait := better(kernel, times * memory):
                yield f"{times} times the --max-memory {wait}"
                break
        for setting in [*nearest(kernel)[:1], *settings_for(job.n)]:
            if wait := better(setting.kernel, memory):
                yield f"{setting} {wait}"
        computing = waiting(plan) - plan.route.setup_seconds
        if extent(job.columns) > 2 * _WORTH_SAYING * _LANDMARKS and 2 * computing > seconds:
            yield f"--landmarks {_LANDMARKS}, an approximation"
        if 2 * load.writing_seconds > seconds:
            yield from load.quicker_writing

    seconds = waiting(plan) + load.writing_seconds
    work = f"{kernel.name} on {extent(job.rows):,} x {extent(job.columns):,} rankings"
    if plan.route.cached and 2 * plan.route.setup_seconds > seconds:
        work += ", unless its tables are cached,"
    announce(work, seconds, quicker())
