import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose

from rankkern.fourier.diagrams import partitions
from rankkern.fourier.patterns import Patterns
from rankkern.fourier.transform import to_tables
from tests.fourier.definitions import columns_of_base, representation
from tests.oracle import group, number_of

SIZES = [(2, 1, 1), (4, 0, 2), (4, 2, 0), (5, 2, 2), (5, 3, 4), (5, 4, 1), (5, 5, 5), (6, 3, 3)]


def pattern_of_each_order(n, k, other):
    """The second ranking holds items 0, ..., other - 1, and the first holds g[0], ..., g[k - 1]."""
    return np.where(group(n)[:, :k] < other, group(n)[:, :k], -1)


@pytest.mark.parametrize(("n", "k", "other"), SIZES)
def test_every_overlap_has_one_index(n, k, other):
    patterns = Patterns(n, k, other)
    listing = patterns.listing()
    assert len(listing) == patterns.size
    assert sorted(map(tuple, listing)) == sorted(
        set(map(tuple, pattern_of_each_order(n, k, other)))
    )
    assert patterns.index(listing).tolist() == list(range(patterns.size))


@pytest.mark.parametrize(("n", "k", "other"), SIZES)
def test_changing_places_inverts_the_matching(n, k, other):
    patterns = Patterns(n, k, other)
    turned = Patterns(n, other, k).listing()[patterns.seen_from_other()]
    for pattern, inverse in zip(patterns.listing().tolist(), turned.tolist(), strict=True):
        assert inverse == [pattern.index(s) if s in pattern else -1 for s in range(other)]


def test_the_index_order_is_by_mask_then_lexicographic():
    """Cached tables are stored in this order."""
    every = (
        p for p in itertools.product(range(-1, 4), repeat=3) if len({*p, -1}) + p.count(-1) == 4
    )
    expected = sorted(every, key=lambda p: (sum(2**at for at in range(3) if p[at] >= 0), p))
    assert list(map(tuple, Patterns(9, 3, 4).listing())) == expected


@pytest.mark.parametrize(("n", "k", "other"), SIZES)
def test_a_table_is_the_inverse_transform_of_its_blocks(n, k, other):
    rng = np.random.default_rng([n, k, other])
    batch, expected = [{}, {}], np.zeros((2, len(group(n))))
    for parts in partitions(n, min(k, other)):
        rows, columns = (columns_of_base(parts, n - named) for named in (other, k))
        on_letters = representation(parts)[number_of(n - 1 - group(n)[:, ::-1])]
        for blocks, values in zip(batch, expected, strict=True):
            blocks[parts] = rng.normal(size=(len(rows), len(columns)))
            corner = on_letters[:, rows][:, :, columns]
            values += on_letters.shape[1] * np.tensordot(corner, blocks[parts])
    patterns = Patterns(n, k, other)
    found = to_tables(batch, patterns)[:, patterns.index(pattern_of_each_order(n, k, other))]
    assert_allclose(found, expected, atol=1e-12)
