"""Messages that could not be read, kept whole with their reasons."""

from collections.abc import Iterator, Mapping
from datetime import datetime
from typing import Any, NamedTuple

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
        "send": pa.string(),
    }
)
TAKEN_BACK = "it was taken back"
NO_LONGER_READ = "its topic is no longer among `mqtt.topics`"
SHOWN_BYTES = 2000
BATCH_MESSAGES, BATCH_BYTES = 20_000, 32 * 2**20


class Kept(NamedTuple):
    id: int
    turn: int
    rejection: Rejection


def keep_rejections(cursor: Cursor, by_turn: Mapping[int, Rejection], arrived: datetime) -> list[Rejection]:
    """Returns those that are new: a partition that is read again brings the same ones."""
    if not by_turn:
        return []
    rows = pa.Table.from_pylist([asdict(rejection) for rejection in by_turn.values()], SCHEMA)
    cursor.register("refused", rows.append_column("turn", pa.array(by_turn, pa.int64())))
    added = cursor.execute(
        """INSERT INTO rejections BY NAME
           SELECT *, ? AS arrived FROM refused ANTI JOIN rejections USING (topic, partition, "offset", payload)
           ORDER BY turn RETURNING turn""",
        [arrived],
    )
    return [by_turn[turn] for (turn,) in sorted(added.fetchall())]


def settle_rejections(cursor: Cursor, reasons: Mapping[int, str | None]) -> None:
    """After a retry: those with a reason stay, in their place, and the others go."""
    if reasons:
        cursor.register("tried", pa.table({"id": list(reasons), "reason": pa.array(reasons.values(), pa.string())}))
        cursor.execute("DELETE FROM rejections WHERE id IN (SELECT id FROM tried WHERE reason IS NULL)")
        cursor.execute("""UPDATE rejections SET reason = tried.reason FROM tried
                          WHERE rejections.id = tried.id AND rejections.reason != tried.reason""")


def any_rejections(cursor: Cursor) -> bool:
    query = "SELECT EXISTS (FROM rejections) OR EXISTS (FROM archives WHERE source = 'rejections')"
    return cursor.execute(query).fetchall()[0][0]


def count_rejections(database: Database) -> dict[str, int]:
    """Those that wait for someone to mend them."""
    query = "SELECT topic, count(*) FROM rejections WHERE NOT (reason ^@ ? OR reason ^@ ?) GROUP BY topic"
    return dict(database.rows(query, TAKEN_BACK, NO_LONGER_READ))


def list_rejections(
    database: Database, limit: int, before: int | None = None, topic: str | None = None
) -> list[dict[str, Any]]:
    """The newest first, each with the start of its message as text."""
    rows = database.table(
        """SELECT id, arrived, topic, partition, "offset", reason, octet_length(payload) AS bytes,
                  payload[:?] AS message
           FROM rejections WHERE id < coalesce(?, id + 1) AND topic = coalesce(?, topic) ORDER BY id DESC LIMIT ?""",
        SHOWN_BYTES,
        before,
        topic,
        limit,
    )
    return [row | {"message": row["message"].decode(errors="replace")} for row in rows.to_pylist()]


def kept_batches(database: Database) -> Iterator[list[Kept]]:
    """Those that are kept now, oldest first."""
    with database.writing() as cursor:
        # The first release kept no turns. Such a message goes before the records that came with it or later.
        cursor.execute("""
            UPDATE rejections SET turn = found.turn FROM (
                SELECT id, coalesce(last, 0) AS turn FROM (FROM rejections WHERE turn IS NULL) old
                ASOF LEFT JOIN (SELECT arrived, max(seq) AS last FROM records GROUP BY arrived) batch
                ON old.arrived > batch.arrived
            ) found WHERE rejections.id = found.id""")
    spans = """
        SELECT min(id), max(id) FROM (
            SELECT id, sum(greatest(octet_length(payload), ?)) OVER (ORDER BY id) // ? AS batch FROM rejections
        ) GROUP BY batch ORDER BY batch"""
    query = """SELECT id, turn, topic, partition, "offset", reason, payload, key, send FROM rejections
               WHERE id BETWEEN ? AND ? ORDER BY id"""
    for span in database.rows(spans, BATCH_BYTES // BATCH_MESSAGES, BATCH_BYTES):
        yield [Kept(number, turn, Rejection(*fields)) for number, turn, *fields in database.rows(query, *span)]
