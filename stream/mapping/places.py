"""Where and when each row belongs: its line, part, station and time."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from analysis.parts.assembly import as_labels
from analysis.parts.history import WHOLE_PART
from storage.record import DEFAULT_LINE
from stream.errors import InputError
from stream.limits import MAX_LINES, MAX_NAME_LENGTH, MAX_STATIONS_PER_LINE
from stream.mapping.dates import has_times_of_day, is_clock
from stream.mapping.file_times import time_columns, utc_times
from stream.mapping.roles import Roles
from stream.mapping.table import CLOCK_WORDS, Table
from stream.names import clean, column, counted, listed, matching, words

NO_READ = ("", "-", "?", "n/a", "null", "none", "nan", "noread", "no read", "no_read")  # scanners write these
TIME_WORDS = {"time", "timestamp", "datetime", "ts", "zeit", "zeitstempel", "zeitpunkt", "stamp", "date"}
NEARLY_FULL = 0.95
ROUNDED_SERIAL = r"\d[.,]\d+[eE]\+\d+"
ID_SEPARATOR = "/"
ROW_DIGITS = 9
REAL_TIMES = pd.Timestamp("1971-01-01", tz="UTC")  # running numbers come out earlier


def find_places(table: Table, roles: Roles) -> tuple[pd.DataFrame, list[str], bool]:
    """The places, under the table's row numbers; the columns that they came from; and whether the times are real."""
    frame = table.frame
    ids = [column(frame, name, "--id") for name in roles.id or filter(None, [table.roles.get("id")])]
    line = [column(frame, roles.line_column, "--line-column")] if roles.line_column else []
    station = [column(frame, roles.station_column, "--station-column")] if roles.station_column else []
    if (station or roles.name_column) and not ids:
        raise InputError("a part has several rows in this table, so --id must name the column that tells which part")
    clock = time_columns(table, roles.time) if roles.time else _evident_time(table, roles)
    times = utc_times(table, clock) if clock else pd.to_datetime(frame.index.to_series(), unit="s", utc=True)
    timed = bool(clock) and times.max() >= REAL_TIMES
    places = pd.DataFrame(
        {
            "line": _names(table, line, clean(roles.line or "") or DEFAULT_LINE, MAX_LINES),
            "part": _parts(table, ids),
            "station": _names(table, station, WHOLE_PART, MAX_STATIONS_PER_LINE),
            "time": times.dt.as_unit("us"),
        }
    )
    if (timeless := times.isna().to_numpy()).any():
        first = table.where(int(timeless.argmax()))
        table.notes.append(
            f"left out {counted(timeless.sum(), 'row')} with nothing in {listed(clock, 'or')}: first {first}"
        )
        places = places[~timeless]
    if places.empty:
        raise InputError(f"--time {listed(clock)}: no row has a time")
    if timed:
        zone = table.layout.timezone
        local = (moment.tz_convert(zone or "UTC") for moment in (times.min(), times.max()))
        span = " to ".join(f"{moment.tz_localize(None).isoformat(' ', 'minutes')}" for moment in local)
        assumed = zone is None and getattr(frame[clock[0]].dtype, "tz", None) is None
        table.notes.append(f"time: {listed(clock)}, {span} {zone or 'UTC'}{' (--timezone if local)' * assumed}")
    elif clock:
        table.notes.append(f"time: {listed(clock)} holds no dates, so it gives only the order")
    else:
        dated = [name for name in frame if frame[name].dtype.kind == "M" or words(name) == {"date"}]
        hint = f"--time may be {listed(dated, 'or')}" if dated else "--time COL"
        table.notes.append(f"time: none given ({hint}), so the order of the rows is the clock")
    return places, [*ids, *line, *station, *clock], timed


def _evident_time(table: Table, roles: Roles) -> list[str]:
    """The format's own time, the only full column of dates with times of day, or the only date and time of day."""
    if "time" in table.roles:
        return [table.roles["time"]]
    ignored = {name for pattern in roles.ignore for name in matching(list(table.frame), pattern, table.headings)}
    frame = table.frame
    dates = [name for name in frame if frame[name].dtype.kind == "M" and name not in ignored]
    dates = [name for name in dates if frame[name].notna().mean() >= NEARLY_FULL]
    if stamps := [name for name in dates if has_times_of_day(frame[name])]:
        stamps = [name for name in stamps if frame[name].notna().all() or words(name) <= TIME_WORDS]
        named = [name for name in stamps if words(name) <= TIME_WORDS]
        return next((found for found in (stamps, named) if len(found) == 1), [])
    clocks = [name for name in frame if name not in ignored and is_clock(frame[name])]
    clocks = [name for name in clocks if words(name) <= TIME_WORDS | CLOCK_WORDS]  # a cycle time is no clock
    return [*dates, *clocks] if len(dates) == len(clocks) == 1 else []


def _labels(table: Table, name: str) -> pd.Series:
    labels = as_labels(table.frame[name])
    if labels.str.contains(r"[\x00-\x1f\x7f]").any():
        labels = labels.map(clean, na_action="ignore")
    if (too_long := labels.str.len() > MAX_NAME_LENGTH).any():
        raise InputError(
            f"{name}, {table.where(int(too_long.argmax()))}: over the limit of {MAX_NAME_LENGTH} characters"
        )
    return labels


def _names(table: Table, source: Sequence[str], default: str, most: int) -> pd.Categorical:
    if not source:
        return pd.Categorical.from_codes(np.zeros(len(table.frame), np.int8), [default])
    labels = _labels(table, source[0]).fillna(default)
    counts = labels.value_counts()
    if len(counts) > most:
        raise InputError(f"{source[0]} has {len(counts):,} different names; the limit is {most:,}")
    commonest: dict[str, str] = {}
    return pd.Categorical(labels.map({name: commonest.setdefault(name.casefold(), name) for name in counts.index}))


def _parts(table: Table, ids: Sequence[str]) -> pd.Series:
    if not ids:
        return _made_up(table)
    first, *others = (_labels(table, name) for name in ids)
    parts = first.str.cat(others, sep=ID_SEPARATOR) if others else first
    rounded = first.str.fullmatch(ROUNDED_SERIAL)
    if rounded.any() and first[rounded].duplicated().any():
        row = int(rounded.argmax())
        raise InputError(
            f"--id {ids[0]}, {table.where(row)}: a spreadsheet has rounded the serial to {first.iloc[row]}, so parts "
            "cannot be told apart; export the column as text, or leave out --id"
        )
    unread = parts.isna() | parts.str.lower().isin(NO_READ)
    if not unread.any():
        return parts
    where = table.where(int(unread.argmax()))
    table.notes.append(f"{counted(unread.sum(), 'row')} with no {listed(ids)}, each taken as a part: first {where}")
    return parts.mask(unread, _made_up(table))


def _made_up(table: Table) -> pd.Series:
    """From the file's content and the row: the same whenever it is read, and in the order of the rows."""
    pieces = []
    for origin in table.origins:
        rows = pc.utf8_lpad(pa.array(origin.rows).cast(pa.string()), ROW_DIGITS, "0")
        pieces.append(pc.binary_join_element_wise(origin.digest, rows, "-"))
    return pd.Series(pd.array(pa.chunked_array(pieces), dtype="str"))
