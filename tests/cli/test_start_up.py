"""A job imports only what it uses, and precompute can compile whatever any job may use."""

import subprocess
import sys

import pytest

from tests.cli.running import start
from tests.conftest import ROOT

SAMPLE = ROOT / "sample_data/simulated_survey.csv"
LISTING = "import atexit, sys\natexit.register(lambda: print(*sys.modules, file=sys.stderr))"

# Prints the loops that the command neither called nor reached through one that it called.
UNREACHED = """
import atexit, gc, importlib, pkgutil, rankkern
from rankkern.support.compiled import Loop

for module in pkgutil.walk_packages(rankkern.__path__, "rankkern."):
    if module.name != "rankkern.__main__":
        importlib.import_module(module.name)

@atexit.register
def report():
    gc.unfreeze()
    loops = {each for each in gc.get_objects() if type(each) is Loop}
    pending = [each for each in loops if "dispatcher" in vars(each)]
    while pending:
        loops.discard(loop := pending.pop())
        pending += [each for each in loops if each.__name__ in loop.py_func.__code__.co_names]
    print("unreached:", *sorted(f"{each.__module__}.{each.__name__}" for each in loops))
"""


@pytest.mark.parametrize(
    "call", ["gram -o k.npy", "consensus", "embed", "cluster", "compare --group group"]
)
def test_a_small_job_loads_no_slow_library(call):

    process = start(*call.split(), SAMPLE, "-q", prelude=LISTING, text=True)
    loaded = set(process.communicate()[1].split())
    assert process.returncode == 0
    assert "numpy" in loaded
    assert not loaded & {"sklearn", "scipy.stats", "pandas", "matplotlib", "distributed"}


def test_no_module_imports_numba_before_a_loop_runs():
    program = """
import importlib, pkgutil, sys, rankkern
its_own = {"__main__", "intrinsics", "machine_code", "precompile"}
for module in pkgutil.walk_packages(rankkern.__path__, "rankkern."):
    if module.name.rpartition(".")[2] not in its_own:
        importlib.import_module(module.name)
        if "numba" in sys.modules:
            sys.exit(module.name)
"""
    subprocess.run([sys.executable, "-c", program], check=True)


def test_precompute_reaches_every_loop():
    shown, errors = start("precompute", "--compile", prelude=UNREACHED, text=True).communicate()
    assert shown.splitlines()[1:] == ["unreached:"], errors
