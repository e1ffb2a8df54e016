import json
import pickle

import numpy as np
import pytest
from click.testing import CliRunner

import rankkern
from rankkern import Rankings
from rankkern.cli import main
from rankkern.errors import ContrastWarning
from rankkern.matrices.advice import offering_alternatives
from rankkern.matrices.defaults import make_request
from rankkern.matrices.planning import Request
from rankkern.matrices.prepare import prepare_gram
from rankkern.sklearn import RankingKernel
from rankkern.support.resources import make_resources
from tests.kernels.routes import chain, drawn, grouped

AUTO = [
    {"kernel": "mallows", "dispersion": "auto"},
    {"kernel": "adjacent-independent", "beta": "auto"},
    {"kernel": "kendall", "outer": "gaussian", "gamma": "auto"},
    {"kernel": "adjacent-independent", "beta": "auto", "outer": "gaussian", "gamma": "auto"},
]


def typical(matrix):
    return np.median(matrix[np.triu_indices(len(matrix), 1)])


@pytest.mark.parametrize("options", AUTO, ids=str)
def test_the_typical_cosine_is_near_one_half(options):
    lists = drawn([chain(3) + " > *"], 10**8, count=40, popular=20)
    for data in lists, grouped(0, 200, 40, [0.2] * 5)[0]:
        assert 0.45 < typical(rankkern.gram(data, **options)) < 0.55


def test_an_exact_diffusion_caches_only_the_width_that_it_chose(cache_dir):
    data = drawn([chain(3) + " > *"], 7, count=40, popular=7)
    assert 0.45 < typical(rankkern.gram(data, beta="auto")) < 0.55
    assert len(list(cache_dir.glob("table-*"))) == 1


@pytest.mark.parametrize("options", AUTO[:3], ids=str)
def test_new_rows_take_the_width_of_the_training_rows(options):
    train = grouped(1, 30, 25, [0.5, 0.3, 0.2])[0]
    square = rankkern.gram(train, **options)
    np.testing.assert_allclose(rankkern.gram(train[:2], train, **options), square[:2], atol=1e-13)
    fitted = RankingKernel(**options).fit(train)
    np.testing.assert_allclose(fitted.transform(train[:2]), square[:2], atol=1e-13)


def test_the_width_is_reported_and_recorded(tmp_path):
    data, scores = grouped(2, 12, 40, [0.4, 0.3, 0.3])
    path = tmp_path / "rows.txt"
    path.write_text("\n".join(data.to_text()))
    flags = ["--kernel", "mallows", "--dispersion", "auto"]
    result = CliRunner().invoke(main, ["gram", str(path), *flags, "-o", str(tmp_path / "k.npy")])
    width = float(result.stderr.partition("dispersion=")[2].partition(",")[0])
    again = rankkern.gram(rankkern.read(path), kernel="mallows", dispersion=width)
    np.testing.assert_array_equal(np.load(tmp_path / "k.npy"), again)

    model = rankkern.fit(data, scores[:, 0] > 0, kernel="mallows", dispersion="auto", penalty=1)
    model.save(tmp_path / "model.json")
    saved = json.loads((tmp_path / "model.json").read_text())
    assert saved["parts"][0]["options"] == {"dispersion": width}


def test_rows_that_are_all_alike_keep_the_default():
    data = Rankings.parse(["a > b > c"] * 3)
    assert rankkern.gram(data, kernel="mallows", dispersion="auto").min() == 1


