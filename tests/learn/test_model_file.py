"""Saved models. The `version_` folders hold files that every later release must still read."""

import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import rankkern
from rankkern import DataError, OptionError, Rankings
from rankkern.kernels import Mallows
from tests.cli.running import run, write_table
from tests.learn.planted import camps, uniform
from tests.samples import parsed, random_rankings

VERSION_1 = Path(__file__).parent / "version_1"
VERSION_2 = VERSION_1.with_name("version_2")
MIXED = parsed([text for text in random_rankings(1, 5, 40) if ">" in text][:30], 5)
COLUMNS = {"age": [None, *range(29)], "region": ["hill", "dale", ""] * 10}


@pytest.mark.parametrize(
    "settings",
    [
        {"labels": np.arange(30) % 3, "task": "classify", "swap_weights": "1,2,3,4"},
        {"labels": np.arange(30), "kernel": "mallows", "columns": COLUMNS, "combine": "product"},
        {"labels": np.arange(30) % 2, "kernel": "kendall", "second": uniform(0, 30, n=3)[1]},
        {"labels": np.arange(30) % 2, "kernel": "diffusion", "steps": "steps.txt", "beta": 1},
        {"labels": np.arange(30) % 2, "kernel": "weighted-kendall", "weights": "additive:d.npy"},
        {"labels": np.arange(30) % 2, "kernel": "high-order", "weights": "d.npy"},
        {"labels": np.arange(30) % 2, "beta": 1, "max_order": 2},
        {"labels": list("xyz") * 10, "kernel": "high-order", "weights": "learn:svd"},
        {"order": "a,b,c", "beta": 1, "columns": COLUMNS},
        {"labels": list("xyz") * 10, "kernel": "kendall", "machine": "least-squares"},
    ],
)
def test_a_saved_model_predicts_the_same_with_no_other_file(settings):
    Path("steps.txt").write_text("(1 2) 1\n(2 3)(4 5) 0.5\n")
    np.save("d.npy", [5.0, 3, 2, 1, 0.5])
    inputs = {name: settings.get(name) for name in ("columns", "second")}
    model = rankkern.fit(MIXED, penalty=3, folds=2, **settings)
    before = model.predict(MIXED, **inputs)
    model.save("model.json")
    for name in "steps.txt", "d.npy":
        Path(name).unlink()
    after = rankkern.load_model("model.json").predict(MIXED, **inputs)
    assert (after.names, after.values) == (before.names, pytest.approx(before.values))
    np.testing.assert_allclose(after.scores, before.scores, atol=1e-12)


def test_a_version_1_label_model_gives_the_scores_of_the_definition():
    model = rankkern.load_model(VERSION_1 / "label.json")
    found = model.predict(Rankings.parse(["c > a > b", "a > b"]), columns={"age": [30, 40]})
    # With the two support rows, c > a > b has τ = -1/3 and 1/3, and a > b has ±(1/3) / √(11/27).
    first = 0.5 * (1 / 3 + np.exp(-2)) - 0.5 * (-1 / 3 + 1) + 0.25
    assert found.scores[:, 0] == pytest.approx([first, 0.25 - 1 / 3 / np.sqrt(11 / 27)])
    assert found.values == ["new", "old"]


def test_version_2_models_give_the_probabilities_and_sds_of_the_definition():
    new = Rankings.parse(["a > b > c"])  # its τ with the two support rows is 1 and -1/3
    found = rankkern.load_model(VERSION_2 / "probabilities.json").predict(new)
    odds = np.exp(3 * (np.array([1, -1 / 3, 0]) + 0.25) + [0, 1, 2])
    assert np.ravel(list(found.probabilities.values())) == pytest.approx(odds / odds.sum())
    found = rankkern.load_model(VERSION_2 / "sd.json").predict(new)
    k, system = np.array([1, -1 / 3]), [[1 + 1 / 2, -1 / 3], [-1 / 3, 1 + 1 / 6]]
    assert found.sd == pytest.approx([np.sqrt(4 * (1 - k @ np.linalg.solve(system, k) + 1 / 2))])


def test_a_version_2_order_model_multiplies_by_the_likeness_of_conditions():
    found = rankkern.load_model(VERSION_2 / "order.json").predict(
        Rankings.parse(["c > d", "d > c"])
    )
    assert found.scores == pytest.approx(np.array([[1, -1], [0, 0]]))


def test_a_version_1_order_model_gives_the_scores_of_the_definition():
    found = rankkern.load_model(VERSION_1 / "order.json").predict(Rankings.parse(["c"]))
    assert found.values == ["b > a"]
    assert found.scores[0] == pytest.approx([0.6 * -5 / 9, 0.6 * 5 / 9])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda r: r.update(version=9), "has version 9, and this release reads 1"),
        (lambda r: r["parts"][0].update(intercepts=[[]]), "model.json is damaged: its intercepts"),
        (lambda r: r.update(calibration={"slope": 1, "offsets": [0], "worths": [1]}), "offsets"),
        (lambda r: r.update(spread={"variance": 1, "penalty": 1, "weights": [1, 1]}), "spread"),
        (lambda r: r.update(format="other"), "not a rankkern model"),
        (lambda r: r.pop("parts"), "lacks 'parts'"),
        (lambda r: r["classes"].append("third"), "outputs"),
        (lambda r: r["rankings"].update(rows=["0 > 7", "1 > 0"]), "numbered from 0 to 2"),
        (lambda r: r["columns"]["age"]["values"].pop(), "columns"),
        (lambda r: r["parts"][0]["coefficients"].pop(), "coefficients"),
        (lambda r: r["parts"][0].update(kernel="os.system"), "kernels"),
        (lambda r: r["parts"][0].update(kernel="diffusion", options={"steps": "s.txt"}), "options"),
        (
            lambda r: r["parts"][0].update(kernel="high-order", options={"weights": "w.npy"}),
            "weights",
        ),
    ],
)
def test_a_damaged_model_is_refused(change, message):
    record = json.loads((VERSION_1 / "label.json").read_text())
    change(record)
    Path("model.json").write_text(json.dumps(record))
    with pytest.raises(DataError, match=message):
        rankkern.load_model("model.json")


