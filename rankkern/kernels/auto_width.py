"""Moved to `base`."""

from rankkern.kernels.base import AutoWidthKernel as AutoWidthKernel
