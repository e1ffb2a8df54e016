"""The limit of the adjacent kernel as the number of items grows."""
