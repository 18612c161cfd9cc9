"""Short ways to hand tables to the analysis."""

import pandas as pd

from analysis.parts.assembly import assemble
from analysis.parts.history import History, Sheet

KEYS = ["part", "time", "result"]


def sheet_of(frame, measured=()):
    frame = frame.reset_index(drop=True)
    records = frame.reindex(columns=KEYS).astype({"part": "str", "result": "str"})
    records["time"] = pd.to_datetime(records["time"], utc=True).dt.as_unit("us")
    values = frame.drop(columns=[*KEYS, "station", *measured], errors="ignore")
    kinds = {name: float if pd.api.types.is_numeric_dtype(values[name]) else "category" for name in values}
    return Sheet(records, values.astype(kinds), frame[list(measured)].astype(float))


def history_of(frame, measured=()):
    """From a row for each record, with `part`, `time`, `result`, perhaps `station`, and features."""
    if "station" not in frame:
        return History({"": sheet_of(frame, measured)})
    stations = {name: rows.dropna(axis=1, how="all") for name, rows in frame.groupby("station")}
    return History({name: sheet_of(rows, [m for m in measured if m in rows]) for name, rows in stations.items()})


def parts_of(frame, measured=()):
    return assemble(history_of(frame, measured))
