"""Moved to `kernels.spectral.low_order`."""

from rankkern.kernels.spectral.low_order import LowOrder as LowOrder
