"""The schema step that moves the first release's JSON into the tables of facts. It reads the JSON as plain data."""

import json
from datetime import datetime, timedelta
from typing import Any

import duckdb

Json = dict[str, Any]

HELD_BEFORE = timedelta(days=90)  # where a cause had no onset, its list began this long before it was found
VANISHED = 0.001  # as a share of how often the bad values came


def facts_from_json(cursor: duckdb.DuckDBPyConnection) -> None:
    cursor.execute("""
        INSERT INTO marks BY NAME SELECT row_number() OVER (ORDER BY rowid) AS id, *, [] AS exposures,
            action = 'reject' AS whole_feature, 0 AS released FROM json_marks ORDER BY rowid;
        INSERT INTO events SELECT id, line, if((body ->> 'event') = 'driver_shift', NULL, 0), time, body ->> 'event',
            body ->> 'code', body ->> '$.features[*]', body ->> 'evidence', body ->> 'sentence', body ->> 'incident',
            published FROM json_events ORDER BY id;
    """)
    for (line,) in cursor.execute("SELECT line FROM states WHERE kind = 'progress' ORDER BY line").fetchall():
        query = "SELECT kind, body FROM states WHERE line = ? AND kind IN ('progress', 'report')"
        states = {kind: json.loads(body) for kind, body in cursor.execute(query, [line]).fetchall()}
        progress, shown = states["progress"], states.get("report")
        bodies = cursor.execute("SELECT body FROM json_incidents WHERE line = ?", [line]).fetchall()
        incidents = {own["id"]: own for own in (json.loads(body) for (body,) in bodies)}
        if shown and shown != progress:  # it was stopped in a backlog
            _add_window(cursor, line, shown, "shown", {})
        _add_window(cursor, line, progress, "shown" if shown == progress else "step", incidents)
    cursor.execute("""
        UPDATE states SET body = 'null' WHERE kind IN ('progress', 'report', 'older');
        DROP TABLE json_incidents; DROP TABLE json_events; DROP TABLE json_marks;
    """)


def _add(cursor: duckdb.DuckDBPyConnection, table: str, rows: list[Json]) -> None:
    """Takes from each row what the table has columns for."""
    columns = json.dumps([{name: kind for name, kind, *_ in cursor.execute(f"DESCRIBE {table}").fetchall()}])
    query = f"INSERT INTO {table} SELECT unnest(own) FROM (SELECT unnest(from_json(?, '{columns}')) AS own)"
    cursor.execute(query, [json.dumps(rows, default=str)])


def _add_window(cursor: duckdb.DuckDBPyConnection, line: str, report: Json, role: str, others: dict[str, Json]) -> None:
    [(entry, last_mark)] = cursor.execute(
        "SELECT nextval('entries'), coalesce(max(id), 0) FROM marks WHERE line = ? AND time < ?::TIMESTAMPTZ",
        [line, report["finished"]],
    ).fetchall()
    stamp, watches = {"line": line, "entry": entry}, {None: report["watch"], **report["tolerances"]}
    if end := report["watch"]["end"]:
        window = {"time": end, "first_pass": report["watch"]["first_pass"], "last_mark": last_mark, "role": role}
        _add(cursor, "windows", [report | stamp | window])
        codes = [
            state | state["defect"] | stamp | {"time": end, "measure": measure, "told_defining": state["seen_defining"]}
            for measure, watch in watches.items()
            for state in watch["codes"].values()
        ]
        _add(cursor, "window_codes", codes)
    own = {one["id"]: one | {"measure": measure} for measure, watch in watches.items() for one in watch["incidents"]}
    for incident in (others | own).values():
        _add_incident(cursor, incident, stamp | {"time": incident["opened"]})


def _add_incident(cursor: duckdb.DuckDBPyConnection, incident: Json, stamp: Json) -> None:
    key, cause, fix = [stamp["line"], incident["id"]], incident["cause"], incident["fix"]
    marks = cursor.execute("SELECT id, action, line_time FROM marks WHERE line = ? AND incident = ?", key).fetchall()
    until_fix = [mark for mark in marks if fix and mark[2] <= datetime.fromisoformat(fix["fixed_at"])]
    fixed = max((id for id, action, _ in until_fix if action == "fixed"), default=0)
    said = {action for _, action, _ in marks}
    dismissed = "defining" if "defining" in said else "feature" if "reject" in said else "limits"
    row = {
        "conditions": _conditions(cause["conditions"]),
        "alerted": incident["alerted"] or incident["opened"],
        "answered_mark": max((id for id, *_ in until_fix), default=0) if fix and fix["state"] == "reopened" else 0,
        "dismissed": dismissed if incident["dismissed"] else None,
    }
    _add(cursor, "incidents", [cause | incident | stamp | row])

    ended = None if incident["dismissed"] else incident["closed"]
    gone = "SELECT sentence FROM events WHERE line = ? AND incident = ? AND event = 'cause_gone' ORDER BY id DESC"
    why = next((sentence for (sentence,) in cursor.execute(gone, key).fetchall()), "")
    pieces, clearest = _pieces(cause["conditions"], incident["told_levels"]), incident["clearest"] or cause
    share = clearest["exposed"]["parts"] / (clearest["exposed"]["parts"] + clearest["others"]["parts"]) / len(pieces)
    shared = {
        "incident": incident["id"],
        "found": incident["opened"],
        "until": ended and (cause["until"] or ended),
        "hold_from": cause["since"] or datetime.fromisoformat(incident["opened"]) - HELD_BEFORE,
        "hold_until": ended,
        "ended": ended,
        "absence": ended and ("rare" if " had it" in why or "been exposed since" in why else "harmless"),
        "effect": clearest | {"share": share, "usual": VANISHED * share},
        "fixes": [fix | {"mark": fixed}] if fix else [],
    }
    rows = [
        cause | stamp | shared | {"number": number} | dict.fromkeys(("conditions", "alerted_as", "held_values"), values)
        for number, values in enumerate(map(_conditions, pieces), start=1)
    ]
    _add(cursor, "exposures", rows)
    if fix or not ended:
        query = "UPDATE marks SET exposures = ? WHERE line = ? AND incident = ? AND action = 'fixed'"
        cursor.execute(query, [[row["number"] for row in rows], *key])


def _pieces(conditions: list[Json], told_levels: list[str]) -> list[list[Json]]:
    """Each level and each tail is an exposure."""
    first, *partners = conditions
    if first["levels"]:
        return [[first | {"levels": [level]}, *partners] for level in sorted({*first["levels"], *told_levels})]
    if first["below"] is None or first["above"] is None or first["above"] < first["below"]:
        return [conditions]
    return [[first | {side: None}, *partners] for side in ("above", "below")]


def _conditions(conditions: list[Json]) -> list[Json]:
    return [own | {"usual": [{"level": level, "median": at} for level, at in own["usual"]]} for own in conditions]
