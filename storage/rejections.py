"""Messages that could not be read, kept whole with their reasons."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

import pyarrow as pa
from msgspec.structs import asdict

from storage.database import Cursor, Database
from storage.record import Rejection

SCHEMA = pa.schema(
    {
        "topic": pa.string(),
        "partition": pa.int32(),
        "offset": pa.int64(),
        "reason": pa.string(),
        "payload": pa.large_binary(),
        "key": pa.binary(),
    }
)
SHOWN_BYTES = 2000


def keep_rejections(cursor: Cursor, rejections: Sequence[Rejection], arrived: datetime) -> list[Rejection]:
    """Returns those that are new: a partition that is read again brings the same ones."""
    if not rejections:
        return []
    rows = pa.Table.from_pylist([asdict(rejection) for rejection in rejections], SCHEMA)
    cursor.register("refused", rows.append_column("place", pa.arange(0, len(rows))))
    known = cursor.execute('SELECT place FROM refused SEMI JOIN rejections USING (topic, partition, "offset", payload)')
    places = [place for (place,) in known.fetchall()]
    cursor.execute(
        """INSERT INTO rejections BY NAME SELECT * EXCLUDE place, ? AS arrived FROM refused
           WHERE place NOT IN (SELECT unnest(?::BIGINT[])) ORDER BY place""",
        [arrived, places],
    )
    repeated = set(places)
    return [rejection for place, rejection in enumerate(rejections) if place not in repeated]


def drop_rejections(cursor: Cursor, ids: Sequence[int]) -> None:
    if ids:
        cursor.execute("DELETE FROM rejections WHERE id IN (SELECT unnest(?))", [list(ids)])


def count_rejections(database: Database) -> dict[str, int]:
    return dict(database.rows("SELECT topic, count(*) FROM rejections GROUP BY topic"))


def list_rejections(database: Database, limit: int, before: int | None = None) -> list[dict[str, Any]]:
    """The newest first, each with the start of its message as text."""
    rows = database.table(
        """SELECT id, arrived, topic, partition, "offset", reason, octet_length(payload) AS bytes,
                  payload[:?] AS message
           FROM rejections WHERE id < coalesce(?, id + 1) ORDER BY id DESC LIMIT ?""",
        SHOWN_BYTES,
        before,
        limit,
    )
    return [row | {"message": row["message"].decode(errors="replace")} for row in rows.to_pylist()]


def last_rejection(database: Database) -> int:
    return database.rows("SELECT coalesce(max(id), 0) FROM rejections")[0][0]


def load_rejections(database: Database, after: int, through: int, limit: int) -> dict[int, Rejection]:
    query = """SELECT id, topic, partition, "offset", reason, payload, key FROM rejections
               WHERE id > ? AND id <= ? ORDER BY id LIMIT ?"""
    return {number: Rejection(*fields) for number, *fields in database.rows(query, after, through, limit)}
