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
