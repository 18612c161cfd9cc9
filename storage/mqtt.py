"""MQTT messages between their acknowledgement and their records, and what tells one that is delivered again."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

import pyarrow as pa

from storage.database import Cursor, Database, insert
from storage.records import TIME

SCHEMA = pa.schema(
    {"topic": pa.string(), "payload": pa.large_binary(), "arrived": TIME, "packet": pa.int32(), "digest": pa.uint64()}
)
IN_INBOX = "SELECT packet, digest FROM mqtt_inbox WHERE packet > 0 ORDER BY rowid"


class Received(NamedTuple):
    topic: str
    payload: bytes
    arrived: datetime
    packet: int  # 0 where it has no id
    digest: int  # of topic and payload. With `packet`, this is its fingerprint


def put_in_inbox(cursor: Cursor, received: Sequence[Received]) -> None:
    insert(cursor, "mqtt_inbox", pa.table(list(zip(*received, strict=True)), schema=SCHEMA))


def load_inbox(database: Database) -> list[Received]:
    return [Received(**row) for row in database.table("FROM mqtt_inbox ORDER BY rowid").to_pylist()]


def empty_inbox(cursor: Cursor) -> None:
    cursor.execute(f"INSERT INTO mqtt_fingerprints {IN_INBOX}; DELETE FROM mqtt_inbox")


def load_fingerprints(database: Database) -> list[tuple[int, int]]:
    """Oldest first."""
    return database.rows("SELECT packet, digest FROM mqtt_fingerprints ORDER BY rowid") + database.rows(IN_INBOX)


def trim_fingerprints(cursor: Cursor, keep: int) -> None:
    newest = "SELECT rowid FROM mqtt_fingerprints ORDER BY rowid DESC LIMIT ?"
    cursor.execute(f"DELETE FROM mqtt_fingerprints WHERE rowid NOT IN ({newest})", [keep])
