"""Options to try for each kernel of the registry, among N items."""

import numpy as np

N = 5

_rng = np.random.default_rng(0)

SETTINGS = {
    "adjacent": [
        {"beta": 0.7},
        {"beta": 2.0, "swap_weights": [2.0, 1.0, 0.0, 0.3]},
        {"beta": 0.4, "max_order": 2},
    ],
    "transposition": [{"beta": 0.15}],
    "diffusion": [{"beta": 0.6, "steps": {"(1 2 4)": 1.0, "(1 4 2)": 1.0, "(1 3)(2 5)": 0.5}}],
    "adjacent-limit": [{"beta": 1.25}],
    "adjacent-independent": [
        {"beta": 0.3},
        {"beta": 4.0},
        {"beta": 2.0, "swap_weights": [2.0, 1.0, 0.0, 0.3]},
    ],
    "mallows": [{"dispersion": 0.4}, {"dispersion": 0.7, "max_order": 1}],
    "footrule": [{"gamma": 0.2}],
    "hamming": [{"gamma": 0.6}],
    "kendall": [{}, {"outer": "gaussian", "gamma": 0.8}],
    "spearman": [{}, {"outer": "polynomial", "gamma": 0.5, "degree": 3}],
    "weighted-kendall": [
        {"weights": "top:3"},
        {"weights": "average"},
        {"weights": "additive:hyperbolic"},
        {"weights": "multiplicative:logarithmic"},
        {"weights": _rng.normal(size=(N, N))},
    ],
    "high-order": [
        {"weights": "triples"},
        {"weights": "neighbours"},
        {"weights": "adjacency"},
        {"weights": "ring"},
        {"weights": _rng.normal(size=(N, N, N))},
    ],
}

EVERY_SETTING = {
    f"{name} {number}": (name, options)
    for name, choices in SETTINGS.items()
    for number, options in enumerate(choices, start=1)
}
