"""Files that the first release wrote. They are never regenerated: every release must open them."""

import shutil
from pathlib import Path

import pytest
from numpy.testing import assert_allclose

import rankkern
from rankkern import DataError
from rankkern.storage.unfinished import claimed
from tests import oracle

FOLDER = Path(__file__).parent / "version1"
RANKINGS = ["a > b > c", "b > a > c", "c > b > a"]


def test_shards_merge():
    rankkern.merge([FOLDER / "1.npy", FOLDER / "2.parquet"], "k.npy")
    assert_allclose(rankkern.load("k.npy").values, oracle.gram(RANKINGS, 3, "kendall", "cosine"))


def test_a_later_shard_is_refused():
    content = (FOLDER / "1.npy").read_bytes()
    Path("1.npy").write_bytes(content.replace(b'"version": 1', b'"version": 2'))
    with pytest.raises(DataError, match="version 2, and this release reads 1"):
        rankkern.merge(["1.npy", FOLDER / "2.parquet"], "k.npy")


def test_a_progress_record_is_understood():
    shutil.copytree(FOLDER, ".", dirs_exist_ok=True)
    with claimed("k.npy", resume=True) as file:
        earlier = file.earlier()
    assert (earlier.rows, earlier.size) == (1, 128 + 3 * 8)
    assert earlier.job["settings"]["kernel"] == "kendall"
