"""`--swap-weights`: a rate for each two neighbouring places."""

from collections.abc import Sequence

from rankkern.errors import OptionError
from rankkern.kernels.base import non_negative


def parse_swap_weights(given: str | Sequence[float] | None) -> list[float] | None:
    if given is None:
        return None
    try:
        rates = [float(rate) for rate in (given.split(",") if isinstance(given, str) else given)]
    except (TypeError, ValueError):
        raise OptionError(f"--swap-weights must be a list of numbers, not {given!r}") from None
    if max(rates, default=0.0) > 1e60:
        raise OptionError(f"each of --swap-weights must be finite, up to 1e60, not {max(rates)}")
    return [non_negative(rate, "each of --swap-weights") for rate in rates]


def checked_for(rates: list[float] | None, n: int) -> list[float] | None:
    if rates is not None and len(rates) != n - 1:
        raise OptionError(
            f"--swap-weights needs {n - 1} numbers for {n} items, one for each two "
            f"neighbouring places, but has {len(rates)}"
        )
    return rates
