"""The values of the `--label` column."""

from typing import TYPE_CHECKING

from rankkern.errors import DataError

if TYPE_CHECKING:
    from rankkern.readers.report import Reading


def labels_of(reading: "Reading", label: str) -> list[str]:
    """As text, one for each ranking; a missing label is empty."""
    from rankkern.rankings.from_arrays import name_of

    columns = reading.other_columns
    alike = [name for name in columns if name.casefold() == label.strip().casefold()]
    if label not in columns and len(alike) != 1:
        raise DataError(f"--label: no column beside the rankings is named {label!r}")
    cells = columns[label if label in columns else alike[0]].tolist()
    return ["" if cell is None or cell != cell else name_of(cell).strip() for cell in cells]
