"""What the failed parts of each code lack, however the controller wrote that down.

A part that is sorted out gets no later values. A model that sees the gap, or its filling, learns the verdict from it.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import bdtrc

from analysis.columns import distinct_counts, is_category, matrix, some
from analysis.parts.assembly import UNREAD

GOOD_SAMPLE = 600
FAILED_SAMPLE = 120
NEARLY_ALL = 0.9
MANY_VALUES = 10  # with fewer, failed parts that agree on one may just share a nest or a setting
SKIPPED = 0.01
ALPHA = 1e-4
FILLERS = (0, -1, -99, *UNREAD)
FILLER_WORDS = {"", "-", "--", "---", "?", "n/a", "na", "nan", "none", "null", *map(str, FILLERS)}


@dataclass(frozen=True)
class Gaps:
    """For one code, a flag for each feature."""

    empty: np.ndarray  # its failed parts have no value, and good parts do
    filled: np.ndarray  # they all have one value that is no reading, such as -999
    held: np.ndarray  # they repeat the reading of the part before
    read: np.ndarray  # most of them have a reading of their own
    usual: np.ndarray  # nearly all good parts have a value, so no variant skips it

    @property
    def lacked(self) -> np.ndarray:
        return self.empty | self.filled | self.held


def find_gaps(features: pd.DataFrame, good: np.ndarray, failed: Mapping[str, np.ndarray]) -> dict[str, Gaps]:
    """`good` and `failed` hold rows of `features`, which are in the order that the parts were made."""
    samples = [some(good, GOOD_SAMPLE), *(some(rows, FAILED_SAMPLE) for rows in failed.values())]
    rows = np.concatenate(samples)
    values, before = np.split(matrix(features, np.concatenate([rows, rows - 1])), 2)
    ends = np.cumsum([len(sample) for sample in samples])[:-1]
    good_values, *failed_values = np.split(values, ends)
    good_repeats, *failed_repeats = np.split(values == before, ends)
    numeric = np.array([not isinstance(kind, pd.CategoricalDtype) for kind in features.dtypes], dtype=bool)
    varied = numeric & (distinct_counts(good_values) > MANY_VALUES)
    labels = {at: kind.categories for at, kind in enumerate(features.dtypes) if not numeric[at]}
    usual = _Good(good_values, _share(good_repeats, good_values), numeric, varied, labels)
    own = zip(failed, failed_values, failed_repeats, strict=True)
    return {code: _gaps(values, repeats, usual) for code, values, repeats in own}


@dataclass(frozen=True)
class _Good:
    values: np.ndarray
    repeating: np.ndarray
    numeric: np.ndarray
    varied: np.ndarray
    labels: Mapping[int, pd.Index]  # of each category's levels


def _share(hits: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Among the parts that have a value."""
    return hits.sum(axis=0) / np.maximum((~np.isnan(values)).sum(axis=0), 1)


