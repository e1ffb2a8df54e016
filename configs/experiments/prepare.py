"""`python prepare.py complete|random|shuffled FILE`: derive an experiment's data, as CSV.

complete: the ballots of a PrefLib file that rank every candidate.
random:   those, each put in a uniformly random order.
shuffled: a label-ranking table, whose features are dealt out to the rows at random.
"""

import csv
import sys

import numpy as np

import rankkern

kind, path = sys.argv[1:]
rng, writer = np.random.default_rng(0), csv.writer(sys.stdout)
if kind == "shuffled":
    table = np.loadtxt(path, dtype=str, delimiter=",")
    features = np.char.startswith(table[0], "x")
    table[1:, features] = rng.permutation(table[1:, features])
    writer.writerows(table.tolist())
else:
    data = rankkern.read(path, unranked="unknown")
    orders = [text.split(" > ") for text in data.expand_counts().to_text()]
    writer.writerow(["ranking"])
    for order in orders:
        if len(order) == data.n_items:
            writer.writerow([" > ".join(rng.permutation(order) if kind == "random" else order)])
