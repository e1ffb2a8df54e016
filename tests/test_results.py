"""What the Python functions and their results have in common."""

import dataclasses
import inspect
import json
import pickle
import re
import typing

import pytest

import rankkern
from tests.conftest import ROOT

SAMPLE = ROOT / "sample_data/simulated_survey.csv"
RUNNING = {"n_jobs", "max_memory", "cache", "cache_dir", "progress"}
COMPUTING = """gram features precompute estimate write_gram evaluate fit consensus probability embed
cluster compare report"""


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("out")
    path = folder / "k.npy"
    (folder / "lists.txt").write_text("a > b > *\na > c > *\na > a\n" + "b > a > *\n" * 8)
    lists = rankkern.read_with_report(folder / "lists.txt", on_invalid="skip")
    reading = rankkern.read_with_report(SAMPLE)
    data, groups = reading.rankings[:60], reading.other_columns["group"][:60]
    quick = {"kernel": "kendall", "cache": False, "n_jobs": 1, "progress": lambda *_: None}
    model = rankkern.fit(data, groups, penalty=1, **quick)
    ranker = rankkern.fit(lists.rankings, task="rank", **quick)
    found = [
        lists,
        ranker,
        ranker.predict(lists.rankings),
        rankkern.evaluate(data, task="rank", shape="1+2", folds=2, draws=1, **quick),
        rankkern.precompute(lists.rankings, cache_dir=folder)[0],
        rankkern.inspect(SAMPLE),
        rankkern.features(data, **quick),
        rankkern.estimate(data, kernels="kendall")[0],
        rankkern.write_gram(data, path, **quick),
        rankkern.load(path),
        rankkern.evaluate(data, groups, penalty=1, **quick),
        model,
        model.predict(data, cache=False),
        rankkern.consensus(lists.rankings, by=["x"] * 10, **quick),
        rankkern.embed(data, **quick),
        rankkern.cluster(data, max_k=2, **quick),
        rankkern.compare(data, groups, **quick),
        rankkern.report(data, covariates={"group": groups}, **quick),
    ]
    return {type(each).__name__: each for each in found}


def test_every_result_can_be_read_kept_and_shown(results):
    for name, result in results.items():
        assert not type(result).__doc__.startswith(f"{name}("), name
        assert len(repr(result)) < 200, name
        assert re.match("<(p|div)", result._repr_html_()), name
        copy = pickle.loads(pickle.dumps(result))
        assert json.dumps(copy.to_dict()) == json.dumps(result.to_dict()), name


def test_tables_become_frames_and_plots_become_figures(results):
    for name in "Features", "StoredMatrix", "Evaluation", "Prediction", "RankingMap", "Clustering":
        assert len(results[name].to_frame()) == 60, name
    for name in "Evaluation", "Consensus", "RankingMap", "Clustering", "Comparison":
        assert results[name].plot().axes, name


def documented():
    """Each result or part of one in python.md, with the members that are listed for it."""
    table = (ROOT / "docs/python.md").read_text("utf-8").partition("| Result | Members |")[2]
    for paths, members in re.findall(r"^\| (.*?) \| (.*) \|$", table.partition("\n\n")[0], re.M):
        for path in re.findall("`(.*?)`", paths):
            yield path, set(re.findall(r"`(\w+)", members))


def test_the_reference_lists_the_members_of_every_result(results):
    data = rankkern.Rankings.parse(["a > b"])
    objects = results | {
        "KernelOperator": rankkern.operator(data),
        "Search": rankkern.Search(["a", "b"]),
    }
    listed = dict(documented())
    assert objects.keys() <= listed.keys()
    listed["RankEvaluation"] |= listed["Evaluation"]
    faults = {}
    for path, members in listed.items():
        each = eval(path.replace("[]", "[0]"), dict(objects))
        fields = (
            {f.name for f in dataclasses.fields(each)} if dataclasses.is_dataclass(each) else ()
        )
        absent = {name for name in members if not hasattr(each, name)}
        unlisted = {name for name in fields if name[0] != "_"} - members
        if absent or unlisted:
            faults[path] = absent, unlisted
    assert faults == {}


@pytest.mark.parametrize("name", COMPUTING.split())
def test_every_function_that_computes_takes_the_running_options(name):
    options = inspect.signature(getattr(rankkern, name)).parameters["options"]
    assert typing.get_args(options.annotation)[0].__annotations__.keys() >= RUNNING
