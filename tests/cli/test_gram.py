from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import rankkern
from rankkern.storage import FORMATS
from tests import oracle
from tests.cli.running import MIXED, run, write_table
from tests.samples import random_rankings
from tests.settings import EVERY_SETTING

OPTIONS = {
    "adjacent": {"beta": 0.7, "swap_weights": [0.5, 1.0, 2.0]},
    "transposition": {"beta": 0.2},
    "diffusion": {"beta": 0.5, "steps": {"(1 3)(2 4)": 0.5, "(1 2)": 1.0}},
    "mallows": {"dispersion": 0.3},
    "kendall": {},
    "spearman": {},
    "weighted-kendall": {"weights": "additive:hyperbolic"},
    "high-order": {"weights": "triples"},
}


def flags(options):
    for name, value in options.items():
        if name == "steps":
            Path("steps.txt").write_text("".join(f"{c} {w}\n" for c, w in value.items()))
            value = "steps.txt"
        elif isinstance(value, np.ndarray):
            np.save(f"{name}.npy", value)
            value = f"{name}.npy"
        yield "--" + name.replace("_", "-")
        yield ",".join(map(str, value)) if isinstance(value, list) else value


@pytest.mark.parametrize("kernel", OPTIONS)
@pytest.mark.parametrize("scale", ["cosine", "raw"])
def test_every_kernel_matches_its_definition(kernel, scale):
    options = OPTIONS[kernel]
    run("gram", "mixed.csv", "--kernel", kernel, *flags(options), "--scale", scale, "-o", "k.npy")
    assert_allclose(np.load("k.npy"), oracle.gram(MIXED, 4, kernel, scale, **options), atol=1e-12)


@pytest.mark.parametrize(("kernel", "options"), EVERY_SETTING.values(), ids=EVERY_SETTING)
def test_every_kernel_gives_the_bits_of_the_library(kernel, options):
    write_table("in.csv", ["a > b > c > d > e", "b > a", "e > c > a & d > b", "d > e > a"])
    run("gram", "in.csv", "--kernel", kernel, *flags(options), "-o", "k.npy")
    stored = rankkern.load("k.npy")
    assert_array_equal(
        stored.values, rankkern.gram(rankkern.read("in.csv"), kernel=kernel, **options)
    )
    assert stored.about["kernel"] == kernel
    assert set(stored.about["options"]) >= set(options)


def test_the_default_is_adjacent_on_the_cosine_scale():
    result = run("gram", "mixed.csv", "-o", "k.npy")
    expected = oracle.gram(MIXED, 4, "adjacent", "cosine", beta=16 / 20)
    assert_allclose(np.load("k.npy"), expected, atol=1e-12)
    assert result.stdout == ""
    assert "n = 4" in result.stderr
    assert "7 x 7 Gram matrix (adjacent beta=0.8, cosine)" in result.stderr


@pytest.mark.parametrize("form", FORMATS)
def test_against_puts_data_in_rows_and_matches_items_by_name(form):
    write_table("train.csv", ["a > b > c", "c > b > a"])
    write_table("test.csv", ["b > a > c"], id=["new"])
    run("gram", "test.csv", "--against", "train.csv", "--kernel", "kendall", "-o", f"k.{form}")
    stored = rankkern.load(f"k.{form}")
    assert_allclose(stored.values, [[1 / 3, -1 / 3]], rtol=1e-15)
    if form != "libsvm":
        assert (stored.ids, stored.columns) == (["new"], ["r1", "r2"])


def test_an_item_that_only_the_new_rows_name_needs_room():
    write_table("test.csv", ["a > b", "e > a"], id=["p", "q"])
    call = ["gram", "test.csv", "--against", "mixed.csv", "--kernel", "kendall", "-o", "k.npy"]
    assert "test.csv, row 2 (id 'q'): too many items: 'e'" in run(*call, code=1).stderr
    run(*call, "--n-items", 5)
    expected = oracle.gram(["a > b", "e > a", *MIXED], 5, "kendall", "cosine")[:2, 2:]
    assert_allclose(np.load("k.npy"), expected, atol=1e-12)


def test_float32_is_float64_rounded():
    run("gram", "mixed.csv", "-o", "double.npy")
    run("gram", "mixed.csv", "--dtype", "float32", "-o", "single.npy")
    assert_array_equal(np.load("single.npy"), np.load("double.npy").astype("f4"), strict=True)


def test_distance():
    run("gram", "mixed.csv", "--kernel", "kendall", "--scale", "raw", "--distance", "-o", "d.npy")
    kernel, stored = oracle.gram(MIXED, 4, "kendall"), rankkern.load("d.npy")
    squares = np.add.outer(kernel.diagonal(), kernel.diagonal()) - 2 * kernel
    assert_allclose(stored.values**2, squares, atol=1e-12)
    assert stored.about["kind"] == "distance"


