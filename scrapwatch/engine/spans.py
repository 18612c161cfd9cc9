"""Fetches all that bears on a line's parts: their conditions, their components, and the same for those in turn."""

from collections.abc import Collection, Sequence
from datetime import datetime

import pyarrow as pa
import pyarrow.compute as pc

from analysis.parts.components import DEEPEST, INTO
from analysis.parts.links import CLOCKS_APART
from analysis.selection import PartTest
from scrapwatch.engine.conditions import with_readings
from scrapwatch.settings import Settings
from storage.archive import whole_parts
from storage.components import Roles, list_roles, namings, read_components
from storage.database import Database
from storage.dating import TICK
from storage.names import used_names
from storage.records import CELLS_PER_WINDOW, Span
from stream.histories import feature_names, with_only

FEWEST_PARTS = 1000  # in a window, however many values their components have


def completed(
    database: Database,
    settings: Settings,
    line: str,
    span: Span,
    *,
    at_every_station: bool = False,
    depth: int = DEEPEST,
) -> Span:
    """Blocks."""
    span = with_readings(database, settings, line, span, at_every_station=at_every_station)
    if not depth or span.records["components"].null_count == len(span.records):
        return span
    named, end = namings(span.records), pc.max(span.records["dated"]).as_py() + CLOCKS_APART.item()
    components = {}
    for made_on in dict.fromkeys(made_on for _, made_on in list_roles(database).get(line, ())):
        if len(own := named.filter(pc.field("made_on") == made_on)):
            found = read_components(database, made_on, own, end)
            components[made_on] = completed(
                database, settings, made_on, found, at_every_station=at_every_station, depth=depth - 1
            )
    return span._replace(components=components)


def most_parts(database: Database, line: str, limit: int) -> int:
    """Of a window, in which the components' values take room too."""
    roles = list_roles(database)
    return (
        min(limit, max(CELLS_PER_WINDOW // max(_width(database, roles, line), 1), FEWEST_PARTS))
        if line in roles
        else limit
    )


def _width(database: Database, roles: Roles, line: str, depth: int = DEEPEST) -> int:
    named = roles.get(line, ()) if depth else ()
    widths = {made_on: _width(database, roles, made_on, depth - 1) for made_on in {made_on for _, made_on in named}}
    by_role = {role: max(widths[made_on] for other, made_on in named if other == role) for role, _ in named}
    return len(used_names(database, line, "value")) + sum(by_role.values())


def span_between(
    database: Database, settings: Settings, line: str, start: datetime, end: datetime, features: Collection[str]
) -> Span:
    """The parts of any span, archived or not, with these features and those that `exclude` tests. Blocks."""
    exclude, batches = (
        settings.options(line).exclude,
        whole_parts(database, [line], start, end + TICK, settings.retention.archive_after),
    )
    records = pa.concat_tables(with_only(rows, [*features, *_tested(rows, exclude)]) for rows in batches)
    span = completed(database, settings, line, Span(records, start, end), at_every_station=True)
    return span if any(INTO in text for text in exclude) else _narrowed(span, features)


def _narrowed(span: Span, features: Collection[str]) -> Span:
    """With only those of the components' values that these features may be."""
    if span.components is None:
        return span
    names = {name[at + 1 :] for name in features for at, letter in enumerate(name) if letter == INTO}
    components = {
        line: _narrowed(own._replace(records=with_only(own.records, names)), names)
        for line, own in span.components.items()
    }
    return span._replace(components=components)


def _tested(rows: pa.Table, exclude: Sequence[str]) -> list[str]:
    known = feature_names(rows) if exclude else []
    return [name for text in exclude for name in PartTest.parse(text).names(known)]
