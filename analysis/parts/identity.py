"""Which records are of one part. A serial says so, unless it has come round again or is a stand-in.

docs/records.md has the rules in words. Files and the monitor both come through here.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from analysis.columns import moments
from analysis.parts.history import OK, Sheet
from analysis.parts.serials import count_up

NEIGHBOURS = 10  # on either side of a record, which show whether the counter has started again
SHORTEST_ROUND = 8  # records; a tester with a few nests repeats itself sooner
LONGEST_RECHECK = np.timedelta64(3, "D")  # of a good part: a weekend
STAND_IN_REPEATS = 5
STAND_IN_WORDS = (
    r"(\D*[^a-z\d])?(un(known|read|set|defined)|unbekannt|not?.?(read|serial|sn|id|code|scan)|n/?a|nan|none|null"
    r"|default|dummy|empty|error|invalid|missing|tbd)([^a-z\d]\D*)?|[-?*#_. ]*"
)
STAND_IN_RUNS = r"0{4,}|9{4,}|f{4,}|x{3,}"  # a counter passes these too, but once


def part_numbers(sheets: Sequence[Sheet]) -> list[np.ndarray]:
    """For each record of each sheet, a number that it shares with the other records of its part."""
    records = pd.concat([sheet.records for sheet in sheets], ignore_index=True)
    named = records["part"]
    numbers, serials = (np.arange(len(named)), pd.Index(named)) if count_up(named) else pd.factorize(named)
    ends = np.cumsum([len(sheet.records) for sheet in sheets])[:-1]
    own_serials = np.split(numbers, ends)
    stand_in = np.array(serials.str.fullmatch(STAND_IN_WORDS, case=False), dtype=bool)
    if any(np.bincount(own).max(initial=0) > 1 for own in own_serials):
        sightings = _sightings(sheets, own_serials)
        stand_in |= _repeated_stand_ins(sightings, serials)
        numbers = _numbered(sightings, numbers, moments(records["time"]))
    split = np.split(numbers, ends)
    unused = numbers.max(initial=0) + 1
    for at, (sheet, own) in enumerate(zip(sheets, own_serials, strict=True)):
        if (alone := stand_in[own]).any():
            split[at] = split[at].copy()
            split[at][alone] = unused + _contents(sheet.rows(alone))
            unused += alone.sum()
    return split


def _contents(sheet: Sheet) -> np.ndarray:
    """Equal records share a number, counted from 0."""
    whole = pd.concat([sheet.records, sheet.values, sheet.measured, sheet.components], axis=1, ignore_index=True)
    return pd.factorize(pd.util.hash_pandas_object(whole, index=False))[0]


def _sightings(sheets: Sequence[Sheet], serials: Sequence[np.ndarray]) -> pd.DataFrame:
    """A row for each serial, time and station with a value or a verdict, in that order.

    A sighting is a repeat where its station has said the same things of the serial before: `earlier` is then the row
    of that, and otherwise -1. `fresh` marks the repeats that are no retest.
    """
    stations = [_station_sightings(*own).assign(station=at) for at, own in enumerate(zip(sheets, serials, strict=True))]
    starts = np.cumsum([0, *map(len, stations)])
    table = pd.concat(stations, ignore_index=True)
    earlier = np.where(table["earlier"] < 0, -1, table["earlier"] + starts[table["station"]])
    order = np.lexsort((table["time"], table["serial"]))
    table = table.take(order).reset_index(drop=True)
    table["earlier"] = earlier = np.append(np.argsort(order), -1)[earlier[order]]

    repeat, time = earlier >= 0, table["time"].to_numpy()
    failures_before = (table["failed"].cumsum() - table["failed"]).to_numpy()
    table["after_failure"] = repeat & (failures_before > failures_before[earlier])
    table["away"] = np.where(repeat, time - time[earlier], np.timedelta64(0, "us"))
    table["round"] = np.where(repeat, table["place"] - table["place"].to_numpy()[earlier], 0)
    table["fresh"] = ~table["after_failure"] & (table["away"] > LONGEST_RECHECK)
    for _, own in table.sort_values("place").groupby("station"):
        table.loc[own.index[_came_round(own["round"].to_numpy(), own["after_failure"].to_numpy())], "fresh"] = True
    return table


def _station_sightings(sheet: Sheet, serials: np.ndarray) -> pd.DataFrame:
    """`place` counts them in order of time."""
    time = moments(sheet.records["time"])
    order = np.lexsort((time, serials))
    serial, time = serials[order], time[order]
    firsts = np.flatnonzero(np.r_[True, (serial[1:] != serial[:-1]) | (time[1:] != time[:-1])][: len(order)])
    serial, time, rows = serial[firsts], time[firsts], np.arange(len(firsts))
    serial_start = np.searchsorted(serial, serial)

    def last_before(says: np.ndarray) -> np.ndarray:
        last = np.r_[-1, np.maximum.accumulate(np.where(says, rows, -1))][:-1]
        return np.where(says & (last >= serial_start), last, -1)

    said, said_again, earlier = np.zeros(len(rows), int), np.zeros(len(rows), int), np.full(len(rows), -1)
    for _, column in [*sheet.values.items(), *(() if sheet.components is None else sheet.components.items())]:
        says = np.logical_or.reduceat(column.notna().to_numpy()[order], firsts)
        last = last_before(says)
        said, said_again, earlier = said + says, said_again + (last >= 0), np.maximum(earlier, last)
    result = sheet.records["result"].take(order).groupby(np.repeat(rows, np.diff([*firsts, len(order)]))).last()
    judged = result.notna().to_numpy()
    judged_before = last_before(judged)
    earlier = np.where(judged_before >= 0, judged_before, np.where(2 * said_again > said, earlier, -1))

    kept = judged | (said > 0)
    table = pd.DataFrame({"serial": serial, "time": time, "judged": judged, "failed": judged & (result != OK)})
    table["earlier"] = np.append(np.cumsum(kept) - 1, -1)[earlier]
    table["place"] = np.argsort(np.lexsort((order[firsts], time, ~kept)))
    return table[kept]


def _came_round(rounds: np.ndarray, after_failure: np.ndarray) -> np.ndarray:
    """Failed parts come back alone, for a retest. When a counter starts again, the good ones around them come too."""
    rounds = np.where(rounds >= SHORTEST_ROUND, rounds, 0)
    usual = np.full(len(rounds), np.nan)
    for step in (1, -1) if rounds.any() else ():
        telling = pd.Series(rounds[::step])[~after_failure[::step]]
        median = telling.rolling(NEIGHBOURS + 1, NEIGHBOURS // 2).quantile(0.5, "lower")
        side = median.reindex(range(len(rounds))).ffill().to_numpy()[::step]
        usual = np.fmin(usual, np.where(side > 0, side, np.nan))  # one shift's round may be shorter than the next's
    return 2 * rounds >= usual


def _repeated_stand_ins(sightings: pd.DataFrame, serials: pd.Index) -> np.ndarray:
    retests = sightings[(sightings["earlier"] >= 0) & ~sightings["fresh"]]
    stand_in = np.zeros(len(serials), dtype=bool)
    repeated = retests["serial"].unique()
    stand_in[repeated] = serials[repeated].str.fullmatch(STAND_IN_RUNS, case=False)
    for station, own in retests[retests["judged"] & ~retests["after_failure"]].groupby("station"):
        counts = np.bincount(own["serial"], minlength=len(serials))
        seen = sightings.loc[sightings["station"] == station, "serial"].unique()
        usual = np.quantile(np.append(counts[seen], 0), 0.5, method="lower")  # some stations judge each part often
        stand_in |= counts >= STAND_IN_REPEATS * (1 + usual)
    return stand_in


def _numbered(sightings: pd.DataFrame, serials: np.ndarray, times: np.ndarray) -> np.ndarray:
    """Each record is of the part that last began with its serial."""
    begins = sightings.take(_beginnings(sightings))
    if begins.empty:
        return serials
    serial, time = np.r_[begins["serial"], serials], np.r_[begins["time"].to_numpy(), times]
    order = np.lexsort((time, serial))
    begun = (order < len(begins)) | np.r_[True, np.diff(serial[order]) != 0]
    return np.cumsum(begun)[np.argsort(order)][len(begins) :]


def _beginnings(sightings: pd.DataFrame) -> np.ndarray:
    """Between a fresh repeat and the sighting that it repeats, a part began: at a first station, after a pause."""
    fresh = np.flatnonzero(sightings["fresh"])
    if not len(fresh):
        return fresh
    first_seen = sightings.groupby("serial")["time"].transform("first") == sightings["time"]
    once = ~sightings.duplicated(["serial", "station"])
    first_stations = first_seen[once].groupby(sightings["station"]).mean() > 0.5
    pause = sightings["time"].diff().fillna(pd.Timedelta(0)).to_numpy()
    at_entry = sightings["station"].map(first_stations).groupby([sightings["serial"], sightings["time"]])
    entering = at_entry.transform("any").to_numpy() & (pause > np.timedelta64(0))

    by_merit = np.lexsort((pause, entering))
    spans = np.c_[sightings["earlier"].to_numpy()[fresh] + 1, fresh + 1].ravel()
    best = by_merit[np.maximum.reduceat(np.append(np.argsort(by_merit), 0), spans)[::2]]
    # Without a first station it is a lot being inspected again, unless it comes when the serials are due.
    away = sightings["away"].to_numpy()[fresh]
    due = entering[best].any() and 2 * away >= np.median(away[entering[best]])
    return best[entering[best] | due]