@pytest.mark.parametrize(
    ("options", "cure"),
    [
        ({"kernel": "weighted-kendall"}, {"weights": "additive:hyperbolic"}),
        ({"kernel": "mallows", "dispersion": 1e-8}, {"dispersion": "auto"}),
        ({"kernel": "kendall", "outer": "gaussian", "gamma": 1e-4}, {"gamma": "auto"}),
        ({"kernel": "kendall", "outer": "gaussian", "gamma": 1e4}, {"gamma": "auto"}),
        ({"kernel": "adjacent-independent", "beta": 1.0}, {"beta": "auto"}),
    ],
)
@pytest.mark.filterwarnings("error::rankkern.errors.ContrastWarning")
def test_every_kernel_warns_of_low_contrast_and_names_a_cure(options, cure):
    data = drawn([chain(3) + " > *"], 20_000, count=12, popular=20)
    [(name, value)] = cure.items()
    with pytest.warns(ContrastWarning, match=f"{name}.*{value}"):
        rankkern.gram(data, **options)
    cured = rankkern.gram(data, **options | cure)[np.triu_indices(len(data), 1)]
    assert np.ptp(cured) > 0.1


@pytest.mark.filterwarnings("error::rankkern.errors.ContrastWarning")
def test_two_rankings_are_evidence_only_if_they_share_nothing():
    near = Rankings.from_orders([np.arange(100), np.r_[1, 0, 2:100]])
    assert rankkern.gram(near, kernel="kendall").min() > 0.99
    with pytest.warns(ContrastWarning):
        rankkern.gram(Rankings.parse(["a > *", "b > *"], 20_000), kernel="weighted-kendall")


@pytest.mark.parametrize(
    ("kernel", "first"),
    [("adjacent", "adjacent-independent --beta auto"), ("mallows", "kendall --outer gaussian")],
)
def test_a_refusal_offers_the_nearest_kernel_first(tmp_path, kernel, first):
    path = tmp_path / "rows.txt"
    path.write_text("\n".join(drawn([chain(20)], 50, count=20, popular=50).to_text()))
    call = ["gram", str(path), "-o", str(tmp_path / "k.npy"), "--kernel"]
    refusal = CliRunner().invoke(main, [*call, kernel]).stderr
    offer = refusal.partition("--kernel ")[2].partition(". ")[0]
    assert offer.startswith(first)
    assert CliRunner().invoke(main, [*call, *offer.split()]).exit_code == 0
    assert 0.45 < typical(np.load(tmp_path / "k.npy")) < 0.55


def test_neighbours_on_total_orders_counts_the_shared_successions():
    rng = np.random.default_rng(0)
    orders = [rng.permutation(9).tolist() for _ in range(12)]
    steps = [set(zip(order, order[1:])) for order in orders]  # noqa: B905, RUF007
    found = rankkern.gram(
        Rankings.from_orders(orders), kernel="high-order", weights="neighbours", scale="raw"
    )
    assert found.tolist() == [[len(a & b) for b in steps] for a in steps]


def test_a_shape_too_long_to_hold_is_refused_before_it_is_built():
    for shape in "total", "top-1000000000", "900000000+2":
        with pytest.raises(rankkern.ReachError, match="one such ranking"):
            rankkern.precompute(shapes=[shape], n_items=2 * 10**9)


def test_a_refusal_that_runs_out_of_time_says_that_its_offer_is_unchecked():
    data, kernel = drawn([chain(20)], 50, popular=50), rankkern.kernels.make_kernel("adjacent")
    with (
        pytest.raises(rankkern.ReachError, match=r"^no\. --kernel adjacent-independent .* may fit"),
        offering_alternatives(Request(data, None, kernel), 2**31, seconds=-1),
    ):
        raise rankkern.ReachError("no")


@pytest.mark.parametrize("options", [*AUTO[:3], {"kernel": "adjacent"}], ids=str)
def test_a_cluster_s_worker_gets_the_same_matrix(options):
    data = grouped(3, 14, 12, [0.5, 0.5])[0]
    resources = make_resources(1, "2GB", False, None, None)
    kernel = rankkern.kernels.make_kernel(**options)
    matrix = prepare_gram(
        make_request(data, None, kernel, {}, "cosine", "all", resources), resources
    )
    pack = pytest.importorskip("rankkern.jobs.dask_blocks").pack
    np.testing.assert_array_equal(pickle.loads(pack(matrix)).to_array(), matrix.to_array())
