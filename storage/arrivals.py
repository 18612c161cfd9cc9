"""When parts' records arrived, by the wall clock. Conditions go on while a line stands, so they do not count."""

from datetime import datetime, timedelta

import numpy as np

from storage.database import Database


def newest_arrivals(database: Database, after: int) -> list[tuple[str, int, datetime]]:
    """For each line with a record after this `seq`: the `seq` of its last one, and when that arrived."""
    query = "SELECT line, max(seq), arg_max(arrived, seq) FROM records WHERE seq > ? AND part != '' GROUP BY line"
    return database.rows(query, after)


def busy_slots(
    database: Database, line: str, start: datetime, end: datetime, slot: timedelta
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """In slots since 1970, in order: when records arrived, the newest of each arrival, and when records were made."""
    slot_ms = slot // timedelta(milliseconds=1)
    arrival, made = (f"epoch_ms({column}) // {slot_ms}" for column in ("arrived", "dated"))
    own = "FROM records WHERE line = ? AND part != ''"
    with database.reading() as cursor:
        query = f"SELECT {arrival}, max({made}) {own} AND arrived BETWEEN ? AND ? GROUP BY 1"
        arrivals, newest = cursor.execute(f"{query} ORDER BY 1", [line, start, end]).fetchnumpy().values()
        query = f"SELECT DISTINCT {made} {own} AND dated BETWEEN ? AND ?"
        [times] = cursor.execute(f"{query} ORDER BY 1", [line, start, end]).fetchnumpy().values()
    return np.asarray(arrivals), np.asarray(newest), np.asarray(times)
