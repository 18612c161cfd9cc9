"""How far each Kafka partition has been stored."""

from collections.abc import Sequence
from typing import NamedTuple

import pyarrow as pa

from storage.database import Cursor, Database


class Position(NamedTuple):
    topic: str
    partition: int
    topic_id: str  # Kafka gives a recreated topic a new one
    next_offset: int
    leader_epoch: int | None = None  # of the leader in whose log that offset was reached


def load_positions(database: Database) -> list[Position]:
    return [Position(*row) for row in database.rows(f"SELECT {', '.join(Position._fields)} FROM offsets")]


def save_positions(cursor: Cursor, positions: Sequence[Position]) -> None:
    if positions:
        cursor.register("reached", pa.Table.from_pylist([position._asdict() for position in positions]))
        cursor.execute("INSERT OR REPLACE INTO offsets BY NAME SELECT * FROM reached")


def forget_positions(cursor: Cursor) -> None:
    cursor.execute("DELETE FROM offsets")
