"""`--task rank`: order any items for any person, from their columns and what they have ranked.

Simple predictors each give log-odds for pairs: the worths, a ridge on the columns, ridges on the
rest of the ranking, and the votes of people whose rankings a kernel finds alike. A logistic
regression on held-out people blends them, which calibrates the result. Decoding gives the order.
"""
