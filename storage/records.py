"""Reads stored records. Each query is bounded in time or in arrival, so its cost does not grow with the history."""

from datetime import UTC, datetime, timedelta

import pyarrow as pa
import pyarrow.compute as pc

from storage.database import Cursor, Database, arrow
from storage.names import Kind, names_of
from storage.record import OK

# Unset controller clocks give 1970 or 1980. Such records are kept, but no window ends among them.
EARLIEST, LATEST = datetime(1990, 1, 1, tzinfo=UTC), datetime(9000, 1, 1, tzinfo=UTC)
LONGEST_PASSAGE = timedelta(days=7)  # between a part's first record and its last, a measurement included
CELLS_PER_WINDOW = 100_000_000  # parts times features: 800 MB in a worker
MAPS: tuple[tuple[str, str, str, Kind], ...] = (
    ("numbers", "number_ids", "numbers", "value"),
    ("texts", "text_ids", "texts", "value"),
    ("measured", "measure_ids", "measures", "measure"),
)
_NEWEST_PARTS = """
    SELECT part, max(time) AS time FROM records WHERE line = ? AND time > ? AND time <= ? {}
    GROUP BY part ORDER BY time DESC, part DESC LIMIT ?"""
_NAMES_IN_USE = """
    SELECT count(DISTINCT id) FROM (
        SELECT unnest(ids) AS id FROM (
            SELECT DISTINCT number_ids || text_ids AS ids FROM records WHERE line = ? AND time > ? AND time <= ?
        )
    )"""


def count_records(database: Database) -> dict[str, int]:
    """Distinct records by line, archived ones included."""
    return dict(database.rows("SELECT line, records FROM lines"))


def last_arrivals(database: Database) -> dict[str, int]:
    return dict(database.rows("SELECT line, last_seq FROM lines"))


def hours(
    database: Database, line: str, after: datetime = EARLIEST, before: datetime = LATEST, arrived_after: int = 0
) -> list[tuple[datetime, int]]:
    """For each hour with records, in order: its newest record's time, and its number of parts."""
    query = """
        SELECT max(time) AS newest, count(DISTINCT part) FROM records
        WHERE line = ? AND time > ? AND time < ? AND seq > ? GROUP BY epoch_us(time) // 3600000000 ORDER BY newest"""
    return database.rows(query, line, after, before, arrived_after)


def misdated_share(database: Database, line: str, last_seq: int, latest: datetime) -> float:
    """Of the newest arrivals: from an unset clock, after `latest`, or too long before the rest of their part."""
    query = """
        SELECT coalesce(avg((time < ? OR time > ? OR too_early)::INTEGER), 0) FROM (
            SELECT time, time < max(time) FILTER (time <= ? AND NOT measurement) OVER (PARTITION BY part) - ? AS early,
                   coalesce(early, false) AS too_early
            FROM (
                SELECT part, time, len(measures) > 0 AS measurement FROM records WHERE line = ? AND seq > ?
                ORDER BY seq DESC LIMIT 1000
            )
        )"""
    return database.rows(query, EARLIEST, latest, latest, LONGEST_PASSAGE, line, last_seq - 100_000)[0][0]


def failure_times(database: Database, line: str, start: datetime, end: datetime, newest: int) -> list[list[datetime]]:
    """The times of each code's newest failures, oldest first."""
    query = """
        SELECT list_reverse(max(time, ?)) FROM (
            SELECT unnest(result) AS code, time FROM records WHERE line = ? AND time > ? AND time <= ?
        ) WHERE code != ? GROUP BY code"""
    return [times for (times,) in database.rows(query, newest, line, start, end, OK)]


def read_window(database: Database, line: str, start: datetime, end: datetime, max_parts: int) -> pa.Table:
    """What was known at `end` of the newest parts that have a record after `start`."""
    with database.reading() as cursor:
        if (names := len(names_of(cursor, line, "value"))) * max_parts > CELLS_PER_WINDOW:
            [(names,)] = cursor.execute(_NAMES_IN_USE, [line, start, end]).fetchall()
        limit = min(max_parts, CELLS_PER_WINDOW // max(names, 1))
        return _parts(cursor, line, _NEWEST_PARTS.format(""), [line, start, end, limit], end)


def read_measured(database: Database, line: str, start: datetime, end: datetime, max_parts: int) -> pa.Table:
    """What was known at `end` of the newest parts that were measured after `start`."""
    with database.reading() as cursor:
        return _parts(cursor, line, _NEWEST_PARTS.format("AND len(measures) > 0"), [line, start, end, max_parts], end)


def last_measurement(database: Database, line: str, after: int) -> int:
    """The last arrival that held a quality measure, or `after` where none has since."""
    query = "SELECT coalesce(max(seq), ?) FROM records WHERE line = ? AND seq > ? AND len(measures) > 0"
    return database.rows(query, after, line, after)[0][0]


def first_arrival(database: Database, line: str, start: datetime) -> int:
    return database.rows("SELECT coalesce(min(seq), 1) FROM records WHERE line = ? AND time > ?", line, start)[0][0]


def read_arrivals(database: Database, line: str, after: int, through: int) -> pa.Table:
    """All records of the parts that got a record in this range of arrivals."""
    with database.reading() as cursor:
        chosen = "SELECT part, time FROM records WHERE line = ? AND seq > ? AND seq <= ? AND time BETWEEN ? AND ?"
        return _parts(cursor, line, chosen, [line, after, through, EARLIEST, LATEST], None)


def _parts(cursor: Cursor, line: str, chosen: str, parameters: list[object], end: datetime | None) -> pa.Table:
    parts = arrow(cursor, chosen, *parameters)
    cursor.register("chosen", parts)
    first, last = (time or EARLIEST for time in pc.min_max(parts["time"]).as_py().values())
    query = """SELECT * EXCLUDE (digest, arrived) FROM records
               WHERE line = ? AND time BETWEEN ? AND ? AND part IN (SELECT part FROM chosen)"""
    rows = arrow(cursor, query, line, first - LONGEST_PASSAGE, end or last + LONGEST_PASSAGE)
    return with_names(cursor, line, rows)


def with_names(cursor: Cursor, line: str, rows: pa.Table) -> pa.Table:
    """Rows of one line, with maps from names to `numbers`, `texts` and `measured` in place of the ids."""
    for target, ids, values, kind in MAPS:
        names = names_of(cursor, line, kind)
        maps = [
            pa.MapArray.from_arrays(
                batch[ids].offsets, pa.DictionaryArray.from_arrays(batch[ids].values, names), batch[values].values
            )
            for batch in rows.select([ids, values]).to_batches()
        ]
        map_type = pa.map_(pa.dictionary(pa.int32(), names.type), rows[values].type.value_type)
        rows = rows.drop_columns([ids, values]).append_column(target, pa.chunked_array(maps, map_type))
    return rows


def station_delays(database: Database, line: str, start: datetime) -> dict[str, float]:
    """How far, in seconds, each station's records have lagged behind the newest of their line on arrival."""
    query = """
        SELECT station, quantile_cont(delay, 0.99) FROM (
            SELECT station, epoch(least(max(time) OVER (ORDER BY seq), arrived) - time) AS delay
            FROM records WHERE line = ? AND time > ? AND time <= arrived
        ) GROUP BY station"""
    return dict(database.rows(query, line, start))
