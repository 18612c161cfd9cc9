"""Adds to the tables of facts, and reads the rows that stand: those that no rewind has set aside."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any, Literal

import pyarrow as pa

from storage.database import Cursor, arrow, insert

Row = dict[str, Any]
Table = Literal["windows", "window_codes", "incidents", "exposures", "holds", "marks", "releases", "events"]
NEWEST_ENTRY = 2**62
_STANDS = "NOT EXISTS (FROM rewinds r WHERE r.line = t.line AND r.entry > t.entry AND r.time <= t.time)"
_KEYS = {"incidents": "id", "exposures": "incident, number"}


def standing(table: Table) -> str:
    """To select from."""
    return f"(FROM {table} t WHERE {_STANDS})"


def new_entry(cursor: Cursor) -> int:
    return cursor.execute("SELECT nextval('entries')").fetchall()[0][0]


def add_rows(cursor: Cursor, table: Table, rows: Sequence[Row]) -> None:
    if rows:
        insert(cursor, table, pa.Table.from_pylist(rows, arrow(cursor, f"FROM {table} LIMIT 0").schema))


def select(cursor: Cursor, query: str, *parameters: object) -> list[Row]:
    return arrow(cursor, query, *parameters).to_pylist()


def last_window(cursor: Cursor, line: str, roles: Sequence[str]) -> tuple[Row, list[Row]] | None:
    """With its codes."""
    query = f"FROM {standing('windows')} WHERE line = ? AND role IN (SELECT unnest(?)) ORDER BY entry DESC LIMIT 1"
    for window in select(cursor, query, line, list(roles)):
        return window, select(cursor, "FROM window_codes WHERE entry = ? ORDER BY code", window["entry"])
    return None


def list_windows(cursor: Cursor, line: str, start: datetime, end: datetime, limit: int) -> list[Row]:
    """The newest, in order, each with its `codes`. Of several that ended at one time, the last."""
    query = f"""
        WITH chosen AS (
            FROM {standing("windows")} WHERE line = ? AND time >= ? AND time < ?
            QUALIFY entry = max(entry) OVER (PARTITION BY time) ORDER BY time DESC LIMIT ?
        )
        SELECT *, (SELECT list(c ORDER BY code) FROM window_codes c WHERE c.entry = chosen.entry) AS codes
        FROM chosen ORDER BY time"""
    return select(cursor, query, line, start, end, limit)


def latest(
    cursor: Cursor,
    table: Literal["incidents", "exposures"],
    line: str,
    incident: str | None = None,
    through: int = NEWEST_ENTRY,
) -> list[Row]:
    """Each one's last row that stands; where none does, its last of all. `stands` says which it is."""
    key = _KEYS[table]
    query = f"""
        SELECT *, {_STANDS} AS stands FROM {table} t
        WHERE line = $1 AND entry <= $2 AND ($3::VARCHAR IS NULL OR {key.partition(",")[0]} = $3)
        QUALIFY row_number() OVER (PARTITION BY {key} ORDER BY stands DESC, entry DESC) = 1 ORDER BY {key}"""
    return select(cursor, query, line, through, incident)


def answered_marks(cursor: Cursor, line: str) -> dict[str, int]:
    """By incident, the last mark before its last alert, whether or not that was set aside."""
    query = "SELECT id, max(answered_mark) FROM incidents WHERE line = ? GROUP BY id"
    return dict(cursor.execute(query, [line]).fetchall())


def set_aside(cursor: Cursor, line: str, time: datetime) -> None:
    cursor.execute("INSERT INTO rewinds VALUES (?, nextval('entries'), ?, ?)", [line, time, datetime.now(UTC)])
    cursor.execute("INSERT INTO set_aside_rankings FROM rankings WHERE line = ? AND time >= ?", [line, time])
    cursor.execute("DELETE FROM rankings WHERE line = ? AND time >= ?", [line, time])


def rewound_since_shown(cursor: Cursor, line: str) -> bool:
    shown = "SELECT coalesce(max(entry), 0) FROM windows WHERE line = $1 AND role = 'shown'"
    return bool(cursor.execute(f"FROM rewinds WHERE line = $1 AND entry > ({shown})", [line]).fetchall())


def set_aside_span(cursor: Cursor, line: str) -> tuple[datetime, datetime] | None:
    """Of the rewinds that the line has not caught up with: their first time, and the last window's that they took."""
    query = f"""
        SELECT min(first), max(last) FROM (
            SELECT r.time AS first, max(w.time) AS last FROM rewinds r
            JOIN windows w ON w.line = r.line AND w.entry < r.entry AND w.time >= r.time
            WHERE r.line = $1 GROUP BY r.entry, r.time
        ) WHERE NOT EXISTS (FROM {standing("windows")} WHERE line = $1 AND time >= last)"""
    [(first, last)] = cursor.execute(query, [line]).fetchall()
    return (first, last) if last else None
