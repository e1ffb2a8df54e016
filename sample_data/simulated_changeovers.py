"""A simulated paint shop. No machine gave these times.

Prints the minutes spent cleaning between batches, if they are mixed in the order of the arguments.
Unlike colours take longer, and so does a light one after a dark one.

Usage: python sample_data/simulated_changeovers.py white yellow orange ...
"""

import itertools
import math
import sys

COLOURS = {  # red, green and blue, from 0 to 1
    "blue": (0.1, 0.2, 0.8),
    "yellow": (1.0, 0.9, 0.1),
    "black": (0.0, 0.0, 0.0),
    "pink": (1.0, 0.6, 0.7),
    "green": (0.1, 0.6, 0.2),
    "white": (1.0, 1.0, 1.0),
    "red": (0.8, 0.1, 0.1),
    "orange": (1.0, 0.5, 0.0),
}


def minutes(order):
    changes = itertools.pairwise(COLOURS[name] for name in order)
    return sum(20 * math.dist(old, new) + 3 * max(0, sum(new) - sum(old)) for old, new in changes)


if __name__ == "__main__":
    print(round(minutes(sys.argv[1:]), 1))
