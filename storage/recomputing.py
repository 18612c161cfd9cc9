"""Lines whose findings must be worked out again. The request is stored with its reason, so no crash comes between."""

from datetime import datetime
from typing import NamedTuple

from storage.database import Cursor, Database
from storage.facts import standing
from storage.records import LATEST


class Recompute(NamedTuple):
    since: datetime
    requests: int  # so far, on this line


def first_window_misled(cursor: Cursor, line: str, first: datetime, wrong_since: datetime) -> datetime:
    """The line's records from `first` on were wrong since that moment by the wall clock. Earlier windows stand."""
    query = f"""
        SELECT CASE WHEN bool_or(finished < $3) THEN coalesce(min(time) FILTER (finished >= $3 AND time >= $2), $4)
                    ELSE $2 END
        FROM {standing("windows")} WHERE line = $1"""
    return cursor.execute(query, [line, first, wrong_since, LATEST]).fetchall()[0][0]


def ask_to_recompute(cursor: Cursor, line: str, since: datetime) -> None:
    query = "INSERT INTO recomputes SELECT $1, $2, count(*) + 1, false FROM recomputes WHERE line = $1"
    cursor.execute(query, [line, since])


def waiting_recomputes(database: Database) -> dict[str, Recompute]:
    query = "SELECT line, min(since), max(request) FROM recomputes WHERE NOT begun GROUP BY line"
    return {line: Recompute(*fields) for line, *fields in database.rows(query)}


def note_begun(database: Database, line: str, recompute: Recompute) -> None:
    with database.writing() as cursor:
        cursor.execute("UPDATE recomputes SET begun = true WHERE line = ? AND request <= ?", [line, recompute.requests])
