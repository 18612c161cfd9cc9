"""Moves old rows to Parquet files, a file for each table, line and day, and reads them back."""

import logging
import os
import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from itertools import chain, count
from pathlib import Path
from typing import Literal

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from xxhash import xxh32_hexdigest

from storage.database import ARCHIVE_FOLDER, Cursor, Database
from storage.dating import EARLIEST
from storage.errors import ArchiveError, StorageError
from storage.names import line_names
from storage.record import NO_PART
from storage.records import COMPONENTS, DIGEST_BYTES, LATEST, with_names
from storage.row import Row

Source = Literal["records", "rankings", "predictions"]
NO_LINE = ""  # that of rejections
BATCH_ROWS = 20_000
TIME_COLUMNS = {"records": "dated", "rankings": "time", "predictions": "time", "rejections": "arrived"}

log = logging.getLogger(__name__)


def archive_line(database: Database, line: str, before: datetime, through_seq: int) -> None:
    """Archives the line's older rows. Records that arrived after `through_seq` stay."""
    # A station whose clock fell back sends old dates for young parts.
    young = "FROM records WHERE line = $1 AND part != '' AND dated >= $2"
    needed = f"seq > (SELECT coalesce(min(seq), $3) {young}) AND part IN (SELECT part {young})"
    old = f"line = $1 AND dated < $2 AND seq <= $3 AND NOT ({needed})"
    _move(database, "records", line, old, [line, before, through_seq])
    for table in ("rankings", "predictions"):
        _move(database, table, line, "line = $1 AND time < $2", [line, before])


def archive_rejections(database: Database, before: datetime) -> None:
    _move(database, "rejections", NO_LINE, "arrived < $1", [before])


def archive_paths(database: Database, source: str, line: str, start: datetime, end: datetime) -> list[str]:
    with database.reading() as cursor:
        return listed_archives(cursor, source, line, start, end)


def listed_archives(cursor: Cursor, source: str, line: str, start: datetime, end: datetime) -> list[str]:
    query = "SELECT path FROM archives WHERE source = ? AND line = ? AND last >= ? AND first < ? ORDER BY first"
    return [path for (path,) in cursor.execute(query, [source, line, start, end]).fetchall()]


def delete_archives(database: Database, line: str, before: datetime) -> None:
    """Deletes the files that hold nothing from `before` on."""
    for (path,) in database.rows("SELECT path FROM archives WHERE line = ? AND last < ?", line, before):
        try:
            (database.folder / path).unlink(missing_ok=True)
        except OSError as error:
            raise StorageError(f"an old archive cannot be deleted: {error}") from error
        with database.writing() as cursor:
            cursor.execute("DELETE FROM archives WHERE path = ?", [path])


def _move(database: Database, table: str, line: str, where: str, parameters: list[object]) -> None:
    """The file is on disk before its rows go. One that a crash leaves unlisted is written over by the next try."""
    time, given = TIME_COLUMNS[table], len(parameters)
    spans = f"SELECT min({time}), max({time}) FROM {table} WHERE {where} GROUP BY {time}::DATE ORDER BY 1"
    for first, last in database.rows(spans, *parameters):
        stem = Path(ARCHIVE_FOLDER, table, folder_name(line), first.date().isoformat()).as_posix()
        chosen = f"FROM {table} WHERE {where} AND {time} BETWEEN ${given + 1} AND ${given + 2}"
        values = [*parameters, first, last]
        # Ingest goes on while the file is written; the snapshot keeps rows that come meanwhile from being deleted.
        with database.reading() as cursor:
            taken = cursor.execute("SELECT path FROM archives WHERE starts_with(path, ?)", [stem]).fetchall()
            names = chain([f"{stem}.parquet"], (f"{stem}.{number}.parquet" for number in count(2)))
            path = next(name for name in names if (name,) not in taken)
            write_file(database.folder / path, _batches(cursor, table, line, chosen, values))
            with database.writing_on(cursor):
                cursor.execute(f"DELETE {chosen}", values)
                cursor.execute("INSERT INTO archives VALUES (?, ?, ?, ?, ?)", [path, table, line, first, last])


def folder_name(line: str) -> str:
    """Readable, safe on any file system, and distinct for names that differ only in case or punctuation."""
    readable = "-".join(re.findall(r"[^\W_]+", line))[:40] or "line"
    return f"{readable}-{xxh32_hexdigest(line.encode())}" if line else ""


def _batches(cursor: Cursor, table: str, line: str, chosen: str, values: Sequence[object]) -> Iterator[pa.Table]:
    """One at least. Records come with their names, so that a file stands on its own."""
    columns = f"* REPLACE ({DIGEST_BYTES})" if table == "records" else "*"
    names = line_names(cursor, line)  # first, since a second query would end the reading
    with cursor.sql(f"SELECT {columns} {chosen}", params=list(values)).to_arrow_reader(BATCH_ROWS) as reader:
        for rows in chain((pa.table(batch) for batch in reader), [reader.schema.empty_table()]):
            if table == "records":
                rows = with_names(rows, names)
                for name in ("numbers", "texts", "measured"):
                    plain = rows[name].cast(pa.map_(pa.string(), rows[name].type.item_type))
                    rows = rows.set_column(rows.column_names.index(name), name, plain)
            yield rows


