"""Reads conditions. A reading is stored as a record without a part, so it is sent, kept and taken back like any."""

from contextlib import suppress
from datetime import datetime, timedelta
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from storage.archive import archive_paths, read_archive
from storage.database import Cursor, Database, arrow
from storage.dating import TICK
from storage.errors import ArchiveError
from storage.names import line_names
from storage.record import NO_PART
from storage.records import MAPS, with_names

EARLIER = 200  # of each tag from before a span, which show its rhythm and the value that it began with
MOST_VALUES = 10_000_000  # in one span; of more, each tag keeps its last reading in each of so many steps as fit
COLUMNS = ["seq", "turn", "line", "dated", "station", "numbers", "texts"]
_STORED = f"seq, turn, line, dated, station, {', '.join(name for own in MAPS for name in own[1:3])}"
_OWN = "line = $1 AND part = '' AND dated >= $2 AND dated <= $3"


class ReadingSpan(NamedTuple):
    """The readings from `start` to `end`, and a few from up to `reach` before."""

    start: datetime
    end: datetime
    reach: timedelta


def count_readings(database: Database) -> dict[str, int]:
    """The records of conditions of each line or hall that has any, archived ones included."""
    return dict(database.rows("SELECT line, readings FROM lines WHERE readings > 0 ORDER BY line"))


def last_readings(database: Database) -> dict[str, int]:
    """For each line or hall with readings, an arrival that none of them came after."""
    return dict(database.rows("SELECT line, last_seq FROM lines WHERE readings > 0"))


def halls(database: Database) -> dict[str, datetime | None]:
    """The names that have readings and no parts, each with its newest reading in the database."""
    query = """SELECT line, (SELECT max(dated) FROM records WHERE records.line = lines.line)
               FROM lines WHERE readings > 0 AND readings = records"""
    return dict(database.rows(query))


def read_readings(database: Database, line: str, span: ReadingSpan) -> list[pa.Table]:
    """Archived or not, in no order. An archive that cannot be read leaves a gap."""
    with database.reading() as cursor:
        chosen = _chosen(cursor, "records", "number_ids || text_ids", line, span)
        rows = arrow(cursor, f"SELECT {_STORED} {chosen}", line, span.start - span.reach, span.end, span.start)
        tables = [with_names(rows, line_names(cursor, line)).select(COLUMNS)]
        archived = []
        for path in archive_paths(database, "records", line, span.start - span.reach, span.end + TICK):
            with suppress(ArchiveError):
                archived.append(read_archive(database.folder, path, parts=pa.array([NO_PART])))
        if archived := [own.select([*COLUMNS, "part"]) for own in archived if len(own)]:
            cursor.register("archived", rows := pa.concat_tables(own.cast(archived[0].schema) for own in archived))
            chosen = _chosen(cursor, "archived", "map_keys(numbers) || map_keys(texts)", line, span)
            kept = arrow(cursor, f"SELECT seq {chosen}", line, span.start - span.reach, span.end, span.start)
            tables.append(rows.filter(pc.is_in(rows["seq"], kept["seq"].combine_chunks())).select(COLUMNS))
    return [own for own in tables if len(own)]


def _chosen(cursor: Cursor, table: str, tags: str, line: str, span: ReadingSpan) -> str:
    """The end of a query, which takes the line, the earliest time, the span's end and its start."""
    own = f"FROM {table} WHERE {_OWN}"
    cells = f"(SELECT seq, turn, dated, unnest({tags}) AS tag {own} AND dated {{}} $4)"
    earlier = f"SELECT unnest(arg_max(seq, dated, {EARLIER})) FROM {cells.format('<')} GROUP BY tag"
    inside, parameters = "dated >= $4", [line, span.start, span.end]
    [(values,)] = cursor.execute(f"SELECT coalesce(sum(len({tags})), 0) {own}", parameters).fetchall()
    if values > MOST_VALUES:
        query = f"SELECT count(DISTINCT tag) FROM (SELECT unnest({tags}) AS tag {own})"
        [(count,)] = cursor.execute(query, parameters).fetchall()
        step = max((span.end - span.start) * count / MOST_VALUES, TICK)
        last = f"SELECT arg_max(seq, (dated, turn)) FROM {cells.format('>=')}"
        inside = f"seq IN ({last} GROUP BY tag, epoch_us(dated) // {step // TICK})"
    return f"{own} AND ({inside} OR seq IN ({earlier}))"
