from pathlib import Path

import pytest
from hypothesis import settings

from rankkern.spelling import as_flags

ROOT = Path(__file__).parent.parent

# The first call of a compiled function takes seconds, so no deadline can hold.
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def cache_dir(tmp_path_factory, monkeypatch):
    """An empty kernel cache for each test, never the user's own."""
    folder = tmp_path_factory.mktemp("cache")
    monkeypatch.setenv("RANKKERN_CACHE_DIR", str(folder))
    return folder


@pytest.fixture(autouse=True)
def messages_name_flags():
    """Tests read messages as they are written. test_messages.py covers Python's spelling."""
    with as_flags():
        yield


@pytest.fixture(scope="session")
def shared():
    """Reference values and real data that live beside the checkout, where there are any."""
    folder = ROOT.parent / "shared"
    if not folder.is_dir():
        pytest.skip("there is no ../shared folder")
    return folder
