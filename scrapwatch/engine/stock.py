"""The second hold list of a cause in a component: the exposed components that are in none of the line's parts."""

from collections.abc import Iterator, Sequence
from datetime import datetime

import numpy as np
import pandas as pd
import pyarrow as pa
from msgspec.structs import replace

from analysis.columns import moments
from analysis.incident import Exposure, Incident
from analysis.parts.assembly import Parts
from analysis.parts.components import DEEPEST, INTO, as_component
from analysis.parts.links import CLOCKS_APART, sources
from analysis.watch import words
from analysis.watch.holds import held_by, within
from analysis.watch.stock import untried
from scrapwatch.engine.line_report import Found
from scrapwatch.engine.spans import span_between
from scrapwatch.part_lists import part_table
from scrapwatch.settings import Settings
from storage.components import Roles, assemblies_of, list_roles
from storage.database import Database
from stream.histories import made_of

COLUMNS = ("incident", "exposure", "component_line", "part", "first_seen", "passed", "reason", "exposed", "place")
DETAILS = ("result", "built_into_line", "built_into", "built_at")
TOLD_IN = ("new_cause", "cause_gone")


def in_component(exposure: Exposure, roles: Sequence[tuple[str, str]]) -> bool:
    return any(exposure.values[0].feature.startswith(role + INTO) for role, _ in roles)


def exposed_components(
    database: Database, settings: Settings, line: str, incident: Incident, end: datetime
) -> pd.DataFrame:
    """Those made by `end`, built in or not, at each level from the cause up. Blocks, and raises ArchiveError."""
    roles = list_roles(database)
    tables = [
        table.assign(incident=incident.id)
        for exposure in incident.exposures
        for own in _reaches(exposure)
        for table in _below(
            database, settings, roles, line, _capped(own, incident), words.hold_reasons(own.values), end
        )
    ]
    if not tables:
        return pd.DataFrame(columns=[*COLUMNS, *DETAILS])
    # Where two lines make the stators, a core in one line's stator is elsewhere only as the other line sees it.
    found = pd.concat(tables, ignore_index=True).assign(traced=lambda own: own["place"] == words.BUILT_IN)
    found = found.sort_values(["traced", "exposed"], ascending=False, kind="stable")
    return found.drop_duplicates(["component_line", "part", "first_seen"])[[*COLUMNS, *DETAILS]]


def _reaches(exposure: Exposure) -> list[Exposure]:
    """Each costs a reading of the components' records, and only the margin of a limit is not in the wider one."""
    if (wider := untried(exposure)) is None:
        return [exposure]
    return [wider] if exposure.held_values == exposure.conditions else [exposure, wider]


def _capped(exposure: Exposure, incident: Incident) -> Exposure:
    return replace(exposure, hold_until=exposure.hold_until or incident.closed)


def _below(
    database: Database,
    settings: Settings,
    roles: Roles,
    line: str,
    exposure: Exposure,
    reasons: Sequence[str],
    end: datetime,
    depth: int = DEEPEST,
) -> Iterator[pd.DataFrame]:
    for role, made_on in roles.get(line, ()) if depth else ():
        if (own := within(exposure, role)) is None:
            continue
        yield from _below(database, settings, roles, made_on, own, reasons, end, depth - 1)
        last = end if in_component(own, roles.get(made_on, ())) else min(own.hold_until or end, end)
        features = [name for condition in own.values for name in condition.columns]
        made = made_of(span_between(database, settings, made_on, own.held_from, max(last, own.held_from), features))
        parts = as_component(made_on, made)
        if not (tables := [table for table in held_by(parts, own, None, reasons) if len(table)]):
            continue
        held = pd.concat(tables).reset_index(drop=True)
        into = whereabouts(database, made_on, parts, held["row"].to_numpy())
        on_path = (into["line"] == line) & (into["role"] == role)
        yield held.assign(
            component_line=made_on,
            place=np.select([into["line"].isna(), on_path], [words.IN_STOCK, words.BUILT_IN], words.ELSEWHERE),
            result=part_table(made.parts, [], settings.measures).iloc[held["row"], 2].array,
            built_into_line=into["line"].array,
            built_into=into["part"].array,
            built_at=into["time"].array,
        )


def whereabouts(database: Database, line: str, parts: Parts, rows: np.ndarray) -> pd.DataFrame:
    """For each of these rows, the `line`, `part`, `role` and `time` at which it was built in, if it was. Blocks."""
    since = parts.time.iloc[rows].min().to_pydatetime() - CLOCKS_APART.item()
    named = assemblies_of(database, line, pa.array(parts.ids.iloc[rows].unique(), pa.string()), since).to_pandas()
    named["row"] = sources(parts, named["serial"], moments(named["time"]))
    # It is where it was named last, since a scrapped part's components may be used again.
    return named.drop_duplicates("row", keep="last").set_index("row").reindex(rows)


def with_stock(database: Database, settings: Settings, line: str, found: Found, *, all_recent: bool) -> Found:
    """Adds the components of a window's new causes, or of all recent ones, and tells of them in its alerts. Blocks."""
    incidents, end = found.report.incidents, found.report.watch.end
    if end is None or not any(INTO in own.values[0].feature for one in incidents for own in one.exposures):
        return found
    roles, events, tables = list_roles(database).get(line, ()), list(found.events), []
    for incident in (one for one in incidents if any(in_component(own, roles) for own in one.exposures)):
        alerts = [at for at, event in enumerate(events) if event.incident == incident.id and event.event in TOLD_IN]
        recent = not incident.dismissed and (incident.closed or end) > end - settings.windows.lookback
        if alerts or (all_recent and recent):
            tables.append(components := exposed_components(database, settings, line, incident, end))
            parts = int((found.holds["incident"] == incident.id).sum())
            # In a backlog, the window knows nothing of the parts that these went into afterwards.
            places = components["place"].mask(components["built_at"] > end, words.IN_STOCK)
            held, exposed = (
                own.groupby(["component_line", places]).size().to_dict()
                for own in (components, components[components["exposed"].astype(bool)])
            )
            for at in alerts:
                told = (
                    words.both_lists(parts, held) if events[at].event == "new_cause" else words.left_in_stock(exposed)
                )
                events[at] = replace(events[at], sentence=". ".join(filter(None, [events[at].sentence, told])))
    return found._replace(events=events, components=pd.concat(tables) if tables else None)
