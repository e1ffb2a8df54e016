"""The former names of `rankkern.preferences.statistics`, until every analysis imports that."""

from rankkern.preferences.stated import above, slot_tallies
from rankkern.preferences.statistics import (
    LISTED,
    MOST_PAIRED,
    PairStatistics,
    Sums,
    nan_to_none,
    pair_candidates,
    strongest,
    strongest_pairs,
)
from rankkern.support.arrays import Floats

__all__ = [
    "LISTED",
    "MOST_PAIRED",
    "Sums",
    "above",
    "pair_candidates",
    "strongest",
    "strongest_pairs",
]

Traits = PairStatistics
tallies = slot_tallies
known = nan_to_none
contrast = Sums.contrast


def shares_of(pairs: Sums) -> Floats:
    return pairs.shares
