from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score, silhouette_samples

import rankkern
from benchmarks import segments
from rankkern import DataError, Rankings
from rankkern.errors import ReachError
from rankkern.explore import kmeans
from rankkern.preferences import mixture
from tests import oracle
from tests.explore.simulated import mallows, mixed, tops
from tests.samples import parsed, random_rankings
from tests.settings import EVERY_SETTING, N

pytestmark = pytest.mark.filterwarnings("ignore:.*zero length")


@pytest.fixture(autouse=True)
def _few_resamples(monkeypatch):
    monkeypatch.setattr(kmeans, "_RESAMPLES", 3)
    monkeypatch.setattr(mixture, "_FOLDS", 2)


@pytest.mark.parametrize(
    "options", [{"method": "kmeans", "max_k": 4}, {"k": 3, "beta": 16.0}], ids=str
)
def test_a_planted_mixture_is_recovered_from_top_3_lists(options):
    rng, centres, sizes = (
        np.random.default_rng(0),
        ["abcdefgh", "defghabc", "ghbeacfd"],
        [200, 125, 75],
    )
    orders = [o for c, size in zip(centres, sizes, strict=True) for o in mallows(rng, c, 1.3, size)]
    result = rankkern.cluster(parsed(tops(orders, 3), 8), **options)
    assert result.kernel["name"] == ("adjacent" if "beta" in options else "kendall")
    assert (result.k, result.structure) == (3, True)
    assert adjusted_rand_score(np.repeat(range(3), sizes), result.labels) > 0.9
    assert ["".join(each.consensus[:3]) for each in result.clusters] == [c[:3] for c in centres]


def check_against_the_expanded_rows(data, k, **options):
    result = rankkern.cluster(data, k, starts=2, **options)
    labels, gram = result.labels.repeat(data.counts), rankkern.gram(data.expand_counts(), **options)
    means = np.array([(labels == label) / (labels == label).sum() for label in range(1, k + 1)])
    distances = gram.diagonal()[:, None] - 2 * gram @ means.T + (means @ gram @ means.T).diagonal()
    own = distances[np.arange(len(labels)), labels - 1]
    assert (own <= distances.min(axis=1) + 1e-11).all()
    assert result.explained == pytest.approx(
        1 - own.mean() / (gram.diagonal().mean() - gram.mean())
    )
    between = rankkern.gram(data.expand_counts(), distance=True, **options)
    scores = silhouette_samples(between, labels, metric="precomputed")
    assert result.silhouette == pytest.approx(scores.mean(), abs=1e-7)
    for each in result.clusters:
        assert each.size == (labels == each.cluster).sum()
        assert each.silhouette == pytest.approx(scores[labels == each.cluster].mean(), abs=1e-7)
    assert np.diff([each.size for each in result.clusters]).max() <= 0


@pytest.mark.parametrize("setting", EVERY_SETTING)
def test_every_kernel_leaves_each_person_with_the_nearest_mean(setting):
    kernel, options = EVERY_SETTING[setting]
    check_against_the_expanded_rows(mixed(0, N, 12, kernel)[1], 3, kernel=kernel, **options)


@pytest.mark.parametrize("kernel", ["mallows", "kendall"])
def test_many_rankings_start_from_a_sketch_and_end_exact(kernel):
    data = parsed(random_rankings(0, 7, 200, ["total"]), 7)
    check_against_the_expanded_rows(data, 4, kernel=kernel)
    one, two = (rankkern.cluster(data, 2, kernel=kernel, n_jobs=jobs) for jobs in (1, 2))
    assert one.to_dict() == two.to_dict()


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
    result = rankkern.cluster(data, 2, silhouette_sample=size)
    assert result.to_dict() == rankkern.cluster(data, 2, method="kmeans").to_dict()


def test_rankings_that_the_kernel_cannot_tell_apart_stay_together():
    rest = oracle.names(5)[2:]
    texts = [f"{first} > {third} > *" for first in ("a > b", "b > a") for third in rest]
    options = {"kernel": "weighted-kendall", "weights": "top:2"}
    result = rankkern.cluster(parsed(texts, 5), **options)
    assert [each.k for each in result.candidates] == [2]
    assert len(set(result.labels[:3])) == len(set(result.labels[3:])) == 1
    assert rankkern.cluster(parsed(texts[:3], 5), **options).k == 1
    with pytest.raises(DataError, match="does not tell that many"):
        rankkern.cluster(parsed(texts, 5), 3, **options)


def test_starts_on_a_sample_end_where_starts_on_everyone_do(monkeypatch):
    rng = np.random.default_rng(0)
    data = segments.total(segments.thurstone(500, 2, rng)[0], rng)[0]
    everyone = rankkern.cluster(data, 2, method="kmeans")
    monkeypatch.setattr(kmeans, "_MOST_STARTED", 150)
    assert (
        adjusted_rand_score(rankkern.cluster(data, 2, method="kmeans").labels, everyone.labels)
        > 0.99
    )


def test_too_many_silhouettes_are_never_sampled_unasked(monkeypatch):
    monkeypatch.setattr(kmeans, "_MOST_SILHOUETTES", (20, 20))
    data = parsed(random_rankings(0, 7, 30, ["total"]), 7)
    with pytest.raises(ReachError, match="give -k, or --silhouette-sample 1000"):
        rankkern.cluster(data, method="kmeans")
    assert rankkern.cluster(data, 2, method="kmeans").silhouette is None
    assert rankkern.cluster(data, max_k=3, silhouette_sample=1000).silhouette > 0


def test_people_with_several_answers_are_placed_by_the_mean_kernel():
    rng = np.random.default_rng(0)
    data = segments.screens(segments.thurstone(40, 2, rng, 6)[0], rng)[0]
    result = rankkern.cluster(data, 2, kernel="kendall")
    distances = rankkern.gram(data, kernel="kendall", combine="mean", distance=True)
    expected = silhouette_samples(distances, result.labels, metric="precomputed").mean()
    assert result.silhouette == pytest.approx(expected, abs=1e-7)


def test_clusters_that_are_single_sites_are_loose(monkeypatch):
    monkeypatch.setattr(kmeans, "_RESAMPLES", 20)
    rng = np.random.default_rng(0)
    data = Rankings.from_orders(mallows(rng, "abcde", 2, 30) + mallows(rng, "edcba", 2, 30))
    by_person, by_site = (
        rankkern.cluster(replace(data, sites=sites), 2, method="kmeans").clusters
        for sites in (None, np.arange(60) // 30)
    )
    assert [each.stability for each in by_person] == [1, 1]
    assert min(each.stability for each in by_site) < 0.9


def test_noise_is_split_and_called_noise():
    orders = mallows(np.random.default_rng(0), "abcdef", 0, 200)
    result = rankkern.cluster(Rankings.from_orders(orders), max_k=3, method="kmeans")
    assert (result.structure, result.probabilities) == (False, None)
    assert [each.k for each in result.candidates] == [2, 3]
    assert result.silhouette == max(each.silhouette for each in result.candidates)
    assert max(each.stability for each in result.clusters) < 0.75
    assert "The split below is no evidence" in result._repr_html_()
