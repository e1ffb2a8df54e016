"""What worked with the release still works, and gives the same numbers. Additions pass."""

import json
from pathlib import Path

import numpy as np
import pytest

import rankkern
from tests.released import record

pytestmark = pytest.mark.filterwarnings("ignore::rankkern.errors.RankkernWarning")

# The release took these through **options or **settings, so no signature of its shows them.
KERNEL = dict.fromkeys(("beta", "swap_weights", "steps", "dispersion", "max_order", "weights"))
RUNNING = {"n_jobs": 1, "max_memory": "2GB", "cache_dir": None, "progress": None}
LEARNING = {"kernel": "kendall", "penalty": 1, "skip_unlabelled": False} | dict.fromkeys(
    "scale task groups counts columns second combine shape order given draws".split()  # noqa: SIM905
)
READING = {"on_invalid": "error", "expand_counts": False} | dict.fromkeys(
    """unranked missing columns id_column label count_column item_column rank_column score_column
    winner_column loser_column left_column right_column outcome_column n_items items sheet header
    header_rows skip_lines delimiter decimal encoding""".split()  # noqa: SIM905
)
# These may leave their default to the data, as None. Any other default stays as it was.
OPEN_DEFAULTS = {"kernel", "scale"}


def released(name):
    return json.loads((Path(__file__).parent / "0.2.0" / f"{name}.json").read_text())


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_keywords_that_were_passed_on_are_still_taken():
    data, groups, _ = record.survey(3)
    exploring = {"kernel": "kendall", "cache": True} | RUNNING | KERNEL
    assert rankkern.gram(data, **exploring).shape == (36, 36)
    assert rankkern.write_gram(data, "k.npy", **exploring).shape == (36, 36)
    assert rankkern.features(data, **KERNEL).values.shape == (36, 10)
    assert rankkern.precompute(data, kernel="kendall", **KERNEL) == []
    assert rankkern.kernels.make_kernel("kendall", **KERNEL).name == "kendall"
    assert len(rankkern.consensus(data, **exploring).ranking) == 5
    assert rankkern.probability(data[:2], data, **exploring | {"kernel": "adjacent"}).shape == (2,)
    assert rankkern.embed(data, **exploring).coordinates.shape == (36, 2)
    assert rankkern.cluster(data, 2, **exploring).k == 2
    assert rankkern.compare(data, groups, permutations=9, **exploring).permutations == 9
    learning = LEARNING | RUNNING | KERNEL
    assert rankkern.evaluate(data, groups, folds=2, **learning).best.name == "kendall"
    assert len(rankkern.fit(data, groups, **learning).predict(data).values) == 36
    Path("votes.txt").write_text("a > b\nb > a\n")
    assert len(rankkern.read("votes.txt", **READING)) == 2
    assert len(rankkern.read_with_report("votes.txt", **READING).rankings) == 2


def test_errors_keep_their_bases():
    errors = [getattr(rankkern, name) for name in rankkern.__all__ if name.endswith("Error")]
    assert all(issubclass(each, rankkern.RankkernError) for each in errors)
    assert issubclass(rankkern.RankkernError, ValueError)
    assert issubclass(rankkern.RankkernWarning, UserWarning)


def test_every_flag_is_still_taken():
    now, before = record.flags(), released("flags")
    assert [flag for flag in before if flag not in now] == []
    for flag, was in before.items():
        ours = now[flag]
        assert ours["switch"] == was["switch"], flag
        assert ours["required"] <= was["required"], flag
        assert ours["many"] >= was["many"], flag
        assert not ours["choices"] or set(ours["choices"]) >= set(was["choices"] or [None]), flag
        is_open = flag.split()[-1].lstrip("-") in OPEN_DEFAULTS and ours["default"] is None
        assert is_open or was["default"] in (None, ours["default"]), flag
    commands = {flag.rpartition(" ")[0] for flag in before}
    added = (flag for flag in now if flag not in before and flag.rpartition(" ")[0] in commands)
    assert [flag for flag in added if now[flag]["required"]] == []


@pytest.mark.parametrize("line", record.JSON_COMMANDS)
def test_json_keeps_its_keys(line):
    assert sorted(set(released("json_keys")[line]) - set(record.json_keys(line))) == []


@pytest.mark.parametrize("name", record.KERNELS)
def test_each_kernel_gives_the_same_matrix(name):
    found = record.matrices(name)
    for scale, expected in released("matrices")[name].items():
        np.testing.assert_allclose(found[scale], expected, atol=1e-12 * np.abs(expected).max())
