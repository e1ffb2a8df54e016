"""What the command line changes in a process that is its own: signals, the collector, output."""

import _thread
import gc
import io
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import click

_SMALL_JOB_SECONDS = 3.0
_SIGNALLED = 128  # a shell adds the signal's number to this


class Program(click.Group):
    def __call__(self, *arguments: Any, **settings: Any) -> Any:
        if isinstance(sys.stdout, io.TextIOWrapper):  # its encoding may lack a name's letters
            sys.stdout.reconfigure(errors="backslashreplace")
        sys.unraisablehook = _repeat_lost_signal
        with _collecting_late():
            # On Windows, click would expand even a quoted pattern, as in --columns 'g*'.
            return self.main(*arguments, windows_expand_args=False, **settings)


@contextmanager
def _collecting_late() -> Iterator[None]:
    """Imports make many objects and no garbage. Searching them takes a third of a small job."""
    gc.disable()
    timer = threading.Timer(_SMALL_JOB_SECONDS, gc.enable)
    timer.start()
    try:
        yield
    finally:
        timer.cancel()
        gc.freeze()  # or the interpreter would search them all as it exits
        gc.enable()


class _Terminated(SystemExit):
    def __init__(self, number: int) -> None:
        super().__init__(_SIGNALLED + number)
        self.number = number


def _terminate(number: int, _: Any) -> None:
    raise _Terminated(number)


def _repeat_lost_signal(report: Any) -> None:
    """Python drops what is raised within a finaliser, and the job would go on."""
    if isinstance(error := report.exc_value, KeyboardInterrupt | _Terminated):
        number = error.number if isinstance(error, _Terminated) else signal.SIGINT
        # A Timer would wait here for its thread, and the signal could be lost in that wait too.
        _thread.start_new_thread(_raise_soon, (number,))
    else:
        sys.__unraisablehook__(report)


def _raise_soon(number: int) -> None:
    time.sleep(0.01)
    signal.raise_signal(number)


@contextmanager
def exit_on_termination() -> Iterator[None]:
    """Unwind on SIGTERM and SIGHUP, so that no temporary file stays behind."""
    numbers = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    if threading.current_thread() is not threading.main_thread():
        numbers = []
    numbers = [n for n in numbers if signal.getsignal(n) == signal.SIG_DFL]  # nohup ignores one
    for number in numbers:
        signal.signal(number, _terminate)
    try:
        yield
    finally:
        for number in numbers:
            signal.signal(number, signal.SIG_DFL)
