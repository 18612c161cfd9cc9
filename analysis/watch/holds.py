"""Which parts belong on a hold list. A list is all that any window has put on it, so it only grows."""

from collections.abc import Iterable
from datetime import datetime

import numpy as np
import pandas as pd

from analysis.causes.exposure import exposed
from analysis.columns import moments
from analysis.incident import Exposure, Incident
from analysis.parts.assembly import Parts
from analysis.watch import words
from analysis.watch.trail import between, station_times

COLUMNS = ("incident", "exposure", "part", "first_seen", "passed", "reason", "exposed", "row")


def holds_of(parts: Parts, incidents: Iterable[Incident]) -> pd.DataFrame:
    """A row for each incident and part, whether or not the part has a verdict yet.

    `passed` is the station's time. `exposed` is false for a part that only a margin takes in.
    """
    tables = [
        table.assign(incident=incident.id)
        for incident in incidents
        for exposure in incident.exposures
        if (table := _held(parts, exposure, incident.closed)) is not None
    ]
    if not tables:
        return pd.DataFrame(columns=COLUMNS)
    held = pd.concat(tables).sort_values("exposed", ascending=False, kind="stable")
    return held.drop_duplicates(["incident", "row"])[list(COLUMNS)].reset_index(drop=True)


def _held(parts: Parts, own: Exposure, closed: datetime | None) -> pd.DataFrame | None:
    time = station_times(parts, own.values[0].feature)
    first, last = (time, time) if own.station is not None else (moments(parts.time), moments(parts.visits.max(axis=1)))
    span = between(last, own.held_from, None) & between(first, None, own.hold_until or closed)
    if not span.any():
        return None
    inside = exposed(parts.features, own.values)
    near = exposed(parts.features, own.values if own.limit else own.held_values)
    rows = np.flatnonzero(span & (inside | (near & between(time, own.onset, own.until))))
    (*reasons, plain), time = words.hold_reasons(own.values), time[rows]
    margins = [~inside[rows], ~between(last[rows], own.onset, None), ~between(time, None, own.until)]
    after_fix = ~between(time, None, own.fix.fixed_at if own.fix and own.fix.fixed_at >= own.held_from else None)
    return pd.DataFrame(
        {
            "exposure": own.number,
            "row": rows,
            "part": parts.ids.array[rows],
            "first_seen": parts.time.array[rows],
            "passed": pd.DatetimeIndex(time, tz="UTC"),
            "reason": np.select([*margins, after_fix], reasons, plain),
            "exposed": ~np.any(margins, axis=0),
        }
    )
