import itertools
from graphlib import CycleError

import numpy as np
import pytest

from rankkern.rankings.arrange import arrange
from rankkern.rankings.canonical import canonical
from rankkern.rankings.notation import parse_shape
from rankkern.rankings.posets import Poset, bits, closure, mask_of
from rankkern.rankings.rows import Rows
from rankkern.rankings.shapes import Shape
from tests import oracle
from tests.samples import parsed, random_rankings


def random_relation(seed, count):
    """higher[a, b] for a random partial order, and the edges whose closure it is."""
    rng = np.random.default_rng(seed)
    shuffle = rng.permutation(count)
    edges = np.triu(rng.random((count, count)) < rng.random(), 1)[np.ix_(shuffle, shuffle)]
    higher = edges.copy()
    for middle in range(count):
        higher |= np.outer(higher[:, middle], higher[middle])
    return higher, edges


def masks(relation):
    return tuple(mask_of(np.flatnonzero(column).tolist()) for column in relation.T)


def test_closure_and_covers_match_the_definitions():
    for seed in range(60):
        higher, edges = random_relation(seed, 7)
        poset = Poset((1,) * 7, closure(masks(edges)))
        assert (poset.above, poset.below) == (masks(higher), masks(higher.T))
        assert poset.covers() == list(map(tuple, np.argwhere(higher & ~(higher @ higher))))
    with pytest.raises(CycleError):
        closure([0b100, 0b001, 0b010])


def test_splits_are_the_finest_possible():
    for seed in range(60):
        higher, _ = random_relation(seed, 6)
        poset, related = Poset((1,) * 6, masks(higher)), higher | higher.T
        cuts = [np.ix_(list(bits(mask)), list(bits(63 ^ mask))) for mask in range(64)]
        tops = [mask for mask in range(1, 64) if higher[cuts[mask]].all()]
        assert list(itertools.accumulate(poset.stacked(63))) == tops
        apart = [mask for mask in range(1, 64) if not related[cuts[mask]].any()]
        least = [a for a in apart if not any(b != a and a & b == b for b in apart)]
        assert sorted(poset.side_by_side(63)) == least


def test_renumbering_a_partial_order_keeps_its_shape():
    for seed in range(200):
        higher, _ = random_relation(seed, 8)
        shuffle = np.random.default_rng([seed, 1]).permutation(8)
        both = (higher, higher[np.ix_(shuffle, shuffle)])
        first, second = (arrange(Poset((1,) * 8, masks(relation))).shape for relation in both)
        assert first == second


@pytest.mark.parametrize(
    ("text", "label", "zones"),
    [
        ("a > b > *", "top-2", (2, 0, 0)),
        ("* > a > b > c", "bottom-3", (0, 0, 3)),
        ("a > b > c & b > d & c > d", "chain-4", (0, 4, 0)),
        ("d > e & a > b > c", "3+2", (0, 5, 0)),
        ("a > b > c > d > e > f > g", "total", (6, 0, 0)),
        ("a = b > * > c", "1 = 2 > * > 3", (2, 0, 1)),
        ("a > c & b > c", "1 = 2 > 3", (0, 3, 0)),
        ("b > c & a > *", "1 > * & 1 > 2 > 3", (1, 2, 0)),
        ("a = b", "*", (0, 0, 0)),
    ],
)
def test_labels_and_zones(text, label, zones):
    (shape,) = canonical(parsed([text], 7).rows, 7).shapes
    assert (shape.label(7), shape.zones) == (label, zones)


def test_every_label_reads_back_as_its_shape():
    for shape in canonical(parsed(random_rankings(0, 8, 900), 8).rows, 8).shapes:
        written = parse_shape(shape.label(8), 8)
        assert list(canonical(Rows.of([written], [0], np.arange(written.k)), 8).shapes) == [shape]


def test_the_poset_of_a_shape_admits_the_orders_of_its_spelling():
    n, positions = 6, oracle.group(6)
    for shape in canonical(parsed(random_rankings(1, n, 300), n).rows, n).shapes:
        poset = shape.poset(n - shape.k)
        groups = np.repeat(range(len(poset.sizes)), poset.sizes).tolist()
        agrees = np.ones(len(positions), dtype=bool)
        for a, b in itertools.permutations(range(n), 2):
            if poset.above[groups[b]] >> groups[a] & 1:
                agrees &= positions[:, a] < positions[:, b]
        assert np.array_equal(oracle.uniform(shape.spell(oracle.names(shape.k)), n) > 0, agrees)


def test_a_top_list_is_total_once_one_item_is_left():
    assert [Shape.top(k).is_total(5) for k in (3, 4, 5)] == [False, True, True]
    assert not Shape((1, 1, 1, 1)).is_total(5)
