"""Reads a line's records, archived or not, a stretch of time or a serial at a time."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from functools import partial
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from storage.archive import listed_archives, read_archive, widened
from storage.database import Cursor, Database, arrow
from storage.errors import ArchiveError
from storage.names import line_names
from storage.record import NO_PART
from storage.records import MAPS, with_names

COLUMNS = ["seq", "turn", "arrived", "line", "part", "time", "dated", "station", "result", "components"]
NEAREST = 6  # of a serial's records of one kind outside a stretch; further ones are other parts', as serials come round
_STORED = f"SELECT {', '.join(COLUMNS)}, {', '.join(name for own in MAPS for name in own[1:3])} FROM records"
_OWN = "line = $1 AND part != '' AND dated >= $2 AND dated < $3 AND seq <= $4"
Spans = dict[str, tuple[datetime, datetime]]


class Snapshot(NamedTuple):
    """A line's records at one moment."""

    records: int
    through: int
    arrived: datetime | None  # of the last one, unless it is archived
    earliest: datetime | None
    retracted: str  # changes with each retraction, and each undoing
    arrived_then: datetime | None  # of the record that was asked about
    news: pa.Table  # `part` and `dated` of those that came after it
    new_readings: tuple[datetime, datetime] | None  # the first and the last time among those that came after it
    new_components: datetime | None  # the first time among such records of its components' lines


def snapshot(
    database: Database, line: str, after: int, sources: Sequence[str] = (), behind: Sequence[str] = ()
) -> Snapshot:
    """The readings of the `sources` count as the line's own. The lines `behind` it make its components."""
    query = """SELECT
        coalesce((SELECT records - readings FROM lines WHERE line = $1), 0) AS records,
        coalesce((SELECT max(last_seq) FROM lines WHERE line IN $2), 0) AS through,
        least((SELECT min(dated) FROM records WHERE line = $1),
              (SELECT min(first) FROM archives WHERE line = $1 AND source = 'records')),
        (SELECT coalesce(string_agg(path ORDER BY path), '') FROM archives
         WHERE line IN $2 AND source = 'retracted records')"""
    lines = [line, *sources]
    with database.reading() as cursor:
        [(records, through, earliest, retracted)] = cursor.execute(query, [line, [*lines, *behind]]).fetchall()
        arrived, then = (
            cursor.execute("SELECT min(arrived) FROM records WHERE seq = ?", [seq]).fetchall()[0][0]
            for seq in (through, after)
        )
        query = "SELECT part, dated FROM records WHERE line = ? AND part != '' AND seq > ?"
        news = arrow(cursor, query, line, after or through)
        query = "SELECT min(dated), max(dated) FROM records WHERE line IN ? AND part = '' AND seq > ?"
        [(first, last)] = cursor.execute(query, [lines, after or through]).fetchall()
        query = "SELECT min(dated) FROM records WHERE line IN ? AND seq > ?"
        [(made,)] = cursor.execute(query, [behind, after or through]).fetchall() if behind else [(None,)]
    return Snapshot(records, through, arrived, earliest, retracted, then, news, first and (first, last), made)


def spans_to_search(database: Database, serial: str) -> tuple[Spans, Spans]:
    """By line: the times of this serial's first and last record in the database; and those of the archives."""
    stored = database.rows("SELECT line, min(dated), max(dated) FROM records WHERE part = ? GROUP BY line", serial)
    archived = database.rows("SELECT line, min(first), max(last) FROM archives WHERE source = 'records' GROUP BY line")
    in_database, in_archives = ({line: (first, last) for line, first, last in own} for own in (stored, archived))
    return in_database, in_archives


def similar_serials(database: Database, text: str, most: int) -> list[str]:
    """Those in the database that hold this text, in either case; the shortest first."""
    query = (
        "SELECT DISTINCT part FROM records WHERE contains(lower(part), lower(?)) ORDER BY length(part), part LIMIT ?"
    )
    return [serial for (serial,) in database.rows(query, text, most)]


