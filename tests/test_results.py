"""What the Python functions and their results have in common."""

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
FUNCTIONS = [name for name in rankkern.__all__ if inspect.isfunction(getattr(rankkern, name))]


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    reading, path = rankkern.read_with_report(SAMPLE), tmp_path_factory.mktemp("out") / "k.npy"
    data, groups = reading.rankings[:60], reading.other_columns["group"][:60]
    quick = {"kernel": "kendall", "cache": False, "n_jobs": 1, "progress": lambda *_: None}
    model = rankkern.fit(data, groups, penalty=1, **quick)
    found = [
        reading,
        rankkern.inspect(SAMPLE),
        rankkern.features(data, **quick),
        rankkern.estimate(data, kernels="kendall")[0],
        rankkern.write_gram(data, path, **quick),
        rankkern.load(path),
        rankkern.evaluate(data, groups, penalty=1, **quick),
        model,
        model.predict(data, cache=False),
        rankkern.consensus(data, method="kemeny", **quick),
        rankkern.embed(data, **quick),
        rankkern.cluster(data, 2, **quick),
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


@pytest.mark.parametrize("name", COMPUTING.split())
def test_every_function_that_computes_takes_the_running_options(name):
    assert inspect.signature(getattr(rankkern, name)).parameters.keys() >= RUNNING


@pytest.mark.parametrize("name", FUNCTIONS)
def test_keywords_are_typed_and_in_the_docstring(name):
    function = getattr(rankkern, name)
    for parameter in inspect.signature(function).parameters.values():
        if parameter.kind is parameter.VAR_KEYWORD:
            assert typing.get_origin(parameter.annotation) is typing.Unpack
        elif parameter.kind is parameter.KEYWORD_ONLY:
            assert parameter.name in function.__doc__
