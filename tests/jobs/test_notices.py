"""A long job says so before it starts, and says what would be quicker."""

import warnings

import numpy as np
import pytest

import rankkern
from rankkern.errors import CostWarning
from rankkern.storage import formats
from tests.cli.running import run, write_table
from tests.jobs.jobs import totals


def stars():
    """Ratings of nine items out of ten, whose ties make hundreds of shapes."""
    scores = np.random.default_rng(0).integers(5, size=(2000, 10)).astype(float)
    scores[np.arange(2000), np.arange(2000) % 10] = np.nan
    return rankkern.Rankings.from_scores(scores, unranked="unknown")


def notice(work, *arguments, **options):
    """As an error, the notice ends the job before it has begun."""
    with warnings.catch_warnings(action="error"), pytest.raises(CostWarning) as caught:
        work(*arguments, n_jobs=1, **options)
    return str(caught.value)


def test_a_slow_kernel_is_announced_with_more_memory_and_other_kernels(monkeypatch):
    monkeypatch.setattr("rankkern.matrices.prepare._evaluated", lambda *_: pytest.fail("it began"))
    text = notice(rankkern.gram, stars(), kernel="adjacent")
    assert all(part in text for part in ("days", "times the --max-memory", "--kernel kendall"))


def test_slow_writing_is_announced_with_a_quicker_format(monkeypatch):
    monkeypatch.setitem(formats._ENTRY_SECONDS, "csv", 1.0)
    text = notice(rankkern.write_gram, totals(30, 9), "k.csv", kernel="kendall")
    assert text.endswith("15 minutes. Quicker: --format npy")


def test_a_shard_is_priced_by_its_own_rows(monkeypatch):
    monkeypatch.setitem(formats._ENTRY_SECONDS, "npy", 1.0)
    text = notice(rankkern.write_gram, totals(30, 9), "k.npy", kernel="kendall", shard="1/3")
    assert text.endswith("about 5 minutes")


def test_the_notice_reaches_a_quiet_log(monkeypatch):
    monkeypatch.setattr("rankkern.support.notices.LONG_SECONDS", 0)
    write_table("data.csv", totals(5, 4).to_text())
    log = run("gram", "data.csv", "--kernel", "kendall", "-q", "-o", "k.npy").stderr
    assert log.startswith("Warning: kendall on 5 x 5 rankings will take about")
