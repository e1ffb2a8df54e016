"""Moved to `kernels.weights`."""

from rankkern.kernels.weights import load_weights as load_weights
