"""Moved to `kernels.scaling`."""

from rankkern.kernels.scaling import Norms as Norms
