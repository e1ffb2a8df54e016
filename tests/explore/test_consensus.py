import itertools

import numpy as np
import pytest

import rankkern
from rankkern import OptionError, Rankings, RankkernWarning, ReachError
from rankkern.kernels import FunctionKernel
from tests import oracle
from tests.explore import twins
from tests.explore.simulated import counted, mallows, mixed, tops
from tests.samples import parsed, random_rankings
from tests.settings import EVERY_SETTING, N

pytestmark = pytest.mark.filterwarnings("ignore::rankkern.errors.DesignWarning")

# The other kernels are no means over the total orders of two rankings.
AVERAGING = [
    setting
    for setting, (kernel, options) in EVERY_SETTING.items()
    if rankkern.kernels.make_kernel(kernel, **options).averages
]


def every_order(n):
    """As lists of names, in the order of `oracle.group`."""
    return [[oracle.names(n)[item] for item in np.argsort(row)] for row in oracle.group(n)]


def masses(texts, counts, n):
    return counts @ np.array([oracle.uniform(text, n) for text in texts]) / counts.sum()


def listed(found):
    orders = [found, *found.runners_up]
    return {tuple(each.ranking): each.density for each in orders}


def check_against(found, n, expected):
    """All orders are listed, best first, each with its density."""
    densities, size = listed(found), np.abs(expected).max()
    np.testing.assert_allclose(
        [densities[tuple(order)] for order in every_order(n)], expected, rtol=0, atol=1e-11 * size
    )
    assert np.diff(list(densities.values())).max() <= 1e-11 * size
    assert found.borda.density == densities[tuple(found.borda.ranking)]


@pytest.mark.parametrize("setting", AVERAGING)
@pytest.mark.filterwarnings("ignore:.*zero length")
def test_every_kernel_gives_the_densities_of_enumeration(setting):
    kernel, options = EVERY_SETTING[setting]
    texts, data = mixed(1, N, 9, kernel)
    totals = [" > ".join(order) for order in every_order(N)]
    default = (
        "relative"
        if "relative" in rankkern.kernels.make_kernel(kernel, **options).scales
        else "raw"
    )
    for scale in (None, "cosine"):
        gram = oracle.mean_over_sets(twins.on_orders(setting), totals + texts, N, scale or default)
        expected = gram[: len(totals), len(totals) :] @ data.counts / data.counts.sum()
        found = rankkern.consensus(data, kernel=kernel, scale=scale, runners_up=200, **options)
        assert found.method == "exhaustive"
        assert found.kernel["scale"] == (scale or default)
        check_against(found, N, expected)


@pytest.mark.parametrize("n", [2, 3, 4, 6, 7])
def test_mixed_shapes_at_each_size(n):
    texts, data = mixed(n, n, 18)
    signs = oracle.pair_signs(n).astype(np.float32)
    prices = np.exp(-0.3 * np.arange(signs.shape[1] + 1))
    p = masses(texts, data.counts, n)
    expected = np.concatenate(
        [
            prices[((signs.shape[1] - part @ signs.T) / 2).astype(int)] @ p
            for part in np.array_split(signs, 20)
        ]
    )
    found = rankkern.consensus(data, kernel="mallows", dispersion=0.3, scale="raw", runners_up=5040)
    check_against(found, n, expected)


def test_a_kernel_of_ones_own():
    texts, data = mixed(2, 4, 9)
    on_orders = oracle.DEFINITIONS["adjacent"](4, 0.5, [3.0, 1.0, 0.2])
    found = rankkern.consensus(data, kernel=FunctionKernel(on_orders[0]), runners_up=23)
    check_against(found, 4, 24 * on_orders @ masses(texts, data.counts, 4))


@pytest.mark.parametrize("seed", range(4))
def test_kendall_gives_kemenys_order(seed):
    rng = np.random.default_rng(seed)
    lists = [list(rng.permutation(oracle.names(6))[: rng.integers(1, 7)]) for _ in range(15)]

    def disagreements(order):
        return sum(
            b in top and (a not in top or top.index(b) < top.index(a))
            for top in lists
            for a, b in itertools.combinations(order, 2)
        )

    scores = {tuple(order): disagreements(order) for order in every_order(6)}
    found = rankkern.consensus(parsed(tops(lists, 6), 6), kernel="kendall")
    assert scores[tuple(found.ranking)] == min(scores.values())
    assert found.tied == list(scores.values()).count(min(scores.values()))


def test_the_majority_can_differ_from_borda():
    found = rankkern.consensus(counted(["a > b > c", "b > c > a"], 3, [3, 2]), kernel="kendall")
    assert found.ranking == ["a", "b", "c"]
    assert found.borda.ranking == ["b", "a", "c"]
    assert found.mean_positions == pytest.approx({"a": 1.8, "b": 1.6, "c": 2.6})


def test_the_centre_of_a_mallows_sample_is_recovered_from_mixed_rankings():
    rng, centre = np.random.default_rng(0), list("dgahbfce")
    orders = mallows(rng, centre, 0.6, 900)
    chains = [
        " > ".join(np.array(order)[np.isin(order, rng.choice(centre, 3, False))])
        for order in orders
    ]
    texts = [*tops(orders[:300], 3), *chains[300:600], *tops(orders[600:], 8)]
    assert rankkern.consensus(parsed(texts, 8)).ranking == centre


