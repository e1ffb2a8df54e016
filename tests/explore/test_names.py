import re
from pathlib import Path

import numpy as np
import pytest

import rankkern
from rankkern.errors import ZeroLengthWarning
from rankkern.reports.names import short_names
from tests.cli.running import run, write_table

QUESTION = "Please rank these by how much you like {} when you eat it at home"
FRUITS = ["kiwi", "mango", "melon"]


def test_only_names_that_would_look_alike_lose_their_ends():
    names = ["fig", "a" * 30 + "b" * 30, *map(QUESTION.format, FRUITS)]
    assert list(short_names(names).values()) == [
        "fig",
        "a" * 24 + "…" + "b" * 11,
        *(f"…like {fruit} when…" for fruit in FRUITS),
    ]


@pytest.mark.parametrize("seed", range(5))
def test_short_names_are_short_and_all_different(seed):
    rng = np.random.default_rng(seed)
    letters = (rng.choice(list("ab "), rng.integers(90), p=[0.96, 0.02, 0.02]) for _ in range(200))
    names = set(map("".join, letters))
    short = set(short_names(names).values())
    assert len(short) == len(names)
    assert max(map(len, short)) <= 36 + len("…… [99]")


@pytest.mark.parametrize("call", ["embed", "compare --group team"])
def test_plots_tell_apart_names_that_differ_in_the_middle(call, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = [QUESTION.format(fruit) for fruit in FRUITS]
    write_table("long.csv", [" > ".join(names), " > ".join(names[::-1])] * 5, team=[1, 2] * 5)
    run(*call.split(), "long.csv", "--plot", "out.svg", *["--dimensions", 1] * (call == "embed"))
    assert {"kiwi", "melon"} <= set(re.findall(r"\w+", Path("out.svg").read_text(encoding="utf-8")))


def test_a_warning_names_the_row_of_the_file():
    data = rankkern.Rankings.parse(["a > b > c"] * 6 + ["a = b = c", "c > b > a"])
    with pytest.warns(ZeroLengthWarning, match="scale: the row with id '7'$"):
        rankkern.embed(data, dimensions=1, kernel="kendall")
