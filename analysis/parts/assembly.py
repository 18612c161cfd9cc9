"""Puts parts together from their records, which come in any order, twice, corrected and retested."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime

import numpy as np
import pandas as pd

from analysis.parts.history import CODE_SEPARATOR, WHOLE_PART, History, Sheet
from analysis.parts.identity import part_numbers
from analysis.summary_versions import one_meaning

NO_READING = 1e30  # instruments write 9.9e37, or the largest number that they have, for an overload
UNREAD = (-999, -999.9, -9999, -99999, -32768, 999, 999.9, 9999, 99999, 32767, 65535)
MANY_READINGS = 20  # different ones, which show a sensor and not a setting
FAR = 2  # times the range of the readings


@dataclass(frozen=True)
class Components:
    """What was built into some parts, whose `features`, `stations` and `visits` then hold the components' too."""

    links: pd.DataFrame | None = None  # `row`, `role`, `line`, `part`, `source` and `counts`, as `links_of` gives them
    made: Mapping[str, "Parts"] = field(default_factory=dict)  # by line
    paths: Mapping[str, str] = field(default_factory=dict)  # the component that a feature is of, such as `stator/core/`
    # For a component's station: the part's station that built it in, and how far along its own line it is, from 0 to 1.
    places: Mapping[str, tuple[str, float]] = field(default_factory=dict)
    untimed: bool = False
    faults: tuple[str, ...] = ()

    def renumbered(self, new_row: np.ndarray) -> "Components":
        """`new_row` holds each part's, or -1 for one that is left out."""
        if self.links is None:
            return self
        links = self.links.assign(row=new_row[self.links["row"]])
        return replace(self, links=links[links["row"] >= 0])


@dataclass(frozen=True)
class Parts:
    """A row for each part, ordered by the time it was first seen and then by name. Columns are ordered by name.

    `ids`, the times, `features`, `measured` and `visits` share a RangeIndex: the part's row.
    """

    ids: pd.Series  # serials, which several parts may share
    time: pd.Series  # first seen
    last_seen: pd.Series
    features: pd.DataFrame  # float64, or categories of strings in order
    measured: pd.DataFrame
    visits: pd.DataFrame  # a column for each station that sent records: when it first saw the part
    verdicts: pd.DataFrame  # first attempts only, a row for each code: `row`, `station`, `time`, `code` (or OK)
    stations: Mapping[str, str]  # the station of each feature; WHOLE_PART where its records name none
    timed: bool = True
    record_rows: Mapping[str, np.ndarray] = field(default_factory=dict)  # by station: each record's row, or -1
    conditions: frozenset[str] = frozenset()  # the features that are readings by time, which no station sent
    components: Components = Components()

    def keys(self, rows: np.ndarray) -> pd.Series:
        """Names that tell these parts from others with their serials."""
        return self.ids.iloc[rows] + "\n" + self.time.iloc[rows].astype("int64").astype("str")

    def rows(self, kept: np.ndarray) -> "Parts":
        """`kept` says it for each part. All columns stay. A new field with an entry for each part must be cut here."""
        new_row = np.append(np.where(kept, np.cumsum(kept) - 1, -1), -1)
        tables = ("ids", "time", "last_seen", "features", "measured", "visits")
        verdicts = self.verdicts.assign(row=new_row[self.verdicts["row"]])
        return replace(
            self,
            **{name: getattr(self, name)[kept].reset_index(drop=True) for name in tables},
            verdicts=verdicts[verdicts["row"] >= 0].reset_index(drop=True),
            record_rows={station: new_row[own] for station, own in self.record_rows.items()},
            components=self.components.renumbered(new_row),
        )

    @property
    def own_stations(self) -> list[str]:
        """Those of its own line that sent records."""
        return [name for name in self.visits if name != WHOLE_PART and name not in self.components.places]

    @property
    def sent(self) -> dict[str, str]:
        """`stations`, for only those features that the parts' own records hold."""
        joined = {*self.conditions, *self.components.paths}
        return {name: station for name, station in self.stations.items() if name not in joined}

    def __len__(self) -> int:
        return len(self.ids)


def assemble(history: History, on_line: tuple[datetime, datetime] | None = None) -> Parts:
    """All parts, or those with a record from the first to the last moment of `on_line`.

    The result does not depend on the order of columns, nor on that of records unless one corrects another.
    """
    whole = dict(sorted(history.sheets.items()))
    numbers = dict(zip(whole, part_numbers(list(whole.values())), strict=True))
    seen = pd.concat(sheet.records[["part", "time"]].assign(number=numbers[name]) for name, sheet in whole.items())
    if on_line:
        seen = seen[seen["number"].isin(seen["number"][seen["time"].between(*on_line)])]
    seen = seen.sort_values(["time"] if pd.Index(seen["time"]).is_unique else ["time", "part"])  # names sort slowly
    last_seen = seen.drop_duplicates("number", keep="last").set_index("number")["time"]
    seen = seen.drop_duplicates("number", ignore_index=True)
    ids = pd.Index(seen["number"])

    features: dict[str, pd.Series] = {}
    measured: dict[str, pd.Series] = {}
    stations: dict[str, str] = {}
    visits, verdicts = {}, []
    record_rows = {station: ids.get_indexer(own) for station, own in numbers.items()}
    for station, sheet in whole.items():
        sheet, rows = _first_attempts(sheet, record_rows[station])
        source = np.full(len(ids), -1)
        source[rows] = np.arange(len(rows))
        _spread(sheet.values, source, features)
        _spread(sheet.measured, source, measured)
        stations |= dict.fromkeys(sheet.values, station)
        visits[station] = sheet.records["time"].array.take(source, allow_fill=True)
        verdicts.append(_verdicts(sheet.records, rows, station))
    table = pd.DataFrame({name: _tidy(features[name]) for name in sorted(features)}, seen.index, copy=False)
    return Parts(
        ids=seen["part"],
        time=seen["time"],
        last_seen=last_seen.reindex(ids).reset_index(drop=True),
        features=one_meaning(table),
        measured=pd.DataFrame({name: _tidy(measured[name]) for name in sorted(measured)}, seen.index),
        visits=pd.DataFrame(visits, seen.index),
        verdicts=pd.concat(verdicts).sort_values(["row", "station", "code"], ignore_index=True),
        stations={name: stations.get(name, WHOLE_PART) for name in sorted(features)},
        timed=history.timed,
        record_rows=record_rows,
    )


