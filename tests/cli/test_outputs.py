"""What every command's page and JSON have in common."""

import json
from pathlib import Path

import pytest

from tests.cli.running import run

ROWS = [
    f"{text},{'uv'[at % 2]},91{at}77" for at, text in enumerate(["a > b > c", "c > a > b"] * 10)
]
PAGES = [
    "consensus --report",
    "embed --report",
    "cluster --report",
    "compare --group side --report",
    "evaluate --label side --kernel kendall --penalty 1 --report",
    "report -o",
]


@pytest.mark.parametrize("call", PAGES)
def test_a_page_has_every_warning_and_no_column_that_was_not_named(call):
    Path("staff.csv").write_text("\n".join(["ranking,side,wages", *ROWS, "a > a,u,5"]))
    result = run(*call.split(), "page.html", "staff.csv", "--on-invalid", "skip", "--json")
    page = Path("page.html").read_text("utf-8")
    assert "wages" in result.stderr
    assert "wages" not in page + result.stdout
    assert "91377" not in page + result.stdout
    assert any("skipped 1" in warning for warning in json.loads(result.stdout)["warnings"])
    assert "Warning: staff.csv: skipped 1" in page


def test_a_page_does_not_name_who_gave_an_invalid_ranking():
    rows = ["ann,x,1", "ann,y,2", "bo,x,2", "bo,y,1", "cy@example.org,x,1", "cy@example.org,y,high"]
    Path("long.csv").write_text("\n".join(["id,item,rank", *rows]))
    run("consensus", "long.csv", "--on-invalid", "skip", "--report", "page.html")
    page = Path("page.html").read_text("utf-8")
    assert "from line 6" in page
    assert "example.org" not in page
