"""The steps of the schema that SQL alone cannot take. They read stored JSON as plain data, so no rename breaks them."""

import json
import re
from datetime import datetime
from typing import Any

import duckdb

MOMENT = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|\+00:00)")


def date_records(cursor: duckdb.DuckDBPyConnection) -> None:
    """Dates stored records as arriving ones are, and pulls back the lines whose clock had followed a wrong date."""
    cursor.execute("""
        CREATE TEMP TABLE misdated AS
        SELECT seq, line, arrived - to_seconds(greatest(coalesce(delay, 0), 0)) AS dated FROM (
            SELECT seq, line, arrived, time < '1990-01-01' OR time > arrived + INTERVAL 15 HOUR AS wrong,
                   min(epoch(arrived) - epoch(time)) FILTER (NOT wrong) OVER (PARTITION BY line ORDER BY seq) AS delay
            FROM records WHERE line IN (
                SELECT line FROM records WHERE time < '1990-01-01' OR time > arrived + INTERVAL 15 HOUR
            )
        ) WHERE wrong;
        UPDATE records SET dated = misdated.dated FROM misdated WHERE records.seq = misdated.seq;
    """)
    clocks = """
        SELECT line, max(dated) AS clock FROM records WHERE line IN (SELECT line FROM misdated) GROUP BY line
        HAVING clock < (SELECT max((body ->> '$.watch.end')::TIMESTAMPTZ) FROM states WHERE states.line = records.line)
    """
    for line, clock in cursor.execute(clocks).fetchall():
        for table, key in (("states", "kind"), ("incidents", "id")):
            for name, body in cursor.execute(f"SELECT {key}, body FROM {table} WHERE line = ?", [line]).fetchall():
                pulled = _pulled_back(json.loads(body), clock)
                pulled.pop("start", None)  # of the last window: what comes with an earlier date is filed as history
                update = f"UPDATE {table} SET body = ? WHERE line = ? AND {key} = ?"
                cursor.execute(update, [json.dumps(pulled), line, name])
        for table, column in (("marks", "line_time"), ("predictions", "time")):
            cursor.execute(f"UPDATE {table} SET {column} = $1 WHERE line = $2 AND {column} > $1", [clock, line])
    cursor.execute("DROP TABLE misdated")


def name_learned_parts(cursor: duckdb.DuckDBPyConnection) -> None:
    """A predictor knew its parts by their serials. As those may come round, it now adds when each was first seen."""
    for line, body in cursor.execute("SELECT line, body FROM states WHERE kind = 'predictors'").fetchall():
        query = (
            "SELECT part, epoch_us(min(dated)) FROM records WHERE line = ? AND part IN (SELECT unnest(?)) GROUP BY 1"
        )
        stored = json.loads(body)
        for trained in stored["trained"].values():
            first = dict(cursor.execute(query, [line, trained["seen"] + trained["checked"]]).fetchall())
            for field in ("seen", "checked"):
                trained[field] = [f"{part}\n{first.get(part, 0)}" for part in trained[field]]
        cursor.execute("UPDATE states SET body = ? WHERE line = ? AND kind = 'predictors'", [json.dumps(stored), line])


def _pulled_back(value: Any, clock: datetime) -> Any:
    if isinstance(value, dict):
        return {key: _pulled_back(item, clock) for key, item in value.items()}
    if isinstance(value, list):
        return [_pulled_back(item, clock) for item in value]
    late = isinstance(value, str) and MOMENT.fullmatch(value) and datetime.fromisoformat(value) > clock
    return clock.isoformat() if late else value


def withdraw_claims(cursor: duckdb.DuckDBPyConnection) -> None:
    """Of the predictions that are the constant of a predictor without skill."""
    for line, body in cursor.execute("SELECT line, body FROM states WHERE kind = 'predictors'").fetchall():
        for measure, trained in json.loads(body)["trained"].items():
            if not trained["predictor"]["inputs"]:
                cursor.execute(
                    """UPDATE predictions SET out_of_tolerance = NULL WHERE line = $1 AND measure = $2 AND value IN (
                           SELECT value FROM predictions WHERE line = $1 AND measure = $2 AND time > $3::TIMESTAMPTZ
                       )""",
                    [line, measure, trained["trained_at"]],
                )