def _first_attempts(sheet: Sheet, rows: np.ndarray) -> tuple[Sheet, np.ndarray]:
    """One record for each part that a station saw, with `judged`, the time of its verdict; and each one's row.

    `rows` holds the row of each record's part, or -1 where that is not wanted.
    """
    if (rows < 0).any():
        sheet, rows = sheet.rows(rows >= 0), rows[rows >= 0]
    if np.bincount(rows).max(initial=0) <= 1:
        return Sheet(sheet.records.assign(judged=sheet.records["time"]), sheet.values, sheet.measured), rows
    records = sheet.records.assign(part=rows)
    moment = records.groupby(["part", "time"]).ngroup()
    records, values, measured = (f.groupby(moment).last() for f in (records, sheet.values, sheet.measured))

    part = records["part"].rename(None)
    has_verdict = records["result"].notna()
    retested = has_verdict.groupby(part).cumsum() > 1
    records["judged"] = records["time"].where(has_verdict)
    # Quality measures come late as a rule, so a retest does not shut them out.
    firsts = [frame.groupby(part).first().reset_index(drop=True) for frame in (records, values[~retested], measured)]
    return Sheet(*firsts), firsts[0]["part"].to_numpy()


def _spread(frame: pd.DataFrame, source: np.ndarray, into: dict[str, pd.Series]) -> None:
    """Move a station's columns to the parts' rows. `source` holds each part's row in `frame`, or -1."""
    in_place = len(source) == len(frame) and np.array_equal(source, np.arange(len(source)))
    for name, column in frame.items():
        moved = column if in_place else pd.Series(column.array.take(source, allow_fill=True), dtype=column.dtype)
        if name in into:
            moved = _merged(moved, into[name])
        into[name] = moved


def _merged(column: pd.Series, other: pd.Series) -> pd.Series:
    if column.dtype == other.dtype == np.float64:
        return column.fillna(other)
    return as_labels(column).fillna(as_labels(other)).astype("category")


def as_labels(column: pd.Series) -> pd.Series:
    """Values as text, with carrier 17.0 as "17"."""
    if column.dtype == np.float64:
        column = column.map(lambda number: f"{number:.15g}", na_action="ignore")
    return column if column.dtype == "str" else column.astype("str")


def _tidy(column: pd.Series) -> pd.Series:
    if not isinstance(column.dtype, pd.CategoricalDtype):
        low, high = _ends(column.to_numpy())
        if low <= -NO_READING or high >= NO_READING:
            return _tidy(column.mask(column.abs() >= NO_READING))
        return column.mask(column.isin(unread)) if (unread := _fillers(column.to_numpy(), low, high)) else column
    names = column.dtype.categories
    used = np.bincount(column.array.codes + 1, minlength=len(names) + 1)[1:] > 0
    if used.all() and names.tolist() == sorted(names.tolist()):
        return column
    return column.cat.set_categories(names[used].sort_values())


def fillers(values: np.ndarray) -> list[float]:
    """A controller's -999 is no reading, where it lies far from all that are."""
    return _fillers(values, *_ends(values))


def _ends(values: np.ndarray) -> tuple[float, float]:
    return (np.fmin.reduce(values), np.fmax.reduce(values)) if len(values) else (0, 0)


def _fillers(values: np.ndarray, low: float, high: float) -> list[float]:
    own_sign = low < 0 and low % 1 == 0 and (values == low).sum() == (values < 0).sum() > 1  # any such number will do
    if not (own_sign or low in UNREAD or high in UNREAD):
        return []
    distinct = np.unique(values[~np.isnan(values)])
    suspect = np.isin(distinct, UNREAD) | (distinct < 0) & own_sign & (len(distinct) > MANY_READINGS)
    if not len(readings := distinct[~suspect]):
        return []
    reach = FAR * (readings[-1] - readings[0])
    # Beside a single other value, 65535 may be a signal's "on".
    far = (distinct < readings[0] - reach) | ((distinct > readings[-1] + reach) & (len(readings) > 1))
    return distinct[suspect & far].tolist()


def _verdicts(records: pd.DataFrame, rows: np.ndarray, station: str) -> pd.DataFrame:
    verdicts = pd.DataFrame({"row": rows, "station": station, "time": records["judged"], "code": records["result"]})
    verdicts = verdicts.dropna(subset="code").astype({"code": "str"})
    if verdicts["code"].str.contains(CODE_SEPARATOR, regex=False).any():
        verdicts = verdicts.assign(code=verdicts["code"].str.split(CODE_SEPARATOR)).explode("code")
    return verdicts.astype({"code": "str"})
