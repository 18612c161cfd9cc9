"""Fetches the readings that a line's parts met, from the line itself and from the halls that serve it."""

from datetime import datetime

import pyarrow as pa
import pyarrow.compute as pc

from scrapwatch.settings import Settings
from storage.database import Database
from storage.readings import ReadingSpan, count_readings, read_readings
from storage.records import Readings, Span


def with_readings(
    database: Database, settings: Settings, line: str, span: Span, *, at_every_station: bool = False
) -> Span:
    """Blocks."""
    readings = readings_for(database, settings, line, span.records, at_every_station=at_every_station)
    return span._replace(readings=readings)


def readings_for(
    database: Database, settings: Settings, line: str, records: pa.Table, *, at_every_station: bool = False
) -> Readings | None:
    """Those of the time of these records of parts, and none later. Blocks."""
    rules, counts = settings.options(line).condition_rules, count_readings(database)
    sources = [name for name in dict.fromkeys([line, *rules.sources]) if name in counts]
    if not sources or not len(records):
        return None
    times: dict[str, datetime] = pc.min_max(records["dated"]).as_py()
    span = ReadingSpan(times["min"] - rules.lead, times["max"], rules.reach)
    tables = [table for name in sources for table in read_readings(database, name, span)]
    return Readings(line, tables, rules, at_every_station)
