"""What the analysis found and what engineers said about it. Bodies are JSON, which storage does not look into."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any, NamedTuple

import pyarrow as pa

from storage.database import Cursor, Database, insert


class RankingRow(NamedTuple):
    code: str
    time: datetime
    method: str
    rank: int
    features: Sequence[str]
    importance: float


class StoredEvent(NamedTuple):
    id: int
    line: str
    body: str


class StoredMark(NamedTuple):
    line: str
    incident: str
    action: str
    comment: str
    time: datetime
    line_time: datetime


def load_states(database: Database, kind: str) -> dict[str, tuple[int, str]]:
    """By line: the last record that the state took in, and the state."""
    rows = database.rows("SELECT line, seq, body FROM states WHERE kind = ?", kind)
    return {line: (seq, body) for line, seq, body in rows}


def save_state(cursor: Cursor, line: str, kind: str, seq: int, body: str) -> None:
    cursor.execute("INSERT OR REPLACE INTO states VALUES (?, ?, ?, ?)", [line, kind, seq, body])


def add_rankings(cursor: Cursor, line: str, rows: Sequence[RankingRow]) -> None:
    if rows:
        insert(cursor, "rankings", pa.Table.from_pylist([row._asdict() | {"line": line} for row in rows]))


def save_incidents(cursor: Cursor, line: str, bodies: Mapping[str, str]) -> None:
    if bodies:
        query = "INSERT OR REPLACE INTO incidents SELECT ?, unnest(?), unnest(?)"
        cursor.execute(query, [line, list(bodies), list(bodies.values())])


def load_incident(database: Database, line: str, incident: str) -> str | None:
    rows = database.rows("SELECT body FROM incidents WHERE line = ? AND id = ?", line, incident)
    return rows[0][0] if rows else None


def list_incidents(database: Database) -> list[tuple[str, str]]:
    """Each with its line."""
    return database.rows("SELECT line, body FROM incidents ORDER BY line, rowid")


def add_events(cursor: Cursor, line: str, events: Sequence[tuple[datetime, str]]) -> None:
    for time, body in events:
        cursor.execute("INSERT INTO events VALUES (nextval('event_ids'), ?, ?, ?, false)", [line, time, body])


def list_events(database: Database, line: str | None = None, after: int = 0, limit: int = 1000) -> list[StoredEvent]:
    """In the order they were raised."""
    query = "SELECT id, line, body FROM events WHERE line = coalesce(?, line) AND id > ? ORDER BY id LIMIT ?"
    return [StoredEvent(*row) for row in database.rows(query, line, after, limit)]


def unpublished_events(database: Database, waiting_lines: Sequence[str], limit: int = 1000) -> list[StoredEvent]:
    query = """SELECT id, line, body FROM events WHERE NOT published AND NOT list_contains(?::VARCHAR[], line)
               ORDER BY id LIMIT ?"""
    return [StoredEvent(*row) for row in database.rows(query, list(waiting_lines), limit)]


def mark_published(database: Database, ids: Sequence[int]) -> None:
    with database.writing() as cursor:
        cursor.execute("UPDATE events SET published = true WHERE id IN (SELECT unnest(?))", [list(ids)])


def add_mark(database: Database, mark: StoredMark) -> None:
    with database.writing() as cursor:
        cursor.execute("INSERT INTO marks VALUES (?, ?, ?, ?, ?, ?)", list(mark))


def load_marks(database: Database) -> list[StoredMark]:
    rows: list[Any] = database.rows("SELECT line, incident, action, comment, time, line_time FROM marks ORDER BY rowid")
    return [StoredMark(*row) for row in rows]
