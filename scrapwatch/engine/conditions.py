"""Fetches the readings that a line's parts met, from the line itself and from the halls that serve it."""

from collections.abc import Collection
from datetime import datetime

import pyarrow.compute as pc

from scrapwatch.settings import Settings
from storage.database import Database
from storage.readings import ReadingSpan, count_readings, read_readings
from storage.records import Readings, Span


def with_readings(database: Database, settings: Settings, line: str, span: Span, named: Collection[str] = ()) -> Span:
    """Those of the time of its records, and none later. The parts are to have the `named` features. Blocks."""
    options, counts = settings.options(line), count_readings(database)
    rules = options.condition_rules
    sources = [name for name in dict.fromkeys([line, *rules.sources]) if name in counts]
    if not sources or not len(span.records):
        return span
    times: dict[str, datetime] = pc.min_max(span.records["dated"]).as_py()
    reach = ReadingSpan(times["min"] - rules.lead, times["max"], rules.reach)
    tables = [table for name in sources for table in read_readings(database, name, reach)]
    return span._replace(readings=Readings(line, tables, rules, (*named, *options.exclude)))
