"""A historian's export as tags: wide, with a column for each tag, or long, with a row for each reading."""

import re
from collections.abc import Iterable, Iterator
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa
from msgspec.structs import replace

from analysis.conditions.join import Tags
from analysis.conditions.tags import FAULT_WORDS, Tag
from analysis.parts.assembly import as_labels
from analysis.parts.history import WHOLE_PART
from analysis.vocabulary import NO_VALUE, listed, words
from storage.record import DEFAULT_LINE
from stream.errors import InputError
from stream.limits import MAX_TAGS_PER_LINE
from stream.mapping.conditions import is_good
from stream.mapping.guess.numbers import typed
from stream.mapping.guess.places import REAL_TIMES, TIME_WORDS, evident_time
from stream.mapping.guess.times import CLOCKS_GO_BACK, is_newest_first, recognise_times, utc_times
from stream.mapping.mapping import CONDITION_FILES, Mapping, several
from stream.mapping.places import read_names
from stream.mapping.table import Table
from stream.mapping.tables import table_of
from stream.mapping.values import Values
from stream.names import column, counted, key
from stream.sources.files import Source

# Each as `key` spells it, the likeliest first.
TAG_NAMES: tuple[str, ...] = ("tag", "tagname", "tagpath", "varname", "variable", "point", "pointname", "itemid")
TAG_NAMES += ("item", "parameter", "signal", "metric", "name", "sensor", "channel", "messstelle", "tagid")
VALUE_NAMES = ("value", "varvalue", "realvalue", "floatvalue", "val", "reading", "wert", "messwert")
QUALITY_NAMES = ("quality", "opcquality", "qualitycode", "dataquality", "qualität", "statuscode", "status", "q")
TAG_QUALITY = re.compile(r"(?:(.+?)[ ._:-]+)?\(?(?:quality|qualität)\)?(?: \(\d+\))?", re.IGNORECASE)
TAG_VALUE = re.compile(r"[ ._:-]+\(?(?:value|wert)\)?$", re.IGNORECASE)
SETTING = f"[mapping.{CONDITION_FILES}]"

Cells = tuple[str, pd.Series, pd.Series | None]  # a tag's name, its cells, and whether each is of good quality


def read_historian(files: Iterable[Source], mapping: Mapping) -> tuple[dict[str, Tags], list[str]]:
    """Each line's tags, and notes, of which the first says what was read. Raises InputError."""
    # All stays as written for now: "Bad" ends a reading, and an empty cell does not.
    table = table_of(files, replace(mapping, categories=("*",)))
    table.propose(categories=mapping.categories)
    clock = _clock(table)
    _propose_columns(table, clock)
    mapping, frame = table.mapping, table.frame
    times = utc_times(table, clock)
    if not times.max() >= REAL_TIMES:
        raise InputError(f"{_files(table)}: {listed(clock)} holds no dates, so its readings cannot be joined to parts")
    if (timeless := times.isna()).any():
        table.notes.append(
            f"left out {counted(timeless.sum(), 'row')} without a time: {table.where(timeless.idxmax())}"
        )
    places = pd.DataFrame({own: _names(table, own) for own in ("line", "station")})[~timeless]
    taken = {*clock, *several(mapping.line), *several(mapping.station)}
    values, lines = Values(mapping, nested=False), dict[str, dict[str, Tag]]()
    tagged = _names(table, "tag") if mapping.tag else None
    for (line, station), rows in places.groupby(["line", "station"]):
        own = frame.loc[rows.index]
        found = _wide(table, own, taken) if tagged is None else _long(table, own, tagged)
        for name, cells, good in found:
            if use := values.use(name):
                full = (
                    use.name if station == WHOLE_PART or use.name.startswith(f"{station}.") else f"{station}.{use.name}"
                )
                numbers, texts = _readings(table, full, cells if good is None else cells.where(good), use.category)
                moments = _in_turn(table, times[cells.index]).to_numpy("datetime64[us]")
                lines.setdefault(line or DEFAULT_LINE, {})[full] = Tag.of(station, moments, numbers, texts)
    if not lines:
        raise InputError(f"{_files(table)} holds no readings")
    zone = table.mapping.timezone or "UTC"
    span = " to ".join(f"{moment.tz_convert(zone):%Y-%m-%d %H:%M}" for moment in (times.min(), times.max()))
    tags = counted(len({name for own in lines.values() for name in own}), "tag")
    notes = [note for note in dict.fromkeys(table.notes) if not (mapping.tag and note.startswith("an hour came twice"))]
    return dict(lines), [f"{_files(table)}: {tags}, {span} {zone}", *notes]


