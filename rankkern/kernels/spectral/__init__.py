"""Kernels that are computed from their Fourier matrices."""
