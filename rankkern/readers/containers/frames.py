"""Typed tables: Arrow, pandas, polars, NumPy and plain lists."""

import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from decimal import Decimal
from typing import Any

import numpy as np

from rankkern.errors import DataError, OptionError
from rankkern.rankings.from_arrays import is_blank, name_of
from rankkern.rankings.texts import Texts, view
from rankkern.readers.errors import check_limit
from rankkern.readers.headers import Heading
from rankkern.readers.options import Options
from rankkern.readers.tables import Column, Lists, Table

_NO_NAME = re.compile(r"__index_level_\d+__|__null_dask_index__")  # of pandas' and Dask's index


def read_object(source: Any, options: Options) -> Table:
    """Data that Python already holds. A library is only ever used through the user's object."""
    library = type(source).__module__.partition(".")[0]
    kind = f"{library} {type(source).__name__}".removeprefix("builtins ")
    if library in ("dask", "dask_expr") and hasattr(source, "compute"):
        return read_object(source.compute(), options)
    if library == "polars" and hasattr(source, "collect"):
        source = source.collect()
    if library in ("pandas", "polars") and not hasattr(type(source), "columns"):
        source = source.to_frame()
    if library == "pandas":
        return _from_pandas(source, kind)
    if hasattr(source, "__arrow_c_stream__"):
        import pyarrow as pa

        try:
            return from_arrow(
                with_named_range(pa.RecordBatchReader.from_stream(source).read_all()), kind
            )
        except pa.ArrowException as error:
            raise DataError(f"it is not readable as a table: {error}") from None
    if isinstance(source, np.ndarray) and source.dtype.names:
        source = {name: source[name] for name in source.dtype.names}
    if isinstance(source, Mapping):
        return _table(Heading.of(list(source)), [column_of(c) for c in source.values()], kind)
    if isinstance(source, list | tuple) and options.layout in ("ranks", "scores"):
        source = np.array(source, dtype=object)
    if isinstance(source, np.ndarray) and source.ndim == 2:
        heading = Heading.by_number(source.shape[1], first=0)
        by_item = options.layout in ("ranks", "scores") and not options.transpose
        if by_item and isinstance(options.items, list | tuple):
            names = [*options.items, *heading.names[len(options.items) :]]
            heading = Heading.of(names[: source.shape[1]])
        return _table(heading, [column_of(column) for column in source.T], kind)
    if isinstance(source, list | tuple) or (isinstance(source, np.ndarray) and source.ndim == 1):
        return _table(Heading(["ranking"]), [column_of(source)], kind)
    raise OptionError(f"cannot read a {kind}; pass a path, a data frame, an array or a list")


def _table(heading: Heading, columns: list[Column], container: str) -> Table:
    if len(set(map(len, columns))) > 1:
        raise DataError("its columns differ in length")
    return Table(heading, columns, container).without_blank_rows()


def _from_pandas(frame: Any, kind: str) -> Table:
    names = list(frame.columns)
    series = [column for _, column in frame.items()]
    index = frame.index
    levels = range(index.nlevels if any(index.names) or [*index] != [*range(len(index))] else 0)
    names = [*("" if index.names[at] is None else index.names[at] for at in levels), *names]
    series = [*map(index.get_level_values, levels), *series]
    # A nullable integer would otherwise pass through float, and lose digits.
    arrays = [s.to_numpy(dtype=None if isinstance(s.dtype, np.dtype) else object) for s in series]
    heading = replace(Heading.of(names), index=tuple(levels))
    return _table(heading, [column_of(array) for array in arrays], kind)


def column_of(cells: Any) -> Column:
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
    lists = [[] if len(listed) == 1 and is_blank(listed[0]) else listed for listed in lists]
    names = [name for listed in lists for name in listed]
    if any(isinstance(name, list | tuple | np.ndarray | set | dict) for name in names):
        return Texts.of([repr(cell) for cell in cells])
    return Lists(_texts(names), np.array([len(listed) for listed in lists], dtype=np.int64))


