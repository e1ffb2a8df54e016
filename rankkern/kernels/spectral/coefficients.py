"""Moved to `kernels.spectral.kernel`."""

from rankkern.kernels.spectral.kernel import LARGEST_N as LARGEST_N
