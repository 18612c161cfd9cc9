"""Fetches all that bears on a line's parts: their conditions, their components, and the same for those in turn."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from datetime import datetime

import pyarrow as pa
import pyarrow.compute as pc

from analysis.parts.components import DEEPEST, INTO
from analysis.parts.links import CLOCKS_APART
from analysis.quality.trained import Trained
from analysis.selection import PartTest
from scrapwatch.engine.conditions import with_readings
from scrapwatch.settings import Settings
from storage.archive import whole_parts
from storage.components import Roles, list_roles, namings, read_components
from storage.database import Database
from storage.dating import TICK
from storage.names import used_names
from storage.records import CELLS_PER_WINDOW, Span
from stream.histories import ARCHIVE, feature_names, with_only

FEWEST_PARTS = 1000  # in a window, however many values their components have


def completed(
    database: Database,
    settings: Settings,
    line: str,
    span: Span,
    named: Collection[str] = (),
    depth: int = DEEPEST,
) -> Span:
    """The parts are to have the `named` features, if their records allow it. Blocks."""
    span = with_readings(database, settings, line, span, named)
    if not depth or span.records["components"].null_count == len(span.records):
        return span
    components = {
        made_on: completed(database, settings, made_on, found, named, depth - 1)
        for made_on, found in _components(database, span.records)
    }
    return span._replace(components=components)


def _components(database: Database, records: pa.Table) -> Iterator[tuple[str, Span]]:
    """Each line whose parts these records name, with those parts."""
    built_in, roles = namings(records), list_roles(database)
    lines = pc.unique(built_in["line"]).to_pylist()
    for made_on in dict.fromkeys(made_on for line in lines for _, made_on in roles.get(line, ())):
        if len(own := built_in.filter(pc.field("made_on") == made_on)):
            end = pc.max(records["dated"]).as_py() + CLOCKS_APART.item()
            yield made_on, read_components(database, made_on, own, end)


def records_within(database: Database, records: pa.Table) -> pa.Table:
    """Those of the components that these records name, at all levels, each once. Blocks."""
    found = ARCHIVE.empty_table()
    for _ in range(DEEPEST):
        tables = (own.records.select(ARCHIVE.names).cast(ARCHIVE) for _, own in _components(database, records))
        records = pa.concat_tables([found[:0], *tables])
        records = records.filter(pc.invert(pc.is_in(records["seq"], found["seq"].combine_chunks())))
        found = pa.concat_tables([found, records])
    return found


def for_predictors(database: Database, settings: Settings, line: str, span: Span, trained: Iterable[Trained]) -> Span:
    """With what these predictors look at. Most look at no component, and are asked twice a second. Blocks."""
    named = [name for own in trained for name in own.predictor.columns]
    needed = any(INTO in text for text in (*named, *settings.options(line).exclude))
    return completed(database, settings, line, span, named, DEEPEST * needed)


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
    exclude = settings.options(line).exclude
    batches = whole_parts(database, [line], start, end + TICK, settings.retention.archive_after)
    records = pa.concat_tables(with_only(rows, [*features, *_tested(rows, exclude)]) for rows in batches)
    span = completed(database, settings, line, Span(records, start, end), features)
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
