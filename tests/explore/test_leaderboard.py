import itertools

import numpy as np
import pytest

import rankkern
from rankkern import DataError, OptionError, Rankings, ReachError
from rankkern.errors import CostWarning, DesignWarning, PartialResultWarning
from rankkern.support import notices
from tests.explore.simulated import COMPLETE, counted, mallows, mixed
from tests.explore.twins import number, positions, shares, traits
from tests.preferences.twins import gain
from tests.samples import KINDS, parsed, random_rankings

UNANIMOUS = counted(["a > b", "b > c"], 3, [10, 40])


@pytest.mark.parametrize("method", [None, "kemeny", "worth"])
def test_what_nobody_disputes_is_the_consensus(method):
    found = rankkern.consensus(UNANIMOUS, method=method)
    assert (found.ranking, found.density) == (list("abc"), 1)
    assert found.pair_shares[0] == [0.5, 1, None]
    assert found.head_to_head == [[0, 10, 0], [0, 0, 40], [0, 0, 0]]


def test_the_prior_overturns_no_undisputed_pair():
    found = rankkern.consensus(counted(["a > b", "b > c", "c > d", "d > e"], 5, [1, *[9999] * 3]))
    assert found.leaderboard[0].name == "b"
    assert found.ranking == list("abcde")


def test_a_named_kernel_gives_its_own_density_with_a_warning():
    with pytest.warns(DesignWarning, match="shown different items"):
        found = rankkern.consensus(UNANIMOUS, kernel="adjacent")
    assert (found.ranking, found.kemeny.ranking) == (list("bac"), list("abc"))
    assert "optimal): a &gt; b &gt; c" in found._repr_html_()
    with pytest.raises(OptionError, match="takes no kernel"):
        rankkern.consensus(UNANIMOUS, kernel="adjacent", method="worth")


@pytest.mark.parametrize("kinds", [COMPLETE, KINDS], ids=["complete", "partial"])
@pytest.mark.parametrize("given", [None, "e > a & b > c"])
def test_kemenys_order_and_the_shares_follow_from_the_stated_pairs(kinds, given):
    texts, data = mixed(3, 5, 20, kinds=kinds)
    signs, seen = traits(texts, data.counts, 5)
    found = rankkern.consensus(data, method="kemeny", given=given)
    order, margins = list(map(number, found.ranking)), 2 * signs.sum(axis=0) / seen.sum()
    allowed = [
        each
        for each in itertools.permutations(range(5))
        if not given or (each.index(4) < each.index(0) and each.index(1) < each.index(2))
    ]
    assert tuple(order) in allowed
    assert found.kemeny.proved
    assert found.density == pytest.approx(max(gain(margins, each) for each in allowed))
    for other in found.runners_up:
        assert other.density == pytest.approx(gain(margins, list(map(number, other.ranking))))
    among = np.ix_(order, order)
    assert np.allclose(found.head_to_head, (signs > 0).sum(axis=0)[among])
    assert np.allclose(found.pair_shares, shares(signs, seen)[among] + np.eye(5) / 2)
    assert [found.mean_positions[x] for x in "abcde"] == pytest.approx(positions(signs, seen))


def test_beyond_the_default_kernels_reach_kemenys_order_is_proved():
    centre = list("abcdefghijklmnopqrst")
    found = rankkern.consensus(
        Rankings.from_orders(mallows(np.random.default_rng(0), centre, 1, 99))
    )
    assert (found.rule, found.ranking, found.kemeny.proved) == ("kemeny", centre, True)
    assert (found.condorcet_winner, found.leaderboard[0].place_high) == ("a", 1)


def test_a_cycle_has_no_condorcet_winner():
    found = rankkern.consensus(parsed(["a > b > c", "b > c > a", "c > a > b"], 3))
    assert found.condorcet_winner is None
    assert found.p_all_equal > 0.5


def test_places_are_counted_among_those_who_were_shown_the_item():
    data = counted(["a > b > *", "b = c > *", "d > a", "a > b > c > d > e"], 5, [4, 2, 3, 1])
    board = {each.name: each for each in rankkern.consensus(data).leaderboard}
    assert board["a"].place_shares == pytest.approx([0.5, 0.3, 0, 0, 0])
    assert (board["c"].people, board["c"].first_share) == pytest.approx((7, 1 / 7))
    assert board["c"].top3_share == pytest.approx(3 / 7)
    assert board["e"].place_shares == pytest.approx([0, 0, 0, 0, 1 / 7])


def test_items_that_no_comparison_connects_are_named():
    with pytest.warns(DesignWarning, match="do not connect"):
        found = rankkern.consensus(parsed(["a > b", "b > c", "d > e"], 6))
    assert found.separate == [list("abc"), list("de")]
    assert (found.ranking[-1], found.mean_positions["f"]) == ("f", None)
    assert len(found.leaderboard) == 5


@pytest.mark.parametrize("options", [{}, {"kernel": "kendall"}, {"method": "worth"}], ids=str)
def test_a_billion_unnamed_items_are_one(options):
    data = Rankings.parse(["a > b > *", "a > c > * > z", "b > a > * > z"], n_items=10**9)
    found = rankkern.consensus(data, max_memory="50MB", **options)
    assert found.ranking == [*"abc*z"]
    assert found.mean_positions["a"] == pytest.approx(4 / 3, abs=1e-6)
    assert found.data["unnamed"] == 10**9 - 4
    with pytest.raises(ReachError, match="--method worth"):
        rankkern.consensus(data, kernel="spearman")


