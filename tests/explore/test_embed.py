import itertools

import numpy as np
import pytest
from sklearn.decomposition import KernelPCA

import rankkern
from rankkern import DataError, Rankings, RankkernWarning, ReachError
from tests.explore.simulated import COMPLETE, counted, mixed
from tests.explore.twins import number, traits
from tests.samples import KINDS, parsed, random_rankings
from tests.settings import EVERY_SETTING, N

pytestmark = pytest.mark.filterwarnings("ignore:.*zero length")


def check_against_scikit_learn(data, new, **options):
    people = data.expand_counts()
    gram = rankkern.gram(people, **options)
    unit = gram.diagonal().max()  # scikit-learn takes tiny eigenvalues for zeros
    model = KernelPCA(3, kernel="precomputed", eigen_solver="dense")
    expected = model.fit_transform(gram / unit)
    found = rankkern.embed(data, dimensions=3, **options)
    placed = found.coordinates.repeat(data.counts, axis=0) / np.sqrt(unit)
    signs = np.sign((placed * expected).sum(axis=0))
    np.testing.assert_allclose(placed, expected * signs, rtol=0, atol=1e-9)
    projected = model.transform(rankkern.gram(new, people, **options) / unit) * signs
    np.testing.assert_allclose(found.project(new) / np.sqrt(unit), projected, rtol=0, atol=1e-9)
    total = gram.trace() - gram.sum() / len(gram)
    assert [axis.explained for axis in found.axes] == pytest.approx(
        model.eigenvalues_ * unit / total
    )


@pytest.mark.parametrize("setting", EVERY_SETTING)
def test_every_kernel_agrees_with_kernel_pca_on_the_expanded_rows(setting):
    kernel, options = EVERY_SETTING[setting]
    data, new = mixed(0, N, 12, kernel)[1], mixed(1, N, 3, kernel)[1]
    check_against_scikit_learn(data, new, kernel=kernel, **options)


def test_weights_act_as_counts():
    texts, data = mixed(0, N, 40)
    weighted = rankkern.embed(parsed(texts, N), survey_weights=data.counts)
    np.testing.assert_allclose(weighted.coordinates, rankkern.embed(data).coordinates, atol=1e-9)


@pytest.mark.parametrize(
    "options", [{"scale": "raw"}, {"kernel": "kendall"}, {"kernel": "spearman", "scale": "raw"}]
)
def test_many_rankings_take_the_iterative_solver_or_the_features(options):
    texts = random_rankings(0, 7, 1000, ["total"])
    data = counted(texts, 7, 1 + (np.arange(1000) % 10 == 0))
    check_against_scikit_learn(data, parsed(["a > b > *", "c > d"], 7), **options)


@pytest.mark.parametrize("kinds", [COMPLETE, KINDS], ids=["complete", "partial"])
def test_axes_are_explained_by_correlations_over_those_who_have_the_trait(kinds):
    texts, data = mixed(2, N, 27, kinds=kinds)
    signs, seen = traits(texts, data.counts, N)
    found, pairs = rankkern.embed(data, kernel="kendall"), seen.sum(axis=2)
    for axis, along in zip(found.axes, found.coordinates.repeat(data.counts, 0).T, strict=True):
        assert along[np.abs(along).argmax()] > 0
        assert along.var() == pytest.approx(axis.variance)
        means = signs.sum(axis=2) / pairs.clip(1)
        rising = [
            np.corrcoef(np.repeat([along, means[:, a]], pairs[:, a], 1))[0, 1] for a in range(N)
        ]
        assert {number(x.item): x.correlation for x in axis.items} == pytest.approx(
            dict(enumerate(rising))
        )
        leads = {
            (a, b): np.corrcoef(along[seen[:, a, b]], signs[seen[:, a, b], a, b])[0, 1]
            for a, b in itertools.permutations(range(N), 2)
        }
        sizes = {}
        for (a, b), lead in leads.items():
            said = signs[seen[:, a, b], a, b]
            sizes[a, b] = lead * (said.var() * len(said)) ** 0.5 * said[said != 0].var()
        best = sorted(leads, key=lambda pair: -sizes[pair])[:5]
        assert [(number(pair.above), number(pair.below)) for pair in axis.pairs] == best
        assert [pair.correlation for pair in axis.pairs] == pytest.approx([leads[p] for p in best])


def test_among_many_items_the_moving_ones_are_found():
    data = Rankings.parse(["x > y > *", "y > z > *"] * 3, items=[*map(str, range(500)), *"xyz"])
    axis = rankkern.embed(data, dimensions=1, kernel="kendall").axes[0]
    assert {each.item for each in axis.items} == set("xyz")
    assert axis.explained == pytest.approx(1)
    assert {pair.above + pair.below for pair in axis.pairs} in ({"xy", "xz"}, {"yx", "zx"})


def test_a_row_counted_zero_times_is_only_projected():
    texts = random_rankings(3, N, 9, ["chain"])
    found = rankkern.embed(counted(texts, N, [1] * 8 + [0]))
    without = rankkern.embed(parsed(texts[:8], N))
    np.testing.assert_allclose(found.coordinates, without.project(parsed(texts, N)), atol=1e-12)
    assert without.project(parsed([], N)).shape == (0, 2)


@pytest.mark.parametrize("texts", [["a > b > c"], ["a > b > c", "a > b > *", "a > b & b > c"]])
def test_one_distinct_ranking_has_no_map(texts):
    with pytest.raises(DataError, match="only one distinct ranking"):
        rankkern.embed(parsed(texts, 3))


def test_rankings_that_the_kernel_cannot_tell_apart_have_no_map():
    data = parsed(["a > b > c > d", "a > b > d > c"], 4)
    with pytest.raises(DataError, match="cannot tell these rankings apart"):
        rankkern.embed(data, kernel="weighted-kendall", weights="top:2")


def test_two_rankings_span_one_dimension():
    with pytest.warns(RankkernWarning, match="only 1 dimension"):
        found = rankkern.embed(parsed(["a > b > c", "c > b > a"], 3), kernel="kendall")
    np.testing.assert_allclose(np.sort(found.coordinates, axis=0), [[-1], [1]])


def test_a_repeated_eigenvalue_keeps_all_its_axes():
    lists = [" > ".join([*order, "*"]) for order in itertools.permutations("abcdefg", 4)]
    data = parsed(lists, 7)
    centring = np.eye(840) - 1 / 840
    variances = np.linalg.eigvalsh(centring @ rankkern.gram(data, kernel="adjacent") @ centring)
    found = rankkern.embed(data, kernel="adjacent", dimensions=8)
    assert [axis.variance for axis in found.axes] == pytest.approx(variances[:-9:-1] / 840)


def test_axes_that_do_not_fit_are_refused():
    data = parsed(random_rankings(0, 7, 3000, ["total"]), 7)
    with pytest.raises(ReachError, match=r"--dimensions 900 needs .* is 40 MB"):
        rankkern.embed(data, dimensions=900, max_memory="40MB")
    assert rankkern.embed(data, max_memory="40MB").coordinates.shape == (3000, 2)
