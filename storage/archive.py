"""Moves old rows to Parquet files, a file for each table, line and day, and reads them back."""

import logging
import os
import re
from bisect import bisect_left
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from itertools import chain, count
from pathlib import Path
from typing import Literal

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from xxhash import xxh32_hexdigest

from storage.database import Cursor, Database
from storage.errors import StorageError
from storage.records import with_names

Source = Literal["records", "rankings", "predictions"]
FOLDER = "archive"
NO_LINE = ""  # that of rejections
BATCH_ROWS = 20_000
DAY_MICROSECONDS = 86_400_000_000

log = logging.getLogger(__name__)


def archive_line(database: Database, line: str, keep: tuple[datetime, datetime], through_seq: int) -> None:
    """Archives the line's rows from outside `keep`. Records that arrived after `through_seq` stay."""
    outside = "line = ? AND time NOT BETWEEN ? AND ?"
    _move(database, "records", line, "time", f"{outside} AND seq <= ?", [line, *keep, through_seq])
    for table in ("rankings", "predictions"):
        _move(database, table, line, "time", outside, [line, *keep])


def archive_rejections(database: Database, before: datetime) -> None:
    _move(database, "rejections", NO_LINE, "arrived", "arrived < ?", [before])


def delete_archives(database: Database, line: str, before: datetime) -> None:
    """Deletes the files that hold nothing from `before` on."""
    for (path,) in database.rows("SELECT path FROM archives WHERE line = ? AND last < ?", line, before):
        try:
            (database.folder / path).unlink(missing_ok=True)
        except OSError as error:
            raise StorageError(f"an old archive cannot be deleted: {error}") from error
        with database.writing() as cursor:
            cursor.execute("DELETE FROM archives WHERE path = ?", [path])


def _move(database: Database, table: str, line: str, time: str, where: str, parameters: list[object]) -> None:
    """The file is on disk before its rows go. One that a crash leaves unlisted is written over by the next try."""
    spans = f"SELECT min({time}), max({time}) FROM {table} WHERE {where} GROUP BY epoch_us({time}) // ? ORDER BY 1"
    for first, last in database.rows(spans, *parameters, DAY_MICROSECONDS):
        stem = Path(FOLDER, table, _folder_name(line), first.date().isoformat()).as_posix()
        chosen, values = f"FROM {table} WHERE {where} AND {time} BETWEEN ? AND ?", [*parameters, first, last]
        # Ingest goes on while the file is written; the snapshot keeps rows that come meanwhile from being deleted.
        with database.reading() as cursor:
            taken = cursor.execute("SELECT path FROM archives WHERE starts_with(path, ?)", [stem]).fetchall()
            names = chain([f"{stem}.parquet"], (f"{stem}.{number}.parquet" for number in count(2)))
            path = next(name for name in names if (name,) not in taken)
            _write(database.folder / path, _batches(database, cursor, table, line, chosen, values))
            with database.writing_on(cursor):
                cursor.execute(f"DELETE {chosen}", values)
                cursor.execute("INSERT INTO archives VALUES (?, ?, ?, ?, ?)", [path, table, line, first, last])


def _folder_name(line: str) -> str:
    """Readable, safe on any file system, and distinct for names that differ only in case or punctuation."""
    readable = "-".join(re.findall(r"[^\W_]+", line))[:40] or "line"
    return f"{readable}-{xxh32_hexdigest(line.encode())}" if line else ""


def _batches(
    database: Database, cursor: Cursor, table: str, line: str, chosen: str, values: Sequence[object]
) -> Iterator[pa.Table]:
    """One at least. Records come with their names, so that a file stands on its own."""
    columns = "* REPLACE (unhex(replace(digest::VARCHAR, '-', '')) AS digest)" if table == "records" else "*"
    with cursor.sql(f"SELECT {columns} {chosen}", params=list(values)).to_arrow_reader(BATCH_ROWS) as reader:
        for rows in chain((pa.table(batch) for batch in reader), [reader.schema.empty_table()]):
            if table == "records":
                with database.reading() as other:  # a second query would end the first
                    rows = with_names(other, line, rows)
                for name in ("numbers", "texts", "measured"):
                    plain = rows[name].cast(pa.map_(pa.string(), rows[name].type.item_type))
                    rows = rows.set_column(rows.column_names.index(name), name, plain)
            yield rows


def _write(path: Path, batches: Iterator[pa.Table]) -> None:
    unfinished = path.with_name(f".{path.stem}.unfinished")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with unfinished.open("wb") as file:
            write_parquet(file, batches)
            file.flush()
            os.fsync(file.fileno())
        unfinished.replace(path)
        if os.name == "posix":
            os.fsync(folder := os.open(path.parent, os.O_RDONLY))
            os.close(folder)
    except OSError as error:
        with suppress(OSError):
            unfinished.unlink()
        raise StorageError(f"{path} cannot be written: {error}") from error


def write_parquet(file: object, batches: Iterator[pa.Table]) -> None:
    first = next(batches)
    with pq.ParquetWriter(file, first.schema, compression="zstd") as writer:
        for rows in chain([first], batches):
            if len(rows):
                writer.write_table(rows.cast(first.schema))


def whole_history(
    database: Database, source: Source, lines: Sequence[str], start: datetime, end: datetime
) -> Iterator[pa.Table]:
    """The rows from `start` on and before `end`, archived or not, in one batch at least."""
    listed = "SELECT path FROM archives WHERE source = ? AND line = ? AND last >= ? AND first < ? ORDER BY first"
    chosen = f"FROM {source} WHERE line = ? AND time >= ? AND time < ?"
    with database.reading() as cursor:
        for line in lines or [NO_LINE]:
            for (path,) in cursor.execute(listed, [source, line, start, end]).fetchall():
                if (file := database.folder / path).exists():
                    yield pq.read_table(file).filter((pc.field("time") >= start) & (pc.field("time") < end))
            yield from _batches(database, cursor, source, line, chosen, [line, start, end])


def archived_digests(
    database: Database, cursor: Cursor, lines: Collection[str], times: Sequence[datetime], digests: Collection[bytes]
) -> list[bytes]:
    """Which of these records are in an archive. Users may move archives away, and that must not stop the stream."""
    query = "SELECT path, line, first, last FROM archives WHERE source = 'records' AND last >= ? AND first <= ?"
    found, ordered = [], sorted(times)
    for path, line, first, last in cursor.execute(query, [ordered[0], ordered[-1]]).fetchall():
        if line in lines and ordered[bisect_left(ordered, first)] <= last and (database.folder / path).exists():
            try:
                stored = pq.read_table(database.folder / path, columns=["digest"])["digest"]
            except (OSError, pa.ArrowException) as error:
                log.error("The archive %s cannot be read, so its records may be stored again: %s", path, error)
                continue
            found += stored.filter(pc.is_in(stored, pa.array(digests, stored.type))).to_pylist()
    return found
