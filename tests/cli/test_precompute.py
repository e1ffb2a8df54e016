import re
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

from tests import oracle
from tests.cli.running import MIXED, run, write_table


def entries(folder):
    return sorted(Path(folder).glob("*.rkc"))


def test_gram_builds_nothing_after_precompute(cache_dir):
    report = run("precompute", "mixed.csv", "--beta", 1).stdout
    count = len(entries(cache_dir))
    assert sum(map(int, re.findall(r"(\d+) built", report))) == count > 0
    assert f"{count} entries" in report
    assert "built 0" in run("gram", "mixed.csv", "--beta", 1, "-o", "k.npy").stderr
    assert len(entries(cache_dir)) == count
    expected = oracle.gram(MIXED, 4, "adjacent", "cosine", beta=1)
    assert_allclose(np.load("k.npy"), expected, atol=1e-12)
    again = run("precompute", "mixed.csv", "--beta", 1).stdout
    assert set(re.findall(r"(\d+) built", again)) == {"0"}


def test_shapes_serve_rankings_that_come_later():
    run("precompute", "--n-items", 6, "--shape", "top-2", "--shape", "3+2")
    write_table("later.csv", ["f > a > *", "a > b > c & d > e", "e > f & b > a > d"])
    assert "built 0" in run("gram", "later.csv", "-o", "k.npy").stderr


def test_another_beta_is_another_entry():
    run("precompute", "mixed.csv", "--beta", 1)
    assert "built 0" not in run("gram", "mixed.csv", "--beta", 2, "-o", "k.npy").stderr


@pytest.mark.parametrize("kernel", ["kendall", "spearman", "weighted-kendall", "high-order"])
def test_a_kernel_without_tables_says_so(kernel, cache_dir):
    assert "Nothing to cache" in run("precompute", "mixed.csv", "--kernel", kernel).stderr
    assert entries(cache_dir) == []


def test_the_flag_wins_over_the_environment_and_no_cache_writes_nothing(cache_dir):
    run("gram", "mixed.csv", "--no-cache", "-o", "a.npy")
    run("gram", "mixed.csv", "--cache-dir", "own", "-o", "b.npy")
    assert entries("own")
    assert entries(cache_dir) == []
    assert Path("a.npy").read_bytes() == Path("b.npy").read_bytes()


def test_a_damaged_entry_is_rebuilt_with_a_warning(cache_dir):
    run("gram", "mixed.csv", "-o", "a.npy")
    for path in entries(cache_dir):
        path.write_bytes(path.read_bytes()[:-40])
    assert "Warning: the cache entry" in run("gram", "mixed.csv", "-o", "b.npy").stderr
    assert Path("a.npy").read_bytes() == Path("b.npy").read_bytes()
    assert "Warning" not in run("gram", "mixed.csv", "-o", "c.npy").stderr


def test_only_precompute_fails_without_a_writable_cache():
    blocked = ["--cache-dir", "mixed.csv/cache"]
    assert "cannot write to the cache" in run("precompute", "mixed.csv", *blocked, code=1).stderr
    assert "going on without it" in run("gram", "mixed.csv", *blocked, "-o", "k.npy").stderr


def test_list_and_clear(cache_dir):
    run("precompute", "--n-items", 5, "--shape", "chain-3")
    listing = run("cache", "list").stdout.splitlines()
    assert len(listing) == len(entries(cache_dir))
    assert {line.split()[0] for line in listing} == {"riffle", "blocks", "table"}
    (cache_dir / "notes.txt").write_text("mine")
    assert f"Removed {len(listing)} files" in run("cache", "clear").stderr
    assert run("cache", "list").stdout == ""
    assert (cache_dir / "notes.txt").read_text() == "mine"


def test_a_missing_cache_folder_is_empty_and_stays_missing():
    assert "0 entries" in run("cache", "list", "--cache-dir", "absent").stderr
    assert "Removed 0" in run("cache", "clear", "--cache-dir", "absent").stderr
    assert not Path("absent").exists()
