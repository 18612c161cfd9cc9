"""Where and when each row of a file belongs: its line, part, station and time."""

import numpy as np
import pandas as pd

from analysis.parts.assembly import as_labels
from analysis.parts.history import WHOLE_PART
from analysis.vocabulary import listed, words
from storage.record import DEFAULT_LINE
from stream.errors import InputError
from stream.limits import MAX_LINES, MAX_STATIONS_PER_LINE
from stream.mapping.guess.times import CLOCK_WORDS, has_times_of_day, is_clock, is_newest_first, utc_times
from stream.mapping.mapping import several
from stream.mapping.places import read_names
from stream.mapping.table import Table, commonest_spellings
from stream.names import column, counted, matching

TIME_WORDS = {"time", "timestamp", "datetime", "ts", "zeit", "zeitstempel", "zeitpunkt", "stamp", "date"}
NEARLY_FULL = 0.95
ROUNDED_SERIAL = r"\d[.,]\d+[eE]\+\d+"
ROW_DIGITS = 9
REAL_TIMES = pd.Timestamp("1971-01-01", tz="UTC")  # running numbers come out earlier


def find_places(table: Table) -> tuple[pd.DataFrame, bool]:
    """The places, under the table's row numbers, and whether the times are real."""
    frame, given = table.frame, table.mapping
    table.propose(part=tuple(column(frame, name, "--id") for name in several(given.part or table.roles.get("id"))))
    if (several(given.station) or given.name_column) and not table.mapping.part:
        raise InputError("a part has several rows in this table, so --id must name the column that tells which part")
    places = pd.DataFrame(
        {
            "line": _names(table, "line", DEFAULT_LINE, MAX_LINES),
            "part": _parts(table),
            "station": _names(table, "station", WHOLE_PART, MAX_STATIONS_PER_LINE),
        }
    )
    if not (clock := several(given.time) or evident_time(table)):
        dated = [name for name, kind in frame.dtypes.items() if kind.kind == "M" or words(name) == {"date"}]
        hint = f"--time may be {listed(dated, 'or')}" if dated else "--time COL"
        table.notes.append(f"time: none given ({hint}), so the order of the rows is the clock")
        return places.assign(time=pd.to_datetime(frame.index, unit="s", utc=True).as_unit("us")), False
    times = places["time"] = utc_times(table, clock)
    clock = several(table.mapping.time)
    if times.isna().all():
        raise InputError(f"--time {listed(clock)}: no row has a time")
    if (timeless := times.isna()).any():
        first = table.where(timeless.idxmax(), clock[0])
        table.notes.append(
            f"left out {counted(timeless.sum(), 'row')} with nothing in {listed(clock, 'or')}: first {first}"
        )
        places = places[~timeless]
    if times.max() < REAL_TIMES:
        table.notes.append(f"time: {listed(clock)} holds no dates, so it gives only the order")
        return places, False
    zone = table.mapping.timezone or "UTC"
    wall = places["time"].dt.tz_convert(zone).dt.tz_localize(None)
    span = " to ".join(moment.isoformat(" ", "minutes") for moment in (wall.min(), wall.max()))
    hint = " (--timezone if local)" * (table.mapping.timezone != given.timezone)
    table.notes.append(f"time: {listed(clock)}, {span} {zone}{hint}")
    return places if has_times_of_day(wall) or not table.mapping.part else _in_turn(table, places), True


def _in_turn(table: Table, places: pd.DataFrame) -> pd.DataFrame:
    """A date alone would make a retest on the same day a correction, so a part's rows are put a second apart."""
    names = [column(table.frame, name, "--name-column") for name in several(table.mapping.name_column)]
    keys = [*(cells for _, cells in places.items()), *(table.frame[name] for name in names)]
    turn = places.groupby(keys, dropna=False).cumcount(ascending=not is_newest_first(places["time"]))
    return places.assign(time=places["time"] + turn.astype("timedelta64[s]"))


def evident_time(table: Table) -> tuple[str, ...]:
    """The format's own time, the only full column of dates with times of day, or the only date and time of day."""
    if table.mapping.time_format and "time" not in table.roles:
        raise InputError("--time-format needs --time, to name the column that it speaks of")
    if "time" in table.roles:
        return (table.roles["time"],)
    ignored = [name for pattern in table.mapping.ignore for name in matching(table.frame, pattern, table.headings)]
    frame = table.frame.drop(columns=list(set(ignored))) if ignored else table.frame
    dates = [
        name for name, kind in frame.dtypes.items() if kind.kind == "M" and frame[name].notna().mean() >= NEARLY_FULL
    ]
    if stamps := [name for name in dates if has_times_of_day(frame[name])]:
        stamps = [name for name in stamps if frame[name].notna().all() or words(name) <= TIME_WORDS]
        named = [name for name in stamps if words(name) <= TIME_WORDS]
        return next((tuple(found) for found in (stamps, named) if len(found) == 1), ())
    clocks = [name for name in frame if words(name) <= TIME_WORDS | CLOCK_WORDS and is_clock(frame[name])]
    return (*dates, *clocks) if len(dates) == len(clocks) == 1 else ()  # a cycle time is no clock


def _names(table: Table, key: str, default: str, most: int) -> pd.Categorical:
    if isinstance(source := getattr(table.mapping, key), str):
        source = column(table.frame, source, f"--{key}-column")
        counts = as_labels(table.frame[source]).value_counts()
        if len(counts) > most:
            raise InputError(f"{source} has {len(counts):,} different names; the limit is {most:,}")
        table.propose(**{key: source})
        table.propose_labels(source, commonest_spellings(counts))
    if not source:
        return pd.Categorical.from_codes(np.zeros(len(table.frame), np.int8), pd.Index([default], dtype="str"))
    names = table.read(table.frame, lambda batch: read_names(batch, source, table.mapping))
    return pd.Categorical(pd.Series(names, dtype="str").replace("", default))


def _parts(table: Table) -> pd.Series:
    """A row without a serial gets one from the file's content and its place: the same whenever it is read."""
    ids = several(table.mapping.part)
    parts = pd.Series(table.read(table.frame, lambda batch: read_names(batch, ids, table.mapping)), dtype="str")
    if (rounded := parts[parts.str.match(ROUNDED_SERIAL)]).duplicated().any():
        raise InputError(
            f"--id {ids[0]}, {table.where(rounded.index[0], ids[0])}: a spreadsheet has rounded the serial to "
            f"{rounded.iloc[0]}, so parts cannot be told apart; export the column as text, or leave out --id"
        )
    if not (unread := parts == "").any():
        return parts
    if ids:
        where = table.where(unread.idxmax(), ids[0])
        table.notes.append(f"{counted(unread.sum(), 'row')} with no {listed(ids)}, each taken as a part: first {where}")
    digests = np.repeat([f"{origin.digest}-" for origin in table.origins], [len(own.rows) for own in table.origins])
    rows = pd.Series(np.concatenate([origin.rows for origin in table.origins])).astype("str").str.zfill(ROW_DIGITS)
    return parts.mask(unread, pd.Series(digests, dtype="str") + rows)
