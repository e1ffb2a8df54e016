"""Partial orders with too many groups to visit bit by bit."""

import numpy as np
import pytest

from rankkern import Rankings, ReachError
from rankkern.rankings.canonical import canonical, identities
from rankkern.rankings.downsets import walk
from rankkern.rankings.posets import Poset, bits, closure, mask_of


def random_order(rng, count, density):
    """Whether item i lies above item j, with the items in no telling order."""
    above = np.triu(rng.random((count, count)) < density, 1)
    for middle in range(count):
        above |= np.outer(above[:, middle], above[middle])
    shuffle = rng.permutation(count)
    return above[np.ix_(shuffle, shuffle)]


def masks(rows):
    return tuple(mask_of(np.flatnonzero(row).tolist()) for row in rows)


def direct(above):
    return above & (above.astype(int) @ above == 0)


@pytest.mark.parametrize("count", [9, 64, 131])
@pytest.mark.parametrize("density", [0.02, 0.3])
def test_masks_agree_with_a_matrix(count, density):
    rng = np.random.default_rng(count)
    above = random_order(rng, count, density)
    poset, kept = Poset((1,) * count, masks(above.T)), rng.permutation(count)[3:]
    assert poset.below == masks(above)
    assert poset.covers() == [tuple(pair) for pair in np.argwhere(direct(above)).tolist()]
    assert poset.select(kept.tolist()).above == masks(above[np.ix_(kept, kept)].T)


@pytest.mark.parametrize("density", [0.01, 0.05, 0.5])
def test_two_spellings_are_one_ranking_with_the_same_relations(density):
    rng, count = np.random.default_rng(0), 150
    above = random_order(rng, count, density)
    texts = [
        " & ".join(f"{a} > {b}" for a, b in rng.permutation(np.argwhere(stated)))
        for stated in (above, direct(above))
    ]
    rows = canonical(Rankings.parse(texts, items=range(count)).rows, count)
    assert identities(rows).tolist() == [0, 0]

    (shape,) = rows.shapes
    named = rows.members[: shape.k]
    groups = np.split(named, np.cumsum(shape.sizes))
    groups[-1] = np.setdiff1d(np.arange(count), named)
    found = np.zeros_like(above)
    for group, mask in enumerate(shape.poset(count - shape.k).above):
        for higher in bits(mask):
            found[np.ix_(groups[higher], groups[group])] = True
    assert np.array_equal(found, above)


def test_rows_of_many_like_parts_share_a_shape():
    rng = np.random.default_rng(0)
    texts = [
        " & ".join(f"{a} > {b}" for a, b in rng.permutation(120).reshape(-1, 2)) for _ in "abc"
    ]
    assert len(canonical(Rankings.parse(texts).rows, 120).shapes) == 1


@pytest.mark.parametrize("seed", range(12))
def test_the_early_refusal_spares_whatever_is_within_the_budget(seed):
    rng = np.random.default_rng(seed)
    parents = masks(direct(random_order(rng, 7, seed / 20)).T)
    poset = Poset(tuple(rng.integers(1, 3, 7).tolist()), closure(parents))
    states = sum(walk(poset).widths)
    assert sum(walk(poset, states).widths) == states
    with pytest.raises(ReachError):
        walk(poset, states - 1)