def _files(table: Table) -> str:
    return listed((origin.name for origin in table.origins), most=3)


def _clock(table: Table) -> tuple[str, ...]:
    frame, given = table.frame, [column(table.frame, name, "`time`") for name in several(table.mapping.time)]
    named = given or [name for name in frame if words(name) & TIME_WORDS and words(name) <= TIME_WORDS | {"utc", "t"}]
    for name in [] if table.mapping.time_format else frame.select_dtypes("str"):
        recognise_times(table, name)
        if name in named and frame[name].dtype == "str":  # a count of seconds, or a spreadsheet's day
            frame[name] = typed(name, pa.array(frame[name]), table.decimal, table.where, [], told=False)
    if clock := given or evident_time(table) or named[: len(named) == 1]:
        return tuple(clock)
    raise InputError(f"{_files(table)}: no single column holds the readings' times; name it as `time` in {SETTING}")


def _propose_columns(table: Table, clock: tuple[str, ...]) -> None:
    """A table is long if it has a column of tags and one of values."""
    given, names = table.mapping, [name for name in table.frame if name not in clock]
    by_key = {key(name): name for name in names}

    def find(setting: str, usual: tuple[str, ...]) -> str | None:
        if stated := getattr(given, setting):
            return column(names, stated, f"`{setting}`") if isinstance(stated, str) else stated
        return next((by_key[own] for own in usual if own in by_key), None)

    table.propose(line=find("line", ("line",)), station=find("station", ("station",)))
    tag = tuple(column(names, own, "`tag`") for own in several(given.tag)) or find("tag", TAG_NAMES)
    value = find("value", VALUE_NAMES)
    if not (tag or value) and len(names) == 2 and _names_tags(table.frame, clock, *names):
        tag, value = names
    if given.tag and not value:
        raise InputError(f"{_files(table)}: name the column with the tags' values as `value` in {SETTING}")
    if tag and value:
        table.propose(tag=tag, value=value, quality=find("quality", QUALITY_NAMES))
    elif given.quality:
        table.propose(quality=find("quality", ()))
    elif table.frame.duplicated([*clock, *several(table.mapping.line), *several(table.mapping.station)]).mean() > 0.4:
        raise InputError(
            f"{_files(table)} has several rows for each time. If each holds one tag's reading, "
            f"name its columns as `tag` and `value` in {SETTING}"
        )


def _names_tags(frame: pd.DataFrame, clock: tuple[str, ...], tag: str, value: str) -> bool:
    """Whether times repeat, with a word beside each that tells their rows apart."""
    worded = frame[tag].dtype == "str" and frame[tag].str.contains(r"[^\W\d]").all()
    return bool(worded and frame.duplicated(list(clock)).mean() > 0.4 > frame.duplicated([*clock, tag]).mean())


def _names(table: Table, setting: str) -> pd.Series:
    source = getattr(table.mapping, setting)
    names = pd.Series(table.read(table.frame, lambda batch: read_names(batch, source, table.mapping)), dtype="str")
    if (count := names.nunique()) > MAX_TAGS_PER_LINE:
        raise InputError(f"{listed(several(source))} has {count:,} names; the limit is {MAX_TAGS_PER_LINE:,}")
    return names


