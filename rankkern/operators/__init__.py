"""A kernel bound to rows: the one way in which the analyses reach it."""
