import pytest


@pytest.fixture(autouse=True)
def scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def small_blocks(monkeypatch):
    """Many blocks in a small matrix, and a record after each."""
    monkeypatch.setattr("rankkern.matrices.blocks.STRIP_ENTRIES", 2**12)
    monkeypatch.setattr("rankkern.kernels.base._FEW_ENTRIES", 0)
    monkeypatch.setattr("rankkern.storage.unfinished._SECONDS_BETWEEN_RECORDS", 0)
