"""The entries in version_1/ were written by release 0.1.0. Never regenerate them.

If a change fails here, users' caches would be misread or ignored: raise FORMAT_VERSION.
"""

import shutil
from pathlib import Path

import pytest
from numpy.testing import assert_allclose

import rankkern
from tests import oracle
from tests.samples import parsed

TEXTS = ["a > b > c", "c > a > d", "e > d > b", "b > e > *", "a > b > *", "c > a > *"]


@pytest.mark.parametrize("kind", ["riffle", "blocks", "table"])
def test_stored_entries_open_and_give_the_right_kernel(kind, cache_dir):
    stored = {path.name for path in (Path(__file__).parent / "version_1").glob(f"{kind}-*")}
    for name in stored:
        shutil.copy(Path(__file__).parent / "version_1" / name, cache_dir)
    data = parsed(TEXTS, 5)
    entries = rankkern.precompute(data, beta=0.5)
    assert stored
    assert {entry.path.name for entry in entries if not entry.built} == stored
    expected = oracle.gram(TEXTS, 5, "adjacent", "relative", beta=0.5)
    assert_allclose(rankkern.gram(data, beta=0.5, scale="relative"), expected, rtol=0, atol=1e-13)
