"""Which parts belong on a hold list. A list is all that any window has put on it, so it only grows."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime

import numpy as np
import pandas as pd
from msgspec.structs import replace

from analysis.causes.exposure import exposed
from analysis.columns import moments
from analysis.findings import Condition
from analysis.incident import Exposure, Incident
from analysis.parts.assembly import Parts
from analysis.parts.components import INTO
from analysis.watch import words
from analysis.watch.stock import untried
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
        for table in _with_untried(parts, exposure, incident.closed)
    ]
    if not tables:
        return pd.DataFrame(columns=COLUMNS)
    held = pd.concat(tables).sort_values("exposed", ascending=False, kind="stable")
    return held.drop_duplicates(["incident", "row"])[list(COLUMNS)].reset_index(drop=True)


def _with_untried(parts: Parts, own: Exposure, closed: datetime | None) -> Iterator[pd.DataFrame]:
    """Parts from before the first exposed one have had their say in when it began."""
    reasons = words.hold_reasons(own.values)
    yield from (tables := list(held_by(parts, own, closed, reasons)))
    if own.values[0].feature in parts.components.paths and (wider := untried(own)):
        first = min((table["row"].min() for table in tables if len(table)), default=0)
        yield from (table[table["row"] >= first] for table in held_by(parts, wider, closed, reasons))


def held_by(parts: Parts, own: Exposure, closed: datetime | None, reasons: Sequence[str]) -> Iterator[pd.DataFrame]:
    """Also each part that names an exposed component whose values it lacks: a spare, or one that another part names."""
    if (table := _held(parts, own, closed, reasons)) is not None:
        yield table
    links = parts.components.links
    if links is None or INTO not in own.values[0].feature:
        return
    for (role, line), named in links[links["source"] >= 0].groupby(["role", "line"]):
        if (inner := within(own, role)) and len(inner.values) == len(own.values):
            for table in held_by(parts.components.made[line], inner, closed, reasons):
                table = table.rename(columns={"row": "source"}).merge(named[["row", "source"]]).drop(columns="source")
                yield table.assign(part=parts.ids.array[table["row"]], first_seen=parts.time.array[table["row"]])


def within(exposure: Exposure, role: str) -> Exposure | None:
    """As the component's own line knows it, without any partners from elsewhere. None unless it lies in that role."""
    prefix = role + INTO

    def inside(values: Sequence[Condition]) -> tuple[Condition, ...]:
        return tuple(
            replace(
                own,
                **{key: name.removeprefix(prefix) for key in ("feature", "minus", "by") if (name := getattr(own, key))},
            )
            for own in values
            if all(name.startswith(prefix) for name in own.columns)
        )

    if not inside(exposure.values[:1]):
        return None
    limit = exposure.limit and inside([exposure.limit])[0]
    return replace(
        exposure, conditions=inside(exposure.conditions), held_values=inside(exposure.held_values), limit=limit
    )


def _held(parts: Parts, own: Exposure, closed: datetime | None, all_reasons: Sequence[str]) -> pd.DataFrame | None:
    time = station_times(parts, own.values[0].feature)
    first, last = (time, time) if own.station is not None else (moments(parts.time), moments(parts.visits.max(axis=1)))
    span = between(last, own.held_from, None) & between(first, None, own.hold_until or closed)
    if not span.any():
        return None
    inside = exposed(parts.features, own.values)
    near = exposed(parts.features, own.values if own.limit else own.held_values)
    rows = np.flatnonzero(span & (inside | (near & between(time, own.onset, own.until))))
    (*reasons, plain), time = all_reasons, time[rows]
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
