"""One tag's readings: what they mean, how long each holds, and the value at a moment or over a stay."""

from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property

import numpy as np
import pandas as pd

from analysis.conditions.rules import LONGEST_HOLD
from analysis.parts.assembly import NO_READING, as_labels, fillers

# What historians write in place of a value. Beside numbers, any word is one.
FAULT_WORDS = frozenset(
    {"", "bad", "bad input", "bad data", "bad total", "i/o timeout", "comm fail", "no data", "no result", "no sample"}
    | {"pt created", "scan off", "intf shut", "calc failed", "arc off-line", "not connect", "over range", "under range"}
)
FEWEST_PAUSES = 4  # that show a rhythm
MARGIN = 3  # times the usual pause, so that two readings in a row may be lost
REPEATING = 0.05  # of the readings equal the one before, which shows that a clock has them logged
FEW_VALUES = 10  # a set point or a mode, which may rightly stay as it is for weeks
OUTAGES = 2  # of a measurement's longest pauses are taken for faults


@dataclass(frozen=True)
class Tag:
    """Readings in order of time, one for each moment. A missing value says that the one before holds no more."""

    station: str  # WHOLE_PART where it is of the whole line
    times: np.ndarray  # datetime64[us], in UTC
    values: pd.Series  # float64, or a category of strings

    @classmethod
    def of(cls, station: str, times: np.ndarray, numbers: np.ndarray, texts: np.ndarray | None = None) -> "Tag":
        """From readings in order of arrival. `texts` has None where the reading is a number."""
        order = np.argsort(times, kind="stable")
        order = order[np.append(np.diff(times[order]) > np.timedelta64(0), True)]  # the last word stands
        values = pd.Series(numbers[order])
        return cls(station, times[order], values if texts is None else _one_kind(values, texts[order]))

    @property
    def is_text(self) -> bool:
        return isinstance(self.values.dtype, pd.CategoricalDtype)

    @cached_property
    def levels(self) -> np.ndarray:
        """The numbers, or the texts' places among the categories. NaN is no reading, as an overload or a filler is."""
        if self.is_text:
            return np.where(self.values.array.codes < 0, np.nan, self.values.array.codes)
        values = np.where(np.abs(self.values.to_numpy()) < NO_READING, self.values.to_numpy(), np.nan)
        return np.where(np.isin(values, fillers(values)), np.nan, values)

    def usual_hold(self) -> timedelta:
        """For how long a reading counts, judged by the tag's own rhythm.

        A tag that a clock has logged is stale once a few readings are overdue. One that is logged on change is quiet
        for as long as nothing happens: a measurement for about as long as it has been before, a set point for weeks.
        """
        read = ~np.isnan(self.levels[:-1])
        pauses, steps = np.diff(self.times)[read].astype(np.int64), np.diff(self.levels)[read]
        if len(pauses) < FEWEST_PAUSES:
            return LONGEST_HOLD
        long = np.quantile(pauses, 0.9, method="lower")
        repeats = pauses[steps == 0]
        # A gateway that reconnects repeats its values too, but seldom, and not in a rhythm.
        beating = len(repeats) >= FEWEST_PAUSES and (len(repeats) >= REPEATING * len(pauses) or _is_steady(repeats))
        if beating:
            pause = max(long, np.quantile(repeats, 0.9, method="lower"))
        elif self.is_text or len(np.unique(self.levels)) <= FEW_VALUES:
            return LONGEST_HOLD
        else:
            # Beyond a dead band all steps are about as large, and on a ramp they come steadily too.
            small, usual = np.quantile(np.nan_to_num(np.abs(steps)), [0.1, 0.5])
            pause = long if _is_steady(pauses) and 2 * small < usual else np.sort(pauses)[-OUTAGES - 1]
        return min(timedelta(microseconds=MARGIN * int(pause)), LONGEST_HOLD)


