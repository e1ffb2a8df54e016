"""Moved to `kernels.spectral.low_order`."""

from rankkern.kernels.spectral.low_order import coupling as coupling
from rankkern.kernels.spectral.low_order import coupling_price as coupling_price
