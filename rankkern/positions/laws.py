"""Moved."""

from rankkern.positions.means import tuple_marginals

position_law = tuple_marginals
