"""Hold lists. A part that is on one stays there, and counts as released while a mark that released it stands."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

import pyarrow as pa

from storage.database import Cursor, Database
from storage.dating import EARLIEST
from storage.facts import standing
from storage.records import LATEST

BUILT_IN = "built in"  # the place of a held component that is in a held part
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
    component_line: str | None = None  # for components, with their `place`
    place: str | None = None


def add_holds(cursor: Cursor, line: str, entry: int, time: datetime, parts: pa.Table) -> None:
    """Adds those that their lists lack. A late record can change when a part was first seen, so either time tells."""
    if len(parts):
        cursor.register("incoming", parts)
        made_on, place = ("i.component_line", "i.place") if "place" in parts.column_names else ("NULL", "NULL")
        known = "h.line = $1 AND h.incident = i.incident AND h.part = i.part"
        known += f" AND h.component_line IS NOT DISTINCT FROM {made_on}"
        query = f"""
            INSERT INTO holds SELECT $1, $2, $3, incident, exposure, part, first_seen, passed, reason,
                                     {made_on}, {place}
            FROM incoming i
            WHERE NOT EXISTS (FROM {standing("holds")} h WHERE {known} AND h.first_seen = i.first_seen)
              AND NOT EXISTS (FROM {standing("holds")} h WHERE {known} AND h.passed = i.passed)"""
        cursor.execute(query, [line, entry, time])
        if "place" in parts.column_names:
            moved = "(h.first_seen = i.first_seen OR h.passed = i.passed) AND h.place != i.place"
            cursor.execute(f"UPDATE holds h SET place = i.place FROM incoming i WHERE {known} AND {moved}", [line])
        cursor.unregister("incoming")


def hold_again(cursor: Cursor, line: str, entry: int, exposures: Sequence[tuple[str, int]]) -> None:
    """After a rewind, these exposures get back each part that still has records, whatever today's margins."""
    if exposures:
        cursor.register("found", pa.table(list(zip(*exposures, strict=True)), ["incident", "exposure"]))
        key = "incident, part, passed, coalesce(component_line, '')"
        query = f"""
            INSERT INTO holds SELECT * REPLACE ($2 AS entry) FROM holds old
            WHERE line = $1 AND (incident, exposure) IN (SELECT (incident, exposure) FROM found)
              AND EXISTS (FROM records r WHERE r.line = coalesce(component_line, $1) AND r.part = old.part
                          AND r.dated IN (passed, first_seen))
              AND ({key}) NOT IN (SELECT ({key}) FROM {standing("holds")} WHERE line = $1)
            QUALIFY row_number() OVER (PARTITION BY {key} ORDER BY old.entry) = 1"""
        cursor.execute(query, [line, entry])


def list_holds(
    database: Database, line: str, incident: str, marks: Sequence[int], *, components: bool = False
) -> pa.Table:
    """`marks` are the standing ones. `mark` is the one that released the part, if any.

    Or the `components`, but for those that are in a part of the first list.
    """
    more, which = (", component_line, place", f"place != '{BUILT_IN}'") if components else ("", "place IS NULL")
    query = f"""SELECT part, first_seen, passed, exposure, time AS added, reason, mark{more} FROM ({_HELD})
                WHERE incident = $3 AND {which} ORDER BY passed, part"""
    return database.table(query, line, list(marks), incident)


def count_holds(
    database: Database, line: str, marks: Sequence[int], start: datetime = EARLIEST, end: datetime = LATEST
) -> list[HoldGroup]:
    """Of the parts that passed their exposure's station from `start` on and before `end`."""
    query = f"""
        SELECT incident, reason, count(*) - count(mark), count(mark), min(time), max(time), component_line, place
        FROM ({_HELD}) WHERE passed >= $3 AND passed < $4 AND place IS DISTINCT FROM '{BUILT_IN}'
        GROUP BY ALL ORDER BY min(passed), reason"""
    return [HoldGroup(*row) for row in database.rows(query, line, list(marks), start, end)]


def holds_of_part(
    database: Database, line: str, marks: Sequence[int], serial: str, start: datetime, end: datetime, made_on: str
) -> list[tuple[str, str, datetime, bool]]:
    """For `made_on`'s part with this serial in that span: each incident, reason, when added, and whether released."""
    query = f"""SELECT incident, reason, time, mark IS NOT NULL FROM ({_HELD})
                WHERE part = $3 AND first_seen >= $4 AND first_seen < $5 AND coalesce(component_line, line) = $6
                  AND place IS DISTINCT FROM '{BUILT_IN}'
                ORDER BY time"""
    return database.rows(query, line, list(marks), serial, start, end, made_on)
