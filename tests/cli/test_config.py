import runpy
from pathlib import Path

import numpy as np
import pytest

import rankkern
from tests.cli.running import files, run
from tests.conftest import ROOT


def configured(text, *arguments, command="gram", code=0):
    Path("settings").mkdir(exist_ok=True)
    Path("settings/job.toml").write_text(text)
    return run(*command.split(), "--config", "settings/job.toml", *arguments, code=code)


def test_a_file_gives_the_bytes_of_its_flags_and_paths_count_from_its_folder():
    configured(
        'data = "../mixed.csv"\nswap_weights = [1, 2, 0.5]\nn-items = 4\ncache = false\n'
        '[gram]\noutput = "k.npy"\ndistance = true\ndtype = "float32"\n'
    )
    flags = ["--swap-weights", "1,2,0.5", "--distance", "--dtype", "float32"]
    run("gram", "mixed.csv", *flags, "-o", "k.npy")
    assert Path("settings/k.npy").read_bytes() == Path("k.npy").read_bytes()


def test_a_flag_wins_over_a_section_and_a_section_over_the_top():
    text = "beta = 1\n[gram]\nbeta = 2\n[precompute]\nbeta = 9\n"
    for flags, beta in ([], 2), (["--beta", 3], 3):
        configured(text, "mixed.csv", "-o", "k.npy", *flags)
        assert rankkern.load("k.npy").about["options"]["beta"] == beta


def test_a_kernel_flag_leaves_out_the_files_foreign_options_and_says_so():
    result = configured("beta = 1", "mixed.csv", "--kernel", "kendall", "-o", "k.npy")
    assert "--beta does not apply" in result.stderr
    result = configured('beta = 1\nkernel = "kendall"', "mixed.csv", "-o", "k.npy", code=2)
    assert "does not take --beta" in result.stderr


def test_a_file_of_weights_counts_from_the_configs_folder():
    Path("settings").mkdir()
    np.savetxt("settings/u.txt", [4, 3, 2, 1])
    configured(
        'kernel = "weighted-kendall"\nweights = "additive:u.txt"', "mixed.csv", "-o", "a.npy"
    )
    flags = ["--kernel", "weighted-kendall", "--weights", "additive:settings/u.txt"]
    run("gram", "mixed.csv", *flags, "-o", "b.npy")
    assert np.array_equal(np.load("a.npy"), np.load("b.npy"))


def test_one_file_serves_every_command():
    text = 'data = "../mixed.csv"\noutput = "../k.csv"\ncache-dir = "../kept"\nshape = ["top-1"]\n'
    configured(text, command="precompute")
    assert "built 0" in configured(text).stderr
    configured(text, command="inspect")
    assert rankkern.load("k.csv").values.shape == (7, 7)  # and not the cleaned rankings
    assert "table" in configured(text, command="cache list").stdout


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("betta = 1", "no option 'betta'"),
        ("[gram]\nshape = 'top-2'", "gram has no option 'shape'"),
        ("version = 2", "version 2"),
        ("beta = ", "job.toml"),
        ("beta = 'much'", "not a valid float"),
        ("[beta]\nx = 1", "not a table"),
    ],
)
def test_a_bad_file_is_a_wrong_call(text, cause):
    assert cause in configured(text, "mixed.csv", "-o", "k.npy", code=2).stderr


@pytest.mark.parametrize("path", sorted(ROOT.glob("configs/*.toml")), ids=lambda path: path.name)
def test_every_shipped_config_runs(path):
    run("gram", "--config", path, "-o", "k.npy")
    matrix = np.load("k.npy")
    assert len(matrix) >= 100
    assert np.array_equal(matrix, matrix.T)
    assert np.linalg.eigvalsh(matrix).min() > -1e-5


def test_the_sample_data_comes_from_its_script():
    runpy.run_path(str(ROOT / "sample_data/simulate.py"))["main"](Path())
    shipped = sorted(ROOT.glob("sample_data/*.csv"))
    assert files() == ["mixed.csv", *(path.name for path in shipped)]
    for path in shipped:
        assert Path(path.name).read_text() == path.read_text()