@pytest.mark.parametrize("form", FORMATS)
def test_features_multiply_to_the_kernel(form):
    run("gram", "mixed.csv", "--kernel", "kendall", "--features", "-o", f"f.{form}")
    stored = rankkern.load(f"f.{form}")
    expected = oracle.gram(MIXED, 4, "kendall", "cosine")
    assert_allclose(stored.values @ stored.values.T, expected, atol=1e-12)
    if form != "libsvm":
        assert stored.columns == rankkern.features(rankkern.read("mixed.csv")).names


@pytest.mark.parametrize("form", FORMATS)
def test_a_pipe_carries_the_bytes_of_the_file(form):
    run("gram", "mixed.csv", "-o", f"k.{form}")
    piped = run("gram", "-", "--format", form, "-o", "-", stdin=Path("mixed.csv").read_bytes())
    assert piped.stdout_bytes == Path(f"k.{form}").read_bytes()


def test_standard_output_is_csv_unless_told():
    result = run("gram", "-", "--kernel", "kendall", "-q", "-o", "-", stdin="a > b\nb > a\n")
    assert (result.stdout, result.stderr) == ("id,1,2\n1,1,-1\n2,-1,1\n", "")


@pytest.mark.parametrize(
    ("form", "kernel"), [*((f, "adjacent") for f in FORMATS), ("npy", "spearman")]
)
def test_the_bytes_do_not_depend_on_jobs_or_on_the_cache(form, kernel):
    # Over 2^20 entries, so that there are several blocks to share out.
    write_table("many.csv", random_rankings(1, 7, 1100, kinds=("total", "top")))
    outputs = [
        run(
            "gram", "many.csv", "--kernel", kernel, "--format", form, "-o", "-", *extra
        ).stdout_bytes
        for extra in (["--jobs", 1], ["--jobs", 3])
    ]
    assert len(outputs[0]) > 4 * 1100**2
    assert len(set(outputs)) == 1


def test_counts_are_kept_with_the_matrix():
    write_table("counted.csv", ["a > b", "b > a"], n=[3, 1])
    run("gram", "counted.csv", "--count-column", "n", "--kernel", "kendall", "-o", "k.npy")
    assert rankkern.load("k.npy").about["counts"] == [3, 1]


def test_a_ranking_that_says_nothing_gets_zeros_and_a_warning():
    write_table("tied.csv", ["a > b > c", "a = b = c"])
    result = run("gram", "tied.csv", "--kernel", "kendall", "-q", "-o", "k.npy")
    assert result.stderr.startswith("Warning: 1 ranking of zero length")
    assert_array_equal(np.load("k.npy"), [[1, 0], [0, 0]])


def test_libsvm_numbers_text_labels_as_the_training_file_does():
    write_table("train.csv", ["a > b", "b > a"], taste=["tart", "sweet"])
    write_table("test.csv", ["a > b", "b > a", "a > b"], taste=["tart", "", "bitter"])
    options = ["--kernel", "kendall", "--label", "taste", "--format", "libsvm", "-o", "-"]
    train = run("gram", "train.csv", *options)
    assert train.stdout == "2 0:1 1:1 2:-1\n1 0:2 1:-1 2:1\n"
    assert "1 = sweet, 2 = tart" in train.stderr
    test = run("gram", "test.csv", "--against", "train.csv", *options)
    assert test.stdout == "2 0:1 1:1 2:-1\n0 0:2 1:-1 2:1\n3 0:3 1:1 2:-1\n"
    assert "row 2 (id 'r2'): it has no label" in run("gram", "test.csv", *options, code=1).stderr


def test_libsvm_takes_new_rows_without_labels():
    write_table("train.csv", ["a > b", "b > a"], y=[1, 2])
    write_table("new.csv", ["a > b"])
    run("gram", "new.csv", "--against", "train.csv", "--label", "y", "-o", "k.libsvm")
    assert rankkern.load("k.libsvm").labels.tolist() == [0]


def test_libsvm_keeps_numeric_labels_and_warns_of_none():
    write_table("train.csv", ["a > b", "b > a"], y=["-1", "2.50"])
    run("gram", "train.csv", "--kernel", "kendall", "--label", "y", "-o", "k.libsvm")
    assert rankkern.load("k.libsvm").labels.tolist() == [-1, 2.5]
    assert "every label is 0" in run("gram", "mixed.csv", "-o", "k.libsvm").stderr


def test_progress_in_a_log_is_plain_lines_and_only_on_request(monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    assert "%" not in run("gram", "mixed.csv", "-o", "k.npy").stderr
    log = run("gram", "mixed.csv", "--progress", "-o", "k.npy").stderr
    assert "Matrix: 100%" in log.splitlines()
    assert log.replace("\n", "").isprintable()


def test_features_need_no_kernel_option():
    named = run("gram", "mixed.csv", "--features", "--kernel", "kendall", "-o", "-").stdout
    assert run("gram", "mixed.csv", "--features", "-o", "-").stdout == named
