"""The values of the `--label` column."""

from typing import TYPE_CHECKING

from rankkern.errors import DataError

if TYPE_CHECKING:
    from rankkern.readers.report import Reading


def labels_of(reading: "Reading", label: str) -> list[str]:
    """As text, one for each ranking; a missing label is empty."""
    from rankkern.rankings.from_arrays import name_of

    try:
        cells = reading.other_columns[label].tolist()
    except KeyError:
        raise DataError(f"--label: {label!r} does not hold one value for each ranking") from None
    return ["" if cell is None or cell != cell else name_of(cell) for cell in cells]
