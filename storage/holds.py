"""Hold lists. A part that is on one stays there, and counts as released while a mark that released it stands."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

import pyarrow as pa

from storage.database import Cursor, Database
from storage.dating import EARLIEST
from storage.facts import standing
from storage.records import LATEST

_HELD = f"""
    SELECT h.*, released.mark FROM {standing("holds")} h LEFT JOIN (
        SELECT incident, part, first_seen, min(mark) AS mark FROM releases JOIN marks ON mark = id
        WHERE line = $1 AND id IN (SELECT unnest($2::BIGINT[])) GROUP BY ALL
    ) released USING (incident, part, first_seen) WHERE line = $1"""


class HoldGroup(NamedTuple):
    """The parts that one incident's list has for one reason."""

    incident: str
    reason: str
    held: int
    released: int
    first_added: datetime
    last_added: datetime


def add_holds(cursor: Cursor, line: str, entry: int, time: datetime, parts: pa.Table) -> None:
    """Adds those that their lists lack. A late record can change when a part was first seen, so either time tells."""
    if len(parts):
        cursor.register("incoming", parts)
        known = "h.line = $1 AND h.incident = i.incident AND h.part = i.part"
        query = f"""
            INSERT INTO holds SELECT $1, $2, $3, incident, exposure, part, first_seen, passed, reason FROM incoming i
            WHERE NOT EXISTS (FROM {standing("holds")} h WHERE {known} AND h.first_seen = i.first_seen)
              AND NOT EXISTS (FROM {standing("holds")} h WHERE {known} AND h.passed = i.passed)"""
        cursor.execute(query, [line, entry, time])
        cursor.unregister("incoming")


def hold_again(cursor: Cursor, line: str, entry: int, exposures: Sequence[tuple[str, int]]) -> None:
    """After a rewind, these exposures get back each part that still has records, whatever today's margins."""
    if exposures:
        cursor.register("found", pa.table(list(zip(*exposures, strict=True)), ["incident", "exposure"]))
        key = "incident, part, passed"
        query = f"""
            INSERT INTO holds SELECT * REPLACE ($2 AS entry) FROM holds old
            WHERE line = $1 AND (incident, exposure) IN (SELECT (incident, exposure) FROM found)
              AND (part, passed) IN (SELECT (part, dated) FROM records WHERE line = $1)
              AND ({key}) NOT IN (SELECT ({key}) FROM {standing("holds")} WHERE line = $1)
            QUALIFY row_number() OVER (PARTITION BY {key} ORDER BY old.entry) = 1"""
        cursor.execute(query, [line, entry])


def list_holds(database: Database, line: str, incident: str, marks: Sequence[int]) -> pa.Table:
    """`marks` are the standing ones. `mark` is the one that released the part, if any."""
    query = f"""SELECT part, first_seen, passed, exposure, time AS added, reason, mark FROM ({_HELD})
                WHERE incident = $3 ORDER BY passed, part"""
    return database.table(query, line, list(marks), incident)


def count_holds(
    database: Database, line: str, marks: Sequence[int], start: datetime = EARLIEST, end: datetime = LATEST
) -> list[HoldGroup]:
    """Of the parts that passed their exposure's station from `start` on and before `end`."""
    query = f"""
        SELECT incident, reason, count(*) - count(mark), count(mark), min(time), max(time) FROM ({_HELD})
        WHERE passed >= $3 AND passed < $4 GROUP BY ALL ORDER BY min(passed), reason"""
    return [HoldGroup(*row) for row in database.rows(query, line, list(marks), start, end)]


def holds_of_part(
    database: Database, line: str, marks: Sequence[int], serial: str, start: datetime, end: datetime
) -> list[tuple[str, str, datetime, bool]]:
    """For the part with this serial in that span: each incident, reason, when it was added, and whether released."""
    query = f"""SELECT incident, reason, time, mark IS NOT NULL FROM ({_HELD})
                WHERE part = $3 AND first_seen >= $4 AND first_seen < $5 ORDER BY time"""
    return database.rows(query, line, list(marks), serial, start, end)
