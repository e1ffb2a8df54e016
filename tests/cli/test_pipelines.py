"""Closed pipes, signals, full disks and terminals. Most of these need a process of their own."""

import os
import signal
import sys
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.cli.running import files, run, start, write_table
from tests.samples import random_rankings

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals and limits")

JOB = ["gram", "many.csv", "--kernel", "kendall", "--quiet"]

# Stops once some rows are on the disk, so that a signal finds the job in the middle.
PAUSE = """
import signal, time
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGHUP, signal.SIG_DFL)
from rankkern.storage import formats
write = formats.write
def paused(blocks):
    yield next(blocks)
    print("writing", flush=True)
    time.sleep(60)
formats.write = lambda header, blocks, *rest: write(header, paused(blocks), *rest)
"""


@pytest.fixture(autouse=True)
def many(scratch_folder):
    write_table("many.csv", random_rankings(0, 8, 1500, kinds=("total",)))
    Path("k.npy").write_bytes(b"earlier")


def nothing_changed():
    return files() == ["k.npy", "many.csv", "mixed.csv"] and Path("k.npy").read_text() == "earlier"


@pytest.mark.parametrize("form", ["csv", "parquet"])
def test_head_ends_the_job_quietly(form):
    with start(*JOB, "--jobs", 2, "--format", form, "-o", "-") as process:
        assert len(process.stdout.read(100)) == 100, process.stderr.read()
        process.stdout.close()
        assert process.stderr.read() == b""
    assert process.returncode == 141


def test_a_pipe_that_closed_before_a_short_report_is_quiet_too():
    with start("inspect", "mixed.csv") as process:
        process.stdout.close()
        assert process.stderr.read() == b""
    assert process.returncode == 141


def test_a_name_that_the_output_cannot_encode_is_escaped():
    write_table("names.csv", ["寿司 > é", "é > 寿司"])
    narrow = os.environ | {"PYTHONIOENCODING": "cp1252"}
    shown, errors = start("inspect", "names.csv", env=narrow).communicate()
    assert b"\\u5bff\\u53f8 > \xe9" in shown, errors


def test_windows_leaves_a_pattern_of_columns_alone():
    Path("scores.csv").write_text("m1,m2,other\n1,2,3\n")
    windows = "import click.core, os, types\nclick.core.os = types.SimpleNamespace(**vars(os))"
    call = ["inspect", "scores.csv", "--layout", "scores", "--columns", "m*", "-o", "-"]
    shown, errors = start(*call, prelude=f"{windows}\nclick.core.os.name = 'nt'").communicate()
    assert b"m2 > m1" in shown, errors


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP"])
def test_a_signal_leaves_the_earlier_file_and_no_other(name):
    number = getattr(signal, name)
    with start(*JOB, "--jobs", 2, "-o", "k.npy", prelude=PAUSE) as process:
        assert process.stdout.readline() == b"writing\n"
        [partial] = Path().glob("*.partial")
        assert partial.stat().st_size > 10**5
        process.send_signal(number)
        assert process.stderr.read() in (b"", b"Interrupted.\n")
    assert process.returncode == 128 + number
    assert nothing_changed()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_that_lands_in_a_finaliser_still_ends_the_job(number):
    prelude = f"""{PAUSE}
class Garbage:
    def __del__(self):
        signal.raise_signal({int(number)})
def paused(blocks):
    Garbage()
    for _ in range(200):
        time.sleep(0.1)
    yield from blocks
"""
    process = start(*JOB, "-o", "k.npy", prelude=prelude)
    assert process.communicate()[1] in (b"", b"Interrupted.\n")
    assert process.returncode == 128 + number
    assert nothing_changed()


@pytest.mark.parametrize("form", ["npy", "parquet", "csv", "libsvm"])
def test_a_write_that_fails_midway_leaves_the_earlier_file(form):
    import resource

    run(*JOB, "--format", form, "-o", os.devnull)  # compiles, before files are limited
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (2**23, limits[1]))
    try:
        result = run(*JOB, "--format", form, "-o", "k.npy", code=1)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert "cannot write k.npy: File too large" in result.stderr
    assert nothing_changed()


def test_a_disk_that_is_too_small_is_refused_before_the_work(monkeypatch):
    monkeypatch.setattr("shutil.disk_usage", lambda _: SimpleNamespace(total=10**9, free=10**6))
    message = run(*JOB, "-o", "k.npy", code=1).stderr
    assert "it needs 18 MB, and the disk has 1 MB free" in message
    assert nothing_changed()


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
def test_a_full_disk_behind_standard_output_is_one_plain_error():
    with open("/dev/full", "wb") as full:
        process = start("gram", "mixed.csv", "--kernel", "kendall", "-q", "-o", "-", stdout=full)
    errors = process.communicate()[1]
    assert errors == b"Error: cannot write standard output: No space left on device\n"
    assert process.returncode == 1


def test_a_link_and_the_permissions_survive():
    Path("k.npy").chmod(0o640)
    Path("link.npy").symlink_to("k.npy")
    run("gram", "mixed.csv", "-o", "link.npy")
    assert Path("link.npy").is_symlink()
    assert Path("k.npy").read_bytes().startswith(b"\x93NUMPY")
    assert Path("k.npy").stat().st_mode & 0o777 == 0o640


def test_the_longest_file_name_is_writable():
    name = "k" * 251 + ".npy"
    run("gram", "mixed.csv", "-o", name)
    assert name in files()


def on_terminal(*arguments, stream):
    ours, theirs = os.openpty()
    shown = b""
    with start(*arguments, env=os.environ | {"TERM": "xterm"}, **{stream: theirs}) as process:
        os.close(theirs)
        with suppress(OSError):  # how Linux tells that the other end has closed
            while chunk := os.read(ours, 4096):
                shown += chunk
        output, errors = process.communicate()
    os.close(ours)
    return shown, output, errors


def test_the_bar_goes_to_the_terminal_and_the_matrix_to_the_pipe():
    call = ["gram", "mixed.csv", "--kernel", "kendall", "-o", "-"]
    shown, output, _ = on_terminal(*call, stream="stderr")
    assert b"100%" in shown
    assert output == run(*call).stdout_bytes


def test_a_binary_format_never_goes_to_the_terminal():
    shown, _, errors = on_terminal(*JOB, "--format", "npy", "-o", "-", stream="stdout")
    assert shown == b""
    assert b"npy is binary" in errors


def test_cleaned_rankings_send_no_control_character_to_the_terminal():
    write_table("odd.csv", ["a\x1b[2J > b"])
    shown, _, _ = on_terminal("inspect", "odd.csv", "-o", "-", stream="stdout")
    assert shown.splitlines() == [b"id,ranking", b"r1,a\\x1b[2J > b"]


def test_a_terminal_is_told_of_compiling_when_it_happens(monkeypatch, tmp_path):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "code"))
    call = ["gram", "mixed.csv", "--kernel", "kendall", "--outer", "gaussian", "-o", "k.npy"]
    shown = [on_terminal(*call, stream="stderr")[0] for _ in range(2)]
    assert [text.count(b"Compiling") for text in shown] == [1, 0]
