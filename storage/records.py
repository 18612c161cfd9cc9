"""Reads stored records. `dated` is the time that a record counts at, and `time` what its station said."""

from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from storage.database import Cursor, Database, arrow
from storage.dating import EARLIEST, TICK
from storage.names import Kind, line_names, names_of
from storage.record import OK

TIME = pa.timestamp("us", "UTC")
COMPONENTS = pa.list_(pa.struct(dict.fromkeys(("role", "line", "part"), pa.string())))  # null where a record has none
LATEST = datetime(9000, 1, 1, tzinfo=UTC)
CELLS_PER_WINDOW = 100_000_000  # parts times features: 800 MB in a worker
COMMON_SHARE = 0.01  # of the parts; rarer names give way before a window gives up parts
DIGEST_BYTES = "unhex(replace(digest::VARCHAR, '-', '')) AS digest"  # a record's is stored as a UUID
COLUMNS = "* EXCLUDE (digest, arrived, send, own_turn)"
MAPS: tuple[tuple[str, str, str, Kind], ...] = (
    ("numbers", "number_ids", "numbers", "value"),
    ("texts", "text_ids", "texts", "value"),
    ("measured", "measure_ids", "measures", "measure"),
)
_IN_SPAN = "FROM records WHERE line = $1 AND part != '' AND dated > $2 AND dated <= $3"
# Serials that come round stand for many parts each, so each station's verdicts are counted too.
_NEWEST_PARTS = f"""
    SELECT part, min(dated) AS first, max(dated) AS last {_IN_SPAN} {{0}} AND dated >= (
        SELECT coalesce(max(dated), $2) FROM (
            SELECT dated FROM (
                SELECT DISTINCT station, part, dated {_IN_SPAN} {{0}} AND (len(result) > 0 OR len(measures) > 0)
            ) QUALIFY row_number() OVER (PARTITION BY station ORDER BY dated DESC) = $4
        )
    ) GROUP BY part ORDER BY last DESC, part DESC LIMIT $4"""
_COMMON_NAMES = f"""
    SELECT count(*) FROM (
        SELECT id FROM (SELECT unnest(number_ids || text_ids) AS id {_IN_SPAN})
        GROUP BY id HAVING count(*) >= {COMMON_SHARE} * (SELECT count(DISTINCT part) {_IN_SPAN})
    )"""
# A few of each kind of record show how a part began, without every part that has had its serial.
_EARLIER = """
    seq IN (
        SELECT seq FROM records WHERE line = $1 AND dated BETWEEN $2 AND $3 AND part IN (SELECT part FROM chosen)
        QUALIFY dense_rank() OVER (
            PARTITION BY part, station, len(result) > 0, hash(number_ids, text_ids, measure_ids) ORDER BY time DESC
        ) <= 4
    )"""


class Readings(NamedTuple):
    """The conditions around a line's parts, and how they are to be joined."""

    line: str
    tables: list[pa.Table]  # of the line, and of those that serve it
    rules: Any  # analysis.conditions.rules.Rules
    named: tuple[str, ...]  # as for analysis.conditions.join.with_conditions


class Span(NamedTuple):
    """The parts on a line from `start` to `end`. Older parts with the same serials may be among the records."""

    records: pa.Table
    start: datetime
    end: datetime
    readings: Readings | None = None
    components: Mapping[str, "Span"] | None = None  # by line, where its records name any


def as_uuids(digests: Iterable[bytes]) -> pa.Array:
    return pa.array(digests, pa.binary(16)).cast(pa.uuid())


def count_records(database: Database) -> int:
    """Distinct records, archived ones included."""
    return database.rows("SELECT coalesce(sum(records), 0) FROM lines")[0][0]


def list_lines(database: Database, first: int, proving_records: int, most: int) -> list[tuple[str, int, int]]:
    """The `first` lines, and later ones with enough records. Each has its parts' records and its last arrival."""
    query = """SELECT line, records - readings, last_seq FROM lines WHERE records > readings
               QUALIFY row_number() OVER (ORDER BY rowid) <= ? OR records - readings >= ?
               ORDER BY line IN (SELECT line FROM states) DESC, rowid LIMIT ?"""
    return database.rows(query, first, proving_records, most)


def all_lines(database: Database) -> list[str]:
    """Of every line with records, watched or not."""
    return [line for (line,) in database.rows("SELECT line FROM lines WHERE records > 0 ORDER BY line")]


def latest_real_time(database: Database) -> datetime:
    """A time that both a station's clock and the monitor's had reached."""
    query = "SELECT coalesce(max(least(time, arrived)), ?) FROM records WHERE time = dated"
    return database.rows(query, EARLIEST)[0][0]


