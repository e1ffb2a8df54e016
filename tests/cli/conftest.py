import pytest

from tests.cli.running import MIXED, write_table


@pytest.fixture(autouse=True)
def scratch_folder(tmp_path, monkeypatch):
    """Each test runs in a folder of its own, which holds mixed.csv."""
    monkeypatch.chdir(tmp_path)
    write_table("mixed.csv", MIXED)
