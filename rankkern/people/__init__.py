"""The people behind the rankings: their answers, weights, sites and columns. It knows no kernel."""
