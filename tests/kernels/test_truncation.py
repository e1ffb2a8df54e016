import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import rankkern
from rankkern import OptionError, Rankings
from rankkern.cli import main
from rankkern.rankings.truncation import truncate
from tests import oracle
from tests.samples import parsed, random_rankings


@pytest.mark.parametrize(
    ("text", "length", "expected"),
    [
        ("f > e > d > c > b > a", 2, "f > e > *"),
        ("a > b > c > *", 2, "a > b > *"),
        ("a > b > c > d", 3, "a > b > c"),
        ("a > b > c & d > e", 2, "a > b & d > e"),
        ("a > b > c & a > d > e", 2, "a > b & a > d"),
        ("a > b = c > d > *", 2, "a > *"),
        ("a > b = c > d", 3, "a > b = c"),
        ("a = b = c > d > e > f", 2, "*"),
        ("a = b > c = d > e = f", 3, "a = b > *"),
        ("* > a > b > c", 2, "* > b > c"),
        ("a > b > * > c > d", 3, "a > b > * > d"),
        ("a > * & b > c > d & e > f", 2, "a > * & b > c & e > f"),
        ("a > b", 2, "a > b"),
        ("a > b > c > d > e > f", 5, "a > b > c > d > e > f"),
    ],
)
def test_what_is_kept(text, length, expected):
    data = parsed([text], 6)
    cut = data.truncate(length).to_text()[0]
    assert_array_equal(oracle.uniform(cut, 6), oracle.uniform(expected, 6))
    assert truncate(data.rows, 6, length)[1].tolist() == [text != expected]


@given(st.integers(0, 2**32), st.integers(1, 5), st.sampled_from([None, "last"]))
def test_a_cut_ranking_never_claims_more_than_the_whole(seed, length, unranked):
    data = Rankings.parse(random_rankings(seed, 6, 9), 6, unranked=unranked)
    data = data.over(oracle.names(6))
    for whole, cut in zip(data.to_text(), data.truncate(length).to_text(), strict=True):
        assert np.all(oracle.uniform(cut, 6)[oracle.uniform(whole, 6) > 0] > 0), (whole, cut)


@pytest.mark.parametrize("length", [0, -2, 1.5, None])
def test_the_length_is_checked(length):
    with pytest.raises(OptionError, match="--truncate must be"):
        parsed(["a > b"], 3).truncate(length)


def test_the_command_counts_the_changed_rows_and_cuts_new_rows_among_the_training_items(tmp_path):
    train, new, out = tmp_path / "train.txt", tmp_path / "new.txt", tmp_path / "out.npy"
    train.write_text("a > b > c > d\nc > a\n")
    new.write_text("b > c > a\n")
    call = ["gram", str(new), "--against", str(train), "--truncate", "2", "-o", str(out)]
    assert "changed 1 of 2 rows" in CliRunner().invoke(main, call).stderr
    expected = oracle.gram(["b > c", "a > b > *", "c > a"], 4, "adjacent", "cosine", beta=0.8)
    assert_allclose(np.load(out), expected[:1, 1:], rtol=1e-13)
    assert rankkern.load(out).about["truncate"] == 2
    assert rankkern.read(train, truncate=2).to_text() == ["a > b > *", "c > a"]