def _texts(cells: Iterable[Any]) -> Texts:
    def text(cell: Any) -> str:
        if isinstance(cell, Decimal):  # its trailing zeros belong to the column's type
            plain = f"{cell:f}" if abs(cell.adjusted()) < 400 else str(cell)
            return re.sub(r"(\.[0-9]*?)0*\Z", r"\1", plain).removesuffix(".")
        return cell.decode(errors="backslashreplace") if isinstance(cell, bytes) else name_of(cell)

    return Texts.of(["" if is_blank(cell) else text(cell) for cell in cells])


def from_arrow(table: Any, container: str) -> Table:
    check_limit("cells", len(table) * table.num_columns)
    table.validate(full=True)
    names = table.column_names
    listed = [level for level in _index_of(table) if isinstance(level, str)]
    index = [at for at, name in enumerate(names) if name in listed or _NO_NAME.fullmatch(name)]
    order = [*index, *(at for at in range(len(names)) if at not in index)]
    heading = Heading.of(["" if _NO_NAME.fullmatch(names[at]) else names[at] for at in order])
    heading = replace(heading, index=tuple(range(len(index))))
    return _table(heading, [_arrow_column(table.column(at)) for at in order], container)


def with_named_range(table: Any) -> Any:
    """pandas keeps an index that only counts in the metadata alone."""
    import pyarrow as pa

    for level in _index_of(table):
        match level:
            case {"name": str(name), "start": int(start), "stop": int(stop), "step": int(step)}:
                values = range(start, stop, step or 1)[: len(table) + 1]
                if len(values) == len(table) and name not in table.column_names:
                    table = table.append_column(name, pa.array(map(str, values), pa.string()))
                    facts = {"pandas": json.dumps({"index_columns": [name]})}
                    table = table.replace_schema_metadata(facts)
    return table


def _index_of(table: Any) -> list[Any]:
    try:
        return list(table.schema.pandas_metadata["index_columns"])
    except (TypeError, KeyError, ValueError):  # pandas did not write it
        return []


def _arrow_column(column: Any) -> Column:
    import pyarrow as pa

    kind = column.type
    types = pa.types
    if types.is_dictionary(kind):
        check_limit("bytes", sum(map(_decoded_bytes, column.chunks)))
        values = pa.string() if types.is_string_view(kind.value_type) else kind.value_type
        return _arrow_column(column.cast(pa.dictionary(kind.index_type, values)).cast(values))
    if types.is_string(kind) or types.is_large_string(kind) or types.is_string_view(kind):
        column = column.cast(pa.string())
        return Texts.from_arrow(map(_nulls_blank, column.chunks))
    if types.is_integer(kind) or types.is_floating(kind):
        dtype = f"{'f' if types.is_floating(kind) else str(kind)[0]}{kind.bit_width // 8}"
        array = column.combine_chunks() if column.num_chunks != 1 else column.chunk(0)
        numbers = view(array, dtype)
        valid = _valid(array)
        if valid.all():
            return numbers
        if dtype[0] == "f" or np.abs(numbers[valid].astype(np.float64)).max(initial=0) < 2**53:
            return np.where(valid, numbers, np.nan)
    elif types.is_list(kind) or types.is_large_list(kind) or types.is_fixed_size_list(kind):
        array = column.cast(pa.list_(kind.value_type)).combine_chunks()
        if not types.is_nested(kind.value_type):
            lengths = np.diff(view(array, np.int32, extra=1)) * _valid(array)
            names = _arrow_column(pa.chunked_array([array.flatten()]))
            if not isinstance(names, Lists):
                return Lists(names, lengths)
    elif types.is_list_view(kind) or types.is_large_list_view(kind):
        return column_of(column.to_pylist())
    elif types.is_temporal(kind) and not types.is_interval(kind):
        if getattr(kind, "tz", None):  # a name for the zone would need its database
            column = column.cast(pa.timestamp(kind.unit))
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
