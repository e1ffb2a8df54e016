import pytest

import rankkern
from rankkern.rankings import texts
from rankkern.readers import numbers
from rankkern.readers.containers import delimited


@pytest.fixture
def report(tmp_path):
    """Read text or bytes as a file."""

    def read(content, name="data.csv", **options):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return rankkern.read_with_report(path, **options)

    return read


@pytest.fixture
def spelt(report):
    return lambda *arguments, **options: report(*arguments, **options).rankings.to_text()


@pytest.fixture(params=["small", "large"])
def both_paths(request, monkeypatch):
    """Large input goes through Arrow; this sends small input the same way."""
    if request.param == "large":
        for module in (texts, delimited, numbers):
            monkeypatch.setattr(module, "_ARROW_FROM", 1)
        monkeypatch.setattr(texts, "_CHUNK", 3)
