"""Turns stored, archived or decoded records into the tables that the analysis takes."""

from collections.abc import Collection, Iterable

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from analysis.conditions.join import OWN_NAME_TAKEN, Tags, with_conditions
from analysis.parts.assembly import Parts, as_labels, assemble
from analysis.parts.components import Made, with_components
from analysis.parts.history import CODE_SEPARATOR, LINE_SEPARATOR, WHOLE_PART, History, Sheet
from storage.record import NO_PART, Record, stored_components
from storage.records import COMPONENTS, TIME, Readings, Span
from stream.junk import usable_names, with_real_stations
from stream.limits import MAX_COMPONENTS_PER_RECORD
from stream.readings import serving, tags_by_line

ARCHIVE = pa.schema(
    {
        "seq": pa.int64(),
        "turn": pa.int64(),
        "line": pa.string(),
        "part": pa.string(),
        "time": TIME,
        "dated": TIME,
        "station": pa.string(),
        "result": pa.list_(pa.string()),
        "numbers": pa.map_(pa.string(), pa.float64()),
        "texts": pa.map_(pa.string(), pa.string()),
        "measured": pa.map_(pa.string(), pa.float64()),
        "components": COMPONENTS,
    }
)
FEW_WORDS = 3  # a sensor has a few words for "no reading"; a column with more holds names
FEWEST_READINGS = 20  # different ones, to show that a column that is mostly words is a sensor's


def is_archive(schema: pa.Schema) -> bool:
    needed = set(ARCHIVE.names) - {"turn", "dated", "components"}  # older files lack these
    return needed <= set(schema.names) and pa.types.is_map(schema.field("numbers").type)


def as_archive(records: Iterable[Record]) -> pa.Table:
    """The records are in order of arrival."""
    rows = []
    for seq, record in enumerate(records):
        values = list(zip(record.features, record.values.values(), strict=True))
        numbers = [value for value in values if not isinstance(value[1], str)]
        texts = [value for value in values if isinstance(value[1], str)]
        fields = (seq, seq, record.line, record.part, record.time, record.time, record.station, record.codes)
        cells = (numbers, texts, record.measured, stored_components(record.components))
        rows.append(dict(zip(ARCHIVE.names, (*fields, *cells), strict=True)))
    return pa.Table.from_pylist(rows, ARCHIVE)


def archive_histories(table: pa.Table) -> dict[str, History]:
    """Of the parts. Records of conditions are left to `archive_tags`."""
    if pc.any(is_reading := pc.equal(table["part"], NO_PART)).as_py():
        table = table.filter(pc.invert(is_reading))
    return {line: line_history(rows) for line, rows in _split(table, "line").items()}


def archive_tags(table: pa.Table) -> dict[str, Tags]:
    return tags_by_line([table.filter(pc.field("part") == NO_PART)])


def parts_of(span: Span) -> Parts:
    return made_of(span).parts


def made_of(span: Span) -> Made:
    """The parts with their conditions, and then with their components, which have their own."""
    history = line_history(span.records)
    parts = with_stored_conditions(assemble(history, (span.start, span.end)), history, span.readings)
    if span.components is not None:
        made = {line: made_of(own) for line, own in span.components.items()}
        parts = with_components(span.records["line"][0].as_py(), parts, history, made)
    return Made(parts, history)


def with_stored_conditions(parts: Parts, history: History, readings: Readings | None) -> Parts:
    if readings is None:
        return parts
    tags = serving(tags_by_line(readings.tables), readings.line, readings.rules.sources)
    return with_conditions(parts, history, tags, readings.rules, named=readings.named)


def line_history(table: pa.Table) -> History:
    """From one line's rows, in any order, with the columns of an archive."""
    table = with_real_stations(table)
    order = np.lexsort((table["seq"].to_numpy(), table["turn"].to_numpy()))
    if (np.diff(order) < 0).any():
        table = table.take(order)
    stations = _split(table, "station") or {WHOLE_PART: table}
    return History({station: _sheet(rows) for station, rows in stations.items()})


def feature_names(table: pa.Table) -> list[str]:
    return [name for own in ("numbers", "texts") for name in pc.unique(table[own].combine_chunks().keys).to_pylist()]


def with_only(table: pa.Table, features: Collection[str]) -> pa.Table:
    """An archive's rows without the other features. One stays that a condition has had to give its name up to."""
    features = [*features, *(name.removesuffix(OWN_NAME_TAKEN) for name in features)]
    for column in ("numbers", "texts"):
        maps = table[column].cast(ARCHIVE.field(column).type).combine_chunks()
        kept = pc.is_in(maps.keys, pa.array(list(features), pa.string())).to_numpy(zero_copy_only=False)
        offsets = np.append(0, np.cumsum(kept))[maps.offsets.to_numpy()].astype(np.int32)
        narrow = pa.MapArray.from_arrays(offsets, maps.keys.filter(kept), maps.items.filter(kept))
        table = table.set_column(table.column_names.index(column), column, narrow)
    return table.select(ARCHIVE.names).cast(ARCHIVE)


