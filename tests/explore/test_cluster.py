import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score, silhouette_samples

import rankkern
from rankkern import DataError, Rankings
from tests import oracle
from tests.explore.simulated import COMPLETE, counted, mallows, mixed, tops
from tests.explore.twins import number, positions, shares, traits
from tests.samples import KINDS, parsed, random_rankings
from tests.settings import EVERY_SETTING, N

pytestmark = pytest.mark.filterwarnings("ignore:.*zero length")


@pytest.mark.parametrize("options", [{}, {"k": 3, "beta": 16.0}], ids=str)
def test_a_planted_mixture_is_recovered_from_top_3_lists(options):
    rng, centres, sizes = (
        np.random.default_rng(0),
        ["abcdefgh", "defghabc", "ghbeacfd"],
        [400, 250, 150],
    )
    orders = [o for c, size in zip(centres, sizes, strict=True) for o in mallows(rng, c, 1.3, size)]
    found = rankkern.cluster(parsed(tops(orders, 3), 8), **options)
    assert found.kernel["name"] == ("adjacent" if options else "kendall")
    assert found.k == 3
    assert adjusted_rand_score(np.repeat(range(3), sizes), found.labels) > 0.9
    assert ["".join(each.consensus[:3]) for each in found.clusters] == [c[:3] for c in centres]


def check_against_the_expanded_rows(data, k, **options):
    found = rankkern.cluster(data, k, **options)
    labels, gram = found.labels.repeat(data.counts), rankkern.gram(data.expand_counts(), **options)
    means = np.array([(labels == label) / (labels == label).sum() for label in range(1, k + 1)])
    distances = gram.diagonal()[:, None] - 2 * gram @ means.T + (means @ gram @ means.T).diagonal()
    own = distances[np.arange(len(labels)), labels - 1]
    assert (own <= distances.min(axis=1) + 1e-11).all()
    assert found.explained == pytest.approx(1 - own.mean() / (gram.diagonal().mean() - gram.mean()))
    between = rankkern.gram(data.expand_counts(), distance=True, **options)
    scores = silhouette_samples(between, labels, metric="precomputed")
    assert found.silhouette == pytest.approx(scores.mean(), abs=1e-7)
    for each in found.clusters:
        assert each.size == (labels == each.cluster).sum()
        assert each.silhouette == pytest.approx(scores[labels == each.cluster].mean(), abs=1e-7)
    assert np.diff([each.size for each in found.clusters]).max() <= 0


@pytest.mark.parametrize("setting", EVERY_SETTING)
def test_every_kernel_leaves_each_person_with_the_nearest_mean(setting):
    kernel, options = EVERY_SETTING[setting]
    check_against_the_expanded_rows(mixed(0, N, 12, kernel)[1], 3, kernel=kernel, **options)


@pytest.mark.parametrize("kernel", ["mallows", "kendall"])
def test_many_rankings_start_from_a_sketch_and_end_exact(kernel):
    data = parsed(random_rankings(0, 7, 1000, ["total"]), 7)
    check_against_the_expanded_rows(data, 4, kernel=kernel)
    one, two = (rankkern.cluster(data, 4, kernel=kernel, n_jobs=jobs) for jobs in (1, 2))
    assert one.to_dict() == two.to_dict()


@pytest.mark.parametrize("kinds", [COMPLETE, KINDS], ids=["complete", "partial"])
def test_what_sets_a_cluster_apart(kinds):
    texts, data = mixed(1, N, 45, kinds=kinds)
    signs, seen = traits(texts, data.counts, N)
    found = rankkern.cluster(data, 3, kernel="kendall")
    for each in found.clusters:
        members = found.labels == each.cluster
        sides = [
            (signs[side], seen[side]) for side in np.repeat([members, ~members], data.counts, 1)
        ]
        here, there = (positions(*side) for side in sides)
        assert list(each.mean_positions.values()) == pytest.approx(here)
        for item in each.items:
            at = number(item.item)
            assert (item.position, item.elsewhere) == pytest.approx((here[at], there[at]))
        inside, outside = (shares(*side) for side in sides)
        for pair in each.pairs:
            at = number(pair.above), number(pair.below)
            assert (pair.share, pair.elsewhere) == pytest.approx((inside[at], outside[at]))
        if kinds is COMPLETE:
            assert [number(x.item) for x in each.items] == np.argsort(-abs(here - there)).tolist()
            gaps = [pair.share - pair.elsewhere for pair in each.pairs]
            assert gaps == pytest.approx(np.sort((inside - outside).ravel())[::-1][:5])
            assert each.consensus == rankkern.consensus(data[members], kernel="kendall").ranking
        else:
            board = rankkern.consensus(data[members]).leaderboard
            assert each.consensus == [item.name for item in board]
        assert each.typical in data[members].to_text()


