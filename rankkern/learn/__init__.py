"""Learning from rankings: one cross-validation, one result and one model file, for every task.

Each of `tasks` supplies an `Experiment`. Labels and conditional prediction fit the kernel machines
of `machines`, and whole rankings the stacked model of `rank`.
"""

TASKS = ("classify", "regress", "conditional", "rank")
JOINS = ("sum", "product")  # of the kernel on a ranking with those on a row's other inputs
ANSWERS = ("all", "mean")  # how a person's several answers are taken
BLEND = "blend"
LEARNED_WEIGHTS = ("learn:svd", "learn:alternating")
CLASS_METRICS = ("accuracy", "balanced-accuracy", "auc")
NUMBER_METRICS = ("r2", "mae")
MACHINES = ("svm", "least-squares")
CLASS_WEIGHTS = ("none", "balanced")
