"""The errors and warnings that rankkern raises on purpose.

Code tells them apart by class and by field, never by their wording.
"""


class RankkernError(ValueError):
    """Base of every error that comes from the input or the options, not from a fault here."""


class OptionError(RankkernError):
    """An option is unknown, out of range or at odds with another."""


class DataError(RankkernError):
    """A file or an array does not hold what it should."""


class RowError(DataError):
    """One ranking is invalid. `row` counts from 0; the message counts from 1."""

    def __init__(self, row: int, cause: str) -> None:
        super().__init__(row, cause)
        self.row = row
        self.cause = cause

    def __str__(self) -> str:
        return f"row {self.row + 1}: {self.cause}"


class ReachError(RankkernError):
    """The exact answer does not fit the memory, the time or the number format."""


class ExhaustedError(ReachError):
    """A search has no untried order left."""


class OutputError(RankkernError):
    """A result or a cache entry cannot be written."""


class ClusterError(RankkernError):
    """A Dask cluster cannot be reached, or cannot do the job."""


class RankkernWarning(UserWarning):
    """The job went on, but something deserves a look."""


class InputWarning(RankkernWarning):
    """Rows were skipped or repaired, or the input may not mean what it was read as."""


class ContrastWarning(RankkernWarning):
    """The kernel hardly tells the rankings apart."""


class ZeroLengthWarning(RankkernWarning):
    """Some rankings say nothing that the kernel sees."""


class PartialResultWarning(RankkernWarning):
    """A part of the job was out of reach or not there to find, and the rest was done."""


class SolverWarning(RankkernWarning):
    """A solver stopped short of its optimum."""


class DesignWarning(RankkernWarning):
    """What people were shown, or how they were grouped, may explain the result."""


class CostWarning(RankkernWarning):
    """The job will be slow, or could not use a cache or a file that would make it quicker."""