def hours(
    database: Database, line: str, after: datetime = EARLIEST, before: datetime = LATEST, arrived_after: int = 0
) -> list[tuple[datetime, int]]:
    """For each hour with records, in order: its newest record's time, and its number of parts."""
    query = """
        SELECT max(dated) AS newest, count(DISTINCT part) FROM records
        WHERE line = ? AND part != '' AND dated > ? AND dated < ? AND seq > ?
        GROUP BY epoch_us(dated) // 3600000000 ORDER BY newest"""
    return database.rows(query, line, after, before, arrived_after)


def misdated_share(database: Database, line: str, last_seq: int) -> float:
    """Of the newest arrivals: dated anew, or more than a day before a record of their part that came first."""
    query = """
        SELECT coalesce(avg(wrong::INTEGER), 0) FROM (
            SELECT time != dated OR (
                NOT measurement AND dated < max(dated) OVER (PARTITION BY part ORDER BY seq) - INTERVAL 1 DAY
            ) AS wrong FROM (
                SELECT seq, part, time, dated, len(measures) > 0 AS measurement FROM records
                WHERE line = ? AND part != '' AND seq > ? ORDER BY seq DESC LIMIT 1000
            )
        )"""
    return database.rows(query, line, last_seq - 100_000)[0][0]


def failure_times(database: Database, line: str, start: datetime, end: datetime, newest: int) -> list[list[datetime]]:
    """The times of each code's newest failures, oldest first."""
    query = """
        SELECT list_reverse(max(dated, ?)) FROM (
            SELECT unnest(result) AS code, dated FROM records WHERE line = ? AND dated > ? AND dated <= ?
        ) WHERE code != ? GROUP BY code"""
    return [times for (times,) in database.rows(query, newest, line, start, end, OK)]


def read_window(database: Database, line: str, start: datetime, end: datetime, max_parts: int) -> Span:
    """What was known at `end` of the newest parts that have a record after `start`."""
    with database.reading() as cursor:
        if (names := len(names_of(cursor, line, "value"))) * max_parts > CELLS_PER_WINDOW:
            [(names,)] = cursor.execute(_COMMON_NAMES, [line, start, end]).fetchall()
        limit = min(max_parts, CELLS_PER_WINDOW // max(names, 1))
        return read_chosen(cursor, line, arrow(cursor, _NEWEST_PARTS.format(""), line, start, end, limit), end)


def read_measured(database: Database, line: str, start: datetime, end: datetime, max_parts: int) -> Span:
    """What was known at `end` of the newest parts that were measured after `start`."""
    with database.reading() as cursor:
        query = _NEWEST_PARTS.format("AND len(measures) > 0")
        return read_chosen(cursor, line, arrow(cursor, query, line, start, end, max_parts), end)


def last_measurement(database: Database, line: str, after: int) -> int:
    """The last arrival that held a quality measure, or `after` where none has since."""
    query = "SELECT coalesce(max(seq), ?) FROM records WHERE line = ? AND seq > ? AND len(measures) > 0"
    return database.rows(query, after, line, after)[0][0]


def first_arrival(database: Database, line: str, start: datetime) -> int:
    return database.rows("SELECT coalesce(min(seq), 1) FROM records WHERE line = ? AND dated > ?", line, start)[0][0]


def read_arrivals(database: Database, line: str, after: int, through: int) -> Span:
    """The parts that got a record in this range of arrivals."""
    with database.reading() as cursor:
        query = "SELECT part, dated AS first FROM records WHERE line = ? AND part != '' AND seq > ? AND seq <= ?"
        return read_chosen(cursor, line, arrow(cursor, query, line, after, through), LATEST)


def read_chosen(cursor: Cursor, line: str, chosen: pa.Table, end: datetime) -> Span:
    """The records of the chosen serials from their `first` time on, and those before it that their parts may have."""
    cursor.register("chosen", chosen)
    start = pc.min(chosen["first"]).as_py() or end
    own = "FROM records WHERE line = $1 AND dated BETWEEN $2 AND $3 AND part IN (SELECT part FROM chosen)"
    tables, before = [arrow(cursor, f"SELECT {COLUMNS} {own}", line, start, end)], start - TICK
    # The serials alone are cheap to scan, and mostly show that nothing lies far back.
    [(oldest,)] = cursor.execute(f"SELECT min(dated) {own}", [line, EARLIEST, before]).fetchall()
    if oldest:
        tables.insert(0, arrow(cursor, f"SELECT {COLUMNS} {own} AND {_EARLIER}", line, oldest, before))
    return Span(with_names(pa.concat_tables(tables), line_names(cursor, line)), start, end)


def with_names(rows: pa.Table, names_by_kind: Mapping[Kind, pa.Array]) -> pa.Table:
    """Rows of one line, with maps from names to `numbers`, `texts` and `measured` in place of the ids."""
    for target, ids, values, kind in MAPS:
        names = names_by_kind[kind]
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
            SELECT station, epoch(least(max(dated) OVER (ORDER BY seq), arrived) - dated) AS delay
            FROM records WHERE line = ? AND part != '' AND dated > ? AND dated <= arrived
        ) GROUP BY station"""
    return dict(database.rows(query, line, start))
