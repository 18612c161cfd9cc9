"""Columns that name or count the parts, and so say nothing about them."""

import numpy as np
import pandas as pd

from analysis.columns import has_fractions, is_category
from analysis.vocabulary import words

SERIAL_WORDS = {"id", "uid", "udi", "uuid", "serial", "sn", "barcode", "dmc", "seriennummer", "index", "row"}
FEWEST_SERIALS = 20  # among fewer, anything may be unique or rising by coincidence
NEARLY_ALL = 0.9
MOST_CAVITIES = 16  # parts that can share a shot's number
GLANCE = 256  # the first values, which for most columns settle the question


def is_serial(name: str, column: pd.Series) -> bool:
    """Nearly every part has a label to itself, or a whole number that is named as a serial."""
    if column.dtype == np.float64 and not (words(name) & SERIAL_WORDS and _is_whole(column.to_numpy())):
        return False
    distinct = len(column.dtype.categories) if is_category(column) else FEWEST_SERIALS
    distinct = distinct if distinct < FEWEST_SERIALS else column.nunique()
    return bool(distinct >= FEWEST_SERIALS and distinct >= NEARLY_ALL * column.count())


def is_counter(column: pd.Series, fewest: int = FEWEST_SERIALS) -> bool:
    """Whole numbers that never start again, unlike wear, and hardly rest, unlike a lot's. The parts are in order."""
    if column.dtype != np.float64 or _turns_back(values := column.to_numpy()) or not _is_whole(values):
        return False
    values = values[~np.isnan(values)]
    steps = np.diff(values)
    moves = steps[steps != 0]
    if len(moves) + 1 < fewest:
        return False
    if (moves > 0).any() and (moves < 0).any():  # counted in another order, if at all
        return bool(len(moves) == len(steps) and np.ptp(values) < 2 * len(values) == 2 * len(pd.unique(values)))
    even = (moves == np.median(moves)).mean() >= NEARLY_ALL and len(moves) > 2 * fewest
    return len(moves) + 1 > len(values) / (MOST_CAVITIES + 1 if even else 2)


def count_up(serials: pd.Series) -> bool:
    """Whether each is longer than the one before, or sorts after it. That none repeats then needs no slow look-up."""
    text, growth = serials.array, np.diff(serials.str.len())
    return bool(((growth > 0) | (growth == 0) & (text[1:] > text[:-1])).all())


def _turns_back(values: np.ndarray) -> bool:
    """The first values go both ways and repeat, as no counter's do."""
    first = values[:GLANCE][~np.isnan(values[:GLANCE])]
    steps = np.diff(first)
    return bool((steps > 0).any() and (steps < 0).any() and len(np.unique(first)) < len(first))


def _is_whole(values: np.ndarray) -> bool:
    return not (has_fractions(values[:GLANCE]) or has_fractions(values))
