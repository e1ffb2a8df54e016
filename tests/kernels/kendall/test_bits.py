import numpy as np
import pytest

from rankkern.kernels.kendall import bits


@pytest.mark.parametrize("n", [33, 40, 129, 200])
@pytest.mark.parametrize("native", [True, False])
def test_either_way_of_counting_bits_gives_the_discordant_pairs(n, native, monkeypatch):
    """Both compile for any processor, and only their speed depends on it."""
    monkeypatch.setattr(bits, "has_vector_popcount", lambda: native)
    places = np.random.default_rng(n).random((27, n)).argsort(axis=1)
    places[-1] = n - 1 - places[5]
    above = places[:, :, None] < places[:, None]
    expected = (above[:, None] != above).sum(axis=(2, 3)) / 2
    packed = bits.pack(places, 0)
    for rows in (slice(0, 27), slice(3, 4), slice(5, 11), slice(6, 21)):
        counts = np.full((rows.stop - rows.start, 19), np.nan)
        bits.fill_strict(packed, None, rows.start, 8, False, counts)
        np.testing.assert_array_equal(counts, expected[rows, 8:])
    bits.fill_strict(packed, None, 0, 0, True, counts := np.zeros((27, 27)))
    np.testing.assert_array_equal(np.triu(counts), np.triu(expected))
