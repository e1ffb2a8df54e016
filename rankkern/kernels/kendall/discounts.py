"""Moved to `kernels.weights`."""

from rankkern.kernels.weights import split_spec as split_spec