def record_times(database: Database, line: str, start: datetime, end: datetime) -> tuple[pa.ChunkedArray, int]:
    """In no order; and how many stations they are from."""
    with database.reading() as cursor:
        query = "SELECT dated, station FROM records WHERE line = ? AND part != '' AND dated >= ? AND dated < ?"
        own = arrow(cursor, query, line, start, end)
        times, stations = [own["dated"]], set(pc.unique(own["station"]).to_pylist())
        for path in listed_archives(cursor, "records", line, start, end):
            if rows := _readable(database, path, [], ["seq", "part", "time", "dated", "station"]):
                rows = rows.filter(_between(start, end))
                times.append(rows["dated"].cast(own["dated"].type))
                stations |= set(pc.unique(rows["station"]).to_pylist())
    return pa.chunked_array([chunk for one in times for chunk in one.chunks], times[0].type), len(stations)


def read_stretch(
    database: Database,
    line: str,
    span: tuple[datetime, datetime],
    reach: timedelta,
    through: int,
    serial: str | None = None,
) -> tuple[pa.Table, list[str]]:
    """The records in the span, or one serial's; and those of the same serials up to `reach` before and after.

    Also says why any archive file was left out.
    """
    (start, end), (earliest, latest) = span, widened(*span, reach)
    faults: list[str] = []
    with database.reading() as cursor:
        chosen = f"{_STORED} WHERE {_OWN} AND ($5::VARCHAR IS NULL OR part = $5)"
        stored = [arrow(cursor, chosen, line, start, end, through, serial)]
        only = None if serial is None else pa.array([serial])
        paths = partial(listed_archives, cursor, "records", line)
        files = (_readable(database, path, faults, parts=only) for path in paths(start, end))
        archived = [rows.filter(_between(start, end)) for rows in files if rows]
        serials = pc.unique(pa.chunked_array([pc.unique(rows["part"]) for rows in stored + archived]))
        cursor.register("serials", pa.table({"part": serials}))
        for side, outwards in (((earliest, start), -1), ((end, latest), 1)):
            stored += _stored_beside(cursor, line, side, through, outwards)
            archived += _archived_beside(database, paths(*side)[::outwards], side, serials, faults)
        records = with_names(pa.concat_tables(stored), line_names(cursor, line))
    if archived:
        plain = archived[0].select(records.column_names).schema
        records = pa.concat_tables(rows.select(plain.names).cast(plain) for rows in (records, *archived))
        records = records.filter(pc.field("seq") <= through)
    return records, list(dict.fromkeys(faults))


def _stored_beside(
    cursor: Cursor, line: str, side: tuple[datetime, datetime], through: int, outwards: int
) -> list[pa.Table]:
    own = f"{_OWN} AND part IN (FROM serials)"
    # The serials alone are cheap to scan, and mostly show that nothing lies far off.
    found = f"SELECT min(dated), max(dated) + INTERVAL 1 SECOND FROM records WHERE {own}"
    [(first, last)] = cursor.execute(found, [line, *side, through]).fetchall()
    if first is None:
        return []
    nearest = f"""
        SELECT seq FROM records WHERE {own} QUALIFY dense_rank() OVER (
            PARTITION BY part, station, len(result) > 0, len(measure_ids) > 0 ORDER BY epoch_us(time) * {outwards}
        ) <= {NEAREST}"""
    return [arrow(cursor, f"{_STORED} WHERE {_OWN} AND seq IN ({nearest})", line, first, min(last, side[1]), through)]


def _archived_beside(
    database: Database, paths: Sequence[str], side: tuple[datetime, datetime], serials: pa.Array, faults: list[str]
) -> list[pa.Table]:
    found: list[pa.Table] = []
    for path in paths:
        if len(serials) and (rows := _readable(database, path, faults, parts=serials)):
            found.append(rows.filter(_between(*side)))
            days = pc.value_counts(pa.chunked_array([pc.unique(own["part"]) for own in found]))
            enough = days.field("values").filter(pc.greater_equal(days.field("counts"), NEAREST))
            serials = serials.filter(pc.invert(pc.is_in(serials, enough)))
    return found


def _readable(
    database: Database, path: str, faults: list[str], columns: list[str] | None = None, parts: pa.Array | None = None
) -> pa.Table | None:
    try:
        return read_archive(database.folder, path, columns, parts)
    except ArchiveError as error:
        faults.append(str(error).rpartition(": ")[0])
        return None


def _between(start: datetime, end: datetime) -> pc.Expression:
    """The records of parts in that span."""
    return (pc.field("dated") >= start) & (pc.field("dated") < end) & (pc.field("part") != NO_PART)
