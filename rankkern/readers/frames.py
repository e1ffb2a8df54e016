"""Typed tables: Parquet, Arrow, pandas, polars, NumPy and plain lists."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np

from rankkern.errors import DataError, OptionError
from rankkern.rankings.from_arrays import is_blank, name_of
from rankkern.rankings.texts import Texts, view
from rankkern.readers import limits
from rankkern.readers.headers import Heading
from rankkern.readers.options import Options
from rankkern.readers.tables import Column, Lists, Table


def read_parquet(content: bytes | Path) -> Table:
    """One file's bytes, or a folder of parts."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    paths = _parts(content) if isinstance(content, Path) else []
    tables, size, cells = [], 0, 0
    try:
        for part in paths or [pa.BufferReader(content)]:
            # One long value may fill a column, so text stays coded until its size is known.
            schema = pq.read_metadata(part).schema
            coded = [own.path for own in schema if own.physical_type == "BYTE_ARRAY"]
            with pq.ParquetFile(part, read_dictionary=coded) as file:
                # Not from the columns' own metadata: Arrow aborts the process if that is damaged.
                groups = map(file.metadata.row_group, range(file.num_row_groups))
                size += sum(group.total_byte_size for group in groups)
                limits.check("bytes", size)
                batches = []
                for batch in file.iter_batches(2**22 // max(len(schema), 64), use_threads=False):
                    cells += sum(len(getattr(column, "values", column)) for column in batch.columns)
                    limits.check("cells", cells)
                    batches.append(batch)
                table = pa.Table.from_batches(batches, file.schema_arrow)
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
        return _from_arrow(table, f"Parquet, {len(paths)} parts" if len(paths) > 1 else "Parquet")
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise DataError(f"it is not readable as Parquet: {error}") from None


def _parts(folder: Path) -> list[Path]:
    def natural(path: Path) -> list[Any]:  # part-2 before part-10
        pieces = re.split(r"([0-9]+)", str(path))
        return [int(piece) if at % 2 else piece for at, piece in enumerate(pieces)]

    paths = [
        path
        for path in folder.rglob("*")
        if path.suffix.lower() in (".parquet", ".parq", ".pq", "") and path.is_file()
        if not any(name.startswith(("_", ".")) for name in path.relative_to(folder).parts)
    ]
    if not paths:
        raise DataError("it is a folder with no Parquet files")
    return sorted(paths, key=natural)


def read_object(source: Any, options: Options) -> Table:
    """Data that Python already holds. A library is only ever used through the user's object."""
    library = type(source).__module__.partition(".")[0]
    kind = f"{library} {type(source).__name__}".removeprefix("builtins ")
    if library == "polars" and hasattr(source, "collect"):
        source = source.collect()
    if library in ("pandas", "polars") and not hasattr(type(source), "columns"):
        source = source.to_frame()
    if library == "pandas":
        return _from_pandas(source, kind)
    if hasattr(source, "__arrow_c_stream__"):
        import pyarrow as pa

        try:
            return _from_arrow(pa.RecordBatchReader.from_stream(source).read_all(), kind)
        except pa.ArrowException as error:
            raise DataError(f"it is not readable as a table: {error}") from None
    if isinstance(source, np.ndarray) and source.dtype.names:
        source = {name: source[name] for name in source.dtype.names}
    if isinstance(source, Mapping):
        return _table(Heading.of(list(source)), [_column(c) for c in source.values()], kind)
    if isinstance(source, list | tuple) and options.layout in ("ranks", "scores"):
        source = np.array(source, dtype=object)
    if isinstance(source, np.ndarray) and source.ndim == 2:
        heading = Heading.by_number(source.shape[1], first=0)
        if options.layout in ("ranks", "scores") and isinstance(options.items, list | tuple):
            names = [*options.items, *heading.names[len(options.items) :]]
            heading = Heading.of(names[: source.shape[1]])
        return _table(heading, [_column(column) for column in source.T], kind)
    if isinstance(source, list | tuple) or (isinstance(source, np.ndarray) and source.ndim == 1):
        return _table(Heading(["ranking"]), [_column(source)], kind)
    raise OptionError(f"cannot read a {kind}; pass a path, a data frame, an array or a list")


def _table(heading: Heading, columns: list[Column], container: str) -> Table:
    if len(set(map(len, columns))) > 1:
        raise DataError("its columns differ in length")
    return Table(heading, columns, container).without_blank_rows()


def _from_pandas(frame: Any, kind: str) -> Table:
    names = list(frame.columns)
    series = [column for _, column in frame.items()]
    index = frame.index
    if any(index.names) or index.tolist() != list(range(len(index))):
        names = [*("" if name is None else name for name in index.names), *names]
        series = [*map(index.get_level_values, range(index.nlevels)), *series]
    # A nullable integer would otherwise pass through float, and lose digits.
    arrays = [s.to_numpy(dtype=None if isinstance(s.dtype, np.dtype) else object) for s in series]
    return _table(Heading.of(names), [_column(array) for array in arrays], kind)


def _column(cells: Any) -> Column:
    if isinstance(cells, np.ndarray) and cells.ndim == 1:
        if cells.dtype.kind in "iuf" and not np.ma.is_masked(cells):
            return np.asarray(cells)
        cells = cells.astype(str).tolist() if cells.dtype.kind in "SMm" else cells.tolist()
    if isinstance(cells, str) or not isinstance(cells, Iterable):
        raise DataError(f"expected a column of values, found {type(cells).__name__}")
    cells = list(cells)
    kinds = set(map(type, cells))
    if any(issubclass(kind, set | frozenset | dict) for kind in kinds):
        return Texts.of(["" if is_blank(cell) else repr(cell) for cell in cells])
    if not any(issubclass(kind, list | tuple | np.ndarray) for kind in kinds):
        return Texts.of(cells) if kinds == {str} else _texts(cells)
    lists = [cell if isinstance(cell, list | tuple | np.ndarray) else [cell] for cell in cells]
    lists = [[] if len(own) == 1 and is_blank(own[0]) else own for own in lists]
    names = [name for own in lists for name in own]
    if any(isinstance(name, list | tuple | np.ndarray | set | dict) for name in names):
        return Texts.of([repr(cell) for cell in cells])
    return Lists(_texts(names), np.array([len(own) for own in lists], dtype=np.int64))


def _texts(cells: Iterable[Any]) -> Texts:
    def text(cell: Any) -> str:
        return cell.decode(errors="backslashreplace") if isinstance(cell, bytes) else name_of(cell)

    return Texts.of(["" if is_blank(cell) else text(cell) for cell in cells])


def _from_arrow(table: Any, container: str) -> Table:
    limits.check("cells", len(table) * table.num_columns)
    table.validate(full=True)
    names, columns = table.column_names, [_arrow_column(column) for column in table.columns]
    if names[-1:] == ["__index_level_0__"]:  # how pandas stores an index that has no name
        names, columns = ["", *names[:-1]], [columns[-1], *columns[:-1]]
    return _table(Heading.of(names), columns, container)


def _arrow_column(column: Any) -> Column:
    import pyarrow as pa

    own, types = column.type, pa.types
    if types.is_dictionary(own):
        limits.check("bytes", sum(map(_decoded_bytes, column.chunks)))
        values = pa.string() if types.is_string_view(own.value_type) else own.value_type
        return _arrow_column(column.cast(pa.dictionary(own.index_type, values)).cast(values))
    if types.is_string(own) or types.is_large_string(own) or types.is_string_view(own):
        column = column.cast(pa.string())
        return Texts.from_arrow(map(_nulls_blank, column.chunks))
    if types.is_integer(own) or types.is_floating(own):
        dtype = f"{'f' if types.is_floating(own) else str(own)[0]}{own.bit_width // 8}"
        array = column.combine_chunks() if column.num_chunks != 1 else column.chunk(0)
        numbers, valid = view(array, dtype), _valid(array)
        if valid.all():
            return numbers
        if dtype[0] == "f" or np.abs(numbers[valid].astype(np.float64)).max(initial=0) < 2**53:
            return np.where(valid, numbers, np.nan)
    elif types.is_list(own) or types.is_large_list(own) or types.is_fixed_size_list(own):
        array = column.cast(pa.list_(own.value_type)).combine_chunks()
        if not types.is_nested(own.value_type):
            lengths = np.diff(view(array, np.int32, extra=1)) * _valid(array)
            names = _arrow_column(pa.chunked_array([array.flatten()]))
            if not isinstance(names, Lists):
                return Lists(names, lengths)
    elif types.is_temporal(own) and not types.is_interval(own):
        if getattr(own, "tz", None):  # a name for the zone would need its database
            column = column.cast(pa.timestamp(own.unit))
        return _arrow_column(column.cast(pa.string()))
    return _texts(column.to_pylist())


def _decoded_bytes(array: Any) -> int:
    import pyarrow as pa

    if array.type.value_type not in (pa.string(), pa.binary()):
        return 0
    lengths = np.diff(view(array.dictionary, np.int32, extra=1))
    indices = view(array.indices, str(array.type.index_type))[_valid(array)]
    return int(lengths[indices].sum(dtype=np.int64))


def _valid(array: Any) -> Any:
    if not array.null_count:
        return np.ones(len(array), dtype=np.bool_)
    bits = np.unpackbits(np.frombuffer(array.buffers()[0], np.uint8), bitorder="little")
    return bits[array.offset : array.offset + len(array)].view(np.bool_)


def _nulls_blank(array: Any) -> Any:
    if not array.null_count:
        return array
    import pyarrow as pa

    empty = pa.Array.from_buffers(pa.string(), 1, [None, pa.py_buffer(bytes(8)), pa.py_buffer(b"")])
    return array.fill_null(empty[0])
