"""One part: its records, its values among its neighbours', its predictions and its hold lists."""

from collections.abc import Collection, Iterator, Mapping
from datetime import datetime, timedelta

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from analysis.explore.part_rows import EXCLUDED, GOOD, PENDING, RECOVERED, SCRAPPED
from analysis.explore.unusual import standing_of
from analysis.parts.links import CLOCKS_APART
from analysis.quality.options import Measure
from analysis.stations import natural
from scrapwatch.engine.board import Line
from scrapwatch.engine.ledger import Ledger
from scrapwatch.engine.marks import find_incident
from scrapwatch.public import exploring
from storage.archive import whole_history
from storage.components import assemblies_of, list_roles, namings
from storage.database import Database
from storage.dating import TICK
from storage.errors import ArchiveError
from storage.holds import holds_of_part
from storage.records import LATEST
from storage.stretches import read_stretch

STATES = {EXCLUDED: "excluded", PENDING: "pending", GOOD: "good", RECOVERED: "recovered", SCRAPPED: "failed"}
NEIGHBOURS = 1000  # on either side


def sightings(
    line: str, ledger: Ledger, serial: str, spans: Collection[tuple[datetime, datetime]]
) -> list[exploring.Sighting]:
    zone = ledger.options.timezone or "UTC"
    return [
        exploring.Sighting(line=line, timezone=zone, first_seen=first, last_seen=last, state=STATES[fate])
        for first, last, fate in ledger.find(serial, spans)
    ]


def trace(
    database: Database,
    lines: Mapping[str, Line],
    ledger: Ledger,
    serial: str,
    part: exploring.Sighting,
    namesakes: Collection[exploring.Sighting],
    limits: Mapping[str, Measure],
) -> tuple[exploring.PartTrace, list[str]]:
    """With the reasons why any archive could not be read."""
    line, span = lines[part.line], (part.first_seen, part.last_seen + TICK)
    stored, faults = read_stretch(database, line.name, span, timedelta(), ledger.index.through, serial)
    records = list(_records(stored))
    predictions = whole_history(
        database, "predictions", [line.name], *span, parts=pa.array([serial]), skip_missing=True
    )
    fields = exploring.PartPrediction.__struct_fields__
    holders = [lines[name] for name in dict.fromkeys([line.name, *list_roles(database)]) if name in lines]
    built_into = []
    try:
        built_into = _built_into(database, serial, part, namesakes)
    except ArchiveError as error:
        faults.append(str(error).rpartition(": ")[0])
    found = exploring.PartTrace(
        part=part,
        records=records,
        values=list(_values(ledger, serial, part.first_seen, limits)),
        predictions=[
            exploring.PartPrediction(**row)
            for rows in predictions
            for row in rows.select(fields).to_pylist()
            if row["out_of_tolerance"] is not None
        ],
        holds=[
            exploring.PartHold(
                line=own.name, incident=name, code=incident.code, reason=reason, added=added, released=released
            )
            for own in holders
            for name, reason, added, released in holds_of_part(
                database, own.name, [mark.id for mark in own.standing_marks()], serial, *span, line.name
            )
            if (incident := find_incident(database, own, name))
        ],
        components=_links(
            namings(stored.sort_by([("dated", "ascending"), ("turn", "ascending")])), "made_on", "serial"
        ),
        built_into=built_into,
    )
    return found, faults


def _built_into(
    database: Database, serial: str, part: exploring.Sighting, namesakes: Collection[exploring.Sighting]
) -> list[exploring.PartLink]:
    """A record means the last part that had the serial by then."""
    starts = [own.first_seen for own in namesakes if own.line == part.line]
    since = part.first_seen - CLOCKS_APART.item() * (min(starts) == part.first_seen)
    until = min((start for start in starts if start > part.first_seen), default=LATEST)
    named = assemblies_of(database, part.line, pa.array([serial]), since)
    return _links(named.filter(pc.field("time") < until), "line", "part", replacing=False)


def _links(named: pa.Table, line: str, part: str, *, replacing: bool = True) -> list[exploring.PartLink]:
    """Each once, at its first time. `line` and `part` are the columns with the other end of the link."""
    rows, links = named.to_pylist(), {}
    last = {row["role"]: (row["role"], row[line], row[part]) for row in rows}
    for row in rows:
        if (key := (row["role"], row[line], row[part])) not in links:
            replaced = replacing and last[row["role"]] != key
            links[key] = exploring.PartLink(role=key[0], line=key[1], part=key[2], time=row["time"], replaced=replaced)
    return list(links.values())


def _records(stored: pa.Table) -> Iterator[exploring.PartRecord]:
    """Records of one station and time add to or correct each other. After its verdict, a later time is a retest."""
    said: dict[tuple[str, datetime], dict[str, float | str]] = {}
    judged: dict[str, datetime] = {}
    rows = stored.to_pylist()
    verdict_times = {(row["station"], row["time"]) for row in rows if row["result"]}
    retested: set[str] = set()
    for row in sorted(rows, key=lambda row: (row["dated"], row["turn"], row["seq"])):
        station, moment = row["station"], (row["station"], row["time"])
        values = dict(row["numbers"] + row["texts"] + row["measured"])
        says = values | ({"result": ", ".join(row["result"])} if row["result"] else {})
        before = said.get(moment, {})
        replaced = {name: before[name] for name, value in says.items() if before.get(name, value) != value}
        if moment in verdict_times and judged.setdefault(station, row["time"]) != row["time"]:
            retested.add(station)
        again = station in retested and (moment in verdict_times or not row["measured"])
        yield exploring.PartRecord(
            station=station or None,
            time=row["time"],
            arrived=row["arrived"],
            kind="correction" if replaced else "addition" if moment in said else "retest" if again else "record",
            result=row["result"],
            values=values,
            replaced=replaced,
        )
        said[moment] = before | says


def _values(
    ledger: Ledger, serial: str, time: datetime, limits: Mapping[str, Measure]
) -> Iterator[exploring.PartValue]:
    """Those that count, beside the values of the parts that had not failed."""
    rows, place = ledger.around(serial, time, NEIGHBOURS)
    others = np.flatnonzero(((rows.fate == GOOD) | (rows.fate == PENDING)) & (np.arange(len(rows)) != place))
    neighbours = rows.values.iloc[others]
    for name in sorted(rows.values, key=natural):
        if pd.notna(value := rows.values[name].iloc[place]):
            value = value if isinstance(value, str) else float(value)
            standing = standing_of(value, neighbours[name])
            low, high = standing.usual or (None, None)
            yield exploring.PartValue(
                feature=name,
                value=value,
                usual_low=low,
                usual_high=high,
                share=standing.share,
                unusual=standing.unusual,
                out_of_tolerance=name in limits and isinstance(value, float) and limits[name].out_of_tolerance(value),
            )
