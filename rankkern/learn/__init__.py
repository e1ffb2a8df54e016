"""Learning from rankings: cross-validation, fitted models and learned weights."""

TASKS = ("classify", "regress", "conditional")
COMBINATIONS = ("sum", "product")
LEARNED_WEIGHTS = ("learn:svd", "learn:alternating")
