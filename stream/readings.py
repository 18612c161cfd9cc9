"""Turns stored, archived or decoded readings into the tags that the analysis takes, and tags back into records."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import UTC
from heapq import merge
from itertools import groupby, repeat
from operator import attrgetter, itemgetter

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from analysis.conditions.join import Tags
from analysis.conditions.tags import Tag
from storage.record import NO_PART, NOT_READ, Record
from stream.limits import MAX_TAGS_PER_LINE


def tags_by_line(tables: Sequence[pa.Table]) -> dict[str, Tags]:
    """From readings with an archive's `seq`, `turn`, `line`, `dated`, `station`, `numbers` and `texts`."""
    lines = {line for table in tables for line in pc.unique(table["line"]).to_pylist()}
    return {line: _tags([table.filter(pc.field("line") == line) for table in tables]) for line in sorted(lines)}


def serving(tags: Mapping[str, Tags], line: str, sources: Iterable[str]) -> Tags:
    """Where a tag is in several, the line's own counts, and then that of the source that is named first."""
    return {name: tag for own in reversed([line, *sources]) for name, tag in tags.get(own, {}).items()}


def _tags(tables: list[pa.Table]) -> Tags:
    cells = pa.concat_tables(
        (_cells(table, kind) for table in tables for kind in ("numbers", "texts")), promote_options="default"
    )
    if not len(cells):
        return {}
    names = cells["name"].unify_dictionaries().combine_chunks()
    tag, numbers = names.indices.to_numpy(), cells["numbers"].to_numpy()
    times, stations = cells["dated"].to_numpy(), cells["station"]
    is_text = cells["texts"].is_valid().to_numpy()
    texts = np.full(len(cells) if is_text.any() else 0, None)
    texts[np.flatnonzero(is_text)] = cells["texts"].drop_null().to_numpy()
    order = np.lexsort((cells["seq"].to_numpy(), cells["turn"].to_numpy(), tag))
    rows = np.split(order, np.flatnonzero(np.diff(tag[order])) + 1)
    return {
        names[own[0]].as_py(): Tag.of(
            stations[own[-1]].as_py(), times[own], numbers[own], texts[own] if is_text[own].any() else None
        )
        for own in sorted(rows, key=len, reverse=True)[:MAX_TAGS_PER_LINE]
    }


def _cells(table: pa.Table, kind: str) -> pa.Table:
    """A row for each value."""
    entries = table[kind].cast(pa.list_(table[kind].type.field(0).with_nullable(True)))
    names, values = (pc.struct_field(pc.list_flatten(entries), place) for place in (0, 1))
    rows = {name: table[name] for name in ("seq", "turn")}
    rows |= {"dated": table["dated"].cast(pa.timestamp("us")), "station": pc.dictionary_encode(table["station"])}
    cells = pa.table(rows).take(pc.list_parent_indices(entries))
    return cells.append_column("name", pc.dictionary_encode(names)).append_column(kind, values)


def reading_records(line: str, tags: Tags) -> Iterator[Record]:
    """Oldest first, with one record for all that a station's tags read at one moment."""
    stations = sorted({tag.station for tag in tags.values()})
    return merge(*(_station_records(line, own, tags) for own in stations), key=attrgetter("time"))


def count_reading_records(tags: Tags) -> int:
    stations = {tag.station for tag in tags.values()}
    times = (np.concatenate([tag.times for tag in tags.values() if tag.station == own]) for own in stations)
    return sum(len(np.unique(own)) for own in times)


def _station_records(line: str, station: str, tags: Tags) -> Iterator[Record]:
    readings = [
        zip(tag.times.tolist(), repeat(name.removeprefix(f"{station}.") if station else name), tag.values)
        for name, tag in tags.items()
        if tag.station == station
    ]
    for time, own in groupby(merge(*readings, key=itemgetter(0)), key=itemgetter(0)):
        values = {name: value if value == value else NOT_READ for _, name, value in own}
        yield Record(line=line, part=NO_PART, time=time.replace(tzinfo=UTC), station=station, values=values)
