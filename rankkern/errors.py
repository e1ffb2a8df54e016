"""The errors and warnings that rankkern raises on purpose."""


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


class OutputError(RankkernError):
    """A result or a cache entry cannot be written."""


class ClusterError(RankkernError):
    """A Dask cluster cannot be reached, or cannot do the job."""


class RankkernWarning(UserWarning):
    """The job went on, but something deserves a look."""