def _split(table: pa.Table, column: str) -> dict[str, pa.Table]:
    names = sorted(pc.unique(table[column]).to_pylist())
    return {name: table if len(names) == 1 else table.filter(pc.equal(table[column], name)) for name in names}


def _sheet(rows: pa.Table) -> Sheet:
    index = pd.RangeIndex(len(rows))
    result = pc.binary_join(rows["result"], CODE_SEPARATOR).to_pandas().astype("str")
    said, time = (rows[name].cast(ARCHIVE.field(name).type).to_pandas() for name in ("time", "dated"))
    part = rows["part"].to_pandas()
    if not time.equals(said):
        time = time.groupby([part, said]).transform("min")  # a correction of a misdated record stays one
    records = pd.DataFrame({"part": part, "time": time, "result": result.where(result != "")})
    values = _columns(rows["numbers"])
    for name, texts in _columns(rows["texts"]).items():
        values[name] = of_one_type(values[name], texts) if name in values else texts
    measured = _columns(rows["measured"])
    frames = [pd.DataFrame(own, index, copy=False) for own in (values, measured)]
    return Sheet(records, frames[0], frames[1], _components(rows["components"]))


def _components(named: pa.ChunkedArray) -> pd.DataFrame | None:
    if named.null_count == len(named):
        return None
    rows = pc.list_parent_indices(named).to_numpy()
    role, line, part = (pc.struct_field(pc.list_flatten(named), name) for name in ("role", "line", "part"))
    roles, cells = pc.dictionary_encode(role).combine_chunks(), pc.binary_join_element_wise(line, part, LINE_SEPARATOR)
    ids, columns = roles.indices.to_numpy(), {}
    counts = np.bincount(ids)
    usable = counts * usable_names(counts, np.bincount(rows).max(), len(named))
    for at in np.argsort(-usable, kind="stable")[: min(np.count_nonzero(usable), MAX_COMPONENTS_PER_RECORD)]:
        places = np.full(len(named), -1)
        places[rows[ids == at]] = np.flatnonzero(ids == at)
        columns[roles.dictionary[at].as_py()] = cells.take(pa.array(places, mask=places < 0)).to_pandas().astype("str")
    return pd.DataFrame(columns, pd.RangeIndex(len(named)))


def _columns(maps: pa.ChunkedArray) -> dict[str, pd.Series]:
    entries = maps.cast(pa.list_(maps.type.field(0).with_nullable(True)))
    rows = pc.list_parent_indices(entries).to_numpy()
    if not len(rows):
        return {}
    keys, items = (pc.struct_field(pc.list_flatten(entries), place) for place in (0, 1))
    keys = pc.dictionary_encode(keys).combine_chunks()
    ids = keys.indices.to_numpy()
    used = usable_names(np.bincount(ids, minlength=len(keys.dictionary)), np.bincount(rows).max(), len(maps))
    if not (kept := used[ids]).all():
        rows, ids, items = rows[kept], ids[kept], items.filter(kept)
    names, columns = keys.dictionary.filter(used).to_pylist(), (np.cumsum(used, dtype=np.int32) - 1)[ids]
    if pa.types.is_floating(items.type):
        numbers = np.full((len(names), len(maps)), np.nan)
        numbers[columns, rows] = items.to_numpy()
        return {name: pd.Series(column, copy=False) for name, column in zip(names, numbers, strict=True)}
    places = np.full((len(names), len(maps)), -1)
    places[columns, rows] = np.arange(len(rows))
    return {
        name: items.take(pa.array(column, mask=column < 0)).to_pandas().astype("str").astype("category")
        for name, column in zip(names, places, strict=True)
    }


def of_one_type(numbers: pd.Series, texts: pd.Series) -> pd.Series:
    """A value that changed type in mid-stream: 17 and "17" are one carrier, and "ERR" is a reading that is missing."""
    texts = texts.astype("str")
    parsed = pd.to_numeric(texts, errors="coerce").astype(float)
    parsed = parsed.where(np.isfinite(parsed))
    words = texts[texts.notna() & parsed.isna()]
    merged = numbers.fillna(parsed)
    # Whole numbers that seldom repeat are readings too. A few stray ones among names are not.
    readings = (merged.dropna() % 1).any() or merged.nunique() > np.sqrt(merged.count())
    stray = merged.count() < len(words) and merged.nunique() < FEWEST_READINGS
    if words.empty or (words.nunique() <= FEW_WORDS and readings and not stray):
        return merged
    return as_labels(merged).fillna(texts).astype("category")
