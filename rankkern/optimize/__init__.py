"""Find the best order in few trials, by Bayesian optimisation with the blend of kernels."""
