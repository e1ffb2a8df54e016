"""How often the blend names a component, on simulated noise and on simulated effects.

python -m benchmarks.blend
"""

import numpy as np

from rankkern import Rankings
from rankkern.operators.blend import learn_blend
from rankkern.people.points import Points
from rankkern.support.resources import make_resources

NOISES = {
    "normal": lambda rng, rows: rng.normal(size=rows),
    "log-normal": lambda rng, rows: rng.lognormal(size=rows),
    "2 classes": lambda rng, rows: rng.random(rows) < 0.3,
    "4 classes": lambda rng, rows: rng.integers(4, size=rows),
}
# The sum of a random table's entries at these features of the orders.
EFFECTS = {
    "precedence": lambda table, orders: np.triu(table[orders[..., None], orders[:, None]], 1).sum(
        (1, 2)
    ),
    "assignment": lambda table, orders: table[orders, np.arange(orders.shape[1])].sum(axis=1),
    "adjacency": lambda table, orders: (table + table.T)[orders[:, 1:], orders[:, :-1]].sum(axis=1),
}


def first_named(orders, labels, top=None):
    data = Rankings.from_orders(orders[:, :top], n_items=orders.shape[1], unranked="last")
    classes = labels.dtype != float
    _, explanation = learn_blend(Points.of(data), labels, make_resources(1), classes=classes)
    return explanation.components[0].name if explanation.components else None


def main(runs=150):
    rng = np.random.default_rng(0)

    def orders(rows, n):
        return rng.random((rows, n)).argsort(axis=1)

    for name, noise in NOISES.items():
        rates = [
            np.mean(
                [bool(first_named(orders(rows, n), noise(rng, rows), top)) for _ in range(runs)]
            )
            for rows, n, top in ((25, 5, None), (100, 10, None), (100, 8, 3))
        ]
        print(
            f"{name} noise, on 25 orders of 5, 100 of 10, 100 top-3 lists of 8: names one in",
            *(f"{rate:.1%}" for rate in rates),
            flush=True,
        )
    for name, effect in EFFECTS.items():
        for rows in (30, 150):
            named = []
            for _ in range(runs // 5):
                values = effect(rng.normal(size=(8, 8)), drawn := orders(rows, 8))
                named.append(first_named(drawn, values + rng.normal(size=rows) * values.std() / 2))
            shown = ", ".join(
                f"{each or 'cannot tell'} {named.count(each)}" for each in dict.fromkeys(named)
            )
            print(f"{name} with noise of half its SD, {rows} orders of 8: {shown}", flush=True)


if __name__ == "__main__":
    main()