def _long(table: Table, rows: pd.DataFrame, tags: pd.Series) -> Iterator[Cells]:
    good = _good(table, table.mapping.quality) if table.mapping.quality else None
    for name, cells in rows[table.mapping.value].groupby(tags[rows.index]):
        if name:
            yield name, cells, None if good is None else good[cells.index]


def _wide(table: Table, rows: pd.DataFrame, taken: set[str]) -> Iterator[Cells]:
    """A column of qualities is for the tag that it names, for the column before it, or alone for the whole row."""
    names = [name for name in rows if name not in taken and rows[name].dtype.kind != "M"]
    matches = {name: match for name in names if (match := TAG_QUALITY.fullmatch(name))}
    tags = [name for name in names if name not in matches and name != table.mapping.quality]
    qualities: dict[str, str | None] = dict.fromkeys(tags, table.mapping.quality)
    for name, match in matches.items():
        before = [own for own in names[: names.index(name)] if own in tags]
        if not match[1]:
            qualities |= dict.fromkeys(before[-1:] if len(matches) > 1 else list(qualities), name)
        elif meant := [own for own in tags if key(match[1]) in (key(own), key(TAG_VALUE.sub("", own)))]:
            qualities[meant[0]] = name
        else:
            qualities[name] = table.mapping.quality  # such as the air's
    for name, quality in qualities.items():
        cells = rows[name].dropna()
        if len(cells := cells[~cells.str.casefold().isin(NO_VALUE)] if cells.dtype == "str" else cells):
            yield name, cells, _good(table, quality)[cells.index] if quality else None


def _good(table: Table, name: str) -> pd.Series:
    cells, mapping = as_labels(table.frame[name]), table.mapping
    if not mapping.good:  # a whole column shows what 0 means: most readings are good
        zero = cells == "0"
        named = pd.Series(table.each(cells.mask(zero), partial(is_good, mapping))).eq(True)
        good = named | cells.isna() | (zero & (not named.any()))
    else:
        good = pd.Series(table.each(cells, partial(is_good, mapping))).ne(False)
    if not good.any():
        said = listed(cells.dropna().unique(), most=4)
        raise InputError(f"{name} says of no reading that it is good, but {said}: set `good` in {SETTING}")
    if not good.all():
        table.notes.append(f"{name}: {counted((~good).sum(), 'row')} of bad quality, which count as not read")
    return good


def _readings(table: Table, name: str, cells: pd.Series, category: bool) -> tuple[np.ndarray, np.ndarray | None]:
    """As numbers, or as texts. A reading that failed is NaN, and has no text."""
    if cells.dtype == "str":
        cells = cells.mask(cells.str.casefold().isin(FAULT_WORDS | NO_VALUE))
        if not category:
            where = cells.index
            cells = typed(
                name, pa.array(cells), table.decimal, lambda at: table.where(where[at]), table.notes, told=False
            )
    if cells.dtype == np.float64 and not category:
        return cells.to_numpy(), None
    labels = as_labels(cells).replace(table.mapping.labels.get(name, {}))
    return np.full(len(cells), np.nan), labels.to_numpy(object, na_value=None)


def _in_turn(table: Table, times: pd.Series) -> pd.Series:
    """A long table that is sorted by tag goes through the hour that comes twice once for each."""
    if not table.mapping.tag or table.mapping.repeated_hour or (zone := table.mapping.timezone) in (None, "UTC"):
        return times
    wall = times.dt.tz_convert(zone).dt.tz_localize(None)
    later = wall.dt.tz_localize(zone, ambiguous=np.zeros(len(wall), bool)).dt.tz_convert("UTC")
    twice = times[times < later][:: -1 if is_newest_first(times) else 1]
    again = (twice.diff() < -CLOCKS_GO_BACK).groupby(twice.dt.date).cummax()
    return times.mask(again.reindex(times.index, fill_value=False).astype(bool), later)
