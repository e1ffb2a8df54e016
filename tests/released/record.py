"""Record what a release offers and computes, for test_released.py to hold later code to.

Run it as a script, with the release first on PYTHONPATH and a folder for the records:

    PYTHONPATH=CHECKOUT python tests/released/record.py tests/released/0.1.0

The rankings are simulated. Every job names its kernel, since default kernels may improve.
"""

import contextlib
import inspect
import json
import sys
import tempfile
import warnings
from pathlib import Path

import click
import numpy as np
from click.testing import CliRunner

import rankkern
import rankkern.sklearn
from rankkern import Rankings
from rankkern.cli import main

MODULES = (rankkern, rankkern.kernels, rankkern.fourier, rankkern.sklearn)
# Machinery that has no underscore, but that the manual never showed.
INTERNAL = {
    "advice",
    "embedding",
    "spectrum",
    "class_name",
    "module",
    "contender",
    "of",
    "resources",
}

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
# Rows, items, items in a row, and whether the rest rank last.
JOBS = [
    (20, 5, 5, False),
    (3000, 7, 7, False),
    (2000, 10, 10, False),
    (2000, 10, 3, True),
    (2000, 10, 4, False),
    (1000, 200, 4, False),
    (1000, 1000, 5, True),
    (200, 300, 300, False),
    (10, 20000, 20000, False),
]
KENDALL = "--kernel kendall --jobs 1"
SMALL = f"{KENDALL} --folds 3 --penalty 1"
JSON_COMMANDS = [
    "inspect top.csv",
    f"evaluate top.csv --label group {SMALL}",
    f"evaluate top.csv --label age {SMALL}",
    f"evaluate total.csv --order a,b {SMALL}",
    f"consensus total.csv {KENDALL}",
    f"embed top.csv {KENDALL}",
    f"cluster top.csv {KENDALL} --max-k 3",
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


def parameters(function):
    """Each parameter's name, kind and, where it has one, default."""
    return [
        [each.name, each.kind.name] + ([] if each.default is each.empty else [repr(each.default)])
        for each in inspect.signature(function).parameters.values()
        if each.kind is not each.VAR_KEYWORD
    ]


def signatures():
    found = {}
    for module in MODULES:
        for name in module.__all__:
            value, path = getattr(module, name), f"{module.__name__}:{name}"
            # Users make kernels and estimators. Other classes are only ever handed to them.
            made = module in (rankkern.kernels, rankkern.sklearn) and inspect.isclass(value)
            found[path] = parameters(value) if made or inspect.isfunction(value) else []
            for member, method in inspect.getmembers(value) if inspect.isclass(value) else ():
                own = inspect.isroutine(method) and "rankkern" in str(inspect.getmodule(method))
                if own and not member.startswith("_") and member not in INTERNAL:
                    found[f"{path}.{member}"] = parameters(method)
    return found


def results():
    """One of each object that a call hands back. It writes into the working folder."""
    (data, groups, _), kendall = survey(3), {"kernel": "kendall", "n_jobs": 1}
    Path("bad.txt").write_text("a > b\nb > a\na > a\n")
    reading = rankkern.read_with_report("bad.txt", on_invalid="skip")
    evaluation = rankkern.evaluate(data, groups, folds=3, penalty=1, **kendall)
    model = rankkern.fit(data, groups, penalty=1, **kendall)
    consensus, places = rankkern.consensus(data, **kendall), rankkern.embed(data, **kendall)
    clustering = rankkern.cluster(data, 2, **kendall)
    comparison = rankkern.compare(data, groups, permutations=19, **kendall)
    return {
        "Rankings": data,
        "Reading": reading,
        "Problem": reading.problems[0],
        "Features": rankkern.features(data),
        "Estimate": rankkern.estimate(data, kernels="kendall")[0],
        "Written": rankkern.write_gram(data, "k.npy", **kendall),
        "StoredMatrix": rankkern.load("k.npy"),
        "precompute()[0]": rankkern.precompute(data, cache_dir="cache", n_jobs=1)[0],
        "KERNELS['kendall']": rankkern.kernels.KERNELS["kendall"],
        "Evaluation": evaluation,
        "Evaluation.best": evaluation.best,
        "Model": model,
        "Model.predict()": model.predict(data),
        "Consensus": consensus,
        "Consensus.borda": consensus.borda,
        "RankingMap": places,
        "RankingMap.axes[0]": places.axes[0],
        "Clustering": clustering,
        "Clustering.clusters[0]": clustering.clusters[0],
        "Comparison": comparison,
        "Comparison.groups[0]": comparison.groups[0],
        "Comparison.pairs[0]": comparison.pairs[0],
    }


def attributes():
    return {
        name: [a for a in dir(each) if a[0] != "_" and a not in INTERNAL]
        for name, each in results().items()
    }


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


def routes(rows, n, length, top):
    orders = np.argsort(np.random.RandomState(0).rand(rows, n))[:, :length]
    data = Rankings.from_orders(orders, n_items=n, unranked="last" if top else "unknown")
    return {each.kernel: each.route for each in rankkern.estimate(data) if each.in_reach}


def analyses(kernel, length):
    data, groups, ages = survey(length)
    named = {"kernel": kernel, "n_jobs": 1}
    consensus, places = rankkern.consensus(data, **named), rankkern.embed(data, **named)
    clustering = rankkern.cluster(data, 2, **named)
    comparison = rankkern.compare(data, groups, permutations=19, **named)
    found = {
        "consensus": [list(consensus.ranking), consensus.density, list(consensus.borda.ranking)],
        "embed": [places.coordinates[:6], [axis.explained for axis in places.axes]],
        "cluster": [clustering.labels, clustering.silhouette, clustering.explained],
        "compare": [comparison.explained, comparison.effect_size, comparison.p_value],
    }
    for task, labels in (("classify", groups), ("regress", ages)):
        record = rankkern.evaluate(data, labels, folds=3, penalty=1, **named).to_record()
        found[f"evaluate {task}"] = record["results"][0]["mean"]
        model = rankkern.fit(data[6:], labels[6:], penalty=1, **named)
        found[f"predict {task}"] = model.predict(data[:6]).values
    return found


ANALYSES = {f"{k} top-{n}": (k, n) for k in ("kendall", "adjacent") for n in (5, 3)}


def record(folder):
    records = {
        "signatures": signatures(),
        "attributes": attributes(),
        "flags": flags(),
        "json_keys": {line: json_keys(line) for line in JSON_COMMANDS},
        "matrices": {name: matrices(name) for name in KERNELS},
        "routes": {str(job): routes(*job) for job in JOBS},
        "analyses": {name: analyses(*job) for name, job in ANALYSES.items()},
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
