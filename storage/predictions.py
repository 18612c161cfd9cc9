"""Predictions of quality measures, and the measurements that come for them later."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

import pyarrow as pa

from storage.database import Cursor, Database
from storage.records import LONGEST_PASSAGE


class StoredPrediction(NamedTuple):
    part: str
    measure: str
    time: datetime
    value: float
    low: float
    high: float
    out_of_tolerance: bool
    unusual: bool
    measured: float | None = None


class Measurement(NamedTuple):
    part: str
    measure: str
    time: datetime
    value: float


def _register(cursor: Cursor, rows: Sequence[StoredPrediction] | Sequence[Measurement]) -> list[datetime]:
    """Returns the times between which the parts' earlier predictions lie."""
    cursor.register("new", pa.Table.from_pylist([row._asdict() for row in rows]))
    times = [row.time for row in rows]
    return [min(times) - LONGEST_PASSAGE, max(times) + LONGEST_PASSAGE]


_SAME_PART = "old.line = ? AND old.time BETWEEN ? AND ? AND old.part = new.part AND old.measure = new.measure"


def add_predictions(cursor: Cursor, line: str, predictions: Sequence[StoredPrediction]) -> None:
    """A part keeps its first prediction, unless that was flagged: it may have been made before all its values came."""
    if predictions:
        same = [line, *_register(cursor, predictions)]
        cursor.execute(
            f"DELETE FROM predictions old USING new WHERE {_SAME_PART} AND old.unusual AND old.measured IS NULL", same
        )
        cursor.execute(
            f"""INSERT INTO predictions BY NAME SELECT ? AS line, * FROM new
                WHERE NOT EXISTS (SELECT 1 FROM predictions old WHERE {_SAME_PART})""",
            [line, *same],
        )


def join_measurements(cursor: Cursor, line: str, measurements: Sequence[Measurement]) -> None:
    if measurements:
        same = [line, *_register(cursor, measurements)]
        cursor.execute(f"UPDATE predictions old SET measured = new.value FROM new WHERE {_SAME_PART}", same)


def newest_predictions(
    database: Database, line: str, measure: str, end: datetime, limit: int, *, measured: bool = False
) -> list[StoredPrediction]:
    """The newest first; with `measured`, only those that have a measurement."""
    query = f"""
        SELECT {", ".join(StoredPrediction._fields)} FROM predictions
        WHERE line = ? AND measure = ? AND time <= ? AND (measured IS NOT NULL OR NOT ?)
        ORDER BY time DESC, part DESC LIMIT ?"""
    return [StoredPrediction(*row) for row in database.rows(query, line, measure, end, measured, limit)]


def count_predictions(database: Database, line: str, measure: str, after: datetime) -> int:
    query = "SELECT count(*) FROM predictions WHERE line = ? AND measure = ? AND time > ?"
    return database.rows(query, line, measure, after)[0][0]
