"""Events, marks and rankings, and the states from which each kind of work on a line goes on."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

import pyarrow as pa

from storage.database import Cursor, Database, insert
from storage.facts import Row, add_rows, select, standing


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
    time: datetime
    event: str
    code: str
    features: Sequence[str]
    evidence: str | None
    sentence: str
    incident: str | None


class StoredMark(NamedTuple):
    id: int
    line: str
    incident: str
    action: str
    comment: str
    time: datetime
    line_time: datetime
    exposures: Sequence[int] = ()
    at: datetime | None = None
    below: float | None = None
    above: float | None = None
    whole_feature: bool = False
    undoes: int | None = None
    released: int = 0  # parts
    name: str = ""  # of who made it


_EVENTS = f"SELECT {', '.join(StoredEvent._fields)} FROM {standing('events')}"


def load_states(database: Database, kind: str, line: str | None = None) -> dict[str, tuple[int, str]]:
    """By line: the last record that the state took in, and the state."""
    rows = database.rows("SELECT line, seq, body FROM states WHERE kind = ? AND line = coalesce(?, line)", kind, line)
    return {line: (seq, body) for line, seq, body in rows}


def save_state(cursor: Cursor, line: str, kind: str, seq: int, body: str) -> None:
    cursor.execute("INSERT OR REPLACE INTO states VALUES (?, ?, ?, ?)", [line, kind, seq, body])


def add_rankings(cursor: Cursor, line: str, rows: Sequence[RankingRow]) -> None:
    if rows:
        insert(cursor, "rankings", pa.Table.from_pylist([row._asdict() | {"line": line} for row in rows]))


def add_events(
    cursor: Cursor, line: str, events: Sequence[Row], entry: int | None = None, again_from: datetime | None = None
) -> list[Row]:
    """Returns those that are news. One that is like an event set aside from `again_from` on brings that one back.

    It comes back as it was, since its readers know it by its id.
    """
    query = f"""FROM events WHERE line = ? AND time >= ? AND id NOT IN (SELECT id FROM {standing("events")})
                QUALIFY row_number() OVER (PARTITION BY id ORDER BY published DESC) = 1 ORDER BY id"""
    aside, news = select(cursor, query, line, again_from) if again_from and events else [], []
    for event in events:
        if row := next((old for old in aside if _subject(old) == _subject(event)), None):
            aside.remove(row)
        else:
            row = event | {"id": cursor.execute("SELECT nextval('event_ids')").fetchall()[0][0], "published": False}
            news.append(event)
        add_rows(cursor, "events", [row | {"line": line, "entry": entry}])
    return news


def _subject(event: Row) -> tuple[object, ...]:
    return event["event"], event["code"], event["incident"] or sorted(event["features"])


def last_told(cursor: Cursor, line: str) -> dict[str, str]:
    """By incident, whether its last event said that it began or that it ended. Those set aside were told too."""
    query = """SELECT incident, arg_max(event, id) FROM events
               WHERE line = ? AND event IN ('new_cause', 'cause_gone') GROUP BY incident"""
    return dict(cursor.execute(query, [line]).fetchall())


def list_events(database: Database, line: str | None = None, after: int = 0, limit: int = 1000) -> list[StoredEvent]:
    """In the order they were raised."""
    query = f"{_EVENTS} WHERE line = coalesce(?, line) AND id > ? ORDER BY id LIMIT ?"
    return [StoredEvent(*row) for row in database.rows(query, line, after, limit)]


def unpublished_events(database: Database, waiting_lines: Sequence[str]) -> list[StoredEvent]:
    query = f"{_EVENTS} WHERE NOT published AND NOT list_contains(?::VARCHAR[], line) ORDER BY id LIMIT 1000"
    return [StoredEvent(*row) for row in database.rows(query, list(waiting_lines))]


def mark_published(database: Database, ids: Sequence[int]) -> None:
    with database.writing() as cursor:
        cursor.execute("UPDATE events SET published = true WHERE id IN (SELECT unnest(?))", [list(ids)])


def add_mark(database: Database, mark: StoredMark, released: Sequence[tuple[str, datetime]] = ()) -> StoredMark:
    """Gives it its id. A released part is a serial and the time when it was first seen."""
    with database.writing() as cursor:
        [(number,)] = cursor.execute("SELECT coalesce(max(id), 0) + 1 FROM marks").fetchall()
        mark = mark._replace(id=number, released=len(released))
        add_rows(cursor, "marks", [mark._asdict()])
        add_rows(cursor, "releases", [{"mark": number, "part": part, "first_seen": seen} for part, seen in released])
    return mark


def load_marks(database: Database, line: str | None = None) -> list[StoredMark]:
    query = "FROM marks WHERE line = coalesce(?, line) ORDER BY id"
    return [StoredMark(*row) for row in database.rows(query, line)]
