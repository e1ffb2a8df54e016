"""Learning from rankings: one cross-validation, one result and one model file, for every task.

`labels` and `conditional` put their own tasks on the kernel machines of `machines`. `rank` has a
model of its own. Each of the three supplies an `Experiment`.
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