@pytest.mark.parametrize("given", random_rankings(5, 5, 9))
def test_given_keeps_exactly_the_orders_that_agree(given):
    data = mixed(3, 5, 9)[1]
    everything = listed(rankkern.consensus(data, kernel="spearman", runners_up=200))
    found = listed(rankkern.consensus(data, kernel="spearman", runners_up=200, given=given))
    agreeing = itertools.compress(every_order(5), oracle.uniform(given, 5))
    assert found == pytest.approx({tuple(order): everything[tuple(order)] for order in agreeing})
    assert next(iter(found.values())) == pytest.approx(max(found.values()))


@pytest.mark.parametrize(
    ("given", "message"), [("a > z", "'z' is not among"), ("a > b & b > a", "cycle"), ("", "")]
)
def test_a_bad_condition_is_a_wrong_call(given, message):
    with pytest.raises(OptionError, match=f"--given: .*{message}"):
        rankkern.consensus(parsed(["a > b > c"], 3), given=given)


def test_unnamed_items_are_numbered_and_a_condition_can_name_one():
    data = Rankings.parse(["a > b > *"], n_items=4)
    found = rankkern.consensus(data)
    assert (found.ranking, found.tied) == (["a", "b", "#3", "#4"], 2)
    assert rankkern.consensus(data, given="new > b").ranking == ["a", "new", "b", "#4"]


@pytest.mark.parametrize("rows", [1, 5])
def test_one_ranking_is_its_own_consensus(rows):
    found = rankkern.consensus(parsed(["c > a > d > b"] * rows, 4), runners_up=0)
    assert (found.ranking, found.tied, found.runners_up) == (list("cadb"), 1, [])


@pytest.mark.parametrize("kernel", ["kendall", "spearman"])
def test_rankings_that_cancel_leave_every_order_tied(kernel):
    data = parsed(["a > b > c > d", "d > c > b > a", "a = b"], 4)
    found = rankkern.consensus(data, kernel=kernel)
    assert (found.ranking, found.tied) == (list("abcd"), 24)
    with pytest.warns(RankkernWarning, match="zero length.*id '3'"):
        assert rankkern.consensus(data, kernel=kernel, scale="cosine").tied == 24


def test_a_count_of_zero_has_no_say():
    assert rankkern.consensus(counted(["a > b", "b > a"], 2, [0, 1])).ranking == ["b", "a"]
    with pytest.raises(rankkern.DataError, match="every count is 0"):
        rankkern.consensus(counted(["a > b"], 2, [0]))


def test_a_ranking_that_nobody_gave_is_not_counted_as_distinct():
    data = counted(["a > b > c", "c > b > a"], 3, [3, 0])
    about = rankkern.consensus(data).data
    assert (about["rows"], about["people"], about["distinct"]) == (2, 3, 1)


@pytest.mark.parametrize(
    ("text", "given", "names"),
    [
        ("a > b", "#4 > a", "a b #3 #4"),
        ("#4 > a > b", None, "a b #3 #4"),
        ("#1 > #2 > #4", None, "#1 #2 #3 #4"),
    ],
)
def test_an_unnamed_item_never_takes_anothers_name(text, given, names):
    found = rankkern.consensus(rankkern.Rankings.parse([text], n_items=4), given=given)
    assert sorted(found.ranking) == sorted(found.mean_positions) == sorted(names.split())


def test_the_advice_for_the_limit_kernel_is_not_what_was_just_refused():
    data = parsed([" > ".join("abcdefghijkl")], 12)
    with pytest.raises(ReachError, match="adjacent, transposition or mallows with --max-order 2"):
        rankkern.consensus(data, kernel="adjacent-limit", max_order=2)
    assert rankkern.consensus(data, kernel="adjacent", max_order=2).ranking == list("abcdefghijkl")


def test_a_kernel_that_cannot_score_a_total_order_names_those_that_can():
    with pytest.raises(ReachError, match=r"adjacent cannot score one of 20 .*--max-order 2"):
        rankkern.consensus(parsed(["a > b > *"], 20), kernel="adjacent")


@pytest.mark.parametrize("setting", ["adjacent 2", "transposition 1", "diffusion 1", "mallows 1"])
def test_probabilities_are_those_of_the_smoothed_distribution(setting):
    kernel, options = EVERY_SETTING[setting]
    (texts, data), asked = mixed(4, N, 9), random_rankings(8, N, 27)
    smoothed = oracle.DEFINITIONS[kernel](N, **options) @ masses(texts, data.counts, N)
    expected = [smoothed[oracle.uniform(text, N) > 0].sum() / smoothed.sum() for text in asked]
    found = rankkern.probability(parsed(asked, N), data, kernel=kernel, **options)
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-12)


def test_probabilities_add_up_where_no_total_order_is_in_reach():
    data = parsed(["a > b > *", "c > a > *", "z > *"], 26)
    winners = rankkern.probability(parsed([f"{x} > *" for x in oracle.names(26)], 26), data, beta=1)
    assert winners.sum() == pytest.approx(1, abs=1e-12)
    assert winners.argmax() == 0


@pytest.mark.parametrize("options", [{"kernel": "kendall"}, {"max_order": 1}])
def test_only_a_distribution_gives_probabilities(options):
    data = parsed(["a > b > c"], 3)
    with pytest.raises(OptionError, match="smooths into a distribution"):
        rankkern.probability(data, data, **options)
