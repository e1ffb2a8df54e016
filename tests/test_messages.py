"""A message names flags in a shell, and keywords in Python."""

import ast
import inspect
import re
import typing

import pytest

import rankkern
from rankkern.cli import main
from rankkern.spelling import as_flags, option
from tests.cli.running import run
from tests.conftest import ROOT

LIBRARY = {
    path: ast.parse(path.read_text("utf-8"))
    for path in (ROOT / "rankkern").rglob("*.py")
    if path.parent.name != "cli"
}


@pytest.fixture(autouse=True)
def messages_name_flags():
    with as_flags(False):
        yield


@pytest.mark.parametrize(
    ("arguments", "in_shell", "in_python"),
    [
        (("max_memory",), "--max-memory", "max_memory"),
        (("machine", "least-squares"), "--machine least-squares", "machine='least-squares'"),
        (("jobs", 2), "--jobs 2", "n_jobs=2"),
        (("header", False), "--no-header", "header=False"),
        (("transpose", True), "--transpose", "transpose=True"),
        (("sheet", "May; rm x"), "--sheet 'May; rm x'", "sheet='May; rm x'"),
        (("k", 3), "-k 3", "k=3"),
    ],
)
def test_an_option_is_spelled_for_its_caller(arguments, in_shell, in_python):
    assert option(*arguments) == in_python
    with as_flags():
        assert option(*arguments) == in_shell


def test_one_fault_is_spelled_for_each_caller(tmp_path):
    path = tmp_path / "short.csv"
    path.write_text("first,second\na,b\nb,c\n")
    with pytest.raises(rankkern.DataError, match=r"unranked='last'.*unranked='unknown'") as caught:
        rankkern.read(path, layout="order")
    assert "--" not in str(caught.value)
    assert "--unranked last" in run("gram", path, "--layout", "order", "-o", "-", code=1).stderr


def calls(tree, name):
    found = (node for node in ast.walk(tree) if isinstance(node, ast.Call))
    return [node for node in found if getattr(node.func, "id", None) == name]


def test_no_message_of_the_library_holds_a_flag():
    faults = []
    for path, tree in LIBRARY.items():
        if path.name in ("keywords.py", "registry.py", "page.py", "spelling.py"):  # help and CSS
            continue
        exempt = [node.value for node in ast.walk(tree) if isinstance(node, ast.Expr)]
        exempt = [node for node in exempt if isinstance(node, ast.Constant)]
        exempt += [node for call in calls(tree, "either") for node in ast.walk(call.args[0])]
        for node in set(ast.walk(tree)) - set(exempt):
            text = getattr(node, "value", None)
            if isinstance(text, str) and re.search(r"(?<![\w-])--[a-z]", text):
                faults.append(f"{path.relative_to(ROOT)}:{node.lineno}")
    assert faults == []


def keywords():
    callables = [getattr(rankkern, name) for name in rankkern.__all__]
    methods = [m for each in callables if inspect.isclass(each) for m in vars(each).values()]
    for function in filter(inspect.isfunction, [*callables, *methods]):
        for name, parameter in inspect.signature(function).parameters.items():
            yield name
            if typing.get_origin(parameter.annotation) is typing.Unpack:
                yield from typing.get_args(parameter.annotation)[0].__annotations__


def test_every_option_that_a_message_names_exists():
    flags = {flag for each in main.commands.values() for p in each.params for flag in p.opts}
    known = {*keywords(), "timeout", "all", "rules"}  # only commands reach those messages
    faults = set()
    for path, tree in LIBRARY.items():
        for call in calls(tree, "option"):
            if isinstance(name := call.args[0], ast.Constant):
                with as_flags():
                    flag = option(name.value)
                if flag not in flags or option(name.value) not in known:
                    faults.add(f"{path.relative_to(ROOT)}: {name.value}")
    assert sorted(faults) == []
