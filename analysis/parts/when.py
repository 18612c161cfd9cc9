"""The features that the clock gives: shift, hour, weekday, and parts since a stop or a changeover."""

from dataclasses import replace

import numpy as np
import pandas as pd

from analysis.columns import moments, numbers
from analysis.options import Options
from analysis.parts.assembly import Parts
from analysis.parts.history import WHOLE_PART
from analysis.shifts import shift_numbers, wall_times
from analysis.vocabulary import PLANT_WORDS, words

SHIFT, HOUR, WEEKDAY = "when.shift", "when.hour", "when.weekday"
SINCE_STOP, SINCE_CHANGEOVER = "when.since_stop", "when.since_changeover"
CLOCK_FEATURES = [SHIFT, HOUR, WEEKDAY, SINCE_STOP, SINCE_CHANGEOVER]
WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
STOP = 5  # times the longest usual pause between parts
SHORTEST_STOP = np.timedelta64(3, "m")
SETTLED = 200  # parts; the count ends here, or it would stand in for whatever drifts
BATCH = 50  # parts in a row with one product, lot or tool, on average


def with_clock(parts: Parts, options: Options) -> Parts:
    """By the time at which each part was first seen. A column of the user's with one of these names stays."""
    columns: dict[str, np.ndarray | pd.Categorical] = {SINCE_CHANGEOVER: _parts_since(_changeovers(parts.features))}
    if parts.timed:
        wall = wall_times(pd.DatetimeIndex(parts.time), options.timezone)
        columns[HOUR] = wall.hour.to_numpy(dtype=float)
        columns[WEEKDAY] = pd.Categorical.from_codes(wall.day_of_week, pd.Index(WEEKDAYS, dtype="str"))
        columns[SINCE_STOP] = _parts_since(_stops(moments(parts.time)))
        if options.shifts:
            levels, names = pd.factorize(pd.Index([shift.name for shift in options.shifts], dtype="str"))
            places = shift_numbers(wall, options.shifts, options.days_off)
            columns[SHIFT] = pd.Categorical.from_codes(np.append(levels, -1)[places], names)
    new = {name: own for name, own in columns.items() if name not in {*parts.features, *options.ignore}}
    features = pd.concat([parts.features, pd.DataFrame(new, parts.features.index)], axis=1)
    return replace(parts, features=features, stations={**parts.stations, **dict.fromkeys(new, WHOLE_PART)})


def _stops(time: np.ndarray) -> np.ndarray:
    """For each part, whether it is the first after a stop."""
    pauses = np.diff(time, prepend=time[:1])
    positive = pauses[pauses > np.timedelta64(0)]
    return pauses > max(STOP * np.quantile(positive, 0.9), SHORTEST_STOP) if len(positive) else pauses != pauses


def _changeovers(features: pd.DataFrame) -> np.ndarray:
    """For each part, whether it is the first with another product, lot, tool or other name that runs in batches."""
    firsts = np.zeros(len(features), dtype=bool)
    for name, kind in features.dtypes.items():
        if isinstance(kind, pd.CategoricalDtype) or words(str(name)) & PLANT_WORDS:
            values = numbers(features[name], np.arange(len(features)))
            rows = np.flatnonzero(~np.isnan(values))
            changes = rows[1:][np.diff(values[rows]) != 0]
            if len(changes) * BATCH <= len(rows):
                firsts[changes] = True
    return firsts


def _parts_since(firsts: np.ndarray) -> np.ndarray:
    """How many parts came between the last such moment and each part. Unknown at the start of the records."""
    rows = np.arange(len(firsts))
    last = np.maximum.accumulate(np.where(firsts, rows, 0))
    return np.where((last > 0) | (rows >= SETTLED), np.minimum(rows - last, SETTLED), np.nan)
