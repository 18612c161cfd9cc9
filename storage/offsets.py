"""How far each Kafka partition has been stored."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import pyarrow as pa

from storage.database import Cursor, Database


class Position(NamedTuple):
    topic: str
    partition: int
    topic_id: str  # Kafka gives a recreated topic a new one
    next_offset: int
    leader_epoch: int | None = None  # of the leader in whose log that offset was reached


class Bookmark(NamedTuple):
    """Where a partition stood when the monitor's lines changed. Up to there, these lines' messages are stored."""

    position: Position
    lines: frozenset[str] | None  # None is every line


def load_positions(database: Database) -> list[Position]:
    return [Position(*row) for row in database.rows(f"SELECT {', '.join(Position._fields)} FROM offsets")]


def save_positions(cursor: Cursor, positions: Sequence[Position]) -> None:
    if positions:
        cursor.register("reached", pa.Table.from_pylist([position._asdict() for position in positions]))
        cursor.execute("INSERT OR REPLACE INTO offsets BY NAME SELECT * FROM reached")


def forget_positions(cursor: Cursor) -> None:
    cursor.execute("DELETE FROM offsets")


def add_bookmarks(cursor: Cursor, lines: Collection[str] | None) -> None:
    query = "INSERT INTO bookmarks BY NAME SELECT *, ? AS lines FROM offsets"
    cursor.execute(query, [None if lines is None else sorted(lines)])


def load_bookmarks(database: Database) -> list[Bookmark]:
    """Oldest first."""
    rows = database.rows(f"SELECT lines, {', '.join(Position._fields)} FROM bookmarks ORDER BY rowid")
    return [Bookmark(Position(*at), None if lines is None else frozenset(lines)) for lines, *at in rows]
