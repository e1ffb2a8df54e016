"""`--task rank`: order any items for any person, from their columns and what they have ranked.

Simple predictors each give log-odds for pairs: the worths, a ridge on the columns, ridges on the
rest of the ranking, and a kernel-weighted vote of the training rankings. A logistic regression on
held-out people stacks them, which calibrates the result. Decoding gives the order.
"""
