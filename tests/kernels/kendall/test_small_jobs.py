"""A small kendall job runs on NumPy alone, and gives what a large one does."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import rankkern
from rankkern.kernels import base
from tests.kernels.kendall.routes import assert_close, chosen_route
from tests.samples import parsed, random_rankings

SAMPLE = Path(__file__).parents[3] / "sample_data" / "simulated_survey.csv"

SCRIPT = """
import sys
import numpy as np
import rankkern
from rankkern.cli import main
from tests.samples import parsed, random_rankings

main(["gram", sys.argv[1], "--kernel", "kendall", "-o", sys.argv[2]], standalone_mode=False)
scores = np.random.default_rng(0).random((500, 20))
jobs = [rankkern.Rankings.from_scores(s) for s in (scores, scores[:, :3], scores[:99, :6].round())]
for data in [*jobs, parsed(random_rankings(0, 9, 60), 9)]:
    for options in ({}, {"distance": True, "dtype": "float32"}, {"scale": "raw"}):
        rankkern.gram(data, kernel="kendall", **options)
        rankkern.gram(data[:7], data, kernel="kendall", **options)
print("numba" in sys.modules)
"""


def test_numba_is_never_imported(tmp_path):
    call = [sys.executable, "-c", SCRIPT, SAMPLE, tmp_path / "gram.npy"]
    assert subprocess.check_output(call, text=True, cwd=SAMPLE.parents[1]).split()[-1] == "False"


@pytest.mark.filterwarnings("ignore::rankkern.errors.ZeroLengthWarning")
@pytest.mark.parametrize("options", [{}, {"scale": "raw"}, {"distance": True}])
def test_numpy_scales_and_repeats_to_the_same_bits_as_the_loops(options, monkeypatch):
    texts = random_rankings(1, 6, 40)
    data = parsed([*texts, *texts[:9], "*"], 6)
    by_numpy = rankkern.gram(data, kernel="spearman", **options)
    monkeypatch.setattr(base, "_FEW_ENTRIES", 0)
    assert rankkern.gram(data, kernel="spearman", **options).tobytes() == by_numpy.tobytes()


def test_a_larger_job_takes_the_loops_and_agrees():
    data = rankkern.Rankings.from_scores(np.random.default_rng(0).random((513, 12)))
    routes = [chosen_route(part, "kendall").name for part in (data[:512], data)]
    assert routes == ["product", "bits"]
    whole = rankkern.gram(data, kernel="kendall")
    assert_close(rankkern.gram(data[:512], kernel="kendall"), whole[:512, :512])
