"""Parquet, read a column at a time so that a large file is in memory only once."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from stream.errors import InputError
from stream.formats.cells import Cells, Column, distinct_names, spelt, trimmed
from stream.memory import check_room

MAGIC = b"PAR1"
STARTS = (MAGIC + b"\x15", MAGIC + b"\x19", MAGIC + b"\x26")  # then binary, unlike a CSV whose first name is PAR1
EXACT_INTEGERS = 10**15 - 1  # a longer serial would not survive as a float and its label
DAMAGE = (pa.ArrowException, OSError, UnicodeError)
ROW_BYTES = 100  # for the serial, time, verdict and place of each part
PANDAS_ROW_NUMBERS = "__index_level_0__"


def open_parquet(source: Path | bytes, name: str) -> pq.ParquetFile:
    try:
        file = pq.ParquetFile(pa.BufferReader(source) if isinstance(source, bytes) else source, pre_buffer=False)
    except DAMAGE as error:
        raise InputError(f"{name} is damaged or cut short: {error}") from error
    check_room(name, file.metadata.num_rows * (ROW_BYTES + 8 * file.metadata.num_columns))
    return file


def read_parquet(source: Path | bytes, name: str) -> Cells:
    with open_parquet(source, name) as file:
        try:
            found = [
                named
                for field in dict.fromkeys(file.schema_arrow.names)
                for named in _flat(file.read([field], use_threads=False))
                if named[0] != PANDAS_ROW_NUMBERS or not pa.types.is_integer(named[1].type)
            ]
        except MemoryError:
            raise
        except DAMAGE as error:
            raise InputError(f"{name} is damaged, or holds a type that no table does: {error}") from error
        rows = file.metadata.num_rows
    names = distinct_names(field for field, _ in found)
    columns = dict(zip(names, (cells for _, cells in found), strict=True))
    return Cells(columns=columns, lines=np.arange(1, rows + 1), line_word="row", labels=set(names), usual_decimal=".")


def _flat(table: pa.Table) -> Iterator[tuple[str, Column]]:
    table.validate(full=True)  # damaged text would otherwise fail wherever it is first used
    while any(pa.types.is_struct(field.type) for field in table.schema):
        table = table.flatten()
    for name, cells in zip(table.column_names, table.columns, strict=True):
        yield name, _plain(cells)


def _plain(cells: pa.ChunkedArray) -> Column:
    kind = cells.type
    if pa.types.is_dictionary(kind):
        return _plain(cells.cast(kind.value_type))
    if pa.types.is_timestamp(kind) or pa.types.is_date(kind):
        return cells.cast(pa.timestamp("us", "UTC" if getattr(kind, "tz", None) else None), safe=False)
    if pa.types.is_duration(kind):
        return pa.array(cells.to_pandas().dt.total_seconds())
    if pa.types.is_integer(kind) and any(abs(end or 0) > EXACT_INTEGERS for end in pc.min_max(cells).as_py().values()):
        return cells.cast(pa.large_string())
    if pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind) or pa.types.is_null(kind):
        # NaN in place of null now, so that pandas can later take the memory as it is.
        return pa.array(cells.cast(pa.float64()).to_numpy())
    if pa.types.is_nested(kind):
        return pa.array([spelt(cell) for cell in cells.to_pylist()], pa.large_string())
    return trimmed(cells.cast(pa.large_string()))
