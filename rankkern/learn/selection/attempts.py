"""What a search over many fits does with their warnings and refusals."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from sklearn.exceptions import ConvergenceWarning

from rankkern.errors import ContrastWarning, PartialResultWarning, ReachError
from rankkern.kernels.base import format_options
from rankkern.learn.selection.grids import GridPoint, KernelGrid
from rankkern.support.parallel import serial_blas


@contextmanager
def solving() -> Iterator[None]:
    """Results that do not depend on the threads, and no warning twice."""
    caught: list[warnings.WarningMessage] = []
    try:
        with serial_blas(), warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            # LIBSVM is stopped on purpose, and another solver finishes the problem.
            warnings.simplefilter("ignore", ConvergenceWarning)
            yield
    except ReachError:  # the job did not go on without them after all
        caught = [each for each in caught if each.category is not PartialResultWarning]
        raise
    finally:
        for each in {str(each.message): each for each in caught}.values():
            warnings.warn(each.message, stacklevel=3)


@contextmanager
def attempting(grid: KernelGrid, point: GridPoint) -> Iterator[None]:
    """One warning of each class for all the point's fits. An optional point may be refused."""
    try:
        with warnings.catch_warnings(record=True) as caught:
            if point.optional:  # the ends of a default grid are meant to be too much
                warnings.simplefilter("ignore", ContrastWarning)
            yield
        for each in {each.category: each for each in reversed(caught)}.values():
            warnings.warn(each.message, stacklevel=1)
    except ReachError:
        if not point.optional:
            raise
        left_out = format_options(grid.kernel, point.tuned)
        message = f"{left_out} is out of reach, and is left out of the default grid"
        warnings.warn(message, PartialResultWarning, stacklevel=1)