class Course:
    """A tag as steps in time: each reading holds until the next one, or until it is too old."""

    def __init__(self, tag: Tag, max_age: timedelta | None) -> None:
        self._tag, self._starts = tag, tag.times.astype(np.int64)
        self._ends = self._starts + (max_age or tag.usual_hold()) // timedelta(microseconds=1)

    def at(self, times: np.ndarray) -> np.ndarray | pd.Categorical:
        """The value at each time, which may be NaT. No later reading has a say in it."""
        moments = times.astype(np.int64)
        place = self._place(moments)
        levels = np.where((place >= 0) & (moments <= self._ends[place]), self._tag.levels[place], np.nan)
        if not self._tag.is_text:
            return levels
        codes = np.nan_to_num(levels, nan=-1).astype(int)
        return pd.Categorical.from_codes(codes, dtype=self._tag.values.dtype).remove_unused_categories()

    def over(self, starts: np.ndarray, ends: np.ndarray) -> dict[str, np.ndarray]:
        """The mean by time, the lowest and the highest, of each stay that readings cover at least half of."""
        summaries = {name: np.full(len(starts), np.nan) for name in ("mean", "lowest", "highest")}
        rows = np.flatnonzero(ends > starts)
        rows = rows[np.argsort(starts[rows], kind="stable")]  # so that `reduceat` has no long way between two stays
        first, last = starts[rows].astype(np.int64), ends[rows].astype(np.int64)
        levels = self._tag.levels
        read = ~np.isnan(levels)
        covered = self._integral(read, last) - self._integral(read, first)
        known = 2 * covered >= last - first
        if not known.any():
            return summaries
        rows, first, last, covered = rows[known], first[known], last[known], covered[known]
        place = self._place(first)
        place += (place < 0) | (first > self._ends[place])
        bounds = np.c_[place, self._place(last) + 1].ravel()
        low, high = (own.reduceat(np.append(levels, np.nan), bounds)[::2] for own in (np.fmin, np.fmax))
        centred = np.where(read, levels - low[0], 0)  # or weeks of microseconds would swallow the last digits
        mean = low[0] + (self._integral(centred, last) - self._integral(centred, first)) / covered
        for name, values in (("mean", np.clip(mean, low, high)), ("lowest", low), ("highest", high)):
            summaries[name][rows] = values
        return summaries

    def _place(self, moments: np.ndarray) -> np.ndarray:
        """Of the last reading at or before each moment, or -1. NaT is before all."""
        return np.searchsorted(self._starts, moments, side="right") - 1

    def _integral(self, heights: np.ndarray, moments: np.ndarray) -> np.ndarray:
        widths = np.minimum(self._ends[:-1], self._starts[1:]) - self._starts[:-1]
        before, place = np.r_[0, np.cumsum(heights[:-1] * widths.astype(float))], self._place(moments)
        within = np.minimum(moments, self._ends[place]) - self._starts[place]
        return np.where(place >= 0, before[place] + heights[place] * within, 0)


def _is_steady(pauses: np.ndarray) -> bool:
    """Whether most pauses are about equally long."""
    low, high = np.quantile(pauses, [0.25, 0.75])
    return bool(high <= 1.5 * low)


def _one_kind(numbers: pd.Series, texts: np.ndarray) -> pd.Series:
    """A tag is a measurement if most of what it says is numbers. "ERR" among them is a reading that is missing."""
    places, words = pd.factorize(texts)
    words = pd.Series(words, dtype="str")
    said = words.mask(words.str.casefold().isin(FAULT_WORDS))
    parsed = pd.to_numeric(said, errors="coerce").astype(float)
    merged = numbers.fillna(pd.Series(np.append(parsed.where(np.isfinite(parsed)), np.nan)[places]))
    labels = said.reindex(places).reset_index(drop=True)
    unparsed = labels[merged.isna()].dropna()
    measuring = (merged.dropna() % 1).any() and unparsed.nunique() <= FEW_VALUES
    if labels.isna().all() or (numbers.notna().any() and (measuring or merged.count() > len(unparsed))):
        return merged
    return as_labels(numbers).fillna(labels).astype("category")
