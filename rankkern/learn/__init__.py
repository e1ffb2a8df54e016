"""Learning from rankings: cross-validation, fitted models and learned weights."""

TASKS = ("classify", "regress", "conditional", "rank")
COMBINATIONS = ("sum", "product")
LEARNED_WEIGHTS = ("learn:svd", "learn:alternating")
CLASS_METRICS = ("accuracy", "balanced-accuracy", "auc")
NUMBER_METRICS = ("r2", "mae")
MACHINES = ("svm", "least-squares")
CLASS_WEIGHTS = ("none", "balanced")
LOWER_IS_BETTER = ("mae",)
