"""A hold list as it stands now. Windows add the parts that they see; the rest are added when someone asks for it."""

from datetime import datetime
from typing import NamedTuple

import numpy as np
import pandas as pd

from analysis.incident import Incident
from analysis.parts.assembly import Parts
from analysis.parts.when import with_clock
from analysis.selection import columns_of, excluded, only
from analysis.watch.holds import holds_of
from scrapwatch.engine.board import Line
from scrapwatch.engine.rows import hold_rows
from scrapwatch.engine.spans import span_between
from scrapwatch.engine.stock import DETAILS, exposed_components, in_component, whereabouts
from scrapwatch.part_lists import component_serials, part_table
from scrapwatch.settings import Settings
from storage.components import list_roles
from storage.database import Database
from storage.dating import TICK
from storage.facts import new_entry
from storage.holds import add_holds, list_holds
from storage.records import LATEST
from stream.histories import parts_of

STOCK_HEADINGS = {
    "component_line": "line",
    "part": "part",
    "first_seen": "first seen",
    "result": "result",
    "place": "where",
    "built_into_line": "built in on line",
    "built_into": "built into",
    "passed": "passed the station",
    "added": "added",
    "reason": "reason",
}


class Listed(NamedTuple):
    """The first two tables have a row for each part on the list, released or not."""

    holds: pd.DataFrame  # as stored, and whether the part is `exposed` by the limits and times that now stand
    parts: pd.DataFrame  # its result and values, which are empty where its records have been deleted
    components: pd.DataFrame  # the second list, like `holds`, with each one's result and whereabouts

    @property
    def both(self) -> pd.DataFrame:
        return pd.concat([self.holds, self.components[self.holds.columns]], ignore_index=True)

    def stock_sheet(self, timezone: str | None = None) -> pd.DataFrame:
        """The components that are still held."""
        held = self.components[self.components["mark"].isna()]
        return _in_zone(held[list(STOCK_HEADINGS)].rename(columns=STOCK_HEADINGS), timezone or "UTC")

    def sheet(self, timezone: str | None = None) -> pd.DataFrame:
        """The parts that are still held, with times in this zone."""
        why = self.holds[["passed", "added", "reason"]].set_axis(["passed the station", "added", "reason"], axis=1)
        who = self.holds[["part", "first_seen"]].set_axis(["part", "first seen"], axis=1)
        who, why = (_in_zone(table, timezone or "UTC") for table in (who, why))
        return pd.concat([who, self.parts.iloc[:, 2:], why], axis=1)[self.holds["mark"].isna()]


def hold_list(database: Database, settings: Settings, line: Line, incident: Incident, clock: datetime) -> Listed:
    """Reads the records of its whole span, up to `clock` and archived or not. Blocks."""
    marks = [mark.id for mark in line.standing_marks()]
    passed = list_holds(database, line.name, incident.id, marks)["passed"].to_pylist()
    start = min(*(own.held_from for own in incident.exposures), *passed[:1], clock)
    end = max(*(own.hold_until or incident.closed or clock for own in incident.exposures), *passed[-1:], start)
    conditions = (own for exposure in incident.exposures for own in exposure.values)
    features = list(dict.fromkeys([*(name for own in conditions for name in own.columns), *incident.cause.features]))
    all_roles = list_roles(database)
    roles, options = all_roles.get(line.name, ()), settings.options(line.name)
    if any(in_component(own, roles) for own in incident.exposures):
        end = max(end, clock)  # its times are those of making, and a component may be built in at any later time
    parts = parts_of(span_between(database, settings, line.name, start, end, features))
    stock = exposed_components(database, settings, line.name, incident, LATEST - TICK)

    counted = ~excluded(options.exclude, columns_of(parts) if options.exclude else {}, len(parts), options.timezone)
    due = holds_of(with_clock(only(parts, counted), options), [incident])
    if not line.catching_up:  # else what is shown lags behind the records, and may have ended long since
        with database.writing() as cursor:
            for own in (due, stock):
                add_holds(cursor, line.name, new_entry(cursor), clock, hold_rows(own))
    holds = list_holds(database, line.name, incident.id, marks).to_pandas()
    rows = _rows_of(holds, parts)
    holds["exposed"] = np.isin(rows, np.flatnonzero(counted)[due["row"][due["exposed"].astype(bool)].to_numpy(int)]) | (
        rows < 0
    )
    components = list_holds(database, line.name, incident.id, marks, components=True).to_pandas()
    table = pd.concat([part_table(parts, features, settings.measures), component_serials(parts, features)], axis=1)
    if (rows >= 0).any() and any(made_on == line.name for own in all_roles.values() for _, made_on in own):
        into = whereabouts(database, line.name, parts, np.unique(rows[rows >= 0]))[["line", "part"]]
        into.columns = [STOCK_HEADINGS["built_into_line"], STOCK_HEADINGS["built_into"]]
        table = pd.concat([table, into], axis=1)
    return Listed(holds, table.reindex(rows).reset_index(drop=True), _with_details(components, stock))


def _with_details(held: pd.DataFrame, stock: pd.DataFrame) -> pd.DataFrame:
    """A component that the limits and times no longer take in keeps its place on the list, without them."""
    keys = ["component_line", "part", "first_seen"]
    held = held.merge(stock[[*keys, "exposed", *DETAILS]].astype(held[keys].dtypes), "left", keys)
    return held.assign(exposed=held["exposed"].eq(True))


def _in_zone(table: pd.DataFrame, timezone: str) -> pd.DataFrame:
    return table.assign(
        **{name: times.dt.tz_convert(timezone) for name, times in table.select_dtypes("datetimetz").items()}
    )


def _rows_of(holds: pd.DataFrame, parts: Parts) -> np.ndarray:
    """Each one's row among the parts, or -1."""
    if holds.empty:
        return np.array([], dtype=int)
    wanted = holds[["part", "first_seen"]].sort_values("first_seen")
    known = pd.DataFrame({"part": parts.ids, "first_seen": parts.time, "last": parts.last_seen})
    found = pd.merge_asof(wanted, known.astype(wanted.dtypes).reset_index(), on="first_seen", by="part")
    rows = found["index"].where(found["first_seen"] <= found["last"], -1)
    return rows.set_axis(wanted.index).sort_index().to_numpy(dtype=int)