def test_unnamed_items_that_are_listed_as_one_keep_the_density():
    data = Rankings.parse(["a > b > *", "a > c > * > z", "b > a > * > z"], n_items=150)
    found = rankkern.consensus(data, kernel="kendall")
    best = Rankings.parse([" > ".join(found.ranking)], n_items=150)
    assert found.density == pytest.approx(
        rankkern.gram(best, data, kernel="kendall", scale="raw").mean()
    )
    assert rankkern.consensus(data, kernel="spearman", starts=1).ranking == [*"abc*z"]


def test_intervals_that_do_not_fit_are_left_out_with_a_warning():
    data = Rankings.from_orders([[0, i, i + 1] for i in range(1, 900)], unranked="unknown")
    with pytest.warns(PartialResultWarning, match="no intervals"):
        found = rankkern.consensus(data, max_memory="20MB")
    assert (found.ranking[0], found.leaderboard[0].worth_low, found.kemeny) == ("0", None, None)
    assert "has the highest worth" in found._repr_html_()


@pytest.mark.filterwarnings("ignore:.*zero length")
def test_weights_act_as_counts_on_the_estimates_and_add_no_people():
    texts, data = mixed(1, 5, 30)
    texts, data = texts * 20, data[np.tile(np.arange(30), 20)]  # so that the prior hardly matters
    weighted = rankkern.consensus(parsed(texts, 5), survey_weights=0.01 * data.counts)
    repeated = rankkern.consensus(data)
    assert weighted.mean_positions == pytest.approx(repeated.mean_positions)
    size = data.counts.sum() ** 2 / (data.counts**2).sum()
    assert (weighted.data["people"], weighted.data["effective_size"]) == pytest.approx((600, size))
    for ours, theirs in zip(weighted.leaderboard, repeated.leaderboard, strict=True):
        assert ours.worth == pytest.approx(theirs.worth, abs=0.02)
        assert ours.worth_high - ours.worth_low > 1.3 * (theirs.worth_high - theirs.worth_low)


@pytest.mark.parametrize(("weights", "message"), [([1, -1], "row 2"), ([0, 0], "every survey")])
@pytest.mark.parametrize("name", ["consensus", "embed", "cluster", "report"])
def test_bad_weights_get_a_plain_message(name, weights, message):
    with pytest.raises(DataError, match=message):
        getattr(rankkern, name)(UNANIMOUS, survey_weights=weights)


def test_a_long_search_is_announced(monkeypatch):
    monkeypatch.setattr(notices, "LONG_SECONDS", 1e-9)
    with pytest.warns(CostWarning) as caught:
        rankkern.consensus(parsed(random_rankings(0, 10, 8, ["total"]), 10), kernel="kendall")
    assert any("a search from 16 starts" in str(each.message) for each in caught)


def test_complete_rankings_take_kemenys_order_and_one_sentence_says_why_the_worths_differ():
    result = rankkern.consensus(counted(["a > b > c > d", "b > c > d > a"], 4, [55, 45]))
    assert (result.rule, result.ranking) == ("kemeny", list("abcd"))
    assert result.leaderboard[0].name == "b"
    assert "their head-to-head, which a wins 55–45" in result._repr_html_()
    assert rankkern.consensus(parsed(["a > b > c"], 3), method="density").rule == "density"


def test_a_reference_item_moves_the_worths_and_takes_its_own_error_along():
    data = counted(["a > b", "b > a", "b > c", "c > b"], 3, [3000, 1000, 20, 20])
    board = {each.name: each for each in rankkern.consensus(data, reference="b").leaderboard}
    assert (board["b"].worth_low, board["b"].worth, board["b"].worth_high) == (0, 0, 0)
    # The log odds of a binomial share, and their standard error.
    margin = 1.96 * np.sqrt(1 / 3000 + 1 / 1000)
    expected = np.log(3) - margin, np.log(3) + margin
    assert (board["a"].worth_low, board["a"].worth_high) == pytest.approx(expected, abs=0.005)


@pytest.mark.parametrize("kinds", [COMPLETE, KINDS], ids=["complete", "partial"])
def test_each_group_gets_what_its_people_get_alone(kinds):
    texts, data = mixed(2, 5, 30, kinds=kinds)
    sides = np.arange(len(texts)) % 2
    for side, group in enumerate(rankkern.consensus(data, by=sides).groups):
        alone = rankkern.consensus(data[sides == side])
        assert (group.people, group.ranking) == (alone.data["people"], alone.ranking)
        for ours, theirs in zip(group.leaderboard, alone.leaderboard, strict=True):
            assert ours.worth_low == pytest.approx(theirs.worth_low, abs=1e-4)


@pytest.mark.filterwarnings("ignore:the worths have no intervals. for 900 items")
def test_groups_with_items_of_their_own_pay_only_for_those():
    data = Rankings.from_orders(
        np.arange(900).reshape(3, 300).repeat(2, axis=0), unranked="unknown"
    )
    for at, group in enumerate(
        rankkern.consensus(data, by=list("xxyyzz"), max_memory="40MB").groups
    ):
        assert group.ranking == [str(item) for item in range(300 * at, 300 * at + 300)]
        assert group.leaderboard[0].worth_low is not None


def test_supporters_go_to_their_second_choices():
    ballots = ["a > b > *", "a > c > d > b", "a > *", "b > a = c > *", "c = d > *"]
    result = rankkern.consensus(counted(ballots, 4, [5, 3, 2, 4, 1]))
    assert [tuple(vars(each).values()) for each in result.transfers] == [
        ("a", 10, {"b": 0.5, "c": 0.3}, 0.2),
        ("b", 4, {}, 1),
    ]
    assert rankkern.consensus(UNANIMOUS).transfers == []
