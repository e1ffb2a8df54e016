"""Refuse a kernel that weighs every place before it makes an array of length n."""

from rankkern.errors import ReachError
from rankkern.support.units import format_bytes

_BYTES_PER_PLACE = 32.0  # no route that weighs the places needs less
_MOST_FOR_FEATURES = 10**7  # their names alone would fill the default memory


def check_places(name: str, n: int, memory: int) -> None:
    if _BYTES_PER_PLACE * n > memory:
        raise ReachError(
            f"{name} weighs each of the {n:,} places, which takes at least "
            f"{format_bytes(_BYTES_PER_PLACE * n)}, more than --max-memory leaves for it"
        )


def check_features(name: str, n: int) -> None:
    if n > _MOST_FOR_FEATURES:
        raise ReachError(
            f"{name} has at least one feature for each of the {n:,} items, and --features stops "
            f"at n = {_MOST_FOR_FEATURES:,}. The Gram matrix needs no features."
        )
