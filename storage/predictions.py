"""Predictions of quality measures, and the measurements that come for them later."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

import pyarrow as pa

from storage.database import Cursor, Database


class StoredPrediction(NamedTuple):
    part: str
    measure: str
    time: datetime
    value: float
    low: float
    high: float
    out_of_tolerance: bool | None  # None from a predictor without skill
    unusual: bool
    measured: float | None = None


class Measurement(NamedTuple):
    part: str
    measure: str
    time: datetime
    value: float


# A serial may come round again, and a part's first record may arrive last. So a part is its serial and its stay.
_SAME_PART = """old.line = ? AND old.time >= ? AND old.time BETWEEN new.time AND new.last_seen
                AND old.part = new.part AND old.measure = new.measure"""


def _register(cursor: Cursor, rows: Sequence[tuple[StoredPrediction | Measurement, datetime]]) -> datetime:
    """Returns the earliest time, which lets DuckDB skip what is older."""
    cursor.register("new", pa.Table.from_pylist([row._asdict() | {"last_seen": last} for row, last in rows]))
    return min(row.time for row, _ in rows)


def add_predictions(cursor: Cursor, line: str, predictions: Sequence[tuple[StoredPrediction, datetime]]) -> None:
    """Each comes with when its part was last seen.

    A part keeps its first prediction, unless that was without skill, or flagged: its values may not all have come.
    """
    if predictions:
        same = [line, _register(cursor, predictions)]
        cursor.execute(
            f"""DELETE FROM predictions old USING new WHERE {_SAME_PART} AND old.measured IS NULL
                AND (old.unusual OR old.out_of_tolerance IS NULL)""",
            same,
        )
        cursor.execute(
            f"""INSERT INTO predictions BY NAME SELECT ? AS line, * EXCLUDE last_seen FROM new
                WHERE NOT EXISTS (SELECT 1 FROM predictions old WHERE {_SAME_PART})""",
            [line, *same],
        )


def join_measurements(cursor: Cursor, line: str, measurements: Sequence[tuple[Measurement, datetime]]) -> None:
    if measurements:
        same = [line, _register(cursor, measurements)]
        cursor.execute(f"UPDATE predictions old SET measured = new.value FROM new WHERE {_SAME_PART}", same)


def forget_measurements(cursor: Cursor, line: str, serials: pa.Array) -> None:
    """Of these parts, those that no record holds any more."""
    cursor.register("serials", pa.table({"part": serials}))
    cursor.execute(
        """UPDATE predictions p SET measured = NULL
           WHERE line = $1 AND measured IS NOT NULL AND part IN (FROM serials) AND NOT EXISTS (
               FROM records r WHERE r.line = $1 AND r.part = p.part AND list_contains(r.measures, p.measured)
           )""",
        [line],
    )


def newest_predictions(
    database: Database, line: str, measure: str, limit: int, *, measured: bool = False
) -> list[StoredPrediction]:
    """The newest first; with `measured`, only those that have a measurement."""
    query = f"""
        SELECT {", ".join(StoredPrediction._fields)} FROM predictions
        WHERE line = ? AND measure = ? AND (measured IS NOT NULL OR NOT ?)
        ORDER BY time DESC, part DESC LIMIT ?"""
    return [StoredPrediction(*row) for row in database.rows(query, line, measure, measured, limit)]


# A part is worth measuring if its interval reaches past a limit, or may not hold.
_DOUBTFUL = """FROM predictions WHERE line = $1 AND measure = $2 AND measured IS NULL AND out_of_tolerance IS NOT NULL
               AND (low < $3::DOUBLE OR high > $4::DOUBLE OR unusual)"""


def to_measure(
    database: Database, line: str, measure: str, lower: float | None, upper: float | None, limit: int
) -> list[StoredPrediction]:
    """Those most likely to be out of tolerance first."""
    query = f"""SELECT {", ".join(StoredPrediction._fields)} {_DOUBTFUL}
                ORDER BY greatest($3 - value, value - $4) / (high - low) DESC, time DESC, part LIMIT $5"""
    return [StoredPrediction(*row) for row in database.rows(query, line, measure, lower, upper, limit)]


def count_to_measure(database: Database, line: str, measure: str, lower: float | None, upper: float | None) -> int:
    return database.rows(f"SELECT count(*) {_DOUBTFUL}", line, measure, lower, upper)[0][0]


def count_predictions(database: Database, line: str, measure: str, after: datetime) -> int:
    query = "SELECT count(*) FROM predictions WHERE line = ? AND measure = ? AND time > ?"
    return database.rows(query, line, measure, after)[0][0]
