"""What tells a cause that is news from one that a backlog, an upload or a recomputation brought up."""

from datetime import datetime, timedelta
from typing import NamedTuple

from storage.database import Database


class NewCause(NamedTuple):
    id: int  # of the event
    time: datetime
    incident: str
    sentence: str
    recomputed: bool  # raised while a rewind went over time that had been analysed before


class ArrivalTimes(NamedTuple):
    shortest_delay: timedelta  # from being made to arriving
    spread: timedelta  # from the first arrival to the last


def last_events(database: Database) -> dict[str, int]:
    return dict(database.rows("SELECT line, max(id) FROM events GROUP BY line"))


def shown_causes(database: Database, line: str, finished: datetime, after: int) -> list[NewCause]:
    """The `new_cause` events after this id, in order, up to those of the window that `finished` then."""
    query = """
        SELECT id, time, incident, sentence, EXISTS (
            FROM rewinds r WHERE r.line = $1 AND r.entry < e.entry
            AND e.time <= (SELECT max(time) FROM windows w WHERE w.line = $1 AND w.entry < r.entry)
            AND e.entry <= coalesce(
                (SELECT min(entry) FROM windows w WHERE w.line = $1 AND w.entry > r.entry AND role = 'shown'), e.entry
            )
        )
        FROM events e WHERE line = $1 AND event = 'new_cause' AND id > $3
        AND entry <= (SELECT max(entry) FROM windows WHERE line = $1 AND finished = $2)
        QUALIFY row_number() OVER (PARTITION BY id ORDER BY entry) = 1 ORDER BY id"""
    return [NewCause(*row) for row in database.rows(query, line, finished, after)]


def newest_arrival_times(database: Database, line: str, start: datetime, end: datetime) -> ArrivalTimes | None:
    """Of the parts' records that were made in that span, without those of uploads."""
    query = """
        SELECT min(epoch(arrived) - epoch(dated)), epoch(max(arrived)) - epoch(min(arrived)) FROM records
        WHERE line = ? AND part != '' AND dated BETWEEN ? AND ?
        AND NOT EXISTS (FROM uploads WHERE uploads.send = records.send)"""
    [(delay, spread)] = database.rows(query, line, start, end)
    return None if delay is None else ArrivalTimes(timedelta(seconds=delay), timedelta(seconds=spread))
