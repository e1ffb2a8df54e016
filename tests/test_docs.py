"""The manual's examples run, its links lead somewhere, and it lists every public name."""

import re
import shlex
import shutil

import pytest
from click.testing import CliRunner

import rankkern
from rankkern.cli import main
from tests.conftest import ROOT

PAGES = {path.name: path for path in [*ROOT.glob("*.md"), *sorted((ROOT / "docs").glob("*.md"))]}
FENCE = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def examples(page):
    """Python blocks, and the `rankkern` lines of shell blocks, in order."""
    for language, code in FENCE.findall(PAGES[page].read_text("utf-8")):
        if language == "python":
            yield language, code
        elif language == "sh":
            lines = code.replace("\\\n", " ").splitlines()
            yield from ((language, line) for line in lines if line.startswith("rankkern "))


def run_pipeline(line):
    piped = b""
    for stage in line.split(" | "):
        program, *arguments = shlex.split(stage, comments=True)
        assert program == "rankkern", f"put this in a console block: {line}"
        result = CliRunner().invoke(main, arguments, input=piped)
        assert result.exit_code == 0, f"{stage}\n{result.stderr}"
        piped = result.stdout_bytes


@pytest.mark.parametrize("page", [page for page in PAGES if list(examples(page))])
def test_the_examples_run(page, tmp_path, monkeypatch):
    for folder in ("sample_data", "configs"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "manual"}
    for language, code in examples(page):
        if language == "python":
            exec(compile(code, page, "exec"), names)
        else:
            run_pipeline(code)


def anchors(path):
    headings = re.findall(r"^#+ (.*)", FENCE.sub("", path.read_text("utf-8")), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES)
def test_the_links_lead_somewhere(page):
    text = re.sub(r"`[^`\n]*`", "code", FENCE.sub("", PAGES[page].read_text("utf-8")))
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        target = PAGES[page].parent / name if name else PAGES[page]
        assert target.exists(), name
        assert not anchor or anchor in anchors(target), f"{name}#{anchor}"


def test_the_readme_lists_every_page():
    readme = PAGES["README.md"].read_text("utf-8")
    assert [page for page in PAGES if f"{page})" not in readme] == ["README.md"]


@pytest.mark.parametrize("module", [rankkern, rankkern.kernels, rankkern.fourier])
def test_every_public_name_loads_and_is_listed(module):
    reference = PAGES["python.md"].read_text("utf-8")
    for name in module.__all__:
        assert getattr(module, name) is not None
        assert re.search(rf"`(rankkern\.)?{name}\b", reference), name
