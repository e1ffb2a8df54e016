import json
import pickle
from inspect import signature

import pytest

import rankkern
from rankkern.errors import InputWarning
from rankkern.inspection.api import inspect
from rankkern.kernels.registry import make_kernel
from rankkern.readers.errors import ReadError
from tests.cli.running import run
from tests.conftest import ROOT

BALLOTS = "id,Rank1,Rank2,Ward\nv1,a,b,N\nv2,a,a,S\nv3,B,b,S\n"


@pytest.fixture
def ballots(tmp_path):
    (path := tmp_path / "ballots.csv").write_text(BALLOTS)
    return str(path)


@pytest.mark.parametrize("function", [rankkern.read, rankkern.read_with_report])
def test_every_option_is_in_the_signature_and_the_docstring(function):
    names = list(signature(function).parameters)[1:]
    assert names[:2] == ["layout", "columns"]
    with pytest.raises(rankkern.OptionError, match="there is no option 'aside'"):
        function(["a > b"], aside=[])
    assert [name for name in names if f"`{name}`" not in function.__doc__] == []


def test_a_reading_is_a_result(ballots):
    with pytest.warns(InputWarning):
        reading = rankkern.read_with_report(ballots, unranked="last", on_invalid="skip")
    back = pickle.loads(pickle.dumps(reading))
    assert back.other_columns["ward"].tolist() == back.other_columns["4"].tolist() == ["N", "S"]
    assert json.loads(json.dumps(back.to_dict()))["rankings"] == ["a > b > *", "B > b > *"]
    assert list(back.to_frame()) == ["id", "ranking", "count", "Ward"]
    assert repr(back) == "<Reading: 2 rankings of 3 items, order, skipped 1 invalid ranking>"


def test_rankings_know_their_sources_columns_but_pass_them_to_no_copy(tmp_path):
    (path := tmp_path / "pay.csv").write_text("ranking,salary\na > b,51234\nb > a,40987\n")
    data = rankkern.read(path)
    assert data.source_columns["salary"].tolist() == ["51234", "40987"]
    assert b"51234" not in pickle.dumps(data)
    assert not data[:1].source_columns


def test_inspect_gives_what_the_command_prints(ballots):
    found = inspect(ballots, unranked="last", kernel=make_kernel("adjacent", beta=2.0))
    printed = run("inspect", ballots, "--unranked", "last", "--beta", 2, "--json", code=1).stdout
    assert pickle.loads(pickle.dumps(found)).to_dict()["problems"][0]["action"] == "invalid"
    for key, value in json.loads(printed).items():
        if key not in ("kernels", "problems"):  # whose advice names flags or keywords
            assert found.to_dict()[key] == value
    assert found.to_dict()["kernels"][0] == json.loads(printed)["kernels"][0]
    assert [type(warning) for warning in found.warnings] == [InputWarning]
    assert "a &gt; b &gt; *" in found._repr_html_()


def test_an_open_choice_carries_its_readings(ballots):
    with pytest.raises(ReadError) as caught:
        inspect(ballots)
    error = pickle.loads(pickle.dumps(caught.value))
    assert (error.place, str(error)) == ("row 1 (line 2)", str(caught.value))
    assert error.offers == [{"unranked": "last"}, {"unranked": "unknown"}]
    assert [each["first"][0] for each in error.readings] == ["a > b > *", "a > b"]


def test_the_manual_explains_every_option():
    page = (ROOT / "docs" / "input.md").read_text("utf-8")
    names = list(signature(rankkern.read).parameters)[1:]
    flags = {name: "--" + name.replace("_", "-") for name in names}
    assert [name for name in names if flags[name] not in page and f"`{name}=" not in page] == []
