from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

from rankkern import DataError
from rankkern.cli import main
from rankkern.kernels.registry import KERNELS, OPTIONS
from rankkern.spelling import option as flag
from tests.cli.running import files, run, write_table


def refused(*arguments, code):
    """The message of a job that fails, and leaves the folder and an earlier output alone."""
    Path("k.npy").write_bytes(b"earlier")
    before = files()
    result = run("gram", "-o", "k.npy", *arguments, code=code)
    assert files() == before
    assert Path("k.npy").read_bytes() == b"earlier"
    assert result.stdout == ""
    return result.stderr.splitlines()[-1]


@pytest.mark.parametrize(
    ("ranking", "cause"),
    [
        ("a > b & b > c & c > a", "cycle"),
        ("a > b > a", "'a' is repeated"),
        ("a > > b", "a name is missing"),
        ("a > b > c > d", "too many items: 'd'"),
        ("", "ranks no item"),
    ],
)
def test_a_bad_row_is_named_with_its_cause(ranking, cause):
    write_table("bad.csv", ["a > b > c", ranking])
    message = refused("bad.csv", "--n-items", 3, code=1)
    assert "bad.csv, row 2 (line 3)" in message
    assert cause in message


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--beta -1", "--beta must be a finite number of at least 0"),
        ("--beta nan", "--beta must be a finite number"),
        ("--beta inf", "--beta must be a finite number"),
        ("--beta much", "not a valid float"),
        ("--swap-weights 1,2", "needs 3 numbers for 4 items"),
        ("--kernel nothing", "'nothing' is not one of"),
        ("--kernel diffusion", "needs --steps"),
        ("--kernel kendall --scale relative", "has no --scale relative"),
        ("--features --kernel adjacent", "has no explicit features"),
        ("--kernel kendall --features --distance", "either --features or --distance"),
        ("--distance --format libsvm", "distances for a kernel"),
        ("--jobs 0", "--jobs must be"),
        ("--max-memory lots", "--max-memory must be a size"),
        ("--dtype int8", "'int8' is not one of"),
        ("--against absent.csv", "does not exist"),
        ("--no-such-flag", "No such option"),
        ("-o k.txt", "cannot tell the format"),
        ("-o ./mixed.csv", "would overwrite the input"),
    ],
)
def test_a_wrong_call_exits_with_2(arguments, cause):
    assert cause in refused("mixed.csv", *arguments.split(), code=2)


def test_standard_input_serves_one_file():
    assert "only one input" in refused("-", "--against", "-", code=2)


@pytest.mark.parametrize("kernel", KERNELS)
def test_an_option_that_the_kernel_does_not_take(kernel):
    for option in sorted(set(OPTIONS) - set(KERNELS[kernel].options)):
        message = refused("mixed.csv", "--kernel", kernel, flag(option), 1, code=2)
        assert f"does not take {flag(option)}" in message


def test_asymmetric_steps():
    Path("steps.txt").write_text("(1 2) 1\n(1 2 3) 1\n")
    message = refused("mixed.csv", "--kernel", "diffusion", "--steps", "steps.txt", code=1)
    assert "steps.txt, line 2: the steps are not symmetric" in message


def test_weights_of_the_wrong_shape():
    np.save("w.npy", np.ones((3, 3)))
    message = refused("mixed.csv", "--kernel", "weighted-kendall", "--weights", "w.npy", code=1)
    assert "shape (4, 4)" in message


def test_a_job_out_of_reach_says_what_would_fit():
    write_table("long.csv", [" > ".join(f"i{item}" for item in range(20))])
    message = refused("long.csv", "--kernel", "adjacent", code=1)
    assert "out of reach" in message
    assert "--kernel kendall" in message


@pytest.mark.parametrize("output", ["absent/k.npy", "mixed.csv/k.npy", "folder.npy", "new.npy/"])
def test_an_unwritable_output_is_refused_before_any_work(output, cache_dir):
    Path("folder.npy").mkdir()
    assert f"cannot write {output}" in refused("mixed.csv", "-o", output, code=1)
    assert list(cache_dir.iterdir()) == []


@pytest.mark.parametrize(
    "arguments",
    ["", "--n-items 5", "--shape top-2", "--n-items 5 --shape top-9", "--n-items 5 --shape x"],
)
def test_precompute_needs_data_or_shapes_that_fit(arguments):
    assert "--shape" in run("precompute", *arguments.split(), code=2).stderr.splitlines()[-1]


def test_control_characters_in_an_error_stay_text():
    write_table("bad.csv", ["a > b", "a\x1b[2J > b & b > a\x1b[2J"])
    message = refused("bad.csv", code=1)
    assert "a\\x1b[2J" in message
    assert message.isprintable()


@pytest.mark.parametrize("call", ["--debug gram bad.csv -o k.npy", "gram bad.csv -o k.npy --debug"])
def test_debug_lets_the_error_through(call):
    write_table("bad.csv", ["a > a"])
    assert isinstance(CliRunner().invoke(main, call.split()).exception, DataError)


def test_a_fault_of_our_own_has_no_traceback_either(monkeypatch):
    monkeypatch.setattr("rankkern.jobs.writing.prepare_gram", lambda *_: 1 / 0)
    result = CliRunner().invoke(main, ["gram", "mixed.csv", "-o", "k.npy"], catch_exceptions=False)
    assert result.exit_code == 1
    assert "unexpected ZeroDivisionError" in result.stderr
    assert files() == ["mixed.csv"]
