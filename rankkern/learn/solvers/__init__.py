"""Solvers, which know a kernel only as a `GramOperator`."""