def _gaps(values: np.ndarray, repeats: np.ndarray, good: _Good) -> Gaps:
    count = (~np.isnan(values)).sum(axis=0)
    present = count / len(values)
    good_present = (~np.isnan(good.values)).sum(axis=0) / max(len(good.values), 1)
    empty = present < (1 - NEARLY_ALL) * good_present
    if empty.sum() == 1:  # a tick that good parts lack too, now and then, tells of a step that was skipped
        empty &= (np.fmax.reduce(good.values, initial=-np.inf) > np.fmin.reduce(good.values, initial=np.inf)) | (
            good_present > 1 - SKIPPED
        )

    middle = np.sort(values, axis=0)[count // 2 - (count > 1) * (1 - count % 2), np.arange(len(count))]
    same = _share(values == middle, values) >= NEARLY_ALL
    alike = good.numeric & same
    good_alike = _share(good.values == middle, good.values)
    filler = np.isin(middle, FILLERS)
    unlikely = (good_alike + 1 / MANY_VALUES**2) ** count < ALPHA
    filled = alike & good.varied & (good_alike < 0.5) & (unlikely | (filler & (good_alike == 0)))
    filled &= ~_could_be_a_name(middle, good.values) | (filler & (good_alike == 0))
    if filled.sum() > 1:
        # Once the filler is known, it is one in flags and counters too, where it could pass for a reading.
        filled |= alike & filler & np.isin(middle, middle[filled]) & (good_alike < NEARLY_ALL) & unlikely
    for at, labels in good.labels.items():
        if same[at] and good_alike[at] < 1 - NEARLY_ALL:
            filled[at] = labels[int(middle[at])].strip().casefold() in FILLER_WORDS

    held = good.numeric & ~alike & (_share(repeats, values) >= NEARLY_ALL) & (good.repeating < 0.5)
    held |= good.varied & (count <= 2) & (_share(repeats, values) == 1) & (good.repeating < 1 - NEARLY_ALL)
    # A set point repeats whether or not the part got there, so it shows nothing either way.
    telling = (good.repeating < NEARLY_ALL) | ~(filled | held).any()
    read = (present >= good_present / 2) & (count > 0) & telling & ~(filled | held)
    return Gaps(empty, filled & ~empty, held & ~empty & ~filled, read, good_present >= NEARLY_ALL)


def _could_be_a_name(value: np.ndarray, good: np.ndarray) -> np.ndarray:
    """Whether each column's value is one of a row of whole numbers: all failures on carrier 17 are a cause."""
    low, high = np.fmin.reduce(good, initial=np.inf), np.fmax.reduce(good, initial=-np.inf)
    return ~(good % 1 > 0).any(axis=0) & (value % 1 == 0) & (value >= low - 1) & (value <= high + 1)


def with_values(station: pd.DataFrame) -> np.ndarray:
    """The parts that have a reading in any of a station's columns.

    A row of nothing but fillers is none, provided that one of them lies far from all its column's readings.
    """
    seen, read, filled = np.zeros((3, len(station)), dtype=bool)
    for _, column in station.items():
        if is_category(column):
            seen |= column.array.codes >= 0
            continue
        rows = np.flatnonzero(~read)
        values = column.to_numpy()[rows]
        filler = np.isin(values, FILLERS)
        seen[rows] |= filler
        read[rows] = ~filler & ~np.isnan(values)
        if filler.any():
            readings = np.setdiff1d(column.to_numpy()[some(np.arange(len(column)), GOOD_SAMPLE)], FILLERS)
            if len(readings := readings[~np.isnan(readings)]) >= MANY_VALUES:
                margin = readings.std()
                filled[rows] |= filler & ((values < readings[0] - margin) | (values > readings[-1] + margin))
    return read | (seen & ~filled)


def more_often(count: int, among: int, others: int, among_others: int) -> bool:
    """Whether `count` of `among` is significantly above the others' rate."""
    return count > 0 and bool(bdtrc(count - 1, among, (others + 1) / (among_others + 2)) < ALPHA)


def gives_away(column: pd.Series, failed: np.ndarray, good: np.ndarray) -> str | None:
    """Why having a value at all tells a part's verdict, if it does. `failed` and `good` are masks.

    Variants differ both in what is measured and in how often they fail, so a mere difference is no leak.
    """
    missing = column.array.codes < 0 if is_category(column) else np.isnan(column.to_numpy())
    if not missing.any():
        return None
    failures, goods = int(np.count_nonzero(failed)), int(np.count_nonzero(good))
    failed_gaps, good_gaps = int(np.count_nonzero(missing & failed)), int(np.count_nonzero(missing & good))
    if not failures or not goods:
        return None
    if good_gaps > SKIPPED * goods and failed_gaps / failures > good_gaps / goods and _has_one_value(column):
        return None  # a missing tick
    if failed_gaps == failures:
        return "no failed part has a value"
    failed_values, good_values = failures - failed_gaps, goods - good_gaps
    if good_values <= (1 - NEARLY_ALL) * min(failed_values, goods):
        return "recorded only for failed parts"
    excess = failed_gaps / failures - good_gaps / goods
    if good_values >= NEARLY_ALL * goods and excess > 1 - NEARLY_ALL:
        return "missing far more often in failed parts" if more_often(failed_gaps, failures, good_gaps, goods) else None
    return None


def _has_one_value(column: pd.Series) -> bool:
    if is_category(column):
        return bool(column.nunique() == 1)
    return bool(np.fmin.reduce(column.to_numpy()) == np.fmax.reduce(column.to_numpy()))
