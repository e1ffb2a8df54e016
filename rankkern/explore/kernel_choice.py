"""Moved to `operators`."""

from rankkern.operators import STATED_PAIRS as STATED_PAIRS
from rankkern.operators import implied_kernel as implied_kernel
