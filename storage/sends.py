"""Which send brought which records, so that one can be taken back without taking another's."""

import re
from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

import pyarrow as pa

from storage.database import Cursor, Database, arrow
from storage.records import TIME
from storage.row import Row

SEND_ID = re.compile(r"\w[\w.-]{0,63}")


class Send(NamedTuple):
    """One send's share of one line."""

    id: str
    line: str
    arrived: datetime
    first: datetime
    last: datetime
    records: int  # those that were stored already too


def note_sends(cursor: Cursor, rows: Sequence[Row], duplicates: Sequence[Row], arrived: datetime) -> None:
    """A record holds the id of the send that stored it. Whoever sends it again is noted beside it."""
    if sent := [row for row in rows if row.send]:
        cursor.register("sent", _table(sent))
        summed = "SELECT send, line, ?, min(dated), max(dated), count(*) FROM sent GROUP BY send, line"
        cursor.execute(f"INSERT INTO sends {summed}", [arrived])
    if duplicates:
        cursor.register("sent", _table(duplicates))
        cursor.execute("""
            INSERT INTO repeats SELECT send, line, digest, turn FROM sent WHERE send IS NOT NULL OR EXISTS (
                FROM sends WHERE sends.line = sent.line AND dated BETWEEN first AND last
            )""")


def _table(rows: Sequence[Row]) -> pa.Table:
    return pa.table(
        {
            "send": pa.array([row.send for row in rows], pa.string()),
            "line": [row.line for row in rows],
            "dated": pa.array([row.dated or row.time for row in rows], TIME),
            "digest": [row.digest for row in rows],
            "turn": [row.turn for row in rows],
        }
    )


def reorder_corrections(cursor: Cursor, line: str) -> bool:
    """After a retraction or an undo: a record that differs from another of its moment gets the last turn that stands.

    Says whether that changed any.
    """
    query = """
        WITH void AS (SELECT send FROM retractions WHERE send IS NOT NULL AND undone IS NULL),
        repeated AS (
            SELECT hex(digest)::UUID AS digest, max(turn) FILTER (send IS NULL OR send NOT IN (FROM void)) AS turn
            FROM repeats WHERE line = $1 GROUP BY 1
        ),
        contested AS (
            SELECT seq, digest, CASE WHEN send IN (FROM void) THEN NULL ELSE coalesce(own_turn, seq) END AS turn
            FROM records WHERE line = $1
            WINDOW moment AS (PARTITION BY part, station, time)
            QUALIFY min(digest) OVER moment != max(digest) OVER moment
        )
        UPDATE records SET turn = last.turn FROM (
            SELECT seq, greatest(contested.turn, repeated.turn) AS turn FROM contested JOIN repeated USING (digest)
        ) last WHERE records.seq = last.seq AND records.turn != last.turn"""
    return cursor.execute(query, [line]).fetchall()[0][0] > 0


def list_sends(database: Database, limit: int = 2**31, send: str | None = None) -> list[Send]:
    """The newest first."""
    query = """SELECT id, line, min(arrived) AS began, min(first), max(last), sum(records) FROM sends
               WHERE id = coalesce(?, id) GROUP BY id, line ORDER BY began DESC, line LIMIT ?"""
    return [Send(*row) for row in database.rows(query, send, limit)]


def repeats(database: Database, line: str) -> pa.Table:
    """The `digest` of each record that was sent again, and the `send` that did so: null for the live stream."""
    with database.reading() as cursor:
        return arrow(cursor, "SELECT DISTINCT send, digest FROM repeats WHERE line = ?", line)
