"""Write the simulated sample data. No person gave any of these rankings.

Two simulated groups have opposite tastes in eight fruits. Each answer is a Plackett-Luce draw
around its group's taste. Usage: python sample_data/simulate.py [FOLDER]
"""

import csv
import math
import random
import sys
from pathlib import Path

SEED = 2010
FRUITS = ["apple", "banana", "cherry", "fig", "grape", "lemon", "mango", "pear"]
TASTES = {
    "sweet": [0.0, 1.2, 0.4, 1.0, 0.6, -1.5, 1.6, 0.2],
    "tart": [1.0, -0.8, 1.4, -0.6, 0.6, 1.5, 0.0, -0.2],
}


def simulate_person(generator):
    """A group and a score for each fruit. Only `random()` is stable across Python versions."""
    group = "sweet" if generator.random() < 0.5 else "tart"
    return group, [taste - math.log(-math.log(generator.random())) for taste in TASTES[group]]


def answer(number, scores, generator):
    """The person's ranking, in one of six forms."""
    order = sorted(FRUITS, key=lambda fruit: -scores[FRUITS.index(fruit)])
    shown = sorted(FRUITS, key=lambda _: generator.random())

    def chain(fruits):
        return " > ".join(sorted(fruits, key=order.index))

    return [
        chain(order),
        f"{chain(order[:3])} > *",
        chain(shown[:4]),
        f"{chain(shown[:3])} & {chain(shown[3:5])}",
        f"{order[0]} = {order[1]} > *",
        f"{order[0]} > * > {order[-1]}",
    ][number % 6]


def write(path, header, rows):
    with open(path, "w", newline="", encoding="utf-8") as stream:
        csv.writer(stream, lineterminator="\n").writerows([header, *rows])


def main(folder):
    generator = random.Random(SEED)
    people = [simulate_person(generator) for _ in range(300)]
    answers = [
        [f"sim{number + 1}", answer(number, scores, generator), group]
        for number, (group, scores) in enumerate(people)
    ]
    write(folder / "simulated_survey.csv", ["id", "ranking", "group"], answers)
    stars = [
        [f"sim{number + 1}", group, *(min(5, max(1, round(2 + score))) for score in scores)]
        for number, (group, scores) in enumerate(people[:100])
    ]
    write(folder / "simulated_stars.csv", ["id", "group", *FRUITS], stars)


if __name__ == "__main__":
    main(Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent)
