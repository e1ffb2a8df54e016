"""Parquet: one file, or a folder of parts."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from rankkern.errors import DataError
from rankkern.readers.containers.frames import from_arrow, with_named_range
from rankkern.readers.errors import check_limit
from rankkern.readers.options import Options
from rankkern.readers.spelling import natural_order
from rankkern.readers.tables import Table
from rankkern.support.job_files import note_input

# Such a table's log says which of its parts still count.
_LOGS = {
    "_delta_log": "a Delta Lake table",
    ".hoodie": "a Hudi table",
    "metadata/*.metadata.json": "an Iceberg table",
    ".zgroup": "a Zarr store",
    "zarr.json": "a Zarr store",
}


def read_parquet(content: bytes | Path, options: Options) -> Table:
    """One file's bytes, or a folder of parts."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    paths = _parts(content) if isinstance(content, Path) else []
    tables = []
    size = 0
    cells = 0
    try:
        for part in paths or [pa.BufferReader(content)]:
            # One long value may fill a column, so text stays coded until its size is known.
            schema = pq.read_metadata(part).schema
            coded = [column.path for column in schema if column.physical_type == "BYTE_ARRAY"]
            with pq.ParquetFile(part, read_dictionary=coded) as file:
                # Not from the columns' own metadata: Arrow aborts the process if that is damaged.
                groups = map(file.metadata.row_group, range(file.num_row_groups))
                size += sum(group.total_byte_size for group in groups)
                check_limit("bytes", size)
                batches = []
                for batch in _batches(file, 2**22 // max(len(schema), 64)):
                    cells += sum(len(getattr(column, "values", column)) for column in batch.columns)
                    check_limit("cells", cells)
                    batches.append(batch)
                table = with_named_range(pa.Table.from_batches(batches, file.schema_arrow))
            # Spark and Arrow move a partitioning column into the names of folders.
            for folder in part.relative_to(content).parts[:-1] if isinstance(content, Path) else ():
                key, equals, value = map(unquote, folder.partition("="))
                if equals and key not in table.column_names:
                    value = "" if value == "__HIVE_DEFAULT_PARTITION__" else value
                    table = table.append_column(key, pa.repeat(value, len(table)))
            tables.append(table)
        if any(set(table.column_names) != set(tables[0].column_names) for table in tables):
            raise DataError("its parts do not have the same columns")
        table = pa.concat_tables(tables, promote_options="permissive") if paths else tables[0]
        for at, field in enumerate(table.schema):
            if pa.types.is_floating(field.type) and options.is_measured(field.name):
                table = table.set_column(at, field.name, table.column(at).cast(pa.string()))
        return from_arrow(table, f"Parquet, {len(paths)} parts" if len(paths) > 1 else "Parquet")
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise DataError(f"it is not readable as Parquet: {error}") from None


def _batches(file: Any, rows: int) -> Iterator[Any]:
    """Before version 27, Arrow fails on a batch of coded lists that crosses row groups."""
    for group in range(file.num_row_groups):
        yield from file.iter_batches(rows, [group], use_threads=False)


def _parts(folder: Path) -> list[Path]:
    for log, what in _LOGS.items():
        if any(folder.rglob(log)):
            raise DataError(f"it is {what}, not plain Parquet; export it, or pass a data frame")
    paths = [
        path
        for path in folder.rglob("*")
        if path.suffix.lower() in (".parquet", ".parq", ".pq", "") and path.is_file()
        if not any(name.startswith(("_", ".")) for name in path.relative_to(folder).parts)
    ]
    if not paths:
        raise DataError("it is a folder with no Parquet files")
    for path in paths:
        note_input(path)
    return sorted(paths, key=lambda path: natural_order(str(path)))
