"""Record what a release offers and computes, for test_released.py to hold later code to.

Run it as a script, with the release first on PYTHONPATH and a folder for the records:

    PYTHONPATH=CHECKOUT python tests/released/record.py tests/released/0.2.0

The rankings are simulated. Every job names its kernel, since default kernels may improve.
"""

import contextlib
import json
import sys
import tempfile
import warnings
from pathlib import Path

import click
import numpy as np
from click.testing import CliRunner

import rankkern
from rankkern import Rankings
from rankkern.cli import main

MIXED = ["a > b > c > d > e", "e > c > *", "b > d > a", "a = c > b > *", "* > d", "a > b & e > c"]
KERNELS = {
    "adjacent": {},
    "adjacent swaps": {"beta": 2.0, "swap_weights": [2.0, 1.0, 0.5, 0.3]},
    "adjacent cut": {"beta": 0.4, "max_order": 2},
    "transposition": {},
    "diffusion": {"steps": {"(1 2 4)": 1.0, "(1 4 2)": 1.0, "(1 3)(2 5)": 0.5}},
    "adjacent-limit": {},
    "mallows": {},
    "kendall": {},
    "spearman": {},
    "weighted-kendall": {},
    "weighted-kendall top": {"weights": "top:3"},
    "weighted-kendall additive": {"weights": "additive:hyperbolic"},
    "high-order": {},
}
KENDALL = "--kernel kendall --jobs 1"
SMALL = f"{KENDALL} --folds 3 --penalty 1"
JSON_COMMANDS = [
    "inspect top.csv",
    f"evaluate top.csv --label group {SMALL}",
    f"evaluate top.csv --label age {SMALL}",
    f"evaluate total.csv --order a,b {SMALL}",
    f"consensus total.csv {KENDALL}",
    f"embed top.csv {KENDALL}",
    f"cluster top.csv {KENDALL} --max-k 3 --covariates age,group",
    f"compare top.csv --group group --permutations 19 {KENDALL}",
]


def survey(length):
    """Two groups of 18, who rank five items about opposite ways."""
    rng = np.random.RandomState(0)  # NumPy never changes this generator's stream
    lean = np.repeat([1.0, -1.0], 18)
    scores = lean[:, None] * np.arange(5) + rng.normal(scale=2.0, size=(36, 5))
    orders = np.array(list("abcde"))[np.argsort(scores)[:, :length]]
    data = Rankings.from_orders(orders.tolist(), items=list("abcde"), unranked="last")
    return data, ["x" if each > 0 else "y" for each in lean], scores[:, 0].round(2) + 40


def plain(value):
    """As it would come back from JSON."""
    return json.loads(json.dumps(value, default=lambda each: each.tolist()))


def flags(command=main, name="rankkern"):
    found = {}
    for at, each in enumerate(command.params):
        about = each.to_info_dict()
        default = about["default"] if isinstance(about["default"], str | int | float) else None
        for flag in each.opts + each.secondary_opts if isinstance(each, click.Option) else [at]:
            found[f"{name} {flag}"] = {
                "switch": about.get("is_flag", False),
                "required": each.required,
                "many": each.multiple or each.nargs == -1,
                "default": default,
                "choices": list(about["type"].get("choices", ())),
            }
    for child, below in getattr(command, "commands", {}).items():
        found |= flags(below, f"{name} {child}")
    return found


def keys(value, path=""):
    if isinstance(value, list):
        return {key for each in value for key in keys(each, f"{path}[]")}
    if isinstance(value, dict):
        return {path}.union(*(keys(each, f"{path}.{name}") for name, each in value.items()))
    return {path}


def json_keys(line):
    for name, length in (("total.csv", 5), ("top.csv", 3)):
        data, groups, ages = survey(length)
        rows = zip(data.to_text(), groups, ages, strict=True)
        Path(name).write_text("ranking,group,age\n" + "".join(f"{r},{g},{a}\n" for r, g, a in rows))
    result = CliRunner().invoke(main, [*line.split(), "--json"], catch_exceptions=False)
    assert result.exit_code == 0, result.stderr
    return sorted(keys(json.loads(result.stdout)))


def matrices(name):
    kernel = rankkern.kernels.make_kernel(name.split()[0], **KERNELS[name])
    data = Rankings.parse([text for text in MIXED if "limit" not in name or "*" not in text])
    return {s: rankkern.gram(data, kernel=kernel, scale=s, n_jobs=1) for s in kernel.scales}


def record(folder):
    records = {
        "flags": flags(),
        "json_keys": {line: json_keys(line) for line in JSON_COMMANDS},
        "matrices": {name: matrices(name) for name in KERNELS},
    }
    folder.mkdir(exist_ok=True)
    for name, entries in records.items():
        lines = (f"{json.dumps(key)}: {json.dumps(plain(each))}" for key, each in entries.items())
        (folder / f"{name}.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    warnings.simplefilter("ignore", rankkern.RankkernWarning)
    target = Path(sys.argv[1]).resolve()
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        record(target)
