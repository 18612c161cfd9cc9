"""Brings archived rows back into the database, to be worked on again. Retention then archives them anew."""

import logging
from datetime import datetime

import pyarrow as pa
import pyarrow.compute as pc

from storage.archive import archive_paths, read_archive
from storage.database import Database, insert
from storage.errors import ArchiveError
from storage.names import Names
from storage.records import MAPS

log = logging.getLogger(__name__)


def recall(database: Database, source: str, line: str, start: datetime, end: datetime) -> None:
    """Each file that reaches into the span, whole. While records are recalled, no writer may be in use."""
    names = Names(database)
    names.load({line})
    for path in archive_paths(database, source, line, start, end):
        try:
            rows = read_archive(database.folder, path)
        except ArchiveError as error:
            log.error("Going on without some %s: %s", source, error)
            continue
        with database.writing() as cursor:
            insert(cursor, source, _with_ids(rows, names, line) if source == "records" else rows)
            names.save(cursor)
            cursor.execute("DELETE FROM archives WHERE path = ?", [path])
        (database.folder / path).unlink()


def _with_ids(rows: pa.Table, names: Names, line: str) -> pa.Table:
    columns = {name: rows[name] for name in rows.column_names}
    columns["digest"] = rows["digest"].cast(pa.binary(16)).cast(pa.uuid())
    for source, ids, values, kind in MAPS:
        maps = rows[source].combine_chunks()
        keys = pc.dictionary_encode(maps.keys)
        numbers = pa.array(names.ids(line, kind, keys.dictionary.to_pylist()), pa.int32()).take(keys.indices)
        del columns[source]
        columns[ids], columns[values] = (pa.ListArray.from_arrays(maps.offsets, own) for own in (numbers, maps.items))
    return pa.table(columns)
