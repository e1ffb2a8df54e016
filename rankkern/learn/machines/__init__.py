"""Kernel machines: their solvers, the search over their settings, and the fitted `Model`."""