def test_inputs_that_do_not_match_are_refused():
    model, known = rankkern.load_model(VERSION_1 / "label.json"), Rankings.parse(["a > b"])
    with pytest.raises(DataError, match=r"row 1: .*'z' is not among.*of the training data"):
        model.predict(Rankings.parse(["a > z"]), columns={"age": [1]})
    with pytest.raises(DataError, match="column 'age', which is absent"):
        model.predict(known)
    with pytest.raises(DataError, match="held numbers in training, not 'young'"):
        model.predict(known, columns={"age": ["young"]})
    with pytest.raises(DataError, match="without a second ranking"):
        model.predict(known, columns={"age": [1]}, second=known)


def test_room_for_new_items_survives_saving():
    data, labels = camps(1, 20)
    rankkern.fit(data.over(None, 6), labels, kernel="kendall", penalty=1).save("model.json")
    found = rankkern.load_model("model.json").predict(Rankings.parse(["a > b > new > d > e"]))
    assert found.values == ["east"]


def test_a_kernel_object_cannot_be_saved():
    with pytest.raises(OptionError, match="given by name"):
        rankkern.fit(*camps(1, 20), kernel=Mallows(1.0), penalty=1).save("model.json")
    assert not list(Path().iterdir())


def test_the_command_and_python_save_the_same_model():
    data, labels = camps(1, 30)
    frame = pd.read_csv(write_table("p.csv", data.to_text(), y=labels))
    run("predict", "p.csv", "--label", "y", "--kernel", "kendall", "--save-model", "a.json")
    rankkern.fit(rankkern.read(frame, label="y"), frame["y"], kernel="kendall").save("b.json")
    assert Path("a.json").read_bytes() == Path("b.json").read_bytes()


STORED = [
    path
    for path in sorted(VERSION_1.parent.glob("version_*/*.json"))
    if path.with_suffix(".csv").exists()
]


@pytest.mark.parametrize("path", STORED, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_a_stored_model_predicts_as_it_did_also_when_saved_again(path):
    """Each was fitted to 24 simulated people, and its CSV file holds what it said then."""
    rankkern.load_model(path).save("again.json")
    ranks = "rank" in path.stem  # whose votes are in single precision
    expected = pd.read_csv(path.with_suffix(".csv"))
    for model in path, "again.json":
        table = ["--pair-probabilities", "-", "-o", "orders.csv"] if ranks else []
        table += ["--columns", "ranking"]
        call = "predict", "--model", model, "--on", VERSION_1.with_name("stored_new.csv"), *table
        found = pd.read_csv(io.StringIO(run(*call).stdout))
        pd.testing.assert_frame_equal(found, expected, rtol=0, atol=1e-6 if ranks else 1e-9)


def test_any_change_to_a_saved_model_is_noticed_but_its_layout_is_free():
    record = rankkern.fit(*camps(1, 20), kernel="kendall", penalty=1).to_dict()
    Path("model.json").write_text(json.dumps(record, indent=2))
    assert rankkern.load_model("model.json").to_dict() == record
    record["parts"][0]["weights"][3][0] += 1e-9
    Path("model.json").write_text(json.dumps(record))
    with pytest.raises(DataError, match="fails its checksum"):
        rankkern.load_model("model.json")
    del record["checksum"]
    Path("model.json").write_text(json.dumps(record))
    with pytest.raises(DataError, match="lacks 'checksum'"):
        rankkern.load_model("model.json")


@pytest.mark.parametrize("options", ["--label y --beta 1 --penalty 1", "--task rank"])
def test_a_model_that_holds_rows_is_private_and_says_so(options):
    data, labels = camps(1, 30)
    write_table("p.csv", data.to_text(), y=labels, salary=range(30))
    Path("m.json").touch(0o644)
    call = "predict", "p.csv", *options.split(), "--with-columns", "salary", "--save-model"
    said = run(*call, "m.json").stderr
    assert "The model holds" in said
    assert "training ranking" in said
    assert "'salary'" in said
    assert Path("m.json").stat().st_mode & 0o777 == 0o600


def test_saving_says_what_it_holds_and_spares_tables_and_the_data(caplog):
    data, labels = camps(1, 20)
    Path("data.json").write_text(json.dumps([{"ranking": text} for text in data.to_text()]))
    model = rankkern.fit(rankkern.read("data.json"), labels, beta=1, penalty=1)
    for path in "old.csv", "data.json":
        with pytest.raises(rankkern.RankkernError, match=path):
            model.save(path)
    model.save("model.json")
    assert "training rankings, without ids. Only you may read model.json" in caplog.text