def write_file(path: Path, batches: Iterator[pa.Table]) -> None:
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
    with pq.ParquetWriter(file, first.schema, compression="zstd", write_page_checksum=True) as writer:
        for rows in chain([first], batches):
            if len(rows):
                writer.write_table(rows.cast(first.schema))


def read_archive(
    folder: Path, path: str, columns: Sequence[str] | None = None, parts: pa.Array | None = None
) -> pa.Table:
    """Raises ArchiveError."""
    try:
        with pq.ParquetFile(folder / path, page_checksum_verification=True) as file:
            chosen = None if parts is None else pc.is_in(file.read(["part"])["part"], parts)
            if chosen is None or pc.any(chosen).as_py():
                rows = file.read(columns) if chosen is None else file.read(columns).filter(chosen)
            else:
                rows = file.schema_arrow.empty_table().select(columns or file.schema_arrow.names)
    except (OSError, pa.ArrowException) as error:
        fault = f"is damaged ({error})" if (folder / path).exists() else "is missing"
        raise ArchiveError(f"the archive file {path} {fault}: put it back, or give --skip-missing") from error
    return with_newer_columns(rows) if "seq" in rows.column_names else rows


def with_newer_columns(records: pa.Table) -> pa.Table:
    """Older files lack these columns."""
    kinds = {"send": pa.string(), "own_turn": pa.int64(), "components": COMPONENTS}
    empty = {name: pa.nulls(len(records), kind) for name, kind in kinds.items()}
    for name, column in {"dated": records["time"], "turn": records["seq"], **empty}.items():
        if name not in records.column_names:
            records = records.append_column(name, column)
    return records


def whole_history(
    database: Database,
    source: Source,
    lines: Sequence[str],
    start: datetime,
    end: datetime,
    *,
    parts: pa.Array | None = None,
    skip_missing: bool = False,
) -> Iterator[pa.Table]:
    """The rows from `start` on and before `end`, archived or not, in one batch at least. Raises ArchiveError."""
    time = TIME_COLUMNS[source]
    chosen = f"FROM {source} WHERE line = ? AND {time} >= ? AND {time} < ?"
    with database.reading() as cursor:
        if parts is not None:
            cursor.register("serials", pa.table({"part": parts}))
            chosen += " AND part IN (FROM serials)"
        names = next(_batches(cursor, source, NO_LINE, f"FROM {source} LIMIT 0", [])).column_names
        for line in lines or [NO_LINE]:
            for path in listed_archives(cursor, source, line, start, end):
                with suppress(*[ArchiveError] * skip_missing):
                    rows = read_archive(database.folder, path, parts=parts).select(names)
                    yield rows.filter((pc.field(time) >= start) & (pc.field(time) < end))
            yield from _batches(cursor, source, line, chosen, [line, start, end])


def check_archives(database: Database, source: Source, lines: Sequence[str], start: datetime, end: datetime) -> None:
    """Raises ArchiveError before an export begins, while the client can still be told why."""
    for line in lines:
        for path in archive_paths(database, source, line, start, end):
            read_archive(database.folder, path)


def faulty_archives(folder: Path, paths: Iterable[str]) -> dict[str, ArchiveError]:
    """Reads each file through."""
    faults = {}
    for path in paths:
        try:
            read_archive(folder, path)
        except ArchiveError as error:
            faults[path] = error
    return faults


def archived_near(
    database: Database, cursor: Cursor, rows: Sequence[Row], columns: Sequence[str] | None = None
) -> Iterator[pa.Table]:
    """The archived records of these rows' serials and days. A file that is gone must not stop the stream."""
    if not rows:
        return
    times = sorted(row.dated or row.time for row in rows)
    query = "SELECT path, line, first, last FROM archives WHERE source = 'records' AND last >= ? AND first <= ?"
    for path, line, first, last in cursor.execute(query, [times[0], times[-1]]).fetchall():
        if times[bisect_left(times, first)] <= last and (parts := [row.part for row in rows if row.line == line]):
            try:
                yield read_archive(database.folder, path, columns, pa.array(parts))
            except ArchiveError:
                log.error("The archive file %s cannot be read, so its records may be stored again", path)


def whole_parts(
    database: Database,
    lines: Sequence[str],
    start: datetime,
    end: datetime,
    reach: timedelta,
    *,
    skip_missing: bool = False,
) -> Iterator[pa.Table]:
    """As `whole_history`, with the records of the same serials from up to `reach` before and after."""
    for line in lines or [NO_LINE]:
        inside = whole_history(database, "records", [line], start, end, skip_missing=skip_missing)
        parts = pc.unique(pa.chunked_array([pc.unique(rows["part"]) for rows in inside]))
        parts = parts.filter(pc.not_equal(parts, NO_PART))
        wider = widened(start, end, reach)
        yield from whole_history(database, "records", [line], *wider, parts=parts, skip_missing=skip_missing)


def widened(start: datetime, end: datetime, reach: timedelta) -> tuple[datetime, datetime]:
    return start - reach if start > EARLIEST else start, end + reach if end < LATEST else end