def test_counts_are_repeats():
    data = mixed(2, N, 27)[1]
    found, expanded = (
        rankkern.cluster(each, max_k=4, kernel="kendall") for each in (data, data.expand_counts())
    )
    assert found.clusters == expanded.clusters
    assert found.labels.repeat(data.counts).tolist() == expanded.labels.tolist()
    assert [each.k for each in found.candidates] == [2, 3, 4]
    assert found.silhouette == max(each.silhouette for each in found.candidates)


def test_a_sample_estimates_the_silhouette():
    data = parsed(random_rankings(0, 7, 500, ["total"]), 7)
    exact, sampled = (
        rankkern.cluster(data, 2, kernel="kendall", silhouette_sample=size) for size in (None, 200)
    )
    assert 0 < abs(exact.silhouette - sampled.silhouette) < 0.02
    assert sampled.silhouette_sample == 200


@pytest.mark.parametrize("size", [20, 10**20])
def test_a_sample_as_large_as_everyone_is_everyone(size):
    data = parsed(random_rankings(0, 4, 20, ["total"]), 4)
    found = rankkern.cluster(data, 2, silhouette_sample=size)
    assert found.to_dict() == rankkern.cluster(data, 2).to_dict()


@pytest.mark.parametrize(
    ("n", "options", "expected"),
    [
        (12, {"beta": 2}, ("local search", "kendall")),
        (12, {"max_order": 2}, ("local search", "adjacent")),
        (400, {"kernel": "kendall"}, ("borda", None)),
    ],
)
def test_the_result_says_how_each_consensus_was_found(n, options, expected):
    data = Rankings.parse(["a > b > *"] * 2 + ["c > d > *"], n_items=n)
    found = rankkern.cluster(data, **options)
    assert (found.consensus_method, found.consensus_kernel) == expected
    assert [each.consensus[:2] for each in found.clusters] == [["a", "b"], ["c", "d"]]


@pytest.mark.parametrize("rows", [1, 4])
def test_one_distinct_ranking_is_one_cluster(rows):
    found = rankkern.cluster(parsed(["b > a > c"] * rows, 3))
    assert (found.k, found.silhouette, found.labels.tolist()) == (1, None, [1] * rows)
    assert found.clusters[0].consensus == ["b", "a", "c"]


def test_more_clusters_than_distinct_rankings():
    data = counted(["a > b > c", "a > b > *", "c > *", "b > *"], 3, [2, 1, 1, 0])
    with pytest.raises(DataError, match="cannot make 3 clusters of 2 distinct rankings"):
        rankkern.cluster(data, 3)
    assert rankkern.cluster(data).labels.tolist()[:3] == [1, 1, 2]


def test_rankings_that_the_kernel_cannot_tell_apart_stay_together():
    rest = oracle.names(5)[2:]
    texts = [f"{first} > {third} > *" for first in ("a > b", "b > a") for third in rest]
    options = {"kernel": "weighted-kendall", "weights": "top:2"}
    found = rankkern.cluster(parsed(texts, 5), **options)
    assert [each.k for each in found.candidates] == [2]
    assert len(set(found.labels[:3])) == len(set(found.labels[3:])) == 1
    assert rankkern.cluster(parsed(texts[:3], 5), **options).k == 1
    with pytest.raises(DataError, match="does not tell that many"):
        rankkern.cluster(parsed(texts, 5), 3, **options)


def test_the_1980_apa_election_splits_into_its_two_camps(shared):
    data = rankkern.read(shared / "data/tables/apa1980.csv", "order", missing=0, unranked="last")
    camps = [set(each.consensus[:2]) for each in rankkern.cluster(data, 2).clusters]
    assert sorted(camps, key=sorted) == [{"1", "3"}, {"4", "5"}]
